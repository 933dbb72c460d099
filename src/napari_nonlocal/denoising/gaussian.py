"""A Gaussian blur, as wide as the risk estimate finds best."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.blur import blur_reach, gaussian_blur
from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Denoiser, Scene, Values
from napari_nonlocal.denoising.tuning import least_risk
from napari_nonlocal.denoising.weights import Candidates

NARROWEST, WIDEST = 0.2, 10.0
_CUTOFF = 4


@dataclass(frozen=True)
class Gaussian(Denoiser):
    """Blurs the image. It is the baseline that other methods have to beat."""

    name = "gaussian"
    title = "Gaussian blur"

    width: float | None = setting(
        None,
        "The Gaussian's standard deviation in pixels. Wider is smoother, and lowers peaks more. "
        "By default it is where the estimated error is least.",
        low=0.01,
        high=50,
    )

    def fit(self, scene: Scene, workers: Workers) -> Blur:
        def build(width: float) -> Blur:
            return Blur(voxel_widths(width, scene))

        if self.width:
            workers.advance()
            return build(self.width)
        return build(*least_risk(build, [1.0], [(NARROWEST, WIDEST)], scene, workers))


def voxel_widths(width: float, scene: Scene) -> tuple[float, ...]:
    """Along (T, Z, Y, X), the voxels in a length of `width` of the finest; 0 on flat axes."""
    sides = list(zip(scene.spacing, scene.shape[1:], strict=True))
    finest = min((size for size, length in sides if length > 1), default=1)
    return (0, *(width * finest / size * (length > 1) for size, length in sides))


@dataclass(frozen=True)
class Blur:
    widths: tuple[float, ...]
    """Along (T, Z, Y, X)."""

    @property
    def halo(self) -> tuple[int, ...]:
        return tuple(blur_reach(width, _CUTOFF) for width in self.widths)

    def apply(self, block: Block, workers: Workers) -> Values:
        out = gaussian_blur(block.values, self.widths, workers, _CUTOFF)
        workers.advance()
        return out

    def candidates(self, block: Block, voxel: tuple[int, ...]) -> Candidates:
        # A blur is symmetric, so a pixel's weights are its own blurred image.
        impulse = np.zeros_like(block.values[:1])
        impulse[0][voxel] = 1
        weights = self.apply(Block(impulse, block.origin), Workers())[0]
        return Candidates(np.argwhere(weights), weights[weights != 0], (1, 1, 1, 1), voxel)
