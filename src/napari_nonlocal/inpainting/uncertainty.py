"""The error to expect of each filled pixel.

A model's posterior tells it next to known pixels. Further in, the model has been fitted to guesses
and knows nothing of their error, which is then how much the image varies over that distance.
"""

import numpy as np
from scipy import ndimage

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Values
from napari_nonlocal.inpainting.smooth import smooth_fill
from napari_nonlocal.inpainting.variogram import variogram

# Models are fitted to the filled image, which is smoother than the truth.
_OVERCONFIDENCE = 2.0
# In variograms, between 1 for the best prediction and 2 for a copy of a known pixel.
_ERROR_OF_A_GUESS = 1.5
_WINDOW = (1, 1, 9, 9)
# The depth in pixels at which the rim tells as much as the rest of the surroundings.
_REACH_OF_RIM = 6.0


def deviations(gap: Gap, fill: Fill, workers: Workers) -> Values:
    """In the shape and units of the gap's values."""
    depth = ndimage.distance_transform_edt(gap.missing, gap.steps)
    variances = np.stack([variogram(colour, gap.missing, depth) for colour in gap.values])
    local = 1 + (_activity(gap, workers) - 1) / (1 + depth / _REACH_OF_RIM)
    variances *= _ERROR_OF_A_GUESS * local
    if fill.variance is not None:
        trust = 0.5 ** np.square(np.maximum(depth - 1, 0) / 2)
        variances += trust * (_OVERCONFIDENCE * fill.variance - variances)
    return np.sqrt(variances).astype(np.float32)


def _activity(gap: Gap, workers: Workers) -> Values:
    """The squared slopes at the known pixels nearby, as a multiple of their mean."""
    grey, known = gap.values.mean(axis=0), ~gap.missing
    slopes = sum(ndimage.correlate1d(grey, [-1, 0, 1], axis) ** 2 for axis in (2, 3)) * known
    shares = ndimage.uniform_filter(known.astype(np.float32), _WINDOW)
    means = ndimage.uniform_filter(slopes, _WINDOW) / np.maximum(shares, 1e-3)
    means = smooth_fill(means[None], shares < 1e-3, gap.steps, workers)[0]
    return np.maximum(means, 0) / max(slopes[known].mean(), 1e-12)
