"""Small dense float32 algebra for kernels, several times faster than BLAS at these sizes.

Matrices are 2D arrays or views. Their rows come in multiples of 8, and their columns in multiples
of 16 that are contiguous in memory: pad with zeros.
"""

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    ROWS,
    bundle,
    load,
    load_rows,
    splat_rows,
    store,
    transpose,
)

Matrix = NDArray[np.float32]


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
def transposed(matrix: Matrix, out: Matrix) -> None:
    """out = matrix.T, where both lengths are multiples of 16."""
    for row in range(0, matrix.shape[0], LANES):
        for column in range(0, matrix.shape[1], LANES):
            transpose(matrix, (row, column), out, (column, row))


@step
def scatter_matrix(samples: Matrix, scale: float, out: Matrix) -> None:
    """out = scale * samples.T @ samples, for any number of rows of `samples`."""
    size = samples.shape[1]
    columns = samples.T
    for row in range(0, size, ROWS):
        for column in range(row // LANES * LANES, size, LANES):
            sums = bundle(0)
            for sample in range(samples.shape[0]):
                sums += splat_rows(columns, (row, sample)) * load(samples, (sample, column))
            store(out, (row, column), sums * scale)
    for row in range(0, size, LANES):
        for column in range(row + LANES, size, LANES):
            transpose(out, (row, column), out, (column, row))


@step
def solve(system: Matrix, diagonal: bool) -> None:
    """Turn [A | B] into [anything | inverse(A) @ B], for a symmetric positive definite A.

    This is Gauss-Jordan elimination, a panel of rows at a time. Set `diagonal` where B is
    diagonal, to skip its columns that are still zero.
    """
    size = system.shape[0]
    for panel in range(0, size, ROWS):
        first = panel // LANES * LANES
        last = size + first if diagonal else system.shape[1] - LANES
        for pivot in range(panel, panel + ROWS):
            inverse = np.float32(1) / system[pivot, pivot]
            factors = splat_rows(system, (panel, pivot))
            for column in range(first, last + 1, LANES):
                unit = load(system, (pivot, column)) * inverse
                store(system, (panel, column), load_rows(system, (panel, column)) - factors * unit)
                store(system, (pivot, column), unit)
        for row in range(0, size, ROWS):
            if row != panel:
                # Right to left, so that the factors are overwritten last.
                for column in range(last, first - 1, -LANES):
                    rest = load_rows(system, (row, column))
                    for offset in range(ROWS):
                        pivot = panel + offset
                        rest -= splat_rows(system, (row, pivot)) * load(system, (pivot, column))
                    store(system, (row, column), rest)
