"""What differences between known pixels tell of the noise, and of the error deep in a gap."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.inpainting.base import Mask, Values
from napari_nonlocal.noise.model import NoiseModel

_SAMPLE = 2**16
_BINS = 8
_LEAST_PAIRS = 100
_MEDIAN_OF_SQUARES = 0.4549
_LAGS = (1, 2, 4, 8, 16, 32, 64)


def contrast(values: Values) -> float:
    """The mean difference between pixels 2 apart."""
    for axis in (-1, -2, -3, -4):
        lines = np.moveaxis(values, axis, -1)
        lag = min(2, lines.shape[-1] - 1)
        if lag and (mean := np.abs(lines[..., lag:] - lines[..., :-lag]).mean()) > 0:
            return float(mean)
    return 1.0


def sparse_noise(values: Values, missing: Mask) -> NoiseModel:
    """White noise from (T, Z, Y, X), where too few pixels may be known for `estimate_noise`.

    The squared difference of two pixels is twice the noise's variance, and a part from the image
    that grows with their distance. Extrapolating to distance 0 leaves the noise.
    """
    (near_level, near), (far_level, far) = (_pairs(values, missing, lag) for lag in (1, 2))
    bins = min(min(len(near), len(far)) // _LEAST_PAIRS, _BINS)
    if not bins:
        return NoiseModel()
    edges = np.quantile(near_level, np.linspace(0, 1, bins + 1))
    rows = []
    for low, high in itertools.pairwise(edges):
        ones, twos = ((low <= level) & (level <= high) for level in (near_level, far_level))
        if twos.any():
            one, two = _variance(near[ones]), _variance(far[twos])
            rows.append((near_level[ones].mean(), np.clip(one - (two - one) / 2, 0, one)))
    levels, variances = np.transpose(rows) if rows else np.zeros((2, 1))
    if variances.min() <= 0 or len(np.unique(levels)) < 3:
        return NoiseModel(intercept=np.median(variances))
    slope, intercept = np.polyfit(levels, variances, 1, w=1 / variances)
    if slope <= 0:
        return NoiseModel(intercept=np.median(variances))
    return NoiseModel(slope, intercept, variances.min())


def variogram(values: Values, missing: Mask, distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Half the mean squared difference of known pixels of (T, Z, Y, X) at those distances."""
    squares = (_pairs(values, missing, lag)[1] for lag in _LAGS)
    halves = [found.mean() / 2 if len(found) else 0.0 for found in squares]
    curve = np.maximum.accumulate(halves) if any(halves) else [values.var()] * len(_LAGS)
    return np.interp(distances, [0, *_LAGS], [0, *curve])


def _variance(squares: NDArray[np.float32]) -> float:
    """Half the mean of squared differences, without the few that cross an edge."""
    limit = 12 * max(np.median(squares) / _MEDIAN_OF_SQUARES, np.quantile(squares, 0.9) / 2.7)
    return float(squares[squares <= limit].mean()) / 2


def _pairs(values: Values, missing: Mask, lag: int) -> tuple[Values, Values]:
    """The means and squared differences of known pixels that far apart along Y or X."""

    def found() -> Iterator[tuple[Values, Values]]:
        for axis in (2, 3):
            lines, known = values.swapaxes(axis, 3), ~missing.swapaxes(axis, 3)
            every = max(np.count_nonzero(known) ** 2 // known.size // _SAMPLE, 1)
            lines, known = lines[:, :, ::every], known[:, :, ::every]
            both = known[..., lag:] & known[..., :-lag]
            yield lines[..., lag:][both], lines[..., :-lag][both]

    first, second = map(np.concatenate, zip(*found(), strict=True))
    return (first + second) / 2, (first - second) ** 2
