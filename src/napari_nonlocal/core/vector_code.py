"""The Numba types behind `core.vectors`, their arithmetic, and the means to add a primitive."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing import signature as signature_of
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
HALF = LANES // 2


def _has_wide_registers() -> bool:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in features


ROWS = 8 if _has_wide_registers() else 4

FLOAT, INT = ir.FloatType(), ir.IntType(32)
FLAGS = ("contract", "nsz")


class Vectors(types.Type):
    def __init__(self, rows: int, lanes: int) -> None:
        self.rows, self.lanes = rows, lanes
        self.row = ir.VectorType(FLOAT, lanes)
        super().__init__(f"float32x{rows}x{lanes}")


@register_model(Vectors)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vectors) -> None:
        super().__init__(manager, kind, ir.ArrayType(kind.row, kind.rows))


VECTOR, HALF_VECTOR, BUNDLE = Vectors(1, LANES), Vectors(1, HALF), Vectors(ROWS, LANES)


class Code:
    """Emits the instructions of one call, whose arguments it knows by position."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Sequence[Any]) -> None:
        self.context, self.builder, self.args = context, builder, args
        self.kinds, self.result = signature.args, signature.return_type

    def cast(self, position: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.args[position], self.kinds[position], kind)

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        order = ir.VectorType(INT, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(first, second, order)

    def splat(self, scalar: Any, lanes: int = LANES) -> Any:
        empty = ir.VectorType(FLOAT, lanes)(ir.Undefined)
        return self.shuffle(self.builder.insert_element(empty, scalar, INT(0)), empty, [0] * lanes)

    def rows(self, position: int, like: Vectors | None = None) -> list[Any]:
        """The vectors of an argument, repeated to the shape `like`."""
        kind = self.kinds[position]
        like = like or kind
        if not isinstance(kind, Vectors):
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

    def load(self, pointer: Any, kind: Vectors = VECTOR) -> Any:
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
        return self.builder.extract_element(row, INT(0))


def _widest(kinds: Sequence[Any]) -> Vectors:
    return max((kind for kind in kinds if isinstance(kind, Vectors)), key=lambda kind: kind.rows)


def primitive(arity: int, result: Any, emit: Callable[[Code], Any]) -> Any:
    """An intrinsic that gives the type `result`, or else that of its one argument."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = emit(Code(context, builder, signature, args))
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
    # So that `core.jit` sees the module that emits the code among a kernel's sources.
    typers[arity].__module__ = emit.__module__
    return intrinsic(typers[arity])


def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=FLAGS)


def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _less(builder: Any, a: Any, b: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered("<", a, b), a.type)


def _overload_lanewise(combine: Callable[[Any, Any, Any], Any], *functions: Any) -> None:
    def typer(first: Any, second: Any) -> Any:
        if isinstance(first, Vectors) or isinstance(second, Vectors):
            return _widest((first, second))
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        code = Code(context, builder, signature, args)
        pairs = zip(code.rows(0, code.result), code.rows(1, code.result), strict=True)
        return cgutils.pack_array(builder, [combine(builder, a, b) for a, b in pairs])

    # An ordinary overload would compile a function for each pair of types.
    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in ((Vectors, Vectors), (Vectors, types.Number), (types.Number, Vectors)):
            lower_builtin(function, *kinds)(generate)


_overload_lanewise(add, operator.add, operator.iadd)
_overload_lanewise(lambda ir, a, b: ir.fsub(a, b, flags=FLAGS), operator.sub, operator.isub)
_overload_lanewise(lambda ir, a, b: ir.fmul(a, b, flags=FLAGS), operator.mul, operator.imul)
_overload_lanewise(lambda ir, a, b: ir.fdiv(a, b), operator.truediv)
_overload_lanewise(smaller, min)
_overload_lanewise(larger, max)
_overload_lanewise(_less, operator.lt)
