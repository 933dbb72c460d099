"""A Gaussian patch given some of its pixels: its posterior mean, its variance, and draws."""

from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, aligned_zeros, lanes_below, load, lowest_bit, store
from napari_nonlocal.patches.canvas import Flat

UNSEEN = np.float32(1e30)
"""The noise's variance at a pixel that was not observed."""
# Rounding can leave a pixel that others determine with no variance, or less.
_LEAST_SHARE = np.float32(1e-5)


class Posterior(NamedTuple):
    """One thread's room. It takes in a pixel at a time, which is a Cholesky factorisation."""

    mean: Flat
    variance: Flat
    factors: Matrix
    """A row for each pixel taken in: how far one deviation of surprise there moves the others."""


def new_posterior(columns: int) -> Posterior:
    # Pairs of vectors: see `_take_in`.
    wide = -(-columns // (2 * LANES)) * 2 * LANES
    return Posterior(aligned_zeros(wide), aligned_zeros(wide), aligned_zeros(columns, wide))


def new_covariance(columns: int) -> Matrix:
    """Zeros, with the slack at the end of each row that `condition` reads."""
    return aligned_zeros(columns, columns + LANES)[:, :columns]


@step
def condition(
    covariance: Matrix, values: Flat, noise: Flat, size: int, posterior: Posterior
) -> int:
    """Update the mean and variance in `posterior` by those of the first `size` values that were
    seen, each under its variance in `noise`, and count them."""
    seen = 0
    for first in range(0, size, LANES):
        bits = lanes_below(load(noise, first), UNSEEN) & ((1 << min(size - first, LANES)) - 1)
        while bits:
            pixel = np.uintp(first + lowest_bit(bits))
            bits &= bits - 1
            spread = max(posterior.variance[pixel], _LEAST_SHARE * covariance[pixel, pixel])
            scale = np.float32(1) / np.sqrt(spread + noise[pixel])
            surprise = (values[pixel] - posterior.mean[pixel]) * scale
            _take_in(covariance, pixel, seen, scale, surprise, posterior)
            seen += 1
    return seen


@step
def draw(
    covariance: Matrix, normals: Flat, noise: Flat, size: int, seen: int, posterior: Posterior
) -> None:
    """After `condition`, turn the mean into a draw, from a standard normal number for each pixel.

    Overlapping patches that share those numbers draw much the same, so their average keeps it.
    """
    for place in range(size):
        pixel = np.uintp(place)
        spread = posterior.variance[pixel]
        if noise[pixel] >= UNSEEN and spread > 10 * _LEAST_SHARE * covariance[pixel, pixel]:
            scale = np.float32(1) / np.sqrt(spread)
            _take_in(covariance, pixel, seen, scale, normals[pixel], posterior)
            seen += 1


@step
def _take_in(
    covariance: Matrix,
    pixel: np.uintp,
    row: int,
    scale: float,
    surprise: float,
    posterior: Posterior,
) -> None:
    mean, variance, factors = posterior
    # Two vectors at a time hide each other's latency.
    for left in range(0, len(mean), 2 * LANES):
        right = left + LANES
        first, second = load(covariance, (pixel, left)), load(covariance, (pixel, right))
        for earlier in range(row):
            weight = factors[np.uintp(earlier), pixel]
            first -= load(factors, (earlier, left)) * weight
            second -= load(factors, (earlier, right)) * weight
        first, second = first * scale, second * scale
        store(factors, (row, left), first)
        store(factors, (row, right), second)
        store(mean, left, load(mean, left) + first * surprise)
        store(mean, right, load(mean, right) + second * surprise)
        store(variance, left, load(variance, left) - first * first)
        store(variance, right, load(variance, right) - second * second)
