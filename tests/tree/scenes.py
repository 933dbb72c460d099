"""Small clean images with a known kind of structure."""

import numpy as np
from scipy import ndimage


def blobs(shape, seed=0):
    """Flat shapes with sharp edges, 100 apart."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 4)
    return ndimage.gaussian_filter(100.0 * (field > 0), 0.5).astype(np.float32)


def coloured(shape, seed=0):
    return blobs(shape, seed)[..., None] * np.float32((1, 0.6, 0.3)) + np.float32((20, 50, 90))


def weave(shape, seed=0):
    """A fine lattice, which a general prior takes for noise."""
    phases = np.random.default_rng(seed).uniform(0, 6, 2)
    rows, columns = np.indices(shape)
    return (20 * np.sin(1.9 * rows + phases[0]) * np.sin(1.9 * columns + phases[1])).astype("f4")


def noisy(truth, deviation=20, seed=1):
    return (truth + np.random.default_rng(seed).normal(0, deviation, truth.shape)).astype("f4")


def error(result, truth):
    return np.sqrt(np.mean((result - truth) ** 2))


def best_blur(image, truth, axes=None):
    widths = (0.6, 0.8, 1, 1.3, 1.7, 2.2, 3)
    return min(error(ndimage.gaussian_filter(image, width, axes=axes), truth) for width in widths)
