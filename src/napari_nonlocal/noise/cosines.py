"""Cosine transforms of small squares of an image, which is all that the noise estimate reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from napari_nonlocal.noise.plateaus import plateaus

SIZE = 16
_MOST_SQUARES = 4096
# A square with this many times the usual range holds a marker for no data, or a corrupt value.
_WILD = 1e4


@dataclass(frozen=True)
class Squares:
    """The squares of one colour that hold no padding, saturation or NaN."""

    places: NDArray[np.intp]
    """Their numbers among all squares, to pair them with another colour's."""
    means: NDArray[np.float64]
    coefficients: NDArray[np.float32]
    """(square, frequency), in multiples of `unit`."""
    unit: float
    shape: tuple[int, int]
    quantum: float
    """The smallest step between two values."""

    @cached_property
    def radius(self) -> NDArray[np.float64]:
        """Each frequency's distance from zero, where 1 is the highest along an axis."""
        rows, columns = (np.arange(length) / length for length in self.shape)
        return np.hypot.outer(rows, columns).ravel()


def typical_power(power: NDArray[Any], share: float) -> NDArray[Any]:
    """Each frequency's quantile over a few hundred of the squares."""
    ranked = np.sort(np.ascontiguousarray(power[:: max(len(power) // 256, 1)].T))
    return ranked[:, int(share * ranked.shape[1])]


@cache
def cosine_basis(length: int) -> NDArray[np.float64]:
    """The orthonormal DCT-II, as (frequency, position)."""
    basis = np.cos(np.pi * np.outer(np.arange(length), np.arange(length) + 0.5) / length)
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def transform_squares(crops: Sequence[NDArray[Any]], dark_level: float | None) -> Squares:
    """Squares from crops of shape (..., Y, X), smaller where the image is."""
    height, width = (min(SIZE, *(crop.shape[axis] for crop in crops)) for axis in (-2, -1))
    area = sum(crop.size for crop in crops)
    stride = max(math.ceil(math.sqrt(area / _MOST_SQUARES)), 2 if area < 48**2 else 4)

    def cut(planes: NDArray[Any]) -> NDArray[Any]:
        windows = sliding_window_view(planes, (height, width), axis=(-2, -1))
        return windows[..., ::stride, ::stride, :, :].reshape(-1, height * width)

    pieces, usable = [], []
    for crop in crops:
        pieces.append(cut(crop))
        unusable = plateaus(crop, dark_level) | ~np.isfinite(crop)
        if unusable.any():
            usable.append(_without_gaps(pieces, cut(unusable)))
        else:
            usable.append(np.ones(len(pieces[-1]), bool))
    values, chosen = np.concatenate(pieces), np.concatenate(usable)
    with np.errstate(invalid="ignore"):
        spans = np.subtract(values.max(axis=1), values.min(axis=1), dtype=float)
    # Squares without one photon would be the flattest, and show no noise at all.
    chosen &= spans > 0
    if chosen.any():
        chosen &= spans < _WILD * np.median(spans[chosen])
    places = np.flatnonzero(chosen)
    values = values[places]
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    first = values[:, 0].astype(float)
    values -= values[:, :1].copy()
    steps = np.abs(values[:: max(len(values) // 256, 1)])
    unit = float(steps.mean(dtype=float)) if steps.any() else 1.0
    squares = (values / unit).astype(np.float32, copy=False).reshape(-1, width)
    rows, columns = (cosine_basis(length).astype(np.float32) for length in (height, width))
    coefficients = (rows @ (squares @ columns.T).reshape(-1, height, width)).reshape(values.shape)
    means = first + coefficients[:, 0].astype(float) * unit / math.sqrt(height * width)
    quantum = float(steps[steps > 0].min(initial=np.inf))
    return Squares(places, means, coefficients, unit, (height, width), quantum)


def _without_gaps(pieces: list[NDArray[Any]], gaps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which of the last piece's squares can be used.

    Scattered NaN can touch every square, so a few in one square take their neighbour's value.
    """
    squares = pieces[-1]
    missing = ~np.isfinite(squares)
    if missing.any():
        squares = pieces[-1] = np.where(missing, np.roll(squares, 1, axis=1), squares)
    few = missing.mean(axis=1) <= 0.05
    return few & np.isfinite(squares).all(axis=1) & ~(gaps & ~missing).any(axis=1)
