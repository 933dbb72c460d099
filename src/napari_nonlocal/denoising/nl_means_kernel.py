"""NL-means for 16 reference patches at once, one in each lane.

References lie `spacing` pixels apart. A tile is dealt into that many planes, column by column, so
that the same pixel of 16 neighbouring references is one vector.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    ROWS,
    bundle,
    first_row,
    greatest_of_rows,
    load,
    load_rows,
    power_of_half,
    slide,
    splat,
    splat_along,
    store,
    sum_of_rows,
)
from napari_nonlocal.patches.canvas import Flat

Indices = NDArray[np.intp]


class Geometry(NamedTuple):
    """A window is a list of *strips*: columns of candidates, one above the other."""

    row: int
    """The stride between rows."""
    own: Indices
    """For each column of a patch, the offset of its top from the reference."""
    others: Indices
    """(strip, column): the same for the strip's top candidate."""
    patch_height: int
    window_height: int
    penalties: Matrix
    """(strip, candidate): added to the exponent. Padded to whole bundles with a prohibitive one."""
    taper: Matrix
    """(column, row): the weight with which each pixel of a patch is written back."""


class Weighting(NamedTuple):
    """A patch at squared distance d has the weight 2 ** -(rate * max(d - bias, 0) + penalty)."""

    bias: float
    rate: float
    least_own: float
    """The reference weighs as much as its best match, and at least this."""


@step
def average_patches(
    guide: Flat,
    values: Flat,
    references: Indices,
    geometry: Geometry,
    weighting: Weighting,
    weights: Matrix,
    sums: Flat,
) -> None:
    """Add each reference's weighted mean of patches to `sums`, under the taper."""
    for reference in references:
        measure_distances(guide, reference, geometry, weights)
        weigh(geometry, weighting, weights)
        reproject(values, reference, geometry, weights, sums)


@step
def measure_distances(guide: Flat, reference: int, geometry: Geometry, out: Matrix) -> None:
    """A row of `out` for each candidate. Going down a column, a bundle needs one new row a step."""
    row, (strips, height) = geometry.row, geometry.penalties.shape
    for strip in range(strips):
        for first in range(0, height, ROWS):
            sums = bundle(0)
            for column in range(len(geometry.own)):
                own = reference + geometry.own[column]
                at = reference + geometry.others[strip, column] + first * row
                candidates = bundle(0)
                for line in range(ROWS - 1):
                    candidates = slide(candidates, load(guide, at + line * row))
                for line in range(geometry.patch_height):
                    candidates = slide(candidates, load(guide, at + (line + ROWS - 1) * row))
                    difference = candidates - load(guide, own + line * row)
                    sums += difference * difference
            store(out, (strip * height + first, 0), sums)


@step
def weigh(geometry: Geometry, weighting: Weighting, weights: Matrix) -> None:
    """Turn distances into weights that add up to 1."""
    rate, bias = splat(weighting.rate), splat(weighting.bias * weighting.rate)
    strips, height = geometry.penalties.shape
    total, best = bundle(0), bundle(weighting.least_own)
    for first in range(0, len(weights), ROWS):
        exponent = max(load_rows(weights, (first, 0)) * rate - bias, 0)
        weight = power_of_half(exponent + splat_along(geometry.penalties, first))
        store(weights, (first, 0), weight)
        total += weight
        best = max(best, weight)
    own = greatest_of_rows(best)
    store(weights, (strips // 2 * height + geometry.window_height // 2, 0), own)
    scale = 1 / (sum_of_rows(total) + own)
    for first in range(0, len(weights), ROWS):
        store(weights, (first, 0), load_rows(weights, (first, 0)) * scale)


@step
def reproject(
    values: Flat, reference: int, geometry: Geometry, weights: Matrix, sums: Flat
) -> None:
    row, (strips, height) = geometry.row, geometry.penalties.shape
    for column in range(len(geometry.own)):
        for first in range(0, geometry.patch_height, ROWS):
            mean = bundle(0)
            for strip in range(strips):
                at = reference + geometry.others[strip, column] + first * row
                pixels = bundle(0)
                for line in range(ROWS - 1):
                    pixels = slide(pixels, load(values, at + line * row))
                for line in range(geometry.window_height):
                    pixels = slide(pixels, load(values, at + (line + ROWS - 1) * row))
                    mean += pixels * load(weights, (strip * height + line, 0))
            mean *= splat_along(geometry.taper, (column, first))
            at = reference + geometry.own[column] + first * row
            for line in range(ROWS):
                store(sums, at + line * row, load(sums, at + line * row) + first_row(mean))
                mean = slide(mean, splat(0))
