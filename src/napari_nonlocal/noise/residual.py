"""How much structure a denoiser removed along with the noise."""

import math

import numpy as np
from scipy import ndimage

from napari_nonlocal.core.stack import Volume
from napari_nonlocal.core.tiles import sample_boxes
from napari_nonlocal.noise.estimation import SAMPLE_VOXELS, Models

_WIDTHS = (1.0, 2.0)
_DEVIATIONS = 3.0
_GRID = 32
CHANCE = len(_WIDTHS) * math.erfc(_DEVIATIONS / math.sqrt(2))
"""The most that `structure_share` gives where only Gaussian noise was removed."""


def structure_share(noisy: Volume, result: Volume, noise: Models) -> float:
    """The share of pixels around which the residual is more than the noise can explain.

    Smoothing the residual averages its noise away, and leaves any lost spot or edge.
    """
    found = total = 0
    for box in sample_boxes(noisy.shape, SAMPLE_VOXELS):
        for before, after, model in zip(noisy.read(box), result.read(box), noise, strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):
                residual = (before - after) / np.sqrt(model.variance(after))
            residual[~np.isfinite(residual)] = 0
            stands_out = np.zeros(residual.shape, bool)
            for width in _WIDTHS:
                response = ndimage.fourier_gaussian(np.ones((_GRID, _GRID)), width)
                deviation = np.sqrt(np.mean(response**2 * model.spectrum(_GRID)))
                smooth = ndimage.gaussian_filter(residual, width, mode="constant", axes=(-2, -1))
                stands_out |= np.abs(smooth) > _DEVIATIONS * deviation
            found += int(stands_out.sum())
            total += residual.size
    return found / total
