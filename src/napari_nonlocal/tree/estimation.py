"""The estimate of an image under a `PatchModel`: choose, filter and average its patches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, aligned_zeros, load, splat, store, total
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.gaussian import Estimator, PatchNoise, estimate, new_estimator, prepare
from napari_nonlocal.patches.groups import Sums, average, gather, new_sums, patch_matrix, scatter
from napari_nonlocal.patches.layout import Layout, layout_on
from napari_nonlocal.tree.mixture import LEVELS, Matrices, mean_projector
from napari_nonlocal.tree.moments import Indices, grouped
from napari_nonlocal.tree.patch_model import FREE_MEAN, PatchModel
from napari_nonlocal.tree.selection import copy_rows, select

Values = NDArray[np.float32]
# Each model is solved once a chunk, so larger chunks are quicker.
_CHUNK = 2**16
_BATCH = 4096
_ROWS = 32
_TAPER = 4.0


class Patches(NamedTuple):
    """Patches as contiguous rows, each less its colours' means and divided by its deviation."""

    rows: Matrix
    means: Matrix
    """(patches, colours)"""
    deviations: Flat
    colours: Matrix
    """(colours, columns): 1 in the columns of each colour."""


def cut_patches(
    values: Flat, layout: Layout, places: Indices, deviations: Flat, workers: Workers
) -> Patches:
    """The patches at `places` on a canvas, given the deviation of each."""
    count = len(layout.pixels) // math.prod(map(len, layout.windows))
    colours = aligned_zeros(count, layout.columns)
    colours[:, : len(layout.pixels)] = np.repeat(np.eye(count), len(layout.pixels) // count, axis=1)
    rows, means = aligned_zeros(len(places), layout.columns), aligned_zeros(len(places), count)

    def cut(first: int) -> None:
        some = slice(first, first + _BATCH)
        part = Patches(rows[some], means[some], deviations[some], colours)
        _cut(values, layout, places[some], patch_matrix(_ROWS, layout), part)

    workers.map(cut, range(0, len(places), _BATCH))
    return Patches(rows, means, deviations, colours)


def estimate_image(
    model: PatchModel,
    values: Values,
    deviations: Values,
    origin: Sequence[int],
    stride: int,
    noise_share: float,
    workers: Workers,
) -> Values:
    """The average of the estimates of the patches of (S, T, Z, Y, X) on a grid.

    `deviations` is (T, Z, Y, X): that of the noise in the patch that starts at each voxel.
    `values` has only `noise_share` of that variance left.
    """
    canvas, patch = Canvas(values.shape), (1, *model.mixture.patch[1:])
    layout, sums = layout_on(canvas, patch, _TAPER), new_sums(canvas)
    noisy, selector = canvas.filled(values), model.selector(noise_share)
    along_axes = [
        np.union1d(np.arange(-start % every, last, every), (0, last))
        for start, last, every in zip(origin, layout.last, np.minimum(patch, stride), strict=True)
    ]
    places = canvas.offsets(*along_axes)
    spreads = deviations[np.ix_(*along_axes)].ravel() * np.float32(math.sqrt(noise_share))
    covariances = _padded(model.mixture.covariances, layout.columns)
    free = _padded(FREE_MEAN * mean_projector(model.mixture.patch)[None], layout.columns)[0]
    models = _Models(covariances, LEVELS / np.float32(noise_share), free, model.noise)
    for chunk in np.array_split(np.arange(len(places)), -(-len(places) // _CHUNK)):
        part = workers.part(len(chunk) / len(places))
        patches = cut_patches(noisy, layout, places[chunk], spreads[chunk], part.part(0.1))
        choice = select(selector, patches.rows, part.part(0.6))
        labels = choice.nodes * len(LEVELS) + choice.levels
        weights = _filter_patches(models, labels, patches, layout, part.part(0.3))
        _spread(patches.rows, layout, places[chunk], weights, sums)
    return canvas.view(average(sums, canvas, layout))


class _Models(NamedTuple):
    covariances: Matrices
    levels: Flat
    free_mean: Matrix
    noise: PatchNoise


def _padded(matrices: NDArray, columns: int) -> Matrices:
    if matrices.shape[1] == columns:
        return np.ascontiguousarray(matrices, np.float32)
    return np.pad(matrices.astype(np.float32), [(0, 0)] + [(0, columns - matrices.shape[1])] * 2)


def _filter_patches(
    models: _Models, labels: Indices, patches: Patches, layout: Layout, workers: Workers
) -> Flat:
    """Turn the rows into estimates in the image's units, and give the weight of each."""
    order = grouped(labels, len(models.covariances) * len(LEVELS))[0]
    weights = np.zeros(len(labels), np.float32)

    def run(first: int) -> None:
        estimator, origin = new_estimator(layout.columns), aligned_zeros(layout.columns)
        rows, out = patch_matrix(_ROWS, layout), patch_matrix(_ROWS, layout)
        members = order[first : first + _BATCH // 2]
        _filter(models, labels, members, patches, estimator, origin, rows, out, weights)

    workers.map(run, range(0, len(order), _BATCH // 2))
    return weights


@step
def _cut(values: Flat, layout: Layout, places: Indices, room: Matrix, out: Patches) -> None:
    share = np.float32(len(out.colours) / len(layout.pixels))
    for first in range(0, len(places), _ROWS):
        gather(values, layout, places[first : first + _ROWS], room)
        for patch in range(first, min(first + _ROWS, len(places))):
            row = room[patch - first]
            for colour in range(len(out.colours)):
                sums = splat(0)
                for lane in range(0, len(row), LANES):
                    sums += load(row, lane) * load(out.colours, (colour, lane))
                out.means[patch, colour] = total(sums) * share
            for lane in range(0, len(row), LANES):
                centred = load(row, lane)
                for colour in range(len(out.colours)):
                    centred -= load(out.colours, (colour, lane)) * out.means[patch, colour]
                store(out.rows, (patch, lane), centred * (np.float32(1) / out.deviations[patch]))


@step
def _filter(
    models: _Models,
    labels: Indices,
    members: Indices,
    patches: Patches,
    estimator: Estimator,
    origin: Flat,
    rows: Matrix,
    out: Matrix,
    weights: Flat,
) -> None:
    """Filter `members`, which are sorted by label, solving for each model as it first comes up."""
    first, solved, kept = 0, -1, 0.0
    while first < len(members):
        label, last = labels[members[first]], first + 1
        while last < min(first + _ROWS, len(members)) and labels[members[last]] == label:
            last += 1
        if label != solved:
            pattern, level = models.covariances[label // LANES], models.levels[label % LANES]
            for row in range(len(origin)):
                for lane in range(0, len(origin), LANES):
                    covariance = load(pattern, (row, lane)) * level
                    covariance += load(models.free_mean, (row, lane))
                    store(estimator.covariance, (row, lane), covariance)
            kept, solved = prepare(estimator, models.noise, origin), label
        copy_rows(patches.rows, members[first:last], rows)
        used = (last - first + 7) // 8 * 8
        estimate(estimator, rows[:used], origin, out[:used])
        for row in range(last - first):
            patch = members[first + row]
            # A filter that lets less noise through deserves more trust.
            weights[patch] = 1 / np.sqrt(max(kept, 1.0))
            for lane in range(0, len(origin), LANES):
                clean = load(out, (row, lane)) * patches.deviations[patch]
                for colour in range(len(patches.colours)):
                    clean += load(patches.colours, (colour, lane)) * patches.means[patch, colour]
                store(patches.rows, (patch, lane), clean)
        first = last


@step
def _spread(rows: Matrix, layout: Layout, places: Indices, weights: Flat, sums: Sums) -> None:
    for patch in range(len(places)):
        scatter(rows[patch : patch + 1], layout, places[patch : patch + 1], weights[patch], sums)
