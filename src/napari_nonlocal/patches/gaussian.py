"""The estimate of noisy patches under a Gaussian model: y - N (C + N)⁻¹ (y - mean)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import IDENTITY, Matrix, remove_product, solve, trace
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    ROWS,
    aligned_zeros,
    load,
    load_rows,
    root,
    splat_along,
    store,
    whole_vectors,
)
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches.canvas import Flat

# Rounding makes a strong covariance slightly indefinite. This share of its trace outweighs that.
RIDGE = np.float32(3e-7)
_LEAST_EIGENVALUE = 0.01


class PatchNoise(NamedTuple):
    """The noise of each pixel of a patch, padded to whole vectors with unit noise."""

    slope: Flat
    intercept: Flat
    floor: Flat
    correlation: Matrix
    white: bool


def patch_noise(models: Sequence[NoiseModel], patch: Sequence[int]) -> PatchNoise:
    """For patches of shape (T, Z, Y, X), with one model a colour."""
    colour, frame, depth, row, column = np.indices((len(models), *patch)).reshape(5, -1)
    size, columns = len(colour), whole_vectors(len(colour))
    lines = aligned_zeros(3, columns)
    lines[2] = 1
    lines[:, :size] = np.transpose([(m.slope, m.intercept, m.floor) for m in models])[:, colour]

    def apart(coordinate: np.ndarray) -> np.ndarray:
        return np.abs(np.subtract.outer(coordinate, coordinate))

    tables = np.array([_padded(model.correlation, patch[2:]) for model in models])
    spatial = tables[colour[:, None], apart(row), apart(column)]
    matrix = (spatial + spatial.T) / 2 * (apart(frame) + apart(depth) == 0)
    matrix *= colour_correlation(models)[np.ix_(colour, colour)]
    white = np.count_nonzero(matrix) == size
    if not white:
        values, vectors = np.linalg.eigh(matrix)
        matrix = vectors * np.maximum(values, _LEAST_EIGENVALUE) @ vectors.T
    correlation = aligned_zeros(columns, columns)
    np.fill_diagonal(correlation, 1)
    correlation[:size, :size] = matrix
    return PatchNoise(lines[0], lines[1], lines[2], correlation, bool(white))


def colour_correlation(models: Sequence[NoiseModel]) -> np.ndarray:
    if any(len(model.colour_correlation) != len(models) for model in models):
        return np.eye(len(models))
    return np.array([model.colour_correlation for model in models])


def _padded(table: Sequence[Sequence[float]], shape: Sequence[int]) -> np.ndarray:
    return np.pad(table, [(0, length) for length in shape])[: shape[0], : shape[1]]


class Estimator(NamedTuple):
    """One thread's room for the estimate. Fill `covariance`, `prepare`, then `estimate`."""

    system: Matrix
    covariance: Matrix
    """The left half of `system`: the clean patches' covariance C, which `prepare` destroys."""
    rejection: Matrix
    """The right half: (C + N)⁻¹ N, after `prepare`."""
    deviation: Flat


def new_estimator(columns: int) -> Estimator:
    system = aligned_zeros(columns, 2 * columns + LANES)[:, : 2 * columns]
    return Estimator(system, system[:, :columns], system[:, columns:], aligned_zeros(columns))


@step
def prepare(estimator: Estimator, noise: PatchNoise, intensity: Flat) -> float:
    """Solve for the filter, under the noise of a patch whose true values are near `intensity`.

    Returns how many of the patch's dimensions it lets through, padding aside.
    """
    system, covariance, rejection, deviation = estimator
    size = len(system)
    ridge = RIDGE * trace(covariance)
    for pixel in range(0, size, LANES):
        variance = load(noise.slope, pixel) * load(intensity, pixel) + load(noise.intercept, pixel)
        store(deviation, pixel, root(max(variance, load(noise.floor, pixel))))
    for row in range(0, size, ROWS):
        deviations = splat_along(deviation, row)
        for column in range(0, size, LANES):
            at = (row, column)
            shared = load_rows(noise.correlation, at) * deviations * load(deviation, column)
            store(rejection, at, shared)
            if column == row // LANES * LANES:
                shared += load_rows(IDENTITY, (row - column, 0)) * ridge
            store(covariance, at, load_rows(covariance, at) + shared)
    solve(system, noise.white)
    return size - trace(rejection)


@step
def estimate(estimator: Estimator, centred: Matrix, mean: Flat, out: Matrix) -> None:
    """The clean patches, from noisy ones less the model's `mean`. Rows come in multiples of 8."""
    remove_product(centred, estimator.rejection, centred, mean, out)
