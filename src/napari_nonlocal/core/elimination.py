"""Gauss-Jordan elimination of one panel of rows, unrolled so that it stays in registers."""

from typing import Any

from numba import types

from napari_nonlocal.core.vector_code import (
    BUNDLE,
    FLAGS,
    FLOAT,
    INT,
    ROWS,
    Code,
    Vectors,
    add,
    primitive,
)


def _plan_elimination(code: Code) -> None:
    builder = code.builder
    # The square is symmetric, so its rows serve as columns.
    columns = [code.load(code.pointer(0, row), Vectors(1, ROWS)) for row in range(ROWS)]
    for pivot in range(ROWS):
        column, lane = columns[pivot], INT(pivot)
        inverse = builder.fdiv(FLOAT(1), builder.extract_element(column, lane))
        signed = builder.insert_element(builder.fneg(column), FLOAT(1), lane)
        factors = builder.fmul(signed, code.splat(inverse, ROWS))
        code.store(code.pointer(0, pivot), factors)
        for later in range(pivot + 1, ROWS):
            entry = code.shuffle(columns[later], columns[later], [pivot] * ROWS)
            others = builder.insert_element(columns[later], FLOAT(0), lane)
            columns[later] = add(builder, others, builder.fmul(factors, entry, flags=FLAGS))


def _eliminate(code: Code) -> list[Any]:
    builder, rows = code.builder, code.rows(0)
    for pivot in range(ROWS):
        unit, first = rows[pivot], code.pointer(1, pivot)
        for row in range(ROWS):
            factor = code.splat(builder.load(builder.gep(first, [INT(row)])))
            product = builder.fmul(factor, unit, flags=FLAGS)
            rows[row] = product if row == pivot else add(builder, rows[row], product)
    return rows


plan_elimination = primitive(2, types.void, _plan_elimination)
"""plan_elimination(matrix, index): replace the symmetric square of `ROWS` rows there by the row
operations that make it the identity."""
eliminate = primitive(3, BUNDLE, _eliminate)
"""eliminate(bundle, matrix, index): the bundle after the operations planned there."""
