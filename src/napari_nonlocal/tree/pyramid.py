"""Halving images along Y and X, so that small patches can also see broad, faint structure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.noise.model import NoiseModel

Values = NDArray[np.float32]
SCALES = 3
_LEAST_SIDE = 12
# Johnston's quadrature mirror filter of 8 taps: it aliases little, and keeps white noise white.
_HALF = np.array([0.00938715, -0.07065183, 0.06942827, 0.4899808])
_TAPS = np.concatenate([_HALF, _HALF[::-1]]) / (2 * _HALF.sum())
# A coarse estimate is the better one only well below its own limit of resolution.
_HANDOVER = 0.55
_UNCORRELATED = 0.02


def scales_of(shape: Sequence[int]) -> int:
    """How many scales suit an image whose last axes are Y and X."""
    return 1 + sum(min(shape[-2:]) >> scale >= _LEAST_SIDE for scale in range(1, SCALES))


def halved(values: Values, origin: Sequence[int]) -> Values:
    """Half the rows and columns. Pixels 2i and 2i + 1 of the whole image become pixel i."""
    for start in origin[-2:]:
        odd = start % 2
        count = (values.shape[-2] + odd + 1) // 2
        rows = _mirrored(values, 3 + odd, 4)
        values = _weighted([rows[..., tap::2, :][..., :count, :] for tap in range(8)], _TAPS)
        values = values.swapaxes(-1, -2)
    return np.ascontiguousarray(values)


def halved_origin(origin: Sequence[int]) -> tuple[int, ...]:
    return (*origin[:-2], origin[-2] // 2, origin[-1] // 2)


def merged(fine: Values, coarse: Values, origin: Sequence[int]) -> Values:
    """`fine`, with the low frequencies of `coarse`, which has half its resolution."""
    change = ndimage.gaussian_filter(coarse - halved(fine, origin), _HANDOVER, axes=(-2, -1))
    for start, length in zip(origin[-2:], fine.shape[-2:], strict=True):
        rows, count = _mirrored(change, 2, 2), change.shape[-2]
        change = np.empty((*rows.shape[:-2], 2 * count, rows.shape[-1]), np.float32)
        for odd in (0, 1):
            near = [rows[..., odd + tap :, :][..., :count, :] for tap in range(4)]
            change[..., odd::2, :] = _weighted(near, 2 * _TAPS[odd::2])
        change = change[..., start % 2 :, :][..., :length, :].swapaxes(-1, -2)
    return fine + change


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


def _mirrored(values: Values, before: int, after: int) -> Values:
    return np.pad(values, [(0, 0)] * (values.ndim - 2) + [(before, after), (0, 0)], "symmetric")


def _weighted(parts: Sequence[Values], weights: NDArray) -> Values:
    total = parts[0] * float(weights[0])
    for part, weight in zip(parts[1:], weights[1:], strict=True):
        total += part * float(weight)
    return total
