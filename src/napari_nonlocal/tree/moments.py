"""Weighted counts, means and covariances of groups of points, which grow batch by batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix, scatter_matrix
from napari_nonlocal.core.jit import kernel, step
from napari_nonlocal.core.vectors import LANES, load, splat, store

Index = int | np.integer
Indices = NDArray[np.int64]
_CHUNK = 128
"""Points summed at a time: they stay in the cache, and float32 sums stay accurate."""


class Moments(NamedTuple):
    """One Gaussian a group. Moments are central, as raw ones would cancel in float32."""

    counts: NDArray[np.float64]
    means: Matrix
    covariances: NDArray[np.float32]

    @classmethod
    def zeros(cls, groups: int, width: int) -> Moments:
        return cls(
            np.zeros(groups),
            np.zeros((groups, width), np.float32),
            np.zeros((groups, width, width), np.float32),
        )


def padded(points: NDArray) -> Matrix:
    """Rows as float32, with zeros appended to fill whole vectors."""
    rows = np.zeros((len(points), -(-points.shape[1] // LANES) * LANES), np.float32)
    rows[:, : points.shape[1]] = points
    return rows


@kernel
def grouped(labels: Indices, groups: int) -> tuple[Indices, Indices]:
    """`order` and `starts`, such that `order[starts[k]:starts[k + 1]]` are the members of k."""
    starts = np.zeros(groups + 2, np.int64)
    for label in labels:
        starts[label + 2] += 1
    for group in range(2, groups + 2):
        starts[group] += starts[group - 1]
    order = np.zeros(len(labels), np.int64)
    for index in range(len(labels)):
        order[starts[labels[index] + 1]] = index
        starts[labels[index] + 1] += 1
    return order, starts[:-1]


@step
def absorb(target: Moments, group: Index, source: Moments, other: Index, count: float) -> None:
    """Add the points of a group of `source` to a group of `target`, with a total weight `count`."""
    if count <= 0:
        return
    target.counts[group] += count
    new = np.float32(count / target.counts[group])
    old = np.float32(1) - new
    mean, addition = target.means[group], source.means[other]
    covariance, added = target.covariances[group], source.covariances[other]
    for row in range(len(mean)):
        apart = old * new * (addition[row] - mean[row])
        for lane in range(0, len(mean), LANES):
            within = load(covariance, (row, lane)) * old + load(added, (row, lane)) * new
            between = (load(addition, lane) - load(mean, lane)) * apart
            store(covariance, (row, lane), within + between)
    for lane in range(0, len(mean), LANES):
        store(mean, lane, load(mean, lane) * old + load(addition, lane) * new)


@kernel
def accumulate(
    moments: Moments,
    values: Matrix,
    weights: NDArray[np.float32],
    order: Indices,
    starts: Indices,
    groups: Indices,
) -> None:
    """Add to each of `groups` its rows of `values`, as `grouped` lists them."""
    width = values.shape[1]
    rows = np.zeros((_CHUNK, width), np.float32)
    chunk = Moments(
        moments.counts,
        np.zeros((1, width), np.float32),
        np.zeros((1, width, width), np.float32),
    )
    for group in groups:
        for first in range(starts[group], starts[group + 1], _CHUNK):
            members = order[first : min(first + _CHUNK, starts[group + 1])]
            count = _describe(values, weights, members, rows, chunk)
            absorb(moments, group, chunk, np.int64(0), count)


@step
def _describe(
    values: Matrix, weights: NDArray[np.float32], members: Indices, rows: Matrix, out: Moments
) -> float:
    """Write the members' mean and covariance to `out`, and return their total weight."""
    count = 0.0
    for member in members:
        count += weights[member]
    for lane in range(0, values.shape[1], LANES):
        mean = splat(0)
        for member in members:
            mean += load(values, (member, lane)) * weights[member]
        mean = mean / count
        store(out.means, lane, mean)
        for row in range(len(members)):
            member = members[row]
            offset = load(values, (member, lane)) - mean
            store(rows, (row, lane), offset * np.sqrt(weights[member]))
    scatter_matrix(rows[: len(members)], 1 / count, out.covariances[0])
    return count
