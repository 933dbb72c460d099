"""NL-means (Buades, Coll and Morel 2005), and its published variations."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Scene, Values, time_radius_setting
from napari_nonlocal.denoising.means_filter import MeansFilter, guide_of
from napari_nonlocal.denoising.nl_means_kernel import NEVER, Weighting
from napari_nonlocal.denoising.nl_means_window import Window
from napari_nonlocal.denoising.tuning import least_risk
from napari_nonlocal.patches.layout import depth_ratio

_CLASSIC_TEMPERATURE = 12.0
# How often the weight halves between the centre of the window and its edge.
_FALLOFF = 5.0
# A patch like no other keeps itself, as its own weight never falls below this.
_LEAST_OWN = 0.04
_BASIS_VOXELS, _BASIS_PATCHES, _MOST_BASIS_PIXELS = 2**17, 8192, 1100


def patch_size_setting(low: int, high: int) -> Any:
    help = "The width of a patch in pixels: 7, or 5 in 3D, or 3 for RGB."
    return setting(None, help, low=low, high=high, odd=True)


def search_size_setting() -> Any:
    help = "The width of the window in which similar patches are sought: 21 in 2D and 9 in 3D."
    return setting(None, help, low=3, high=63, odd=True)


@dataclass(frozen=True)
class NLMeans(Denoiser):
    """Averages each patch with those near it, weighted by how alike they are."""

    name = "nl_means"
    title = "NL-means"

    patch_size: int | None = patch_size_setting(1, 31)
    search_size: int | None = search_size_setting()
    temperature: float | None = setting(
        None,
        "β in the weight exp(-‖P - Q‖² / β), in multiples of the noise's variance. Higher is "
        "smoother. By default it follows the patch size, and is 12 in the classic form.",
        low=0.01,
        high=1e5,
    )
    tune_temperature: bool = setting(
        False, "Raise or lower the temperature to where the estimated error is least."
    )
    form: Literal["patchwise", "classic"] = setting(
        "patchwise",
        "Patchwise averages whole patches, and is faster and better. Classic is the method as "
        "first published, which averages their central pixels.",
    )
    central_weight: Literal["best_match", "stein"] = setting(
        "best_match",
        "The weight of the patch itself: that of its best match, or from Stein's risk estimate.",
    )
    search_zone: Literal["fixed", "adaptive"] = setting(
        "fixed", "An adaptive zone stops growing where farther patches would change the estimate."
    )
    regression: Literal["constant", "linear"] = setting(
        "constant", "Linear fits a plane to the weighted patches, which flattens slopes less."
    )
    components: int = setting(
        0,
        "Compare patches along this many principal components of the image's patches, such as 8, "
        "which leaves out most of their noise. 0 compares their pixels.",
        low=0,
        high=32,
    )
    time_radius: int = time_radius_setting()

    def fit(self, scene: Scene, workers: Workers) -> MeansFilter:
        classic = self.form == "classic"
        patch, radius = patch_shape(self.patch_size, scene), search_radius(self.search_size, scene)
        falloff = (0, *(0 if classic else _FALLOFF / max(reach, 1) ** 2 for reach in radius))
        frames = min(self.time_radius, scene.shape[0] - 1)
        basis = _principal_patches(scene, patch, self.components) if self.components else None
        components = 0 if basis is None else len(basis)
        window = Window(patch, (frames, *radius), falloff, classic, components)
        pixels = components or len(scene.noise) * math.prod(patch)

        def build(temperature: float) -> MeansFilter:
            return MeansFilter(window, self._weighting(pixels, temperature), scene.noise, basis)

        # Between patches of the same content, distances are 2 pixels ± √(8 pixels).
        temperature = self.temperature or (
            _CLASSIC_TEMPERATURE if classic else 3 * math.sqrt(pixels)
        )
        if not self.tune_temperature:
            workers.advance()
            return build(temperature)
        limits = [(temperature / 16, temperature * 64)]
        return build(*least_risk(build, [temperature], limits, scene, workers, 2 * frames + 1))

    def _weighting(self, pixels: int, temperature: float) -> Weighting:
        rate, classic = math.log2(math.e) / temperature, self.form == "classic"
        bias = 0.0 if classic else 2.0 * pixels
        own = (0.0, NEVER / 2 if classic else -math.log2(_LEAST_OWN))
        if self.central_weight == "stein":
            # The patch shares its own noise, so its risk is that of a patch this far away.
            own = (rate * (2 * pixels - bias),) * 2
        return Weighting(
            bias, rate, *own, self.search_zone == "adaptive", self.regression == "linear"
        )


def patch_shape(size: int | None, scene: Scene) -> tuple[int, ...]:
    """Along (T, Z, Y, X)."""
    size = size or (3 if len(scene.noise) > 1 else 7 if scene.shape[1] == 1 else 5)
    return (1, *(2 * half + 1 for half in _half_widths(size, scene)))


def _half_widths(size: int, scene: Scene) -> tuple[int, ...]:
    """Along (Z, Y, X), for a cube of that many pixels across, as far as the volume goes."""
    lengths = zip((depth_ratio(scene.spacing), 1, 1), scene.shape[1:], strict=True)
    return tuple(min(round(size // 2 * scale), length - 1) for scale, length in lengths)


def search_radius(size: int | None, scene: Scene) -> tuple[int, ...]:
    """Along (Z, Y, X). It takes in the next slices, however far apart they are."""
    depth, *lateral = _half_widths(size or (21 if scene.shape[1] == 1 else 9), scene)
    return (max(depth, int(scene.shape[1] > 1)), *lateral)


def _principal_patches(scene: Scene, patch: tuple[int, ...], count: int) -> Values:
    """The directions in which a sample's whitened patches vary most, as (count, S, T, Z, Y, X)."""
    shape = (len(scene.noise), *patch)
    if math.prod(shape) > _MOST_BASIS_PIXELS:
        raise ValueError(
            f"Principal components take patches of up to {_MOST_BASIS_PIXELS} values, and these "
            f"have {math.prod(shape)}. Lower patch_size, or set components to 0."
        )
    blocks, random, samples = scene.sample(_BASIS_VOXELS, 1), np.random.default_rng(scene.seed), []
    for block in blocks:
        guide = guide_of(block.values, scene.noise, Workers())
        padded = np.pad(guide, [(0, 0), *((size // 2,) * 2 for size in patch)], "symmetric")
        places = random.integers(0, guide.shape[1:], (_BASIS_PATCHES // len(blocks) + 1, 4))
        samples.append(sliding_window_view(padded, shape)[0, *places.T].reshape(len(places), -1))
    directions = np.linalg.eigh(np.atleast_2d(np.cov(np.concatenate(samples).T)))[1]
    return directions.T[::-1][:count].reshape(-1, *shape).astype(np.float32)
