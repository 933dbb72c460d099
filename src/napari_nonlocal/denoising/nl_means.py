"""NL-means (Buades, Coll and Morel 2005), with whole patches reprojected."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.tiles import Box, divided, whole
from napari_nonlocal.core.vectors import LANES, aligned_zeros
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Denoiser, Scene, Values, time_radius_setting
from napari_nonlocal.denoising.nl_means_kernel import Weighting, average_patches
from napari_nonlocal.denoising.nl_means_tile import Tile, Window
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.noise.whitening import REACH, is_plain, whiten
from napari_nonlocal.patches.layout import depth_ratio

_TILE_2D, _TILE_3D = (1, 1, 128, 1024), (1, 48, 64, 512)
# Small enough to cancel promptly.
_WORK_A_CALL = 4_000_000_000


@dataclass(frozen=True)
class NLMeans(Denoiser):
    """Averages each patch with those near it, weighted by how alike they are."""

    name = "nl_means"
    title = "NL-means"

    patch_size: int = setting(
        7, "The width of a patch in pixels. It does not change the time.", low=1, high=31, odd=True
    )
    search_size: int | None = setting(
        None,
        "The width of the window in which similar patches are sought: 21 in 2D and 9 in 3D.",
        low=3,
        high=63,
        odd=True,
    )
    temperature: float | None = setting(
        None,
        "β in the weight exp(-‖P - Q‖² / β), in multiples of the noise's variance. "
        "Higher is smoother. By default it follows the patch size.",
        low=0.01,
        high=1e5,
    )
    time_radius: int = time_radius_setting()

    def fit(self, scene: Scene, workers: Workers) -> MeansFilter:
        def half_widths(size: int) -> list[int]:
            lengths = zip((depth_ratio(scene.spacing), 1, 1), scene.shape[1:], strict=True)
            return [min(round(size // 2 * scale), length - 1) for scale, length in lengths]

        halves = (0, *half_widths(self.patch_size))
        radius = half_widths(self.search_size or (21 if scene.shape[1] == 1 else 9))
        radius[0] = max(radius[0], int(scene.shape[1] > 1))
        window = Window(
            patch=tuple(2 * half + 1 for half in halves),
            # Patches overlap by half, whatever their size, so the time stays the same.
            spacing=tuple(half + 1 for half in halves),
            radius=(min(self.time_radius, scene.shape[0] - 1), *radius),
            falloff=5.0,
        )
        pixels = len(scene.noise) * math.prod(window.patch)
        # Between patches of the same content, distances are 2 pixels ± √(8 pixels).
        temperature = self.temperature or 3 * math.sqrt(pixels)
        workers.advance()
        weighting = Weighting(2 * pixels, math.log2(math.e) / temperature, 0.04)
        return MeansFilter(window, weighting, scene.noise)


@dataclass(frozen=True)
class MeansFilter:
    window: Window
    weighting: Weighting
    models: tuple[NoiseModel, ...]

    @property
    def halo(self) -> tuple[int, ...]:
        sides = zip(self.window.radius, self.window.patch, (0, 0, REACH, REACH), strict=True)
        return tuple(reach + size - 1 + whitening for reach, size, whitening in sides)

    def apply(self, block: Block, workers: Workers) -> Values:
        values = guide = block.values
        if not is_plain(self.models):
            guide = np.empty_like(values)
            whiten(values, self.models, guide, workers.part(0))
        out = np.empty_like(values)

        def run(box: Box, share: Workers) -> None:
            tile = Tile(self.window, box, values.shape, block.origin)
            dealt, sums = tile.dealt(values), tile.canvas.zeros()
            compared = dealt if guide is values else tile.dealt(guide)
            geometry, references = tile.geometry, tile.references
            weights = aligned_zeros(geometry.penalties.size, LANES)
            work = len(references) * weights.size * geometry.taper.size
            for batch in np.array_split(references, work // _WORK_A_CALL + 1):
                average_patches(compared, dealt, batch, geometry, self.weighting, weights, sums)
                share.advance(len(batch) / len(references))
            tile.collected(sums, out[:, *box])

        shape = values.shape[1:]
        sides = _TILE_2D if shape[1] == 1 else _TILE_3D
        counts = [max(round(length / side), 1) for length, side in zip(shape, sides, strict=True)]
        workers.share_out(run, divided(whole(shape), counts))
        return out
