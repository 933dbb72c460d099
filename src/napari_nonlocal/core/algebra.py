"""Small dense float32 algebra for kernels, several times faster than BLAS at these sizes.

Matrices are 2D arrays or views. Their rows come in multiples of 8, and their columns in multiples
of 16 that are contiguous in memory: pad with zeros.
"""

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.elimination import eliminate, plan_elimination
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    ROWS,
    bundle,
    load,
    load_rows,
    splat_along,
    splat_rows,
    store,
    total,
    transpose,
)

Matrix = NDArray[np.float32]
IDENTITY = np.eye(LANES, dtype=np.float32)


@step
def multiply(left: Matrix, right: Matrix, out: Matrix) -> None:
    """out = left @ right. `left` may be a transposed view, and the inner length is free."""
    for row in range(0, out.shape[0], ROWS):
        for column in range(0, out.shape[1], LANES):
            sums = bundle(0)
            for inner in range(right.shape[0]):
                sums += splat_rows(left, (row, inner)) * load(right, (inner, column))
            store(out, (row, column), sums)


@step
def remove_product(
    left: Matrix, right: Matrix, base: Matrix, mean: NDArray[np.float32], out: Matrix
) -> None:
    """out = base + mean - left @ right, where `mean` is one row."""
    for row in range(0, out.shape[0], ROWS):
        for column in range(0, out.shape[1], LANES):
            sums = load_rows(base, (row, column))
            for inner in range(right.shape[0]):
                sums -= splat_rows(left, (row, inner)) * load(right, (inner, column))
            store(out, (row, column), sums + load(mean, column))


@step
def affine(matrix: Matrix, scale: float, shift: float, out: Matrix) -> None:
    """out = scale * matrix + shift * I."""
    for row in range(0, len(out), ROWS):
        for column in range(0, len(out), LANES):
            value = load_rows(matrix, (row, column)) * scale
            if column == row // LANES * LANES:
                value += load_rows(IDENTITY, (row - column, 0)) * shift
            store(out, (row, column), value)


@step
def trace(matrix: Matrix) -> float:
    diagonal = bundle(0)
    for row in range(0, len(matrix), ROWS):
        column = row // LANES * LANES
        diagonal += load_rows(matrix, (row, column)) * load_rows(IDENTITY, (row - column, 0))
    return total(diagonal)


@step
def transposed(matrix: Matrix, out: Matrix) -> None:
    """out = matrix.T, where both lengths are multiples of 16."""
    for row in range(0, matrix.shape[0], LANES):
        for column in range(0, matrix.shape[1], LANES):
            transpose(matrix, (row, column), out, (column, row))


@step
def symmetric_product(left: Matrix, right: Matrix, scale: float, shift: float, out: Matrix) -> None:
    """out = scale * left.T @ right + shift * I, known to be symmetric, for any number of rows."""
    size = len(out)
    for row in range(0, size, ROWS):
        for column in range(row // LANES * LANES, size, LANES):
            sums = bundle(0)
            for inner in range(len(left)):
                sums += splat_along(left, (inner, row)) * load(right, (inner, column))
            sums = sums * scale
            if column <= row:
                sums += load_rows(IDENTITY, (row - column, 0)) * shift
            store(out, (row, column), sums)
    for row in range(0, size, LANES):
        for column in range(row + LANES, size, LANES):
            transpose(out, (row, column), out, (column, row))


@step
def scatter_matrix(samples: Matrix, scale: float, out: Matrix) -> None:
    """out = scale * samples.T @ samples."""
    symmetric_product(samples, samples, scale, 0.0, out)


@step
def solve(system: Matrix, diagonal: bool) -> None:
    """Turn [A | B] into [anything | inverse(A) @ B], for a symmetric positive definite A.

    This is Gauss-Jordan elimination, a panel of rows at a time. Set `diagonal` where B is
    diagonal, to skip its columns that are still zero.
    """
    size = system.shape[0]
    for panel in range(0, size, ROWS):
        last = size + panel // LANES * LANES if diagonal else system.shape[1] - LANES
        # Right to left, so that the pivots' own columns, which hold the factors, change last.
        columns = range(last, (panel + ROWS) // LANES * LANES - 1, -LANES)
        plan_elimination(system, (panel, panel))
        for column in columns:
            rows = load_rows(system, (panel, column))
            store(system, (panel, column), eliminate(rows, system, (panel, panel)))
        for row in range(0, size, ROWS):
            if row != panel:
                for column in columns:
                    rest = load_rows(system, (row, column))
                    for pivot in range(panel, panel + ROWS):
                        rest -= splat_rows(system, (row, pivot)) * load(system, (pivot, column))
                    store(system, (row, column), rest)
