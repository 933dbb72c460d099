"""The spatial correlation of noise, from the power of flat squares at each frequency."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.noise.cosines import SIZE, Squares, cosine_basis
from napari_nonlocal.noise.model import WHITE, Table

Floats = NDArray[Any]
_LAGS = 8
_FLAT_SHARE = 0.1
_COARSE = 0.4
_LEAST_CORRELATION = 0.03
_STRONG_CORRELATION = 0.2


def fit_correlation(squares: Squares, power: Floats) -> tuple[float, Table]:
    """The variance and correlation of noise, given `power` as (square, frequency).

    Weak correlation is read from fine scales alone, since at coarse ones faint structure would
    pass for it. Only noise that is plainly correlated there is measured at every scale.
    """
    radius = squares.radius
    fine = radius >= min(_COARSE, radius.max())
    if squares.shape != (SIZE, SIZE) or len(power) < 16:
        return float(power[:, fine].mean()), WHITE
    spectrum = flat_spectrum(power, radius)
    near = _fit_lags(spectrum, fine, 2)
    # Few squares give a rough spectrum.
    doubt = 0.3 / np.sqrt(len(power))
    if (
        near[0, 0] > 0
        and np.abs(near).ravel()[1:].max() < (_STRONG_CORRELATION + doubt) * near[0, 0]
    ):
        table = near / near[0, 0]
        table[np.abs(table) < _LEAST_CORRELATION + 2 * doubt] = 0
        variance = spectrum[fine].mean() / (_response(2) @ table.ravel())[fine].mean()
        return float(variance), WHITE if np.count_nonzero(table) == 1 else _as_table(table)
    spectrum[0] = (spectrum[1] + spectrum[SIZE]) / 2
    far = _fit_lags(spectrum, radius >= 0, _LAGS)
    return float(max(far[0, 0], 0)), _as_table(far / far[0, 0]) if far[0, 0] > 0 else WHITE


def flat_spectrum(power: Floats, radius: Floats) -> Floats:
    """Each frequency's power in the squares that are flattest at the other low frequencies."""
    coarse = np.flatnonzero((radius > 0) & (radius < _COARSE))
    low = power[:, coarse]
    low = low / (np.quantile(low[:: max(len(low) // 512, 1)], 0.3, axis=0) + 1e-20).astype(
        low.dtype
    )
    roughness = low.sum(axis=1)
    count = min(max(int(_FLAT_SHARE * len(power)), 64), len(power))
    flatter = np.argsort(roughness, kind="stable")[: max(len(power) // 2, count)]
    spectrum = power[flatter].mean(axis=0, dtype=float)
    flattest = np.argpartition(roughness - low.T, count - 1, axis=1)[:, :count]
    spectrum[coarse] = power[flattest, coarse[:, None]].mean(axis=1, dtype=float)
    return spectrum


@cache
def _response(lags: int) -> Floats:
    """(frequency, lag): the power that a unit of covariance at each (dy, dx) adds."""
    basis = cosine_basis(SIZE)
    apart = np.abs(np.subtract.outer(np.arange(SIZE), np.arange(SIZE)))
    line = np.stack([(basis @ (apart == lag) * basis).sum(axis=1) for lag in range(lags)], axis=1)
    return np.kron(line, line)


def _fit_lags(spectrum: Floats, used: NDArray[np.bool_], lags: int) -> Floats:
    """The covariances [dy][dx] that explain the spectrum best, by relative error."""
    response, measured = _response(lags)[used], spectrum[used]
    least = 1e-3 * measured.mean() + 1e-30
    fitted = measured
    for _ in range(3):
        scale = np.maximum(fitted, np.maximum(measured / 2, least))
        weighted = response / scale[:, None]
        covariance = np.linalg.solve(weighted.T @ weighted, weighted.T @ (measured / scale))
        fitted = response @ covariance
    return covariance.reshape(lags, lags)


def _as_table(correlation: Floats) -> Table:
    return tuple(map(tuple, np.clip(correlation, -1, 1).round(5).tolist()))
