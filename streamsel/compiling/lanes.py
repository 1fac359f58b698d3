"""Short vectors for kernels: a fixed number of values that are worked on at once, in registers.

numba vectorises only long loops over memory. Lanes serve the short ones, and sums that should
stay in registers. They take NumPy's operators, and a scalar beside them takes their type. Each
function's body says in NumPy what its compiled form does. `count` is a constant power of two.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from streamsel.compiling.lane_type import I32, I64, OUTSIDE, Lanes, Site, compiled, shared, suffix


def _counted(dtype: Any, count: Any) -> Lanes | None:
    is_constant = isinstance(count, types.IntegerLiteral)
    return Lanes(types.unliteral(dtype), count.literal_value) if is_constant else None


def _is_line(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"


@compiled(lambda count, value: _counted(value, count), lambda site: site.lanes(1, site.result))
def full(count: int, value: Any) -> Any:
    return np.full(count, value)


def _emit_positions(site: Site) -> Any:
    return site.context.get_value_type(site.result)(list(range(site.result.count)))


@compiled(lambda count: _counted(types.int32, count), _emit_positions)
def positions(count: int) -> Any:
    return np.arange(count, dtype=np.int32)


def _emit_load(site: Site) -> Any:
    builder, kind = site.builder, site.result
    (address, whole, within), fill = site.stretch(kind), site.lanes(3, kind)
    result = cgutils.alloca_once(builder, fill.type)
    with builder.if_else(whole) as (plainly, partly):
        with plainly:
            builder.store(builder.load(address, align=1), result)
        with partly:
            name = f"masked.load.{suffix(kind)}.p0"
            builder.store(site.llvm(name, fill.type, address, I32(1), within, fill), result)
    return builder.load(result)


@compiled(
    lambda array, start, count, fill: _counted(array.dtype, count) if _is_line(array) else None,
    _emit_load,
)
def load(array: Any, start: int, count: int, fill: Any) -> Any:
    """Items from `start` on, and `fill` in the lanes beyond the end."""
    if not 0 <= start <= len(array):
        raise IndexError(OUTSIDE)
    return np.append(array[start:], np.full(count, fill, array.dtype))[:count]


def _emit_store(site: Site) -> Any:
    builder, kind, lanes = site.builder, site.kinds[2], site.values[2]
    address, whole, within = site.stretch(kind)
    with builder.if_else(whole) as (plainly, partly):
        with plainly:
            builder.store(lanes, address, align=1)
        with partly:
            name = f"masked.store.{suffix(kind)}.p0"
            site.llvm(name, ir.VoidType(), lanes, address, I32(1), within)
    return site.context.get_dummy_value()


def _type_store(array: Any, start: Any, lanes: Any) -> Any:
    return types.none if _is_line(array) and array.mutable and array.dtype == lanes.dtype else None


@compiled(_type_store, _emit_store)
def store(array: Any, start: int, lanes: Any) -> None:
    """Write from `start` on, leaving out the lanes beyond the end."""
    if not 0 <= start <= len(array):
        raise IndexError(OUTSIDE)
    array[start : start + len(lanes)] = lanes[: len(array) - start]


def _emit_gather(site: Site) -> Any:
    builder, array, count = site.builder, site.array(), site.result.count
    highest = site.llvm(f"vector.reduce.umax.{suffix(site.kinds[1])}", I64, site.values[1])
    site.refuse(builder.icmp_unsigned(">=", highest, builder.extract_value(array.shape, 0)))
    # Plain loads: the gather instruction is slower on most processors.
    lanes = site.context.get_value_type(site.result)(None)
    for k in map(I32, range(count)):
        item = builder.load(builder.gep(array.data, [builder.extract_element(site.values[1], k)]))
        lanes = builder.insert_element(lanes, item, k)
    return lanes


def _type_gather(array: Any, indices: Any) -> Any:
    fits = _is_line(array) and indices.dtype == types.int64
    return Lanes(array.dtype, indices.count) if fits else None


@compiled(_type_gather, _emit_gather)
def gather(array: Any, indices: Any) -> Any:
    if indices.min() < 0:
        raise IndexError(OUTSIDE)
    return array[indices]


def _emit_prefetch(site: Site) -> Any:
    address = site.builder.gep(site.array().data, [site.scalar(1)])
    address = site.builder.bitcast(address, cgutils.voidptr_t)
    site.llvm("prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))
    return site.context.get_dummy_value()


@compiled(lambda array, index: types.none if _is_line(array) else None, _emit_prefetch)
def prefetch(array: Any, index: int) -> None:
    """Hint that this item will soon be read. Any index is harmless."""


def _emit_where(site: Site) -> Any:
    return site.builder.select(site.values[0], *(site.lanes(k, site.result) for k in (1, 2)))


@compiled(lambda condition, yes, no: shared(yes, no), _emit_where)
def where(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no)


def _emit_convert(site: Site) -> Any:
    old, new = site.kinds[0].dtype, site.result.dtype
    from_real, to_real = old in types.real_domain, new in types.real_domain
    if from_real != to_real:
        name = "sitofp" if to_real else "fptosi"
    elif new.bitwidth > old.bitwidth:
        name = "fpext" if to_real else "sext"
    else:
        name = "fptrunc" if to_real else "trunc"
    return getattr(site.builder, name)(site.values[0], site.context.get_value_type(site.result))


def _type_convert(lanes: Any, like: Any) -> Lanes:
    return Lanes(like.dtype, lanes.count)


@compiled(_type_convert, _emit_convert)
def convert(lanes: Any, like: Any) -> Any:
    """To a scalar type, or to that of an array."""
    return lanes.astype(like.dtype if isinstance(like, np.ndarray) else like)


def _emit_view(site: Site) -> Any:
    return site.builder.bitcast(site.values[0], site.context.get_value_type(site.result))


@compiled(_type_convert, _emit_view)
def view(lanes: Any, like: Any) -> Any:
    """The same bits as another scalar type of the same size."""
    return lanes.view(like)


def _emit_each(name: str) -> Callable[[Site], Any]:
    return lambda site: site.llvm(
        f"{name}.{suffix(site.result)}", site.values[0].type, *site.values
    )


@compiled(lambda lanes: shared(lanes), _emit_each("sqrt"))
def sqrt(lanes: Any) -> Any:
    return np.sqrt(lanes)


def _emit_total(site: Site) -> Any:
    builder, lanes = site.builder, site.values[0]
    while (half := lanes.type.count // 2) > 0:
        picks = (ir.VectorType(I32, half)([*range(first, first + half)]) for first in (0, half))
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, pick) for pick in picks))
    return builder.extract_element(lanes, I32(0))


@compiled(lambda lanes: lanes.dtype, _emit_total)
def total(lanes: Any) -> Any:
    """Added by halves, so always in the same order."""
    return lanes.sum()


def _emit_highest(site: Site) -> Any:
    name = f"vector.reduce.fmax.{suffix(site.kinds[0])}"
    return site.llvm(name, site.values[0].type.element, site.values[0])


@compiled(lambda lanes: lanes.dtype, _emit_highest)
def highest(lanes: Any) -> Any:
    return np.fmax.reduce(lanes)


def _emit_bits(site: Site) -> Any:
    return site.builder.zext(
        site.builder.bitcast(site.values[0], ir.IntType(site.kinds[0].count)), I64
    )


@compiled(lambda condition: types.int64, _emit_bits)
def bits(condition: Any) -> Any:
    """Bit k is set if lane k is true, for up to 64 lanes."""
    return sum(1 << k for k in np.flatnonzero(condition).tolist())


def _emit_lowest_bit(site: Site) -> Any:
    return site.builder.cttz(site.scalar(0), ir.IntType(1)(0))


@compiled(lambda number: types.int64, _emit_lowest_bit)
def lowest_bit(number: int) -> int:
    """The position of the lowest bit that is set."""
    return (number & -number).bit_length() - 1


compiled(lambda lanes: shared(lanes), _emit_each("fabs"), (Lanes,))(abs)
