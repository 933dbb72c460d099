"""Small images and masks."""

import numpy as np
from scipy import ndimage

from napari_nonlocal.inpainting.methods import METHODS

NAMES = list(METHODS.methods)


def waves(*shape, speed=1.0):
    """Fine stripes that move along the leading axes, and that no smooth fill can continue."""
    *outer, y, x = np.indices(shape)
    x = x + speed * sum(outer)
    stripes = 60 * np.sin(0.8 * x + 0.3 * y) + 25 * np.sin(0.5 * y - 0.2 * x)
    return (500 + stripes).astype(np.float32)


def texture(*shape, seed=0):
    grain = np.random.default_rng(seed).normal(size=shape)
    return (100 + 80 * ndimage.gaussian_filter(grain, 1.2)).astype(np.float32)


def box(shape, *slices):
    mask = np.zeros(shape, bool)
    mask[slices] = True
    return mask


def damage(shape):
    """A scratch, a spot in a corner and a dead pixel."""
    mask = box(shape, ..., slice(17, 21), slice(6, None)) | box(shape, ..., slice(5), slice(6))
    mask[..., 30, 9] = True
    return mask


def error(result, truth, mask):
    return float(np.sqrt(np.mean((result - truth)[mask] ** 2)))


def interpolated(image, mask):
    from skimage.restoration import inpaint_biharmonic

    return inpaint_biharmonic(image, mask)
