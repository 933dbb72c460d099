"""Piecewise linear estimation (Yu, Sapiro and Mallat 2012), with the mask as its degradation."""

from dataclasses import dataclass, replace

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.tree_prior import step_setting
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter, time_radius_setting
from napari_nonlocal.inpainting.mixtures import MixtureFill, hues
from napari_nonlocal.inpainting.passes import iterations_setting
from napari_nonlocal.tree.mixture import patch_for
from napari_nonlocal.tree.oriented import oriented_mixture


@dataclass(frozen=True)
class InpaintPLE(Inpainter):
    """Learns a few patterns from the image as it fills it. Good for repeated textures."""

    name = "ple"
    title = "Piecewise linear estimator"

    patterns: int = setting(20, "How many Gaussians. More suit varied images.", low=3, high=64)
    iterations: int = iterations_setting(6)
    step: int = step_setting(2)
    time_radius: int = time_radius_setting()

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        frames, slices = gap.missing.shape[:2]
        if frames == 1 or (slices > 1 and not gap.missing.all(axis=(1, 2, 3)).any()):
            return self._fill(gap, workers)
        # Patterns have three axes, so time takes the place of depth.
        turned = replace(
            gap,
            values=gap.values.swapaxes(1, 2),
            missing=gap.missing.swapaxes(0, 1),
            wanted=gap.wanted.swapaxes(0, 1),
            steps=(gap.steps[1], gap.steps[0], *gap.steps[2:]),
        )
        values, variance = self._fill(turned, workers)
        return Fill(values.swapaxes(1, 2), None if variance is None else variance.swapaxes(1, 2))

    def _fill(self, gap: Gap, workers: Workers) -> Fill:
        patch = patch_for(len(gap.values), gap.missing.shape[1], gap.steps[1:])
        mixture = oriented_mixture(patch, gap.steps[1:], hues(gap), self.patterns)
        method = MixtureFill(mixture, "mean", self.iterations, self.step, relearns=True)
        return method.fill(gap, workers)
