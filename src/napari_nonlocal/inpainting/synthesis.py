"""Filling a gap with patches from around it, coarse to fine (Wexler et al. 2007).

In a hole, patches carry the local strength of the gradient beside their colours, which tells
fine textures apart at scales where they look alike (Newson et al. 2014).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Gap, Mask, Values, patch_shares
from napari_nonlocal.inpainting.patch_match import FAR, Field, improve, measure, vote
from napari_nonlocal.inpainting.smooth import halved, halved_means, smooth_fill
from napari_nonlocal.patches.canvas import Canvas
from napari_nonlocal.patches.layout import layout_on, shrunk

_BATCH = 2**15
_LEAST_SOURCES = 64
_TEXTURE = 3.0
# The weight in a distance of a pixel that is only a guess. In a hole most patches have no others.
_TRUST_IN_GAPS, _TRUST_IN_HOLES = 0.1, 0.5
_MOST_FAVOURED = 1.5
# An average of all matches would blur the texture, and the best alone would show its edges.
_LAST_SHARPNESS = 6
_DECAY = 1.3
_SEAM_WIDTH = 3.0


@dataclass(frozen=True)
class Synthesis:
    patch_size: int
    iterations: int
    kept: int
    """How many matches each patch votes with."""
    temperature: float

    def fill(self, gap: Gap, workers: Workers) -> Values:
        colours, frames, slices = gap.values.shape[:3]
        width = self.patch_size
        patch = (min(frames, 3), min(slices, 2 if frames > 1 else 3), width, width)
        pyramid = [(gap.missing, gap.wanted & gap.missing)]
        while _needs_coarser(*pyramid[-1], patch):
            pyramid.append((halved(pyramid[-1][0]), halved(pyramid[-1][1])))
        images = [gap.values]
        if gap.is_hole:
            images = [np.concatenate([gap.values, _TEXTURE * _texture(gap, len(pyramid), workers)])]
        for missing, _ in pyramid[:-1]:
            images.append(halved_means(images[-1], np.ones(missing.shape, np.float32))[0])
        costs = 0.35 ** np.arange(len(pyramid))
        random, coarser = gap.random(), None
        for scale in range(len(pyramid) - 1, -1, -1):
            level = _Level(self, images.pop(), *pyramid.pop(), patch, gap, random)
            if not level.start(coarser):
                workers.advance()
                return gap.values.copy()
            # Coarse scales settle the layout, and cost little.
            turns = self.iterations * (1 + min(scale, 2))
            share = workers.part(costs[scale] / costs.sum() / turns)
            for turn in range(turns):
                if turn or coarser is not None:
                    level.vote(0, workers.part(0))
                level.search(turn, share)
            coarser = level
        sharpness = _LAST_SHARPNESS / (1 + 5 * self.temperature) if gap.is_hole else 0
        voted = level.vote(sharpness, workers.part(0))[:colours]
        result = level.canvas.view(level.image)[:colours]
        return _without_seam(result, voted, gap, workers) if gap.is_hole else result


def has_sources(gap: Gap, width: int) -> bool:
    """Whether enough whole patches are known to copy from."""
    patch = shrunk((1, 1, width, width), gap.missing.shape)
    return _whole_patches(gap.missing, patch) >= _LEAST_SOURCES


class _Level:
    """The search at one scale."""

    def __init__(
        self,
        settings: Synthesis,
        values: Values,
        missing: Mask,
        wanted: Mask,
        patch: Sequence[int],
        gap: Gap,
        random: np.random.Generator,
    ) -> None:
        self.settings, self.random = settings, random
        self.canvas = canvas = Canvas(values.shape)
        patch = shrunk(patch, missing.shape)
        self.layout, self.image = layout_on(canvas, patch), canvas.filled(values)

        def flat(mask: np.ndarray, colours: int = 1) -> Values:
            return canvas.filled(np.broadcast_to(mask, (colours, *missing.shape)))

        def with_rim(mask: Mask) -> Values:
            """The texture next to a hole is a guess too, as it depends on what lies within."""
            textures = len(values) - len(gap.values)
            wider = [ndimage.maximum_filter(mask, (1, 1, 5, 5))] if textures else []
            return canvas.filled(np.stack([mask] * len(gap.values) + wider * textures, dtype="f4"))

        shares = _shares(missing, patch)
        # Between scattered samples no patch is whole, so the better known half must serve.
        most = 0.0
        if np.count_nonzero(shares == 0) < max(_LEAST_SOURCES, 0.02 * np.isfinite(shares).sum()):
            most = min(float(np.median(shares[np.isfinite(shares)])), 0.999)
        targets = np.flatnonzero(flat((patch_shares(wanted, patch) > 0) & np.isfinite(shares)))
        numbers = np.full(canvas.strides[0], -1, np.int32)
        numbers[targets] = np.arange(len(targets))
        matches = np.full((len(targets), settings.kept), -1, np.intp)
        is_source = flat(shares <= most)[: len(numbers)] > 0
        factors = flat(
            _favour_contrast(values[: len(gap.values)], missing, patch)
            if gap.is_hole
            else np.ones(1)
        )
        distances = np.full(matches.shape, FAR)
        self.field = Field(targets, numbers, is_source, factors, matches, distances)
        trust = _TRUST_IN_HOLES if gap.is_hole else _TRUST_IN_GAPS
        self.known = flat(~missing, len(values))
        self.trust = np.where(with_rim(missing), np.float32(trust), np.float32(1))
        self.wanted = np.flatnonzero(with_rim(wanted))
        # What is known spreads inwards, if patches nearer the rim count for more.
        centres = targets + np.dot(self.layout.strides, np.array(patch) // 2)
        depth = flat(ndimage.distance_transform_cdt(missing))[centres]
        self.confidence = _DECAY ** -np.minimum(depth, 8)

    def start(self, coarser: _Level | None) -> bool:
        """Take over the matches of the scale above, and else random ones. False if none exist."""
        field, sources = self.field, np.flatnonzero(self.field.is_source)
        if not len(sources):
            return False
        field.matches[:, 0] = self.random.choice(sources, len(field.targets))
        if coarser is not None:
            own, above = self.canvas.padded_shape[1:], coarser.canvas.padded_shape[1:]
            factors, places = np.array([[1], [1], [2], [2]]), np.unravel_index(field.targets, own)
            parents = np.minimum(places // factors, np.array(coarser.layout.last)[:, None])
            numbers = coarser.field.numbers[np.ravel_multi_index(tuple(parents), above)]
            shifts = np.unravel_index(coarser.field.matches[numbers, 0], above) - parents
            heirs = field.targets + np.dot(self.layout.strides, shifts * factors)
            heirs = heirs.clip(0, len(field.is_source) - 1)
            valid = (numbers >= 0) & field.is_source[heirs]
            field.matches[valid, 0] = heirs[valid]
            field.distances[valid, 0] = 1
        return True

    def search(self, turn: int, workers: Workers) -> None:
        scene = self.image, self.trust, self.layout, self.field
        for first, last in self._batches(workers.part(0.1)):
            measure(*scene, first, last)
        order = np.arange(len(self.field.targets))[:: -1 if turn % 2 else 1].copy()
        radius = max(self.canvas.shape[1:])
        for first, last in self._batches(workers.part(0.9)):
            improve(*scene, order[first:last], radius, int(self.random.integers(2**62)))

    def vote(self, sharpness: float, workers: Workers) -> Values:
        """Update the wanted pixels, and give the votes for all pixels: NaN where none fell.

        A patch counts as its best distance to the power of `-sharpness`.
        """
        distances = self.field.distances
        best = distances[:, :1]
        with np.errstate(over="ignore"):
            # Relative to the best match, so one temperature suits faint and strong textures.
            heat = self.settings.temperature * best + 1e-20
            weights = np.exp(-np.abs(distances - best) / heat) * (self.field.matches >= 0)
            weights *= self.confidence[:, None] / weights.sum(axis=1, keepdims=True)
        weights *= (best / (np.median(best) + 1e-20) + 0.05).clip(max=1e3) ** -sharpness
        sums, totals = self.canvas.zeros(), self.canvas.zeros()
        arrays = self.image, self.known, self.layout, self.field, weights.astype(np.float32)
        for first, last in self._batches(workers):
            vote(*arrays, sums, totals, first, last)
        reached = self.wanted[totals[self.wanted] > 0]
        with np.errstate(invalid="ignore", divide="ignore"):
            sums /= totals
        self.image[reached] = sums[reached]
        return self.canvas.view(sums)

    def _batches(self, workers: Workers) -> Iterator[tuple[int, int]]:
        count = len(self.field.targets)
        for first in range(0, count, _BATCH):
            last = min(first + _BATCH, count)
            yield first, last
            workers.advance((last - first) / count)


def _shares(missing: Mask, patch: Sequence[int]) -> Values:
    """How much of the patch at each voxel is missing, and infinity where none fits."""
    shares = np.full(missing.shape, np.inf, np.float32)
    fits = tuple(
        slice(length - side + 1) for length, side in zip(missing.shape, patch, strict=True)
    )
    shares[fits] = patch_shares(missing, patch)[fits]
    return shares


def _favour_contrast(values: Values, missing: Mask, patch: Sequence[int]) -> Values:
    """A factor on the distance to each patch. A flat one is near to all, so holes would fade.

    Far more contrast than around the hole gains nothing, or objects sprout in a background.
    """
    grey, origin = values.mean(axis=0), [-(side // 2) for side in patch]
    mean, square = (ndimage.uniform_filter(v, patch, origin=origin) for v in (grey, grey**2))
    variances = np.maximum(square - mean**2, 0)
    near = ndimage.maximum_filter(missing, [4 * side + 1 for side in patch])
    around = variances[near & (_shares(missing, patch) == 0)]
    typical = (around if len(around) else variances).mean()
    return 1 / (np.minimum(variances, _MOST_FAVOURED * typical) + typical + 1e-6)


def _whole_patches(missing: Mask, patch: Sequence[int]) -> int:
    return int(np.count_nonzero(_shares(missing, patch) == 0))


def _needs_coarser(missing: Mask, wanted: Mask, patch: Sequence[int]) -> bool:
    """Whether a patch fits into the gap, and the next scale still has some to copy from."""
    if min(missing.shape[2:]) < 6 * patch[3] or not (patch_shares(wanted, patch) > 0.999).any():
        return False
    return _whole_patches(halved(missing), patch) >= _LEAST_SOURCES


def _texture(gap: Gap, scales: int, workers: Workers) -> Values:
    """The mean size of the slopes along Y and along X, over a pixel of the coarsest scale."""
    grey, side = gap.values.mean(axis=0), max(2 ** (scales - 1), 3)
    slopes = np.stack([np.abs(np.diff(grey, axis=a, append=grey.take([-1], a))) for a in (2, 3)])
    seen = ~ndimage.maximum_filter(gap.missing, (1, 1, 3, 3))
    if seen.mean() < 0.02:
        return np.zeros((0, *grey.shape), np.float32)
    shares = ndimage.uniform_filter(seen.astype(np.float32), (1, 1, side, side))
    means = ndimage.uniform_filter(slopes * seen, (1, 1, 1, side, side)) / np.maximum(shares, 1e-3)
    return smooth_fill(means, gap.missing | (shares < 1e-3), gap.steps, workers.part(0))


def _without_seam(result: Values, voted: Values, gap: Gap, workers: Workers) -> Values:
    """Copies miss the brightness around a hole by a little, which is spread smoothly over it."""
    rim = np.isfinite(voted).all(axis=0) & ~gap.missing
    widths = (0, 0, _SEAM_WIDTH, _SEAM_WIDTH)
    errors = ndimage.gaussian_filter(np.where(rim, gap.values - voted, 0), (0, *widths))
    errors /= np.maximum(ndimage.gaussian_filter(rim.astype(np.float32), widths), 1e-3)
    spread = smooth_fill(errors, gap.missing, gap.steps, workers.part(0))
    return result + spread * gap.missing
