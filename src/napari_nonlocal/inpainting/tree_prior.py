"""Gaussian models from a prior learned on clean images, conditioned on the known pixels."""

from dataclasses import dataclass
from typing import Literal

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.tree_prior import step_setting
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter
from napari_nonlocal.inpainting.mixtures import MixtureFill
from napari_nonlocal.inpainting.passes import ESTIMATE_HELP, iterations_setting


@dataclass(frozen=True)
class InpaintTreePrior(Inpainter):
    """Predicts missing pixels from the patterns of clean examples: yours, or a general set.

    It follows Guillemot, Almansa and Boubekeur (CVPR 2014).
    """

    name = "tree_prior"
    title = "Learned prior"
    uses_prior = needs_prior = True

    estimate: Literal["mean", "most_probable", "draw"] = setting("mean", ESTIMATE_HELP)
    iterations: int = iterations_setting(4)
    step: int = step_setting(2)

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        method = MixtureFill(gap.prior.mixture, self.estimate, self.iterations, self.step)
        return method.fill(gap, workers)
