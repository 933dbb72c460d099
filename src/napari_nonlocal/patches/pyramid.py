"""Halving images along Y and X, so that small patches can also see broad, faint structure.

Pixels 2i and 2i + 1 of the whole image become pixel i, whichever part of it is halved. So each
function takes the `origin` of its part, whose last two numbers are the row and the column.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.blur import gaussian_blur, mirrored
from napari_nonlocal.core.jit import kernel, step
from napari_nonlocal.noise.model import NoiseModel

Values = NDArray[np.float32]

SCALES = 3
_LEAST_SIDE = 12
# Johnston's quadrature mirror filter of 8 taps: it aliases little, and keeps white noise white.
_HALF = np.array([0.00938715, -0.07065183, 0.06942827, 0.4899808])
_TAPS = np.concatenate([_HALF, _HALF[::-1]]) / (2 * _HALF.sum())
# Cubic interpolation a quarter of a pixel away. Unlike those taps it leaves no ripple on a slope.
_CUBIC = np.array([-3, 29, 111, -9]) / 128
# A coarse estimate is the better one only well below its own limit of resolution.
_HANDOVER = 0.65
_UNCORRELATED = 0.02


def scales_of(shape: Sequence[int]) -> int:
    """How many scales, up to `SCALES`, suit an image whose last axes are Y and X."""
    return 1 + sum(min(shape[-2:]) >> scale >= _LEAST_SIDE for scale in range(1, SCALES))


def halved(values: Values, origin: Sequence[int]) -> Values:
    rows, columns = (_taps(values.shape[axis], origin[axis] % 2, False) for axis in (-2, -1))
    out = np.zeros((*values.shape[:-2], len(rows.sources), len(columns.sources)), np.float32)
    _add_resampled(values, rows, columns, out)
    return out


def halved_origin(origin: Sequence[int]) -> tuple[int, ...]:
    return (*origin[:-2], origin[-2] // 2, origin[-1] // 2)


def add_doubled(fine: Values, coarse: Values, origin: Sequence[int]) -> Values:
    """Add to `fine`, in place, an image of half its resolution."""
    rows, columns = (_taps(fine.shape[axis], origin[axis] % 2, True) for axis in (-2, -1))
    _add_resampled(coarse, rows, columns, fine)
    return fine


def merged(fine: Values, coarse: Values, origin: Sequence[int]) -> Values:
    """`fine`, with the low frequencies of `coarse`, which has half its resolution."""
    result = np.array(fine, np.float32, order="C")
    change = gaussian_blur(coarse - halved(result, origin), (_HANDOVER, _HANDOVER))
    return add_doubled(result, change, origin)


def halved_noise(model: NoiseModel) -> tuple[NoiseModel, float]:
    """The model with the correlation of the halved image, and the share of variance that stays."""
    table = np.asarray(model.correlation)
    table = np.pad(table, [(length - 1, 0) for length in table.shape], "reflect")
    table = np.pad(table, 8)
    for axis in (0, 1):
        table = ndimage.convolve1d(table, np.correlate(_TAPS, _TAPS, "full"), axis)
    table = table[table.shape[0] // 2 :: 2, table.shape[1] // 2 :: 2]
    correlation = np.where(abs(table) > _UNCORRELATED * table[0, 0], table / table[0, 0], 0)
    return replace(model, correlation=correlation.clip(-1, 1).tolist()), max(table[0, 0], 1e-3)


class _Taps(NamedTuple):
    """For each output along one axis, its inputs and their weights."""

    sources: NDArray[np.uintp]
    weights: Values


@lru_cache(maxsize=64)
def _taps(length: int, odd: int, doubling: bool) -> _Taps:
    """Between `length` fine pixels, whose first is odd or even, and their coarse ones."""
    count = (length + odd + 1) // 2
    if doubling:
        places = np.arange(odd, length + odd)[:, None]
        sources = mirrored((places + 1) // 2 - 2 + np.arange(4), count)
        weights = np.where(places % 2, _CUBIC[::-1], _CUBIC)
    else:
        sources = mirrored(2 * np.arange(count)[:, None] - 3 - odd + np.arange(8), length)
        weights = np.tile(_TAPS, (count, 1))
    return _Taps(sources.astype(np.uintp), weights.astype(np.float32))


def _add_resampled(values: Values, rows: _Taps, columns: _Taps, out: Values) -> None:
    """`out` is contiguous."""
    planes = np.require(values, np.float32, ("C", "W")).reshape(-1, *values.shape[-2:])
    _resample_planes(planes, rows, columns, out.reshape(-1, *out.shape[-2:]))


@kernel
def _resample_planes(planes: Values, rows: _Taps, columns: _Taps, out: Values) -> None:
    """Only the step along columns vectorises, so the other takes its turn when rows are fewest."""
    shrinks = out.shape[1] < planes.shape[1]
    shape = (out.shape[1], planes.shape[2]) if shrinks else (planes.shape[1], out.shape[2])
    between = np.empty(shape, np.float32)
    for plane in range(len(planes)):
        between[:] = 0
        if shrinks:
            _add_down(planes[plane], rows, between)
            _add_across(between, columns, out[plane])
        else:
            _add_across(planes[plane], columns, between)
            _add_down(between, rows, out[plane])


@step
def _add_across(plane: Values, taps: _Taps, out: Values) -> None:
    for y in range(len(out)):
        line = plane[y]
        for x in range(out.shape[1]):
            total = np.float32(0)
            for first in range(0, taps.sources.shape[1], 4):
                for tap in (0, 1, 2, 3):
                    at = np.uintp(first + tap)
                    total += line[taps.sources[x, at]] * taps.weights[x, at]
            out[y, x] += total


@step
def _add_down(plane: Values, taps: _Taps, out: Values) -> None:
    for y in range(len(out)):
        for tap in range(taps.sources.shape[1]):
            source, weight = taps.sources[y, tap], taps.weights[y, tap]
            for x in range(out.shape[1]):
                out[y, x] += plane[source, x] * weight
