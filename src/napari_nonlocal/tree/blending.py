"""Moments at every scale of a partition, and their blend under a Gaussian window."""

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import kernel, step
from napari_nonlocal.tree.moments import Indices, Moments, absorb
from napari_nonlocal.tree.partition import Partition, offset_from

_SMALL = 0.01
"""A cell whose variance is under this share of the window's gains nothing from being split."""
_NEGLIGIBLE = np.log(0.5)
"""A cell is dropped to make room if it weighs less than this share of the error that goes."""


@step
def pool(children: Indices, moments: Moments) -> None:
    """Bring every inner cell up to date with the leaves below it."""
    for cell in range(len(children) - 1, -1, -1):
        first = children[cell]
        if first and moments.counts[cell] != moments.counts[first] + moments.counts[first + 1]:
            moments.counts[cell] = 0
            for child in range(first, first + 2):
                absorb(moments, cell, moments, child, moments.counts[child])


@kernel
def blend(
    cells: Partition,
    moments: Moments,
    dimensions: int,
    points: Matrix,
    scales: NDArray[np.float64],
    budget: int,
    out: Moments,
) -> None:
    """Fill `out`, whose counts are zero, with the moments under the window at each point."""
    chosen = np.zeros(budget, np.int64)
    scores = np.zeros((budget, 2))
    for point in range(len(points)):
        window = scales[point] ** 2
        used = _choose(cells, moments.counts, dimensions, points, point, window, chosen, scores)
        # Relative weights give a far point the model of its nearest cells, not 0 / 0.
        heaviest = -np.inf
        for slot in range(used):
            heaviest = max(heaviest, scores[slot, 0])
        for slot in range(used):
            if scores[slot, 0] > heaviest - 12:
                absorb(out, point, moments, chosen[slot], np.exp(scores[slot, 0] - heaviest))
        out.counts[point] *= np.exp(heaviest)


@step
def _choose(
    cells: Partition,
    counts: NDArray[np.float64],
    dimensions: int,
    points: Matrix,
    point: int,
    window: float,
    chosen: Indices,
    scores: NDArray[np.float64],
) -> int:
    """Split the cell that errs most, for as long as there is room, and count the cells chosen.

    A cell's two scores are the logs of its weight, and of its weight times its relative size.
    """
    used, first, last = 0, 0, 1
    for splits_left in range(4 * len(chosen) + 64, -1, -1):
        for cell in range(first, last):
            if counts[cell] > 0:
                share = _log_share(cells, cell, dimensions, points, point, window)
                size = cells.along[cell] / window
                chosen[used] = cell
                scores[used, 0] = np.log(counts[cell]) + share
                scores[used, 1] = -np.inf
                if cells.children[cell] and size > _SMALL:
                    scores[used, 1] = scores[used, 0] + np.log(size)
                used += 1
        worst = 0
        for slot in range(used):
            worst = slot if scores[slot, 1] > scores[worst, 1] else worst
        lightest = 0 if worst else 1
        for slot in range(used):
            if slot != worst and scores[slot, 0] < scores[lightest, 0]:
                lightest = slot
        if scores[worst, 1] == -np.inf or not splits_left:
            break
        full = used == len(chosen)
        if full and scores[lightest, 0] > scores[worst, 1] + _NEGLIGIBLE:
            break
        first = cells.children[chosen[worst]]
        last = first + 2
        scores[worst, 0] = np.nan
        if full:
            scores[lightest, 0] = np.nan
        kept = 0
        for slot in range(used):
            chosen[kept] = chosen[slot]
            scores[kept, 0], scores[kept, 1] = scores[slot, 0], scores[slot, 1]
            kept += not np.isnan(scores[slot, 0])
        used = kept
    return used


@step
def _log_share(
    cells: Partition, cell: int, dimensions: int, points: Matrix, point: int, window: float
) -> float:
    """The log of the window's mean over a cell, taken as a Gaussian with one long axis."""
    side, square = offset_from(cells, cell, points, point)
    others = max(dimensions - 1, 1)
    along, across = window + cells.along[cell], window + cells.across[cell] / others
    distance = side * side / along + max(square - side * side, 0.0) / across
    return -0.5 * (distance + np.log(along / window) + others * np.log(across / window))
