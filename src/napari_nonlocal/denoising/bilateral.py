"""The bilateral filter (Tomasi and Manduchi 1998): NL-means with patches of one pixel."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Scene
from napari_nonlocal.denoising.gaussian import NARROWEST, voxel_widths
from napari_nonlocal.denoising.means_filter import MeansFilter
from napari_nonlocal.denoising.nl_means_kernel import Weighting
from napari_nonlocal.denoising.nl_means_window import PIXEL, Window
from napari_nonlocal.denoising.tuning import least_risk
from napari_nonlocal.noise.model import WHITE

# The time grows with the window's volume.
_WIDEST_2D, _WIDEST_3D = 6.0, 2.5


@dataclass(frozen=True)
class Bilateral(Denoiser):
    """Averages the pixels that are near in both place and value, which keeps strong edges."""

    name = "bilateral"
    title = "Bilateral filter"

    width: float | None = setting(
        None,
        "The standard deviation of the weights in space, in pixels. Wider is smoother and slower. "
        "By default it is where the estimated error is least.",
        low=0.01,
        high=10,
    )
    range_width: float | None = setting(
        None,
        "The standard deviation of the weights in value, in multiples of the noise's. Wider blurs "
        "stronger edges. By default it is where the estimated error is least.",
        low=0.01,
        high=1000,
    )

    def fit(self, scene: Scene, workers: Workers) -> MeansFilter:
        # Whitening would mix a pixel with its neighbours, so only the variance is evened out.
        models = tuple(replace(model, correlation=WHITE) for model in scene.noise)

        def build(width: float, range_width: float) -> MeansFilter:
            widths = voxel_widths(width, scene)
            radius = tuple(math.ceil(2.5 * each) for each in widths)
            window = Window(PIXEL, radius, tuple(map(_halvings, widths)), pixelwise=True)
            return MeansFilter(window, Weighting(0.0, _halvings(range_width), 0.0, 0.0), models)

        start = (self.width or 1.0, self.range_width or 4.0)
        if self.width and self.range_width:
            workers.advance()
            return build(*start)
        widest = _WIDEST_2D if scene.shape[1] == 1 else _WIDEST_3D
        limits = [
            (self.width or NARROWEST, self.width or widest),
            (self.range_width or 0.5, self.range_width or 32),
        ]
        return build(*least_risk(build, start, limits, scene, workers))


def _halvings(width: float) -> float:
    """How often a Gaussian of that deviation halves for each unit of squared distance."""
    return math.log2(math.e) / (2 * (width or 1) ** 2)
