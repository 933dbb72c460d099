"""Filtering the patches in each leaf of a partition under the Gaussian that they share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix, multiply, scatter_matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, aligned_zeros, load, store, whole_vectors
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.gaussian import (
    Estimator,
    PatchNoise,
    estimate,
    new_estimator,
    prepare,
)
from napari_nonlocal.patches.groups import (
    Sums,
    average,
    centre,
    gather,
    new_sums,
    patch_matrix,
    scatter,
    subtract,
)
from napari_nonlocal.patches.layout import Layout, layout_on
from napari_nonlocal.tree.moments import Indices, grouped
from napari_nonlocal.tree.partition import split_space

Values = NDArray[np.float32]
_ROWS = 64
_SAMPLE = 1024
_TAPER = 3.0
_SHARPENINGS = 3


class Criterion(NamedTuple):
    """What the partition sees of a patch."""

    patch: tuple[int, ...]
    """(T, Z, Y, X)"""
    components: int
    """How many principal components, or 0 for every pixel."""
    locality: tuple[float, ...]
    """The length of one step along (Z, Y, X), in units of the noise."""


def filter_by_leaves(
    noisy: Values,
    guide: Values,
    first_pass: bool,
    leaf_size: int,
    noise: PatchNoise,
    criterion: Criterion,
) -> Values:
    """Partition the patches of `guide`, and filter those of `noisy` leaf by leaf.

    Images are (S, 1, Z, Y, X). A first pass models the noisy patches, and a second the guide's.
    """
    canvas = Canvas(noisy.shape)
    layout, sums = layout_on(canvas, criterion.patch, _TAPER), new_sums(canvas)
    along_axes = [np.arange(last + 1) for last in layout.last[1:]]
    places = canvas.offsets(*along_axes)
    values, guiding = canvas.filled(noisy), canvas.filled(guide)
    contexts = _contexts(guiding, layout, places, along_axes, criterion)
    cells, leaves = split_space(contexts, leaf_size, len(places))
    order, starts = grouped(leaves, len(cells.children))
    rows = -(-2 * leaf_size // 8) * 8
    room = _Room(
        patch_matrix(rows, layout),
        patch_matrix(rows, layout),
        aligned_zeros(layout.columns),
        aligned_zeros(2, layout.columns, layout.columns),
    )
    source = values if first_pass else guiding
    filtering = new_estimator(layout.columns), noise
    _filter_leaves(
        values, source, first_pass, layout, places[order], starts, room, *filtering, sums
    )
    return canvas.view(average(sums, canvas, layout))


def _contexts(
    guide: Flat, layout: Layout, places: Indices, along_axes: list[Indices], criterion: Criterion
) -> Matrix:
    """A row for each patch: its pixels or components, and then its position."""
    size = len(layout.pixels)
    axes = np.eye(size)
    if 0 < criterion.components < size:
        sample = guide[places[:: len(places) // _SAMPLE | 1, None] + layout.pixels]
        sample -= sample.mean(axis=0)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -criterion.components :]
    used = axes.shape[1]
    positions = [
        (along * weight).astype(np.float32)
        for along, weight in zip(np.ix_(*along_axes), criterion.locality, strict=True)
        if weight and along.size > 1
    ]
    projection = aligned_zeros(layout.columns, whole_vectors(used + len(positions)))
    projection[:size, :used] = axes
    contexts = aligned_zeros(-(-len(places) // _ROWS) * _ROWS, projection.shape[1])
    _project(guide, layout, places, projection, patch_matrix(_ROWS, layout), contexts)
    contexts = contexts[: len(places)]
    for column, position in enumerate(positions, used):
        contexts.reshape(*map(len, along_axes), -1)[..., column] = position
    return contexts


@step
def _project(
    values: Flat, layout: Layout, places: Indices, projection: Matrix, room: Matrix, out: Matrix
) -> None:
    for first in range(0, len(places), _ROWS):
        gather(values, layout, places[first : first + _ROWS], room)
        multiply(room, projection, out[first : first + _ROWS])


class _Room(NamedTuple):
    models: Matrix
    noisy: Matrix
    mean: Flat
    powers: NDArray[np.float32]


@step
def _filter_leaves(
    noisy: Flat,
    source: Flat,
    source_is_noisy: bool,
    layout: Layout,
    places: Indices,
    starts: Indices,
    room: _Room,
    estimator: Estimator,
    noise: PatchNoise,
    sums: Sums,
) -> None:
    size = len(layout.pixels)
    for leaf in range(len(starts) - 1):
        # Equal patches cannot be split, so a leaf may need several turns.
        for first in range(starts[leaf], starts[leaf + 1], len(room.noisy)):
            group = places[first : min(first + len(room.noisy), starts[leaf + 1])]
            count, rows = len(group), (len(group) + 7) // 8 * 8
            models, patches = room.models[:rows], room.noisy[:rows]
            gather(source, layout, group, models)
            centre(models, count, room.mean)
            # Noise alone gives eigenvalues up to this edge (Marchenko and Pastur).
            edge = (1 + np.sqrt(size / count)) ** 2 if source_is_noisy else 1.0
            scatter_matrix(models[:count], 1 / (count * edge), estimator.covariance)
            kept = prepare(estimator, noise, room.mean)
            if source_is_noisy:
                kept = _sharpen(estimator.rejection, room.powers[0], room.powers[1])
                models, patches = patches, models
            else:
                gather(noisy, layout, group, patches)
                subtract(patches, count, room.mean)
            estimate(estimator, patches, room.mean, models)
            scatter(models, layout, group, 1 / (max(kept, 0.0) + size / count), sums)


@step
def _sharpen(rejection: Matrix, square: Matrix, cube: Matrix) -> float:
    """Make the filter reject all under the edge and nothing above, and count what it keeps."""
    for _ in range(_SHARPENINGS):
        multiply(rejection, rejection, square)
        multiply(square, rejection, cube)
        for row in range(len(square)):
            for lane in range(0, len(square), LANES):
                at = (row, lane)
                store(rejection, at, load(square, at) * 3 - load(cube, at) * 2)
    kept = 0.0
    for row in range(len(square)):
        kept += 1 - rejection[row, row]
    return kept
