"""Choosing a pattern and a contrast for each patch, by descending a mixture."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix, multiply
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    aligned_zeros,
    greatest,
    lanes_below,
    load,
    lowest_bit,
    power_of_half,
    running_sum,
    store,
)
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.tree.mixture import LEVELS, Matrices, Mixture, Spectra
from napari_nonlocal.tree.moments import Indices, grouped

_BATCH = 4096
_ROWS = 32
_BITS = 1 / np.log(2)


class Choice(NamedTuple):
    """Each patch's model is N(0, LEVELS[level] × mixture.covariances[node])."""

    nodes: Indices
    levels: Indices


class Selector(NamedTuple):
    """The log of each model's posterior, as `bias - coordinates² @ precisions`, a level a lane."""

    children: Indices
    bases: Matrices
    precisions: Matrices
    biases: Matrix


def new_selector(
    mixture: Mixture, spectra: Spectra, log_weights: NDArray, levels: NDArray = LEVELS
) -> Selector:
    """`log_weights` is the prior of each node and level. `levels` are relative to the noise."""
    nodes, columns = spectra.powers.shape
    precisions, products = (
        aligned_zeros(nodes, columns, LANES),
        np.ones((columns // 8, nodes, LANES)),
    )
    _tabulate(spectra.powers, levels.astype(np.float32), precisions, products)
    biases = (log_weights - np.log(products).sum(axis=0) / 2).astype(np.float32)
    return Selector(mixture.children, spectra.bases, precisions, biases)


@step
def _tabulate(powers: Matrix, levels: Flat, precisions: Matrices, products: NDArray) -> None:
    """Variances are multiplied eight at a time, which spares most of the logs."""
    for node in range(len(powers)):
        for axis in range(powers.shape[1]):
            for level in range(LANES):
                variance = powers[node, axis] * levels[level] + np.float32(1)
                precisions[node, axis, level] = np.float32(0.5) / variance
                products[axis // 8, node, level] *= variance


def select(selector: Selector, patches: Matrix, workers: Workers) -> Choice:
    """The model of each contiguous, padded row, which has no mean and noise of variance 1."""
    choice = Choice(np.zeros(len(patches), np.int64), np.zeros(len(patches), np.int64))
    inner = np.diff(selector.children) > 0

    def descend(first: int) -> None:
        some = slice(first, first + _BATCH)
        part = Choice(choice.nodes[some], choice.levels[some])
        rows, squares = aligned_zeros(2, _ROWS, patches.shape[1])
        scores = aligned_zeros(_ROWS + 1, 2 * LANES)
        while inner[part.nodes].any():
            order, starts = grouped(part.nodes, len(inner))
            _step_down(selector, patches[some], order, starts, rows, squares, scores, part)

    workers.map(descend, range(0, len(patches), _BATCH))
    return choice


@step
def copy_rows(source: Matrix, members: Indices, out: Matrix) -> None:
    for row in range(len(members)):
        for lane in range(0, source.shape[1], LANES):
            store(out, (row, lane), load(source, (members[row], lane)))


@step
def _step_down(
    selector: Selector,
    patches: Matrix,
    order: Indices,
    starts: Indices,
    rows: Matrix,
    squares: Matrix,
    scores: Matrix,
    choice: Choice,
) -> None:
    """Move each patch at an inner node to the best of its children."""
    best = scores[_ROWS]
    for node in range(len(starts) - 1):
        eldest, end = selector.children[node], selector.children[node + 1]
        for first in range(starts[node], starts[node + 1] if eldest < end else 0, _ROWS):
            members = order[first : min(first + _ROWS, starts[node + 1])]
            used = (len(members) + 7) // 8 * 8
            copy_rows(patches, members, rows)
            for child in range(eldest, end):
                multiply(rows[:used], selector.bases[child], squares[:used])
                for row in range(used):
                    for lane in range(0, squares.shape[1], LANES):
                        coordinates = load(squares, (row, lane))
                        store(squares, (row, lane), coordinates * coordinates)
                multiply(squares[:used], selector.precisions[child], scores[:used, :LANES])
                for row in range(len(members)):
                    posterior = load(selector.biases, (child, 0)) - load(scores, (row, 0))
                    top = greatest(posterior)
                    if child == eldest or top > best[row]:
                        best[row] = top
                        choice.nodes[members[row]] = child
                        # The median level, as the most probable one would erase faint detail.
                        masses = running_sum(power_of_half((top - posterior) * _BITS))
                        upper = ~lanes_below(masses, greatest(masses) / 2)
                        choice.levels[members[row]] = min(lowest_bit(upper), LANES - 1)
