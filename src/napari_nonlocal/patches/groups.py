"""Moving groups of patches between a canvas and matrices with one patch in each row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    ROWS,
    aligned_zeros,
    bundle,
    load,
    load_half,
    load_rows,
    splat,
    store,
    sum_of_rows,
)
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.layout import Layout

_FALLBACK_WEIGHT = 0.03


def patch_matrix(rows: int, layout: Layout) -> Matrix:
    """Room for that many patches, with the slack at the end of each row that `gather` needs."""
    return aligned_zeros(rows, layout.columns + LANES)[:, : layout.columns]


@step
def gather(values: Flat, layout: Layout, group: NDArray[np.intp], patches: Matrix) -> None:
    """Copy each patch of the group into a row, with zeros after it and in the rows left over."""
    for member in range(len(group)):
        start = group[member]
        for row in range(len(layout.rows)):
            # Each copy runs past the patch's width, and the next one overwrites the excess.
            store(
                patches, (member, row * layout.width), load_half(values, start + layout.rows[row])
            )
        store(patches, (member, len(layout.pixels)), splat(0))
    for member in range(len(group), len(patches)):
        for column in range(0, patches.shape[1], LANES):
            store(patches, (member, column), splat(0))


@step
def centre(patches: Matrix, count: int, mean: Flat) -> None:
    """Move the mean of the first `count` rows out of them and into `mean`."""
    for column in range(0, patches.shape[1], LANES):
        sums = bundle(0)
        for member in range(0, count, ROWS):
            sums += load_rows(patches, (member, column))
        average = sum_of_rows(sums) * (1 / count)
        store(mean, column, average)
    subtract(patches, count, mean)


@step
def subtract(patches: Matrix, count: int, mean: Flat) -> None:
    for member in range(count):
        for column in range(0, patches.shape[1], LANES):
            store(patches, (member, column), load(patches, (member, column)) - load(mean, column))


class Sums(NamedTuple):
    """The weighted sum of the estimates of each pixel, and each patch's weight at its first."""

    values: Flat
    weights: Flat


def new_sums(canvas: Canvas) -> Sums:
    return Sums(canvas.zeros(), canvas.zeros(1))


@step
def scatter(
    patches: Matrix, layout: Layout, group: NDArray[np.intp], weight: float, sums: Sums
) -> None:
    """Add each row to the place of its patch, under the taper."""
    for row in range(len(layout.rows)):
        taper = load_half(layout.taper, (row, 0)) * weight
        offset, column = layout.rows[row], row * layout.width
        # Neighbours in the group often overlap, and a load stalls on a store that it straddles.
        for first in range(3):
            for member in range(first, len(group), 3):
                at = group[member] + offset
                estimate = load_half(patches, (member, column))
                store(sums.values, at, load_half(sums.values, at) + taper * estimate)
    for start in group:
        sums.weights[np.uintp(start)] += weight


def average(sums: Sums, canvas: Canvas, layout: Layout, fallback: Flat | None = None) -> Flat:
    """The weighted mean at each pixel, in place of the sums.

    `fallback` counts as one faint estimate more. Without it, pixels where no patch fell are 0.
    """
    for window, stride in zip(layout.windows, layout.strides, strict=True):
        if len(window) > 1:
            _spread(sums.weights, window, stride)
    other, weight = (sums.values, 1e-20) if fallback is None else (fallback, _FALLBACK_WEIGHT)
    _divide(sums.values, sums.weights[: canvas.strides[0]], other, weight, canvas.shape[0])
    return sums.values


@step
def _divide(values: Flat, weights: Flat, fallback: Flat, weight: float, colours: int) -> None:
    for colour in range(colours):
        for pixel in range(0, len(weights), LANES):
            at = colour * len(weights) + pixel
            mean = load(values, at) + load(fallback, at) * weight
            store(values, at, mean / (load(weights, pixel) + weight))


@step
def _spread(weights: Flat, window: Flat, stride: int) -> None:
    """Convolve along one axis, in place. Nothing wraps, since patches lie inside the canvas."""
    reach = -(-(len(window) - 1) * stride // LANES) * LANES
    for at in range(len(weights) - LANES, reach - 1, -LANES):
        spread = splat(0)
        for tap in range(len(window)):
            spread += load(weights, at - tap * stride) * window[tap]
        store(weights, at, spread)
    for at in range(reach - 1, -1, -1):
        weights[at] *= window[0]
        for tap in range(1, min(len(window), at // stride + 1)):
            weights[at] += weights[at - tap * stride] * window[tap]
