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
from napari_nonlocal.noise.whitening import is_plain, whiten
from napari_nonlocal.patches import pyramid
from napari_nonlocal.patches.gaussian import PatchNoise, patch_noise
from napari_nonlocal.patches.layout import depth_ratio, shrunk
from napari_nonlocal.tree.leaf_filter import Criterion, filter_by_leaves

_COMPONENTS = 8
# A pixel of distance counts as much as this share of the noise's deviation in one pixel's value.
_LOCALITY = 0.06
_WINDOW_VOXELS = {"global": 2**16, "local": 2**14, "compact": 2**14}
_DEEPEST_WINDOW = 16
_PILOT_LEAF, _FINAL_LEAF = 160, 80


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
        locality = 0 if self.grouping == "global" else _LOCALITY / min(scene.spacing[1:])
        criterion = Criterion(
            shrunk(_patch(scene), scene.shape),
            _COMPONENTS if self.grouping == "compact" else 0,
            tuple(locality * side for side in scene.spacing),
        )
        depth = min(scene.shape[1], _DEEPEST_WINDOW)
        side = math.isqrt(_WINDOW_VOXELS[self.grouping] * min(depth, 4) // depth)
        halved = [
            m.amplified(math.sqrt(kept)) for m, kept in map(pyramid.halved_noise, scene.noise)
        ]
        fine, coarse = (
            _Scale(criterion, models, patch_noise(models, criterion.patch))
            for models in (scene.noise, halved)
        )
        return _WindowFilter(scene.shape, (1, depth, side, side), fine, coarse)


def _patch(scene: Scene) -> tuple[int, ...]:
    """(T, Z, Y, X) with at most 48 values. Larger patches need larger leaves, and gain nothing."""
    grey = len(scene.noise) == 1
    depth = min(scene.shape[1], 3 if grey and depth_ratio(scene.spacing) > 0.4 else 2)
    side = max(math.isqrt(48 // (len(scene.noise) * depth)), 3)
    return 1, depth, side, side


@dataclass(frozen=True)
class _Scale:
    criterion: Criterion
    models: Sequence[NoiseModel]
    noise: PatchNoise

    def pilot(self, noisy: Values, workers: Workers) -> Values:
        guide = noisy
        if not is_plain(self.models):
            guide = np.empty(noisy.shape, np.float32)
            whiten(noisy, self.models, guide, workers)
        return filter_by_leaves(noisy, guide, True, _PILOT_LEAF, self.noise, self.criterion)


@dataclass(frozen=True)
class _WindowFilter:
    """Gives each window of a grid on the image its own trees, which any tiling then shares."""

    shape: tuple[int, ...]
    window: tuple[int, ...]
    fine: _Scale
    coarse: _Scale

    @property
    def halo(self) -> tuple[int, ...]:
        return tuple(
            side + extra - 1 for side, extra in zip(self.window, self._margin, strict=True)
        )

    @property
    def _margin(self) -> tuple[int, ...]:
        return tuple(side // 2 for side in self.fine.criterion.patch)

    def apply(self, block: Block, workers: Workers) -> Values:
        out = block.values.copy()
        held = tuple(map(slice, block.origin, np.add(block.origin, out.shape[1:]).tolist()))

        def run(core: Box) -> None:
            outer = grown(core, self._margin, self.shape)
            clean = self._denoised(block.values[:, *within(outer, held)], workers.part(0))
            out[:, *within(core, held)] = clean[:, *within(core, outer)]

        along_axes = map(_windows, self.shape, self.window, self._margin, held)
        workers.map(run, itertools.product(*along_axes))
        return out

    def _denoised(self, noisy: Values, workers: Workers) -> Values:
        pilot = self.fine.pilot(noisy, workers)
        if pyramid.scales_of(noisy.shape) > 2:
            coarse = self.coarse.pilot(pyramid.halved(noisy, (0, 0)), workers)
            pilot = pyramid.merged(pilot, coarse, (0, 0))
        fine = self.fine
        clean = filter_by_leaves(noisy, pilot, False, _FINAL_LEAF, fine.noise, fine.criterion)
        return keep_means(clean, Block(noisy, (0, 0, 0, 0)), halvings=3)


def _windows(length: int, longest: int, margin: int, held: slice) -> list[slice]:
    """The equal parts of an axis that lie in `held` with their margins. The rest are its halo."""
    count = -(-length // longest)
    near = range(held.start * count // length, -(-held.stop * count // length) + 1)
    return [
        slice(start, stop)
        for start, stop in itertools.pairwise(length * part // count for part in near)
        if held.start <= max(start - margin, 0) and min(stop + margin, length) <= held.stop
    ]
