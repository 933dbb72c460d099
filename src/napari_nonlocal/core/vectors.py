"""Explicit float32 vectors for kernels. LLVM lowers them to whatever the processor has.

A *vector* has 16 lanes. A *bundle* is `ROWS` vectors, as many as can stay in registers as
accumulators. Both take `+ - * /`, `min`, `max` and `<` (which gives 1 or 0 a lane), with each
other and with scalars. An index is a tuple, or one integer into the array's flat memory; lanes
always run along memory, and nothing checks bounds.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from napari_nonlocal.core.vector_code import (
    BUNDLE,
    FLAGS,
    HALF,
    HALF_VECTOR,
    INT,
    LANES,
    ROWS,
    VECTOR,
    Code,
    add,
    larger,
    primitive,
    smaller,
)


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, since a load that straddles two costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + size].reshape(shape)


def whole_vectors(count: int) -> int:
    """`count`, rounded up to a multiple of the lanes."""
    return -(-count // LANES) * LANES


def _store(code: Code) -> None:
    for row, value in enumerate(code.rows(2)):
        code.store(code.pointer(0, row), value)


def _splat_along(code: Code) -> list[Any]:
    builder, first = code.builder, code.pointer()
    return [code.splat(builder.load(builder.gep(first, [INT(row)]))) for row in range(ROWS)]


def _lanes_below(code: Code) -> Any:
    below = code.builder.fcmp_ordered("<", code.rows(0)[0], code.rows(1, VECTOR)[0])
    return code.builder.zext(code.builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))


def _root(code: Code) -> list[Any]:
    kind = ir.FunctionType(VECTOR.row, [VECTOR.row])
    function = cgutils.get_or_insert_function(code.builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return [code.builder.call(function, code.rows(0))]


def _running_sum(code: Code) -> list[Any]:
    (row,) = code.rows(0)
    for shift in (1, 2, 4, 8):
        shifted = code.shuffle(
            row.type([0.0] * LANES), row, range(LANES - shift, 2 * LANES - shift)
        )
        row = add(code.builder, row, shifted)
    return [row]


def _power_of_half(code: Code, exponent: Any) -> Any:
    builder, integers = code.builder, ir.VectorType(INT, LANES)

    def constant(value: float) -> Any:
        return exponent.type([float(np.float32(value))] * LANES)

    # Past 2**-60 products would be denormal, which is slow.
    exponent = smaller(builder, exponent, constant(60))
    # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the low bits.
    rounded = builder.fadd(exponent, constant(1.5 * 2**23))
    rest = builder.fsub(builder.fsub(rounded, constant(1.5 * 2**23)), exponent)
    power = constant(0.0550088)
    for coefficient in (0.2422103, 0.6932829, 1.0):
        power = add(builder, builder.fmul(power, rest, flags=FLAGS), constant(coefficient))
    whole = builder.shl(builder.bitcast(rounded, integers), integers([23] * LANES))
    return builder.bitcast(builder.sub(builder.bitcast(power, integers), whole), exponent.type)


def _transpose(code: Code) -> None:
    rows = [code.load(code.pointer(0, row)) for row in range(LANES)]
    weave = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
    for _ in range(4):
        rows = [
            code.shuffle(rows[row], rows[row + HALF], [lane + start for lane in weave])
            for row in range(HALF)
            for start in (0, HALF)
        ]
    for row, value in enumerate(rows):
        code.store(code.pointer(2, row), value)


splat = primitive(1, VECTOR, lambda code: code.rows(0, VECTOR))
"""splat(scalar): a vector with that value in each lane."""
bundle = primitive(1, BUNDLE, lambda code: code.rows(0, BUNDLE))
"""bundle(scalar or vector): a bundle that repeats it."""
load = primitive(2, VECTOR, lambda code: [code.load(code.pointer())])
"""load(array, index): the vector that starts there."""
load_half = primitive(2, HALF_VECTOR, lambda code: [code.load(code.pointer(), HALF_VECTOR)])
"""load_half(array, index): the 8 lanes that start there."""
load_rows = primitive(
    2, BUNDLE, lambda code: [code.load(code.pointer(0, row)) for row in range(ROWS)]
)
"""load_rows(matrix, (row, column)): a bundle from that row and those below it."""
splat_rows = primitive(
    2,
    BUNDLE,
    lambda code: [code.splat(code.builder.load(code.pointer(0, row, True))) for row in range(ROWS)],
)
"""splat_rows(matrix, (row, column)): a bundle of that element and those below it, each splat."""
splat_along = primitive(2, BUNDLE, _splat_along)
"""splat_along(array, index): a bundle of that element and those after it, each splat."""
slide = primitive(2, BUNDLE, lambda code: code.rows(0)[1:] + code.rows(1))
"""slide(bundle, vector): the bundle without its first vector, and with this one last."""
store = primitive(3, types.void, _store)
"""store(array, index, value): write a vector there, or a bundle there and in the rows below."""
total = primitive(1, types.float32, lambda code: code.fold(add))
"""total(value): the sum of all lanes."""
sum_of_rows = primitive(1, VECTOR, lambda code: [code.fold_rows(add)])
"""sum_of_rows(bundle): the sum of its vectors."""
greatest_of_rows = primitive(1, VECTOR, lambda code: [code.fold_rows(larger)])
"""greatest_of_rows(bundle): each lane's largest value."""
first_row = primitive(1, VECTOR, lambda code: code.rows(0)[:1])
"""first_row(bundle): its first vector."""
least = primitive(1, types.float32, lambda code: code.fold(smaller))
"""least(value): the smallest lane."""
greatest = primitive(1, types.float32, lambda code: code.fold(larger))
"""greatest(value): the largest lane."""
lanes_below = primitive(2, types.int64, _lanes_below)
"""lanes_below(vector, limit): an integer with a bit set for each lane under the limit."""
lowest_bit = primitive(
    1, types.int64, lambda code: code.builder.cttz(code.args[0], ir.IntType(1)(1))
)
"""lowest_bit(integer): the position of its lowest set bit."""
root = primitive(1, VECTOR, _root)
"""root(vector): the square root of each lane."""
running_sum = primitive(1, VECTOR, _running_sum)
"""running_sum(vector): each lane plus all the lanes before it."""
power_of_half = primitive(1, None, lambda code: [_power_of_half(code, row) for row in code.rows(0)])
"""power_of_half(value): 2 ** -x for x of 0 or more, to 1 part in 10,000, and at least 2 ** -60."""
transpose = primitive(4, types.void, _transpose)
"""transpose(source, (row, column), target, (row, column)): copy a 16 × 16 block, transposed."""
