"""Fitting a noise model to the cosine transforms of squares.

Structure lies mostly at low frequencies, and noise at different frequencies is independent. So
squares can be picked for being flat at some frequencies, and measured without bias at the others.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.noise.correlation import (
    FINEST,
    find_shoulder,
    fit_strong_correlation,
    fit_weak_correlation,
    measure_spectrum,
    structure_share,
)
from napari_nonlocal.noise.cosines import SIZE, Squares, transform_squares, typical_power
from napari_nonlocal.noise.model import WHITE, NoiseModel
from napari_nonlocal.noise.plateaus import find_dark_level

Floats = NDArray[Any]
_BINS = 24
_COARSE = 0.4


def fit_noise(crops: Sequence[NDArray[Any]]) -> tuple[NoiseModel, ...]:
    """One model a colour, from crops of shape (S, ..., Y, X)."""
    colours = [[crop[colour] for crop in crops] for colour in range(len(crops[0]))]
    dark_levels = [find_dark_level(planes) for planes in colours]
    squares = list(map(transform_squares, colours, dark_levels))
    models = tuple(
        _fit_colour(each, planes, counts_photons=level is not None)
        for each, planes, level in zip(squares, colours, dark_levels, strict=True)
    )
    return models if len(models) == 1 else _with_colour_correlation(models, squares)


def _fit_colour(
    squares: Squares, crops: Sequence[NDArray[Any]], counts_photons: bool
) -> NoiseModel:
    if not len(squares.means) or squares.radius.max() == 0:
        return NoiseModel()
    level, radius = float(squares.means.mean()), squares.radius
    finest = radius >= min(FINEST, 0.65 * radius.max())
    shape, power = _fit_intensity(squares, finest)
    if shape.deviation == 0:
        return NoiseModel(level=level)
    variance, correlation = float(power[:, finest].mean()), WHITE
    if squares.shape == (SIZE, SIZE) and len(power) >= 16:
        spectrum = measure_spectrum(power, radius)
        shoulder = find_shoulder(spectrum, radius)
        if shoulder is None:
            variance, correlation = fit_weak_correlation(spectrum, radius)
        else:
            # Such noise is faint at the finest scales, and shows best where it is strong.
            shape, power = _fit_intensity(squares, radius >= max(shoulder, _COARSE))
            spectrum = measure_spectrum(power, radius)
            coarse = radius < _COARSE
            spectrum.power[coarse] = _darkest_spectrum(squares, power)[coarse]
            structure = _coarse_structure(crops)
            variance, correlation = fit_strong_correlation(spectrum, radius, shoulder, structure)
    model = replace(shape, correlation=correlation).amplified(np.sqrt(variance))
    model = model.rescaled(-level / squares.unit, 1 / squares.unit)
    # What rounding a noiseless image leaves is not worth removing.
    if not counts_photons and model.deviation < 0.34 * squares.quantum:
        return NoiseModel(level=level)
    return model


def _darkest_spectrum(squares: Squares, power: Floats) -> Floats:
    """Structure grows faster with brightness than noise does."""
    darkest = np.argsort(squares.means, kind="stable")[: max(len(power) // 4, 512)]
    return measure_spectrum(power[darkest], squares.radius).power


def _coarse_structure(crops: Sequence[NDArray[Any]]) -> float:
    if min(min(crop.shape[-2:]) for crop in crops) < 2 * SIZE:
        return 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        rows = (np.add(crop[..., :-1:2, :], crop[..., 1::2, :], dtype=float) for crop in crops)
        binned = transform_squares([each[..., :-1:2] + each[..., 1::2] for each in rows], None)
    if len(binned.means) < 64:
        return 0.0
    return structure_share(_darkest_spectrum(binned, binned.coefficients**2), binned.radius)


def _fit_intensity(squares: Squares, band: NDArray[np.bool_]) -> tuple[NoiseModel, Floats]:
    """How the band's power depends on intensity, and each square's power relative to that.

    The model is for intensities less their mean, in the squares' unit.
    """
    level, power = squares.means.mean(), squares.coefficients**2
    intensity, variance, count = variance_curve(squares, band)
    if not variance.any():
        return NoiseModel(), power
    means = (squares.means - level) / squares.unit
    slope, intercept = _fit_line((intensity - level) / squares.unit, variance, count)
    floor = 0.5 * max(slope * means.min() + intercept, variance[variance > 0].min())
    shape = NoiseModel(slope, intercept, floor)
    return shape, power / shape.variance(means).astype(np.float32)[:, None]


def variance_curve(
    squares: Squares, band: NDArray[np.bool_] | None = None
) -> tuple[Floats, Floats, Floats]:
    """Intensity, power at fine scales and number of squares, for the flat squares of each bin."""
    power, radius = squares.coefficients**2, squares.radius
    fine = radius >= min(FINEST, 0.65 * radius.max()) if band is None else band
    coarse = (radius > 0) & ~fine
    # The median over frequencies bounds the weight of any that the noise hardly reaches.
    typical = typical_power(power, 0.5)[fine]
    weights = np.zeros(len(radius), np.float32)
    weights[fine] = 1 / np.maximum(typical, np.median(typical) + 1e-12)
    noise = power @ (weights / weights.sum())
    structure = power @ np.where(coarse, radius, 0).astype(np.float32)

    # Half the bins hold equal numbers of squares, and half span the range, for rare bright ones.
    order = np.argsort(squares.means, kind="stable")
    ranked = squares.means[order]
    bins = int(np.clip(len(order) // 32, 1, _BINS // 2))
    by_range = np.searchsorted(ranked, np.linspace(ranked[0], ranked[-1], bins + 1)[1:-1])
    cuts = [0]
    for cut in np.union1d(by_range, np.arange(1, bins) * len(order) // bins):
        if min(cut - cuts[-1], len(order) - cut) >= 8:
            cuts.append(cut)
    rows = []
    for members in np.split(order, cuts[1:]):
        flat = members[np.argsort(structure[members], kind="stable")[: -(-len(members) // 2)]]
        rows.append((squares.means[flat].mean(), noise[flat].mean(dtype=float), len(flat)))
    intensity, variance, count = np.transpose(rows)
    return intensity, variance, count


def _fit_line(intensity: Floats, variance: Floats, count: Floats) -> tuple[float, float]:
    """Slope and intercept, by relative error, discounting bins that texture or clipping spoil."""
    error = np.sqrt(0.03**2 + 0.1 / count)
    least = 1e-3 * np.average(variance, weights=count)
    fitted = np.maximum(variance, least)
    trust = np.ones(len(variance))
    for _ in range(8):
        weights = trust / (error * fitted) ** 2
        centre, mean = (np.average(values, weights=weights) for values in (intensity, variance))
        spread = weights @ (intensity - centre) ** 2
        slope = weights @ ((intensity - centre) * (variance - mean)) / max(spread, 1e-30)
        if slope * np.sqrt(spread) < 2:
            slope = 0.0
        fitted = np.maximum(mean + slope * (intensity - centre), np.maximum(variance / 2, least))
        trust = 1 / (1 + ((variance / fitted - 1) / (3 * error)) ** 2)
    return slope, mean - slope * centre


def _with_colour_correlation(
    models: tuple[NoiseModel, ...], squares: Sequence[Squares]
) -> tuple[NoiseModel, ...]:
    """Add how far the colours share their noise, as after demosaicing or a colour map."""
    matrix = np.eye(len(models))
    for first, second in itertools.combinations(range(len(models)), 2):
        pair = squares[first], squares[second]
        _, *shared = np.intersect1d(pair[0].places, pair[1].places, return_indices=True)
        fine = pair[0].radius >= FINEST
        if len(shared[0]) and fine.any():
            a, b = (
                each.coefficients[rows][:, fine] for each, rows in zip(pair, shared, strict=True)
            )
            norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
            cosine = np.median((a * b).sum(axis=1) / (norms + 1e-20))
            matrix[first, second] = matrix[second, first] = np.clip(cosine, -1, 1) * (
                abs(cosine) > 0.1
            )
    return tuple(
        replace(model, colour_correlation=tuple(row))
        for model, row in zip(models, matrix, strict=True)
    )
