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
    root,
    slide,
    splat,
    splat_along,
    store,
    sum_of_rows,
)
from napari_nonlocal.patches.canvas import Flat

Indices = NDArray[np.intp]

NEVER = 1e37
"""The penalty of a candidate that only fills up a bundle."""
# Deviations by which a wider zone's estimate may differ from each narrower one's.
_AGREEMENT = 3.0
# In squared pixels. It fades the slope out where the weights lie on too few patches to fit it.
_RIDGE = 0.5


class Footprint(NamedTuple):
    """The pixels that are read of each patch, as columns."""

    own: Indices
    """For each column, the offset of its top from the reference."""
    others: Indices
    """(strip, column): the same for the strip's top candidate."""
    height: int


class Geometry(NamedTuple):
    """A window is a list of *strips*: columns of candidates, padded to whole bundles."""

    row: int
    """The stride between rows."""
    firsts: Indices
    """The number of each strip's top candidate."""
    heights: Indices
    own: int
    """The number of the reference itself."""
    penalties: Flat
    """Added to each candidate's exponent."""
    places: Matrix
    """(candidate, 4): its (t, z, y, x) from the reference."""
    rings: Indices
    """For each candidate, the first of the nested zones that holds it, and -1 for padding."""
    centres: Indices
    """(colour, candidate): the offset of its central pixel."""
    compared: Footprint
    written: Footprint
    taper: Matrix
    """(column, row): the weight with which each pixel of a patch is written back."""


class Weighting(NamedTuple):
    """A patch at squared distance d has the weight 2 ** -(rate * max(d - bias, 0) + penalty)."""

    bias: float
    rate: float
    own_low: float
    own_high: float
    """The reference takes the exponent of its best match, within these limits."""
    adaptive: bool = False
    linear: bool = False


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
    """Add each reference's weighted mean of patches to `sums`, under the taper.

    `weights` has a row for each candidate, and is left with those of the last reference.
    """
    row, firsts, heights = geometry.row, geometry.firsts, geometry.heights
    for reference in references:
        _measure_distances(guide, reference, row, firsts, heights, geometry.compared, weights)
        _weigh(geometry.penalties, geometry.own, weighting, weights)
        if weighting.adaptive:
            _adapt_zone(guide, reference, geometry.rings, geometry.centres, weights)
        _normalise(weights)
        if weighting.linear:
            _fit_slope(geometry.places, weights)
        _reproject(
            values, reference, row, firsts, heights, geometry.written, geometry.taper, weights, sums
        )


@step
def _measure_distances(
    guide: Flat,
    reference: int,
    row: int,
    firsts: Indices,
    heights: Indices,
    patch: Footprint,
    out: Matrix,
) -> None:
    """Going down a column, a bundle of candidates needs only one new row at each step."""
    for strip in range(len(firsts)):
        for first in range(0, heights[strip], ROWS):
            sums = bundle(0)
            for column in range(len(patch.own)):
                own = reference + patch.own[column]
                at = reference + patch.others[strip, column] + first * row
                candidates = bundle(0)
                for line in range(ROWS - 1):
                    candidates = slide(candidates, load(guide, at + line * row))
                for line in range(patch.height):
                    candidates = slide(candidates, load(guide, at + (line + ROWS - 1) * row))
                    difference = candidates - load(guide, own + line * row)
                    sums += difference * difference
            store(out, (firsts[strip] + first, 0), sums)


@step
def _weigh(penalties: Flat, own: int, weighting: Weighting, weights: Matrix) -> None:
    """Turn distances into weights, of which the largest is 1, so that they never all vanish."""
    rate, bias = splat(weighting.rate), splat(weighting.bias * weighting.rate)
    lowest = bundle(NEVER)
    for first in range(0, len(weights), ROWS):
        exponent = max(load_rows(weights, (first, 0)) * rate - bias, 0)
        exponent += splat_along(penalties, first)
        store(weights, (first, 0), exponent)
        lowest = min(lowest, exponent)
    best = 0 - greatest_of_rows(0 - lowest)
    store(weights, (own, 0), min(max(best, weighting.own_low), weighting.own_high))
    best = min(best, weighting.own_high)
    for first in range(0, len(weights), ROWS):
        store(weights, (first, 0), power_of_half(load_rows(weights, (first, 0)) - best))


@step
def _adapt_zone(
    guide: Flat, reference: int, rings: Indices, centres: Indices, weights: Matrix
) -> None:
    """Widen the zone while its estimate stays in the confidence intervals of all before it."""
    for colour in range(len(centres)):
        low, high, open_ = splat(-NEVER), splat(NEVER), splat(1)
        total, squares, pixels = splat(1e-18), splat(1e-36), splat(0)
        ring, more = 0, True
        while more:
            for candidate in range(len(weights)):
                if rings[candidate] == ring:
                    weight = load(weights, (candidate, 0))
                    total += weight
                    squares += weight * weight
                    pixels += weight * load(guide, reference + centres[colour, candidate])
            estimate, margin = pixels / total, root(squares) / total * _AGREEMENT
            open_ *= (low < estimate) * (estimate < high)
            low, high = max(low, estimate - margin), min(high, estimate + margin)
            more = False
            for candidate in range(len(weights)):
                more |= rings[candidate] > ring
                if rings[candidate] == ring or rings[candidate] < 0:
                    kept = open_ * np.float32(rings[candidate] == ring)
                    store(weights, (candidate, 0), load(weights, (candidate, 0)) * kept)
            ring += 1


@step
def _normalise(weights: Matrix) -> None:
    total = bundle(0)
    for first in range(0, len(weights), ROWS):
        total += load_rows(weights, (first, 0))
    scale = 1 / sum_of_rows(total)
    for first in range(0, len(weights), ROWS):
        store(weights, (first, 0), load_rows(weights, (first, 0)) * scale)


@step
def _fit_slope(places: Matrix, weights: Matrix) -> None:
    """The weights whose mean is a fitted plane's value at the reference: w (1 - m' C⁻¹ (p - m)).

    m and C are the mean and the covariance of the candidates' places p under w.
    """
    mz = my = mx = zy = zx = yx = splat(0)
    zz = yy = xx = splat(_RIDGE)
    for k in range(len(weights)):
        weight = load(weights, (k, 0))
        mz, my, mx = (
            mz + weight * places[k, 1],
            my + weight * places[k, 2],
            mx + weight * places[k, 3],
        )
    for k in range(len(weights)):
        weight = load(weights, (k, 0))
        z, y, x = places[k, 1] - mz, places[k, 2] - my, places[k, 3] - mx
        zz, yy, xx = zz + weight * z * z, yy + weight * y * y, xx + weight * x * x
        zy, zx, yx = zy + weight * z * y, zx + weight * z * x, yx + weight * y * x
    # Eliminate z and then y, and substitute back.
    yy, yx, xx = yy - zy * zy / zz, yx - zy * zx / zz, xx - zx * zx / zz
    ry, rx = my - zy * mz / zz, mx - zx * mz / zz
    ax = (rx - yx * ry / yy) / (xx - yx * yx / yy)
    ay = (ry - yx * ax) / yy
    az = (mz - zy * ay - zx * ax) / zz
    for k in range(len(weights)):
        tilt = az * (places[k, 1] - mz) + ay * (places[k, 2] - my) + ax * (places[k, 3] - mx)
        store(weights, (k, 0), load(weights, (k, 0)) * (1 - tilt))


@step
def _reproject(
    values: Flat,
    reference: int,
    row: int,
    firsts: Indices,
    heights: Indices,
    patch: Footprint,
    taper: Matrix,
    weights: Matrix,
    sums: Flat,
) -> None:
    for column in range(len(patch.own)):
        for first in range(0, patch.height, ROWS):
            mean = bundle(0)
            for strip in range(len(firsts)):
                at = reference + patch.others[strip, column] + first * row
                pixels = bundle(0)
                for line in range(ROWS - 1):
                    pixels = slide(pixels, load(values, at + line * row))
                for line in range(heights[strip]):
                    pixels = slide(pixels, load(values, at + (line + ROWS - 1) * row))
                    mean += pixels * load(weights, (firsts[strip] + line, 0))
            mean *= splat_along(taper, (column, first))
            at = reference + patch.own[column] + first * row
            for line in range(ROWS):
                store(sums, at + line * row, load(sums, at + line * row) + first_row(mean))
                mean = slide(mean, splat(0))
