"""A version of an image whose noise is white and of unit variance, for comparing patches."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.noise.model import NoiseModel

Values = NDArray[np.float32]
REACH = 3
"""How far whitening looks along Y and X."""
# Frequencies with less noise than this hold no signal either, and are not worth amplifying.
LEAST_POWER = 0.3
_FRAME = 32


def is_plain(models: Sequence[NoiseModel]) -> bool:
    """Whether the noise is white and of one variance, so that `whiten` would only scale it."""
    return all(
        model.is_white
        and model.slope == 0
        and math.isclose(model.deviation, models[0].deviation, rel_tol=1e-5)
        for model in models
    )


def stabilised(values: Values, model: NoiseModel) -> Values:
    """The generalised Anscombe transform, continued as a line below the variance's floor."""
    bias = 3 / 8 * model.slope**2
    if model.slope == 0:
        return values / model.deviation
    knee = (model.floor - model.intercept) / model.slope
    anchor = max(knee, 0)
    above = np.maximum(values, np.float32(max(knee, -1e30)))
    roots = np.sqrt(np.maximum(model.slope * above + (model.intercept + bias), model.floor + bias))
    # This form of 2 (√v - √v₀) / slope stays exact as the slope tends to 0.
    result = 2 * (above - anchor) / (roots + float(np.sqrt(model.variance(anchor) + bias)))
    return result + (values - above) / float(np.sqrt(model.floor + bias))


def whitening_kernel(model: NoiseModel) -> Values:
    """A short filter that flattens the noise's spectrum and leaves it with unit variance."""
    spectrum = model.spectrum(_FRAME)
    kernel = np.fft.fftshift(np.fft.ifft2((spectrum + LEAST_POWER) ** -0.5).real)
    reach = min(REACH, len(model.correlation) - 1)
    centre = slice(_FRAME // 2 - reach, _FRAME // 2 + reach + 1)
    kernel = kernel[centre, centre]
    response = np.abs(np.fft.fft2(kernel, spectrum.shape)) ** 2
    return (kernel / np.sqrt(np.mean(response * spectrum))).astype(np.float32)


def whiten(values: Values, models: Sequence[NoiseModel], out: Values, workers: Workers) -> None:
    """Write the whitened (S, T, Z, Y, X) into `out`."""
    kernels = [None if model.is_white else whitening_kernel(model) for model in models]

    def band(task: tuple[tuple[int, ...], int]) -> None:
        plane, top = task
        start = max(top - REACH, 0)
        part = stabilised(values[plane][start : top + rows + REACH], models[plane[0]])
        if (kernel := kernels[plane[0]]) is not None:
            part = ndimage.correlate(part, kernel, mode="mirror")
        out[plane][top : top + rows] = part[top - start :][:rows]

    rows = max(2**16 // values.shape[-1], 32)
    tops = range(0, values.shape[-2], rows)
    workers.map(band, [(plane, top) for plane in np.ndindex(values.shape[:-2]) for top in tops])
