"""The spatial correlation of noise, from the power of flat squares at each frequency."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.noise.cosines import SIZE, cosine_basis, typical_power
from napari_nonlocal.noise.model import WHITE, Table

Floats = NDArray[Any]
FINEST = 0.85
"""The radius in frequency beyond which optics leave hardly any structure."""
_LAGS = 8
_RINGS = (0.0, 0.15, 0.27, 0.4, 0.55, 0.7, FINEST)
_RING = 1 / 12
_LEAST_BEND = 0.15
_MOST_EXCESS = 2.0
_FLAT, _NEXT = 0.12, 0.4
_MOST_GROWTH = 1.15
_LEAST_CORRELATION = 0.03
# The factor on the power when the lowest frequency is halved: at most for noise, and for specimens.
_NOISE_RISE, _STRUCTURE_RISE = 1.25, 4.5


class Spectrum(NamedTuple):
    power: Floats
    """At each frequency, in the flattest squares."""
    pure_from: float
    """The radius from which that is noise alone."""
    doubt: float
    """The sampling error of a correlation."""


def measure_spectrum(power: Floats, radius: Floats) -> Spectrum:
    """From `power` as (square, frequency), relative to each square's expected variance.

    Noise is the same everywhere, and structure is not. So a frequency holds structure if it has
    more power in fairly flat squares than in the flattest.
    """
    flat, following = np.zeros((2, len(radius)))
    count = min(max(int(_FLAT * len(power)), 64), len(power) // 2)
    typical = typical_power(power, 0.3) + 1e-20
    weights = np.where((radius > 0) & (radius < FINEST), 1 / (typical * (radius + 0.1)), 0)
    # Squares are ranked by half the frequencies and measured at the others, which is unbiased.
    black = np.indices((SIZE, SIZE)).sum(axis=0).ravel() % 2 == 0
    for measured in (black, ~black):
        order = np.argsort(power @ (weights * ~measured).astype(np.float32), kind="stable")
        flat[measured] = power[order[:count]].mean(axis=0)[measured]
        later = order[count : max(int(_NEXT * len(power)), 2 * count)]
        following[measured] = power[later].mean(axis=0)[measured]
    ring = np.where(radius > 0, np.digitize(radius, _RINGS), 0)
    sizes = np.bincount(ring)[1:]
    growth = np.exp(np.bincount(ring, np.log((following + 1e-20) / (flat + 1e-20)))[1:] / sizes)
    spoilt = np.flatnonzero(growth / growth[-1] > _MOST_GROWTH + 4 / np.sqrt(count * sizes))
    pure_from = _RINGS[spoilt[-1] + 1] if len(spoilt) else 0.0
    pure = radius >= pure_from + 0.15
    flat[pure] = (flat[pure] + following[pure]) / 2
    return Spectrum(flat, pure_from, 0.3 / np.sqrt(len(power)))


def find_shoulder(spectrum: Spectrum, radius: Floats) -> float | None:
    """The radius from which the spectrum is that of strongly correlated noise, if it is anywhere.

    Noise that has passed a short filter falls ever faster with frequency. Structure over white
    noise does the opposite: it falls fast, and then levels off.
    """
    rings = np.round(radius / _RING).astype(int)
    sizes = np.bincount(rings)
    profile = np.bincount(rings, np.log(spectrum.power + 1e-20)) / sizes
    for inner in range(2, 7):
        first, second = -np.diff(profile[inner : inner + 7 : 3])
        if second > max(first, 0) + _LEAST_BEND + 3 * spectrum.doubt:
            # The gentlest slope, where structure has given way to noise.
            return (inner + int(np.diff(profile[inner : inner + 4]).argmax())) * _RING
    return None


def fit_weak_correlation(spectrum: Spectrum, radius: Floats) -> tuple[float, Table]:
    """The variance, and the correlation with the nearest pixels, from fine scales alone."""
    used = radius >= np.clip(spectrum.pure_from + 0.15, 0.4, FINEST)
    response = _response(2)[used]
    variance, across, down = np.linalg.lstsq(response[:, :3], spectrum.power[used])[0]
    near = np.array([across, down]) / max(variance, 1e-30)
    # Faint structure raises both alike, whereas a scanner smears its noise along one axis.
    near -= np.clip(near.min(), 0, 0.1) * (spectrum.pure_from > 0)
    near = np.where(np.abs(near) < _LEAST_CORRELATION + 2 * spectrum.doubt, 0, near.clip(-0.5, 0.5))
    table = np.outer((1, near[1]), (1, near[0]))
    variance = spectrum.power[used].mean() / (response @ table.ravel()).mean()
    return float(variance), _as_table(table) if near.any() else WHITE


def structure_share(binned_power: Floats, radius: Floats) -> float:
    """The part of the lowest frequencies' power that is structure, from a 2 × 2 binned image's.

    A specimen may leave no square flat. But its power goes on rising towards zero frequency, where
    that of filtered noise levels off.
    """
    lower, upper = (binned_power[_ring(radius, number)].mean() for number in (1, 2))
    rise = lower / max(upper, 1e-30)
    return float(np.clip((rise - _NOISE_RISE) / (_STRUCTURE_RISE - _NOISE_RISE), 0, 0.92))


def fit_strong_correlation(
    spectrum: Spectrum, radius: Floats, shoulder: float, structure: float
) -> tuple[float, Table]:
    """The variance and the whole table. Inside the shoulder, the noise follows a Gaussian bell."""
    power = spectrum.power.copy()
    power[0] = (power[1] + power[SIZE]) / 2
    power = _without_structure(power, radius, structure)
    edge = (radius >= shoulder) & (radius < shoulder + 0.3)
    terms = np.column_stack([np.ones(SIZE**2), np.indices((SIZE, SIZE)).reshape(2, -1).T ** 2])
    bell = np.exp(terms @ np.linalg.lstsq(terms[edge], np.log(power[edge] + 1e-20))[0])
    allowance = _MOST_EXCESS if spectrum.pure_from <= shoulder else 1
    power = np.where(radius < shoulder, np.minimum(power, bell * allowance), power)
    table = _fit_lags(power)
    return (float(table[0, 0]), _as_table(table / table[0, 0])) if table[0, 0] > 0 else (0, WHITE)


def _without_structure(power: Floats, radius: Floats, share: float) -> Floats:
    """The filter has damped the specimen as it has the noise, so their ratio falls as a power."""
    exponent, ratio = np.log2(_STRUCTURE_RISE), share / (1 - share)
    lowest = power[_ring(radius, 1)].mean()
    for number in (2, 3):
        # Smoothed noise is no weaker at the lowest frequency than further out.
        further = power[_ring(radius, number)].mean()
        if (room := further - lowest / number**exponent) > 0:
            ratio = min(ratio, max(lowest - further, 0) / room)
    return power / (1 + ratio * (_RING / np.maximum(radius, 1 / SIZE)) ** exponent)


def _ring(radius: Floats, number: int) -> NDArray[np.bool_]:
    return np.round(radius / _RING) == number


@cache
def _response(lags: int) -> Floats:
    """(frequency, lag): the power that a unit of covariance at each (dy, dx) adds."""
    basis = cosine_basis(SIZE)
    apart = np.abs(np.subtract.outer(np.arange(SIZE), np.arange(SIZE)))
    line = np.stack([(basis @ (apart == lag) * basis).sum(axis=1) for lag in range(lags)], axis=1)
    return np.kron(line, line)


def _fit_lags(measured: Floats) -> Floats:
    """The covariances [dy][dx] that explain the spectrum best, by relative error."""
    response = _response(_LAGS)
    least = 1e-3 * measured.mean() + 1e-30
    fitted = measured
    for _ in range(3):
        scale = np.maximum(fitted, np.maximum(measured / 2, least))
        weighted = response / scale[:, None]
        covariance = np.linalg.solve(weighted.T @ weighted, weighted.T @ (measured / scale))
        fitted = response @ covariance
    return covariance.reshape(_LAGS, _LAGS)


def _as_table(correlation: Floats) -> Table:
    return tuple(map(tuple, np.clip(correlation, -1, 1).round(5).tolist()))
