"""Inputs and checks that the tests of the weighted means share."""

import dask.array
import numpy as np
from scipy import ndimage

import napari_nonlocal as nl

CAMERA = nl.NoiseModel(slope=2.0, intercept=30.0, floor=30.0, correlation=((1, 0.3), (0.3, 0.1)))


def stripes(shape, seed=0, deviation=20.0):
    """(noisy, truth): bands that meet at sharp edges, which any blur spoils."""
    places = np.indices(shape)
    truth = 100.0 + 100 * ((places[-1] + 5 * (places[-2] // 24)) % 14 < 7)
    noise = np.random.default_rng(seed).normal(0, deviation, shape)
    return (truth + noise).astype(np.float32), truth


def error(result, truth):
    return float(np.mean((result - truth) ** 2))


def best_blur_error(noisy, truth, axes=None):
    widths = np.geomspace(0.3, 3, 25)
    return min(error(ndimage.gaussian_filter(noisy, width, axes=axes), truth) for width in widths)


def assert_repeats(method, shape=(150, 170), axes="YX", chunks=(67, 81)):
    """Exactly for any number of threads, and to 1% of the noise for any chunks."""
    noisy, _ = stripes(shape)
    options = {"method": method, "noise": CAMERA, "axes": axes}
    whole = nl.denoise(noisy, threads=1, **options)
    np.testing.assert_array_equal(nl.denoise(noisy, threads=3, **options), whole)
    lazy = nl.denoise(dask.array.from_array(noisy, chunks), **options)
    corner = tuple(slice(length, None) for length in chunks)
    assert error(np.asarray(lazy[corner]), whole[corner]) < 0.2**2
