"""The fitted filter behind NL-means in all its forms, and behind the bilateral filter."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.tiles import Box, divided, whole
from napari_nonlocal.core.vectors import LANES, aligned_zeros
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Values
from napari_nonlocal.denoising.nl_means_kernel import Weighting, average_patches
from napari_nonlocal.denoising.nl_means_tile import Tile
from napari_nonlocal.denoising.nl_means_window import Window
from napari_nonlocal.denoising.scales import keep_means
from napari_nonlocal.denoising.weights import Candidates
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.noise.whitening import REACH, is_plain, whiten
from napari_nonlocal.patches.canvas import Flat

_TILE_2D, _TILE_3D = (1, 1, 128, 1024), (1, 24, 64, 256)
# Small enough to cancel promptly.
_WORK_A_CALL = 300_000_000
_MEANS_REACH = 16


def guide_of(values: Values, models: tuple[NoiseModel, ...], workers: Workers) -> Values:
    """The block with white noise of unit variance, on which patches are compared."""
    if is_plain(models):
        return values
    guide = np.empty_like(values)
    whiten(values, models, guide, workers.part(0))
    return guide


def is_skewed(models: tuple[NoiseModel, ...]) -> bool:
    """Whether weights would favour the darker patches, so that means have to be restored."""
    return any(model.slope > 0 for model in models)


def guide_reach(models: tuple[NoiseModel, ...]) -> tuple[int, ...]:
    """What whitening and restoring means add to a halo."""
    lateral = REACH + _MEANS_REACH * is_skewed(models)
    return (0, 0, lateral, lateral)


@dataclass(frozen=True)
class MeansFilter:
    window: Window
    weighting: Weighting
    models: tuple[NoiseModel, ...]
    basis: Values | None = None
    """(component, S, T, Z, Y, X): orthonormal patches, along which distances are measured."""

    @property
    def halo(self) -> tuple[int, ...]:
        sides = zip(self.window.reach, self.window.written, guide_reach(self.models), strict=True)
        return tuple(reach + size // 2 + more for reach, size, more in sides)

    def apply(self, block: Block, workers: Workers) -> Values:
        out = self.averaged(block, guide_of(block.values, self.models, workers), workers)
        return keep_means(out, block) if is_skewed(self.models) else out

    def averaged(self, block: Block, guide: Values, workers: Workers) -> Values:
        """The block's weighted means, with weights from the patches of `guide`."""
        out = np.empty_like(block.values)

        def run(box: Box, share: Workers) -> None:
            tile = Tile(self.window, box, out.shape, block.origin)
            tile.collect(self._run(tile, block.values, guide, share)[0], out[:, *box])

        shape = out.shape[1:]
        sides = _TILE_2D if shape[1] == 1 else _TILE_3D
        counts = [max(round(length / side), 1) for length, side in zip(shape, sides, strict=True)]
        workers.share_out(run, divided(whole(shape), counts))
        return out

    def candidates(self, block: Block, voxel: tuple[int, ...]) -> Candidates:
        # This origin puts a reference on the voxel.
        box, origin = tuple(slice(at, at + 1) for at in voxel), tuple(-at for at in voxel)
        tile, workers = Tile(self.window, box, block.values.shape, origin), Workers()
        guide = guide_of(block.values, self.models, workers)
        weights = self._run(tile, block.values, guide, workers)[1][:, 0]
        searched = (tile.geometry.rings >= 0) & (weights != 0)
        places = tile.geometry.places[searched].astype(np.intp) + voxel
        return Candidates(places, weights[searched], self.window.patch, voxel)

    def _run(
        self, tile: Tile, values: Values, guide: Values, workers: Workers
    ) -> tuple[Flat, Matrix]:
        """The tile's sums, and the weights of its last references."""
        dealt = compared = tile.dealt(tile.read(values))
        if self.basis is not None:
            compared = tile.dealt(np.concatenate([tile.read(guide), self._projected(tile, guide)]))
        elif guide is not values:
            compared = tile.dealt(tile.read(guide))
        geometry, references, sums = tile.geometry, tile.references, tile.canvas.zeros()
        weights = aligned_zeros(len(geometry.penalties), LANES)
        work = len(weights) * len(values) * (math.prod(self.window.patch) + LANES)
        at_once = max(_WORK_A_CALL // work, 1)
        for first in range(0, len(references), at_once):
            batch = references[first : first + at_once]
            average_patches(compared, dealt, batch, geometry, self.weighting, weights, sums)
            workers.advance(len(batch) / len(references))
        return sums, weights

    def _projected(self, tile: Tile, guide: Values) -> Values:
        """The coordinates in the basis of the patch around each pixel of the tile's extent."""
        assert self.basis is not None
        padded = tile.read(guide, tuple(size // 2 for size in self.window.patch))
        patches = sliding_window_view(padded, self.basis.shape[1:])[0]
        basis = self.basis.reshape(len(self.basis), -1)
        out = np.empty((len(basis), *patches.shape[:4]), np.float32)
        for line in np.ndindex(patches.shape[:3]):
            out[:, *line] = basis @ patches[line].reshape(patches.shape[3], -1).T
        return out
