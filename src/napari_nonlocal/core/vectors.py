"""Explicit float32 vectors for kernels. LLVM lowers them to whatever the processor has.

A *vector* has 16 lanes. A *bundle* is `ROWS` vectors, as many as can stay in registers as
accumulators. Both take `+ - * /`, `min`, `max` and `<` (which gives 1 or 0 a lane), with each
other and with scalars. An index is a tuple, or one integer into the array's flat memory; lanes
always run along memory, and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing import signature as signature_of
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
HALF = LANES // 2


def _has_wide_registers() -> bool:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in features


ROWS = 8 if _has_wide_registers() else 4

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLAGS = ("contract", "nsz")


class _Vectors(types.Type):
    def __init__(self, rows: int, lanes: int) -> None:
        self.rows, self.lanes = rows, lanes
        self.row = ir.VectorType(_FLOAT, lanes)
        super().__init__(f"float32x{rows}x{lanes}")


@register_model(_Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vectors) -> None:
        super().__init__(manager, kind, ir.ArrayType(kind.row, kind.rows))


_VECTOR, _HALF_VECTOR, _BUNDLE = _Vectors(1, LANES), _Vectors(1, HALF), _Vectors(ROWS, LANES)


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, since a load that straddles two costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + size].reshape(shape)


def whole_vectors(count: int) -> int:
    """`count`, rounded up to a multiple of the lanes."""
    return -(-count // LANES) * LANES


class _Code:
    """Emits the instructions of one call, whose arguments it knows by position."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Sequence[Any]) -> None:
        self.context, self.builder, self.args = context, builder, args
        self.kinds, self.result = signature.args, signature.return_type

    def cast(self, position: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.args[position], self.kinds[position], kind)

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        order = ir.VectorType(_INT, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(first, second, order)

    def splat(self, scalar: Any, lanes: int = LANES) -> Any:
        empty = ir.VectorType(_FLOAT, lanes)(ir.Undefined)
        return self.shuffle(self.builder.insert_element(empty, scalar, _INT(0)), empty, [0] * lanes)

    def rows(self, position: int, like: _Vectors | None = None) -> list[Any]:
        """The vectors of an argument, repeated to the shape `like`."""
        kind = self.kinds[position]
        like = like or kind
        if not isinstance(kind, _Vectors):
            return [self.splat(self.cast(position, types.float32), like.lanes)] * like.rows
        value = self.args[position]
        return [self.builder.extract_value(value, row % kind.rows) for row in range(like.rows)]

    def pointer(self, position: int = 0, row: int = 0, strided: bool = False) -> Any:
        """The element that an array and the index after it name, `row` rows further down."""
        builder, kind, index_kind = self.builder, self.kinds[position], self.kinds[position + 1]
        array = self.context.make_array(kind)(self.context, builder, self.args[position])
        if not isinstance(index_kind, types.BaseTuple):
            return builder.gep(array.data, [self.cast(position + 1, types.intp)])
        index = [
            self.context.cast(builder, value, member, types.intp)
            for value, member in zip(
                cgutils.unpack_tuple(builder, self.args[position + 1]), index_kind, strict=True
            )
        ]
        if row:
            index[-2] = builder.add(index[-2], index[-2].type(row))
        if strided:
            return cgutils.get_item_pointer(self.context, builder, kind, array, index)
        start = [*index[:-1], index[-1].type(0)]
        line = cgutils.get_item_pointer(self.context, builder, kind, array, start)
        return builder.gep(line, index[-1:])

    def load(self, pointer: Any, kind: _Vectors = _VECTOR) -> Any:
        return self.builder.load(self.builder.bitcast(pointer, kind.row.as_pointer()), align=4)

    def store(self, pointer: Any, row: Any) -> None:
        self.builder.store(row, self.builder.bitcast(pointer, row.type.as_pointer()), align=4)

    def fold_rows(self, combine: Callable[[Any, Any, Any], Any]) -> Any:
        """The vectors of the first argument, combined pairwise."""
        rows = self.rows(0)
        while len(rows) > 1:
            rows = [combine(self.builder, a, b) for a, b in zip(rows[::2], rows[1::2], strict=True)]
        return rows[0]

    def fold(self, combine: Callable[[Any, Any, Any], Any]) -> Any:
        """All the lanes of the first argument, combined pairwise."""
        row = self.fold_rows(combine)
        while (half := row.type.count // 2) >= 1:
            halves = (self.shuffle(row, row, range(start, start + half)) for start in (0, half))
            row = combine(self.builder, *halves)
        return self.builder.extract_element(row, _INT(0))


def _widest(kinds: Sequence[Any]) -> _Vectors:
    return max((kind for kind in kinds if isinstance(kind, _Vectors)), key=lambda kind: kind.rows)


def _primitive(arity: int, result: Any, emit: Callable[[_Code], Any]) -> Any:
    """An intrinsic that gives the type `result`, or else that of its one argument."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = emit(_Code(context, builder, signature, args))
        if signature.return_type == types.void:
            return context.get_dummy_value()
        return cgutils.pack_array(builder, value) if isinstance(value, list) else value

    # Numba reads the number of arguments from the function's own signature.
    typers: dict[int, Callable[..., Any]] = {
        1: lambda _, a: (signature_of(result or a, a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        3: lambda _, a, b, c: (result(a, b, c), generate),
        4: lambda _, a, b, c, d: (result(a, b, c, d), generate),
    }
    return intrinsic(typers[arity])


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FLAGS)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _less(builder: Any, a: Any, b: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered("<", a, b), a.type)


def _overload_lanewise(combine: Callable[[Any, Any, Any], Any], *functions: Any) -> None:
    def typer(first: Any, second: Any) -> Any:
        if isinstance(first, _Vectors) or isinstance(second, _Vectors):
            return _widest((first, second))
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code = _Code(context, builder, signature, args)
        pairs = zip(code.rows(0, code.result), code.rows(1, code.result), strict=True)
        return cgutils.pack_array(builder, [combine(builder, a, b) for a, b in pairs])

    # An ordinary overload would compile a function for each pair of types.
    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in ((_Vectors, _Vectors), (_Vectors, types.Number), (types.Number, _Vectors)):
            lower_builtin(function, *kinds)(generate)


_overload_lanewise(_add, operator.add, operator.iadd)
_overload_lanewise(lambda ir, a, b: ir.fsub(a, b, flags=_FLAGS), operator.sub, operator.isub)
_overload_lanewise(lambda ir, a, b: ir.fmul(a, b, flags=_FLAGS), operator.mul, operator.imul)
_overload_lanewise(lambda ir, a, b: ir.fdiv(a, b), operator.truediv)
_overload_lanewise(_smaller, min)
_overload_lanewise(_larger, max)
_overload_lanewise(_less, operator.lt)


def _store(code: _Code) -> None:
    for row, value in enumerate(code.rows(2)):
        code.store(code.pointer(0, row), value)


def _plan_elimination(code: _Code) -> None:
    builder = code.builder
    # The square is symmetric, so its rows serve as columns.
    columns = [code.load(code.pointer(0, row), _Vectors(1, ROWS)) for row in range(ROWS)]
    for pivot in range(ROWS):
        column, lane = columns[pivot], _INT(pivot)
        inverse = builder.fdiv(_FLOAT(1), builder.extract_element(column, lane))
        signed = builder.insert_element(builder.fneg(column), _FLOAT(1), lane)
        factors = builder.fmul(signed, code.splat(inverse, ROWS))
        code.store(code.pointer(0, pivot), factors)
        for later in range(pivot + 1, ROWS):
            entry = code.shuffle(columns[later], columns[later], [pivot] * ROWS)
            others = builder.insert_element(columns[later], _FLOAT(0), lane)
            columns[later] = _add(builder, others, builder.fmul(factors, entry, flags=_FLAGS))


def _eliminate(code: _Code) -> list[Any]:
    builder, rows = code.builder, code.rows(0)
    for pivot in range(ROWS):
        unit, first = rows[pivot], code.pointer(1, pivot)
        for row in range(ROWS):
            factor = code.splat(builder.load(builder.gep(first, [_INT(row)])))
            product = builder.fmul(factor, unit, flags=_FLAGS)
            rows[row] = product if row == pivot else _add(builder, rows[row], product)
    return rows


def _splat_along(code: _Code) -> list[Any]:
    builder, first = code.builder, code.pointer()
    return [code.splat(builder.load(builder.gep(first, [_INT(row)]))) for row in range(ROWS)]


def _lanes_below(code: _Code) -> Any:
    below = code.builder.fcmp_ordered("<", code.rows(0)[0], code.rows(1, _VECTOR)[0])
    return code.builder.zext(code.builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))


def _root(code: _Code) -> list[Any]:
    kind = ir.FunctionType(_VECTOR.row, [_VECTOR.row])
    function = cgutils.get_or_insert_function(code.builder.module, kind, f"llvm.sqrt.v{LANES}f32")
    return [code.builder.call(function, code.rows(0))]


def _running_sum(code: _Code) -> list[Any]:
    (row,) = code.rows(0)
    for shift in (1, 2, 4, 8):
        shifted = code.shuffle(
            row.type([0.0] * LANES), row, range(LANES - shift, 2 * LANES - shift)
        )
        row = _add(code.builder, row, shifted)
    return [row]


def _power_of_half(code: _Code, exponent: Any) -> Any:
    builder, integers = code.builder, ir.VectorType(_INT, LANES)

    def constant(value: float) -> Any:
        return exponent.type([float(np.float32(value))] * LANES)

    # Past 2**-60 products would be denormal, which is slow.
    exponent = _smaller(builder, exponent, constant(60))
    # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the low bits.
    rounded = builder.fadd(exponent, constant(1.5 * 2**23))
    rest = builder.fsub(builder.fsub(rounded, constant(1.5 * 2**23)), exponent)
    power = constant(0.0550088)
    for coefficient in (0.2422103, 0.6932829, 1.0):
        power = _add(builder, builder.fmul(power, rest, flags=_FLAGS), constant(coefficient))
    whole = builder.shl(builder.bitcast(rounded, integers), integers([23] * LANES))
    return builder.bitcast(builder.sub(builder.bitcast(power, integers), whole), exponent.type)


def _transpose(code: _Code) -> None:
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


splat = _primitive(1, _VECTOR, lambda code: code.rows(0, _VECTOR))
"""splat(scalar): a vector with that value in each lane."""
bundle = _primitive(1, _BUNDLE, lambda code: code.rows(0, _BUNDLE))
"""bundle(scalar or vector): a bundle that repeats it."""
load = _primitive(2, _VECTOR, lambda code: [code.load(code.pointer())])
"""load(array, index): the vector that starts there."""
load_half = _primitive(2, _HALF_VECTOR, lambda code: [code.load(code.pointer(), _HALF_VECTOR)])
"""load_half(array, index): the 8 lanes that start there."""
load_rows = _primitive(
    2, _BUNDLE, lambda code: [code.load(code.pointer(0, row)) for row in range(ROWS)]
)
"""load_rows(matrix, (row, column)): a bundle from that row and those below it."""
splat_rows = _primitive(
    2,
    _BUNDLE,
    lambda code: [code.splat(code.builder.load(code.pointer(0, row, True))) for row in range(ROWS)],
)
"""splat_rows(matrix, (row, column)): a bundle of that element and those below it, each splat."""
splat_along = _primitive(2, _BUNDLE, _splat_along)
"""splat_along(array, index): a bundle of that element and those after it, each splat."""
slide = _primitive(2, _BUNDLE, lambda code: code.rows(0)[1:] + code.rows(1))
"""slide(bundle, vector): the bundle without its first vector, and with this one last."""
plan_elimination = _primitive(2, types.void, _plan_elimination)
"""plan_elimination(matrix, index): replace the symmetric square of `ROWS` rows there by the row
operations that make it the identity."""
eliminate = _primitive(3, _BUNDLE, _eliminate)
"""eliminate(bundle, matrix, index): the bundle after the operations planned there."""
store = _primitive(3, types.void, _store)
"""store(array, index, value): write a vector there, or a bundle there and in the rows below."""
total = _primitive(1, types.float32, lambda code: code.fold(_add))
"""total(value): the sum of all lanes."""
sum_of_rows = _primitive(1, _VECTOR, lambda code: [code.fold_rows(_add)])
"""sum_of_rows(bundle): the sum of its vectors."""
greatest_of_rows = _primitive(1, _VECTOR, lambda code: [code.fold_rows(_larger)])
"""greatest_of_rows(bundle): each lane's largest value."""
first_row = _primitive(1, _VECTOR, lambda code: code.rows(0)[:1])
"""first_row(bundle): its first vector."""
least = _primitive(1, types.float32, lambda code: code.fold(_smaller))
"""least(value): the smallest lane."""
greatest = _primitive(1, types.float32, lambda code: code.fold(_larger))
"""greatest(value): the largest lane."""
lanes_below = _primitive(2, types.int64, _lanes_below)
"""lanes_below(vector, limit): an integer with a bit set for each lane under the limit."""
lowest_bit = _primitive(
    1, types.int64, lambda code: code.builder.cttz(code.args[0], ir.IntType(1)(1))
)
"""lowest_bit(integer): the position of its lowest set bit."""
root = _primitive(1, _VECTOR, _root)
"""root(vector): the square root of each lane."""
running_sum = _primitive(1, _VECTOR, _running_sum)
"""running_sum(vector): each lane plus all the lanes before it."""
last_lane = _primitive(
    1, _VECTOR, lambda code: [code.shuffle(row, row, [LANES - 1] * LANES) for row in code.rows(0)]
)
"""last_lane(vector): its last lane, splat."""
power_of_half = _primitive(
    1, None, lambda code: [_power_of_half(code, row) for row in code.rows(0)]
)
"""power_of_half(value): 2 ** -x for x of 0 or more, to 1 part in 10,000, and at least 2 ** -60."""
transpose = _primitive(4, types.void, _transpose)
"""transpose(source, (row, column), target, (row, column)): copy a 16 × 16 block, transposed."""
