"""Expected patch log likelihood (Zoran and Weiss 2011), with the mask as its degradation."""

from dataclasses import dataclass

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.tree_prior import step_setting
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter
from napari_nonlocal.inpainting.mixtures import MixtureFill
from napari_nonlocal.inpainting.passes import iterations_setting


@dataclass(frozen=True)
class InpaintEPLL(Inpainter):
    """Seeks the image whose every patch is likely under a learned prior. Good for sharp edges."""

    name = "epll"
    title = "EPLL"
    uses_prior = needs_prior = True

    iterations: int = iterations_setting(6)
    step: int = step_setting(2)

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        method = MixtureFill(gap.prior.mixture, "mean", self.iterations, self.step, tied=True)
        return method.fill(gap, workers)
