"""The evidence for a noise model, and plain warnings about data that it describes badly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.stack import Stack, Volume
from napari_nonlocal.noise.cosines import Squares, transform_squares
from napari_nonlocal.noise.estimation import common_noise
from napari_nonlocal.noise.fitting import variance_curve
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.noise.plateaus import find_dark_level, plateaus

Floats = NDArray[Any]
Crops = Sequence[NDArray[Any]]

MOST_CHANNELS = 8
_LEAST_STRIPES = 0.1
_LEAST_SQUARES = 32


@dataclass(frozen=True)
class Curve:
    """Measured values, and what the model gives at the same places."""

    places: Floats
    measured: Floats
    fitted: Floats


@dataclass(frozen=True)
class NoiseReport:
    """What one channel or colour shows of its noise."""

    model: NoiseModel
    variance: Curve
    """Against intensity."""
    spectrum: Curve
    """Power against cycles a pixel. White noise has 1 throughout."""
    findings: dict[str, str]
    """A sentence or two for each kind of trouble that was found."""


def named_channels(stack: Stack) -> dict[str, Volume]:
    """The first few volumes that have a noise model of their own. A single one has no name."""
    volumes = stack.volumes()
    families = {f.key: f for volume in volumes if (f := volume.with_siblings()) is not None}
    pooled = list(families.values())[:MOST_CHANNELS]
    if pooled and all(map(common_noise, pooled)):
        volumes = pooled
    return {_name(volume): volume for volume in volumes[:MOST_CHANNELS]}


def _name(volume: Volume) -> str:
    stack = volume.stack
    return ", ".join(
        f"{'channel' if stack.axes[axis] == 'C' else 'image'} {position}"
        for axis, position in zip(stack.separate_axes, volume.key, strict=True)
        if stack.data.shape[axis] > 1
    ).capitalize()


def report_noise(crops: Crops, model: NoiseModel, hot_pixels: int = 0) -> NoiseReport:
    """The report on crops (..., Y, X) of one colour, given their model and their hot pixels."""
    dark_level = find_dark_level(crops)
    findings = _clipping(crops, model, dark_level)
    if hot_pixels:
        findings["hot pixels"] = (
            f"{hot_pixels} {'pixel stands' if hot_pixels == 1 else 'pixels stand'} far out from "
            "the noise. Denoising keeps such pixels: unless they are real, inpaint them first."
        )
    if model.deviation == 0:
        findings["processed"] = "There is no noise to measure. The image is synthetic or denoised."
        nothing = Curve(*np.empty((3, 0)))
        return NoiseReport(model, nothing, nothing, findings)
    squares = transform_squares(crops, dark_level)
    variance = _variance(squares, model)
    if len(squares.means) >= _LEAST_SQUARES:
        # Stripes mimic the other two, and explain them better.
        findings |= _stripes(crops) or (_correlation(model) | _processing(crops, variance))
    return NoiseReport(model, variance, _spectrum(squares, model), findings)


def _variance(squares: Squares, model: NoiseModel) -> Curve:
    intensity, power, count = variance_curve(squares)
    measured, fitted = power * squares.unit**2, model.variance(intensity)
    if not model.is_white:
        # Fine scales hold only a part of correlated noise, the same at every intensity.
        measured /= np.median(np.repeat(measured / fitted, count.astype(int)))
    return Curve(intensity, measured, fitted)


def _spectrum(squares: Squares, model: NoiseModel) -> Curve:
    power = (squares.coefficients * squares.unit) ** 2 / model.variance(squares.means)[:, None]
    side = max(squares.shape)
    ring = np.round(squares.radius * side).astype(int)
    rows, columns = (np.arange(length) * side // length for length in squares.shape)
    expected = model.spectrum(2 * side)[np.ix_(rows, columns)].ravel()
    rings = np.intersect1d(ring, np.arange(1, side + 1))
    measured = []
    for each in rings:
        # Squares that are flat at the other coarse scales, so that picking them biases nothing.
        structure = power[:, (ring > 0) & (ring <= side // 3) & (ring != each)].sum(axis=1)
        flat = structure <= np.quantile(structure, 0.25)
        measured.append(power[flat][:, ring == each].mean())
    fitted = [expected[ring == each].mean() for each in rings]
    return Curve(rings / (2 * side), np.array(measured), np.array(fitted))


def _clipping(crops: Crops, model: NoiseModel, dark_level: float | None) -> dict[str, str]:
    """Values that pile up at either end of the histogram."""
    values = np.concatenate([crop[np.isfinite(crop)] for crop in crops])
    levels, counts = np.unique(values, return_counts=True)
    findings: dict[str, str] = {}
    if len(levels) < 8:
        return findings
    if counts[-1] >= 8 + 4 * counts[-6:-1].mean():
        findings["saturated"] = (
            f"{_percent(counts[-1] / values.size)} of the pixels are at {levels[-1]:g}. "
            "Their true brightness is lost, so do not measure it. Expose less next time."
        )
    lowest = sum(np.sum((crop == levels[0]) & ~plateaus(crop, dark_level)) for crop in crops)
    counts_photons = model.variance(levels[0]) < (float(levels[1]) - float(levels[0])) ** 2
    if lowest >= 0.01 * values.size + 2 * counts[1:6].max() and not counts_photons:
        findings["clipped"] = (
            f"{_percent(lowest / values.size)} of the pixels are at {levels[0]:g}. If the "
            "offset cut off darker values, dim regions read too bright, before and after denoising."
        )
    return findings


def _stripes(crops: Crops) -> dict[str, str]:
    found = [
        f"{name} ({strength:.0%} of the noise)"
        for name, turned in (("columns", crops), ("rows", [c.swapaxes(-1, -2) for c in crops]))
        if (strength := _column_pattern(turned)) >= _LEAST_STRIPES
    ]
    if not found:
        return {}
    return {
        "stripes": f"There is a fixed pattern along {' and '.join(found)}. Denoising takes "
        "it for structure and may bring it out: subtract a dark frame, or destripe, first."
    }


def _column_pattern(crops: Crops) -> float:
    """The offsets that the upper and lower thirds of columns share, relative to the noise."""
    products = []
    for crop in crops:
        third = crop.shape[-2] // 3
        if third < 4 or crop.shape[-1] < 8:
            continue
        # Signs, so that the specimen's edges count for no more than noise does.
        bends = np.nan_to_num(np.sign(np.diff(crop.astype(float), 2)))
        upper, lower = (
            part.mean(axis=-2) for part in (bends[..., :third, :], bends[..., -third:, :])
        )
        upper, lower = (part - part.mean(axis=-1, keepdims=True) for part in (upper, lower))
        products.append((upper * lower).ravel())
    shared = np.concatenate([np.zeros(1), *products])
    if shared.mean() <= 5 * shared.std() / np.sqrt(shared.size):
        return 0.0
    # The arcsine law turns the correlation of signs into that of Gaussian values.
    correlation = min(np.sin(shared.mean() * np.pi / 2), 0.99)
    return float(np.sqrt(correlation / (1 - correlation)))


def _correlation(model: NoiseModel) -> dict[str, str]:
    shared = max(model.neighbour_correlation, key=abs)
    if abs(shared) < 0.2:
        return {}
    cause = (
        "Some detectors cause that, and so do smoothing, resampling and deconvolution"
        if shared > 0
        else "It is opposite in neighbours, as after sharpening"
    )
    return {
        "correlated": f"Pixels do not have independent noise. {cause}. Denoising allows for it, "
        "but such noise is harder to tell from fine detail: check what was removed."
    }


def _processing(crops: Crops, variance: Curve) -> dict[str, str]:
    signs = []
    if np.median(np.abs(variance.measured / variance.fitted - 1)) > 0.2:
        signs.append("its variance is no straight line, as after a gamma curve or compression")
    if any(crop.dtype.kind == "f" and np.any(np.modf(crop)[0] > 0) for crop in crops):
        signs.append("its values are not whole numbers")
    if not signs:
        return {}
    return {
        "processed": f"The image does not look raw: {'; '.join(signs)}. "
        "If you have the raw data, denoise that and process it afterwards."
    }


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%"
