"""Learning a prior from clean images."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.tree.examples import example_patches
from napari_nonlocal.tree.hierarchical_em import (
    CONTRAST,
    PRIOR_PATCHES,
    example_selector,
    grow_mixture,
)
from napari_nonlocal.tree.mixture import Mixture, patch_for
from napari_nonlocal.tree.moments import Moments, accumulate, grouped
from napari_nonlocal.tree.prior import PatchPrior, spacing_conflict
from napari_nonlocal.tree.prior_file import MOST_PATTERNS
from napari_nonlocal.tree.selection import select

_LEAST_PATCHES = 200
_LEAST_A_VOLUME = 2000
_BATCH = 2**15
# The tree is grown on a sample with this many patches a pattern, of which the livelier stay.
_SAMPLE_A_PATTERN = 3000
_MOST_SAMPLE = 1_200_000


class Example(NamedTuple):
    """A clean image, which is opened only while it is read."""

    name: str
    open: Callable[[], Stack]


def learn_from(
    examples: Sequence[Example],
    patterns: int,
    patches: int,
    seed: int,
    workers: Workers,
) -> PatchPrior:
    """Grow a tree on a sample of the examples' patches, then stream `patches` into its leaves."""
    if not isinstance(patterns, numbers.Integral) or not 2 <= patterns <= MOST_PATTERNS:
        raise ValueError(f"patterns must be from 2 to {MOST_PATTERNS}, not {patterns!r}.")
    if not isinstance(patches, numbers.Real) or not 1000 <= patches < math.inf:
        raise ValueError(f"patches must be a number of 1000 or more, not {patches!r}.")
    if not examples:
        raise ValueError("There are no images to learn from. Give at least one.")
    patch, spacing = _kind_of(examples[0].open())
    rng = np.random.default_rng(seed)

    def batches(count: float, workers: Workers) -> Iterator[tuple[Matrix, Flat]]:
        """An equal share from each example."""
        for example in examples:
            stack = example.open()
            _check(example.name, stack, patch, spacing)
            share, volumes = count / len(examples), stack.volumes()
            if len(volumes) > (most := math.ceil(share / _LEAST_A_VOLUME)):
                volumes = [volumes[each] for each in rng.choice(len(volumes), most, replace=False)]
            part = workers.part(1 / len(examples) / len(volumes))
            for volume in volumes:
                yield from example_patches(volume, patch, share / len(volumes), rng, part)

    wanted = min(patterns * _SAMPLE_A_PATTERN, _MOST_SAMPLE, patches)
    growing = wanted / (wanted + patches / 6)
    sample = _lively(batches(wanted, workers.part(0.3 * growing)), rng)
    mixture = grow_mixture(patch, sample, patterns, workers.part(0.7 * growing))
    del sample
    mixture, count = _refined(mixture, batches(patches, workers.part(1 - growing)), workers.part(0))
    return PatchPrior.of(mixture, spacing, count)


def _kind_of(stack: Stack) -> tuple[tuple[int, ...], tuple[float, ...]]:
    volume = stack.volumes()[0]
    return patch_for(volume.colours, volume.shape[1], stack.spacing), stack.spacing


def _check(name: str, stack: Stack, patch: tuple[int, ...], spacing: Sequence[float]) -> None:
    volume = stack.volumes()[0]
    shape, deep = volume.shape[1:], patch[1] > 1
    if volume.colours != patch[0]:
        raise ValueError(
            f"{name} and the first example are not both grey or both RGB. "
            "Learn a prior for each kind."
        )
    if (shape[0] > 1) != deep:
        raise ValueError(
            f"{name} and the first example are not both 2D or both 3D. Learn a prior for each "
            "kind, or give axes such as 'QYX' to take slices as 2D images."
        )
    if np.less(shape, patch[1:]).any():
        raise ValueError(
            f"{name} is too small: its (Z, Y, X) are {shape}, and a patch's are {patch[1:]}."
        )
    if conflict := spacing_conflict(stack.spacing, spacing, deep):
        raise ValueError(
            f"{name} has other voxels than the first example: {conflict}. "
            "Learn a prior for each size, or give one spacing for all."
        )


def _lively(batches: Iterator[tuple[Matrix, Flat]], rng: np.random.Generator) -> Matrix:
    """Each patch with its weight as the chance to stay, shuffled."""
    sample = np.concatenate([rows[rng.random(len(rows)) < weights] for rows, weights in batches])
    if len(sample) < _LEAST_PATCHES:
        raise ValueError(
            f"The examples have only {len(sample)} patches with any structure. "
            "Give larger images, or more, that are not flat or NaN."
        )
    return sample[rng.permutation(len(sample))]


def _refined(
    mixture: Mixture, batches: Iterator[tuple[Matrix, Flat]], workers: Workers
) -> tuple[Mixture, int]:
    """The mixture with its leaves learned from a stream, and the number of patches in that."""
    selector, leaves, size = example_selector(mixture), mixture.leaves, math.prod(mixture.patch)
    moments, count = Moments.zeros(*selector.bases.shape[:2]), 0
    for rows, weights in _joined(batches):
        members = grouped(select(selector, rows, workers).nodes, len(moments.counts))
        add = partial(accumulate, moments, rows, weights, *members)
        workers.map(add, np.array_split(leaves, 4 * workers.threads))
        count += len(rows)
    counts, means = moments.counts[leaves], moments.means[leaves, :size]
    learned = moments.covariances[leaves, :size, :size] + means[:, :, None] * means[:, None]
    covariances = counts[:, None, None] / CONTRAST * learned
    covariances += PRIOR_PATCHES * mixture.covariances[leaves]
    return mixture.with_leaves(counts + PRIOR_PATCHES, covariances), count


def _joined(batches: Iterator[tuple[Matrix, Flat]]) -> Iterator[tuple[Matrix, Flat]]:
    """Small batches put together, so that each keeps every thread busy."""
    while True:
        parts, count = [], 0
        while count < _BATCH and (part := next(batches, None)) is not None:
            parts.append(part)
            count += len(part[0])
        if not parts:
            return
        rows, weights = zip(*parts, strict=True)
        yield parts[0] if len(parts) == 1 else (np.concatenate(rows), np.concatenate(weights))
