"""Short vectors for kernels: a fixed number of values that are worked on at once, in registers.

numba vectorises only long loops over memory. Lanes serve the short ones, and sums that should
stay in registers. They take NumPy's operators, and a scalar beside them takes their type. Each
function's body says in NumPy what its compiled form does. `count` is a constant power of two.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_OUTSIDE = "an index is outside its array"


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


class _Site:
    """A place where code is emitted, with the types of a call's arguments and result."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.result, self.values = signature.args, signature.return_type, values

    def spread(self, value: Any, count: int) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, count), None)
        first = self.builder.insert_element(empty, value, _I32(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_I32, count)(None))

    def scalar(self, k: int, kind: Any = types.int64) -> Any:
        return self.context.cast(self.builder, self.values[k], self.kinds[k], kind)

    def lanes(self, k: int, kind: Lanes) -> Any:
        if isinstance(self.kinds[k], Lanes):
            return self.values[k]
        return self.spread(self.scalar(k, kind.dtype), kind.count)

    def llvm(self, name: str, result: Any, *arguments: Any) -> Any:
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, shape, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def array(self) -> Any:
        return self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])

    def refuse(self, outside: Any) -> None:
        with cgutils.if_unlikely(self.builder, outside):
            self.context.call_conv.return_user_exc(self.builder, IndexError, (_OUTSIDE,))

    def stretch(self, kind: Lanes) -> tuple[Any, Any, Any]:
        """The address of `array[start]`, whether all lanes lie in the array, and which do."""
        builder, array, start = self.builder, self.array(), self.scalar(1)
        length = builder.extract_value(array.shape, 0)
        self.refuse(builder.icmp_unsigned(">", start, length))
        left = builder.sub(length, start)
        pointer = self.context.get_value_type(kind).as_pointer()
        address = builder.bitcast(builder.gep(array.data, [start]), pointer)
        numbers = ir.VectorType(_I32, kind.count)(list(range(kind.count)))
        within = builder.icmp_signed(
            "<", numbers, self.spread(builder.trunc(left, _I32), kind.count)
        )
        return address, builder.icmp_unsigned(">=", left, _I64(kind.count)), within


def _suffix(kind: Lanes) -> str:
    return f"v{kind.count}{'f' if kind.dtype in types.real_domain else 'i'}{kind.dtype.bitwidth}"


def _compiled(typer: Callable[..., Any], emit: Callable[[_Site], Any], *kinds: Any) -> Any:
    """Give a function a compiled form. `typer` maps argument types to the result's, or to None."""

    def register(function: Any) -> Any:
        type_callable(function)(lambda context: typer)
        lower_builtin(function, *kinds or [types.VarArg(types.Any)])(lambda *at: emit(_Site(*at)))
        return function

    return register


def _counted(dtype: Any, count: Any) -> Lanes | None:
    is_constant = isinstance(count, types.IntegerLiteral)
    return Lanes(types.unliteral(dtype), count.literal_value) if is_constant else None


def _is_line(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"


def _shared(*kinds: Any) -> Lanes | None:
    """The one type of lanes among these, if the rest are scalars."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    kind = found.pop() if len(found) == 1 else None
    return kind if isinstance(kind, Lanes) else None


@_compiled(lambda count, value: _counted(value, count), lambda site: site.lanes(1, site.result))
def full(count: int, value: Any) -> Any:
    return np.full(count, value)


def _emit_positions(site: _Site) -> Any:
    return site.context.get_value_type(site.result)(list(range(site.result.count)))


@_compiled(lambda count: _counted(types.int32, count), _emit_positions)
def positions(count: int) -> Any:
    return np.arange(count, dtype=np.int32)


def _emit_load(site: _Site) -> Any:
    builder, kind = site.builder, site.result
    (address, whole, within), fill = site.stretch(kind), site.lanes(3, kind)
    result = cgutils.alloca_once(builder, fill.type)
    with builder.if_else(whole) as (plainly, partly):
        with plainly:
            builder.store(builder.load(address, align=1), result)
        with partly:
            name = f"masked.load.{_suffix(kind)}.p0"
            builder.store(site.llvm(name, fill.type, address, _I32(1), within, fill), result)
    return builder.load(result)


@_compiled(
    lambda array, start, count, fill: _counted(array.dtype, count) if _is_line(array) else None,
    _emit_load,
)
def load(array: Any, start: int, count: int, fill: Any) -> Any:
    """Items from `start` on, and `fill` in the lanes beyond the end."""
    if not 0 <= start <= len(array):
        raise IndexError(_OUTSIDE)
    return np.append(array[start:], np.full(count, fill, array.dtype))[:count]


def _emit_store(site: _Site) -> Any:
    builder, kind, lanes = site.builder, site.kinds[2], site.values[2]
    address, whole, within = site.stretch(kind)
    with builder.if_else(whole) as (plainly, partly):
        with plainly:
            builder.store(lanes, address, align=1)
        with partly:
            name = f"masked.store.{_suffix(kind)}.p0"
            site.llvm(name, ir.VoidType(), lanes, address, _I32(1), within)
    return site.context.get_dummy_value()


def _type_store(array: Any, start: Any, lanes: Any) -> Any:
    return types.none if _is_line(array) and array.mutable and array.dtype == lanes.dtype else None


@_compiled(_type_store, _emit_store)
def store(array: Any, start: int, lanes: Any) -> None:
    """Write from `start` on, leaving out the lanes beyond the end."""
    if not 0 <= start <= len(array):
        raise IndexError(_OUTSIDE)
    array[start : start + len(lanes)] = lanes[: len(array) - start]


def _emit_gather(site: _Site) -> Any:
    builder, array, count = site.builder, site.array(), site.result.count
    highest = site.llvm(f"vector.reduce.umax.{_suffix(site.kinds[1])}", _I64, site.values[1])
    site.refuse(builder.icmp_unsigned(">=", highest, builder.extract_value(array.shape, 0)))
    # Plain loads: the gather instruction is slower on most processors.
    lanes = site.context.get_value_type(site.result)(None)
    for k in map(_I32, range(count)):
        item = builder.load(builder.gep(array.data, [builder.extract_element(site.values[1], k)]))
        lanes = builder.insert_element(lanes, item, k)
    return lanes


def _type_gather(array: Any, indices: Any) -> Any:
    fits = _is_line(array) and indices.dtype == types.int64
    return Lanes(array.dtype, indices.count) if fits else None


@_compiled(_type_gather, _emit_gather)
def gather(array: Any, indices: Any) -> Any:
    if indices.min() < 0:
        raise IndexError(_OUTSIDE)
    return array[indices]


def _emit_prefetch(site: _Site) -> Any:
    address = site.builder.gep(site.array().data, [site.scalar(1)])
    address = site.builder.bitcast(address, cgutils.voidptr_t)
    site.llvm("prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))
    return site.context.get_dummy_value()


@_compiled(lambda array, index: types.none if _is_line(array) else None, _emit_prefetch)
def prefetch(array: Any, index: int) -> None:
    """Hint that this item will soon be read. Any index is harmless."""


def _emit_where(site: _Site) -> Any:
    return site.builder.select(site.values[0], *(site.lanes(k, site.result) for k in (1, 2)))


@_compiled(lambda condition, yes, no: _shared(yes, no), _emit_where)
def where(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no)


def _emit_convert(site: _Site) -> Any:
    old, new = site.kinds[0].dtype, site.result.dtype
    wider, from_real, to_real = (
        new.bitwidth > old.bitwidth,
        *(t in types.real_domain for t in (old, new)),
    )
    if from_real == to_real:
        names = ("fptrunc", "fpext") if to_real else ("trunc", "sext")
        name = names[wider]
    else:
        name = "sitofp" if to_real else "fptosi"
    return getattr(site.builder, name)(site.values[0], site.context.get_value_type(site.result))


def _type_convert(lanes: Any, like: Any) -> Lanes:
    return Lanes(like.dtype, lanes.count)


@_compiled(_type_convert, _emit_convert)
def convert(lanes: Any, like: Any) -> Any:
    """To a scalar type, or to that of an array."""
    return lanes.astype(like.dtype if isinstance(like, np.ndarray) else like)


def _emit_view(site: _Site) -> Any:
    return site.builder.bitcast(site.values[0], site.context.get_value_type(site.result))


@_compiled(_type_convert, _emit_view)
def view(lanes: Any, like: Any) -> Any:
    """The same bits as another scalar type of the same size."""
    return lanes.view(like)


def _emit_each(name: str) -> Callable[[_Site], Any]:
    return lambda site: site.llvm(
        f"{name}.{_suffix(site.result)}", site.values[0].type, *site.values
    )


@_compiled(lambda lanes: _shared(lanes), _emit_each("sqrt"))
def sqrt(lanes: Any) -> Any:
    return np.sqrt(lanes)


def _emit_total(site: _Site) -> Any:
    builder, lanes = site.builder, site.values[0]
    while (half := lanes.type.count // 2) > 0:
        picks = (ir.VectorType(_I32, half)([*range(first, first + half)]) for first in (0, half))
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, pick) for pick in picks))
    return builder.extract_element(lanes, _I32(0))


@_compiled(lambda lanes: lanes.dtype, _emit_total)
def total(lanes: Any) -> Any:
    """Added by halves, so always in the same order."""
    return lanes.sum()


def _emit_highest(site: _Site) -> Any:
    name = f"vector.reduce.fmax.{_suffix(site.kinds[0])}"
    return site.llvm(name, site.values[0].type.element, site.values[0])


@_compiled(lambda lanes: lanes.dtype, _emit_highest)
def highest(lanes: Any) -> Any:
    return np.fmax.reduce(lanes)


def _emit_bits(site: _Site) -> Any:
    return site.builder.zext(
        site.builder.bitcast(site.values[0], ir.IntType(site.kinds[0].count)), _I64
    )


@_compiled(lambda condition: types.int64, _emit_bits)
def bits(condition: Any) -> Any:
    """Bit k is set if lane k is true, for up to 64 lanes."""
    return sum(1 << k for k in np.flatnonzero(condition).tolist())


def _emit_lowest_bit(site: _Site) -> Any:
    return site.builder.cttz(site.scalar(0), ir.IntType(1)(0))


@_compiled(lambda number: types.int64, _emit_lowest_bit)
def lowest_bit(number: int) -> int:
    """The position of the lowest bit that is set."""
    return (number & -number).bit_length() - 1


def _add_operator(function: Any, on_reals: str, on_integers: str, symbol: str = "") -> None:
    """A comparison has a symbol."""

    def typer(left: Any, right: Any) -> Any:
        kind = _shared(left, right)
        return Lanes(types.boolean, kind.count) if kind and symbol else kind

    def emit(site: _Site) -> Any:
        kind: Any = _shared(*site.kinds)
        operands: Any = [symbol] * bool(symbol) + [site.lanes(k, kind) for k in (0, 1)]
        if kind.dtype in types.real_domain:
            # `a + b * c` is fused here, where every copy of a kernel inherits the same rounding.
            for product, other in (operands, operands[::-1]) if on_reals == "fadd" else ():
                if getattr(product, "opname", None) == "fmul":
                    name = f"fmuladd.{_suffix(kind)}"
                    return site.llvm(name, other.type, *product.operands, other)
            return getattr(site.builder, on_reals)(*operands)
        return getattr(site.builder, on_integers)(*operands)

    type_callable(function)(lambda context: typer)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(lambda *at: emit(_Site(*at)))


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "lshift": ("", "shl"),
    "rshift": ("", "ashr"),
}.items():
    _add_operator(getattr(operator, f"__{_name}__"), *_instructions)
    _add_operator(getattr(operator, f"__i{_name}__"), *_instructions)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _add_operator(getattr(operator, _name), "fcmp_ordered", "icmp_signed", _symbol)
_compiled(lambda lanes: _shared(lanes), _emit_each("fabs"), Lanes)(abs)
