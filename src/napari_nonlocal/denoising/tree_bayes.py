"""NL-Bayes whose groups are the leaves of a tree of the image's own patches."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.tiles import Box, grown, within
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Denoiser, Filter, Scene, Values
from napari_nonlocal.denoising.scales import keep_means
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.noise.whitening import whiten
from napari_nonlocal.patches.layout import shrunk
from napari_nonlocal.tree import pyramid
from napari_nonlocal.tree.leaf_filter import Criterion, filter_by_leaves
from napari_nonlocal.tree.mixture import patch_for

_COMPONENTS = 8
# A pixel of distance counts as much as this share of the noise's deviation in one pixel's value.
_LOCALITY = 0.12
_WINDOW_VOXELS = {"global": 2**16, "local": 2**14, "compact": 2**15}
_PILOT_LEAF, _FINAL_LEAF = 2.5, 1.5
"""The most patches in a leaf, for each value in a patch."""


@dataclass(frozen=True)
class TreeBayes(Denoiser):
    """NL-Bayes with groups from a tree of the image's patches, so that nothing is searched.

    A first pass keeps what stands above the noise in each leaf. A second takes each leaf's
    Gaussian from that result (after Guillemot, Almansa and Boubekeur, CVPR 2014).
    """

    name = "tree_bayes"
    title = "Covariance tree NL-Bayes"

    grouping: Literal["compact", "local", "global"] = setting(
        "compact",
        "What makes patches alike: their main components and position (the quickest), "
        "all their pixels and position, or their pixels alone.",
    )

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        workers.advance()
        criterion = Criterion(
            _COMPONENTS if self.grouping == "compact" else 0,
            tuple(
                _LOCALITY * (self.grouping != "global") * side / min(scene.spacing[1:])
                for side in scene.spacing
            ),
        )
        _, *usual = patch_for(len(scene.noise), scene.shape[1], scene.spacing)
        patch = shrunk((1, *usual), scene.shape)[1:]
        voxels = _WINDOW_VOXELS[self.grouping]
        depth = min(scene.shape[1], 16)
        side = math.isqrt(voxels * min(depth, 2) // depth)
        return _WindowFilter(scene.shape, scene.noise, patch, (1, depth, side, side), criterion)


@dataclass(frozen=True)
class _WindowFilter:
    """Gives each window of a grid on the image its own trees, which any tiling then shares."""

    shape: tuple[int, ...]
    noise: tuple[NoiseModel, ...]
    patch: tuple[int, ...]
    window: tuple[int, ...]
    criterion: Criterion

    @property
    def halo(self) -> tuple[int, ...]:
        return tuple(
            side + margin - 1 for side, margin in zip(self.window, self._margin, strict=True)
        )

    @property
    def _margin(self) -> tuple[int, ...]:
        return 0, *(side // 2 for side in self.patch)

    def apply(self, block: Block, workers: Workers) -> Values:
        out = block.values.copy()
        held = tuple(map(slice, block.origin, np.add(block.origin, out.shape[1:]).tolist()))

        def run(core: Box, share: Workers) -> None:
            outer = grown(core, self._margin, self.shape)
            clean = self._denoised(block.values[:, *within(outer, held)], self.noise, 2, share)
            out[:, *within(core, held)] = clean[:, *within(core, outer)]

        along_axes = map(_windows, self.shape, self.window, self._margin, held)
        workers.share_out(run, itertools.product(*along_axes))
        return out

    def _denoised(
        self, noisy: Values, noise: Sequence[NoiseModel], scales: int, workers: Workers
    ) -> Values:
        whitened = np.empty(noisy.shape, np.float32)
        whiten(noisy, noise, whitened, workers.part(0))
        size, shared = len(noisy) * math.prod(self.patch), (self.patch, noise, self.criterion)
        pilot = filter_by_leaves(noisy, whitened, None, int(_PILOT_LEAF * size), *shared)
        workers.advance(0.5)
        if scales > 1 and pyramid.scales_of(noisy.shape) > 2:
            coarser = [m.amplified(math.sqrt(kept)) for m, kept in map(pyramid.halved_noise, noise)]
            small = pyramid.halved(noisy, (0, 0))
            coarse = self._denoised(small, coarser, scales - 1, workers.part(0))
            pilot = pyramid.merged(pilot, coarse, (0, 0))
        clean = filter_by_leaves(noisy, pilot, pilot, int(_FINAL_LEAF * size), *shared)
        workers.advance(0.5)
        return keep_means(clean, Block(noisy, (0,) * 4))


def _windows(length: int, longest: int, margin: int, held: slice) -> list[slice]:
    """The equal parts of an axis that lie in `held` with their margins. The rest are its halo."""
    count = -(-length // longest)
    near = range(held.start * count // length, -(-held.stop * count // length) + 1)
    return [
        slice(start, stop)
        for start, stop in itertools.pairwise(length * part // count for part in near)
        if held.start <= max(start - margin, 0) and min(stop + margin, length) <= held.stop
    ]
