"""Kernel calls whose arguments are converted once, and that run one after another in one call.

On one row, converting a kernel's arrays takes longer than its work. So a *parcel* holds them in
native form, after two addresses: of the kernel, and of a relay that passes it those arguments.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from streamsel.compiling.decorators import JIT_IS_OFF, lean_kernel

RELAY, KERNEL, ARGUMENTS = range(3)
MOST_WORDS = 120

intrinsic: Any = extending.intrinsic
_WORD = ir.IntType(64)
_TUPLES: Any = types.Tuple, types.UniTuple
_RELAY_SIGNATURE = types.int64, [types.int64]
# By kernel and relay. Each tuple of argument types has a relay of its own.
_KERNEL_ADDRESSES: dict[tuple[Any, int], int] = {}


class Direct(functools.partial[Any]):
    """A call of a parcel, which is its one argument. It keeps the arrays in the parcel alive."""

    __slots__ = ("arguments",)
    arguments: tuple[Any, ...]


def direct(call: "functools.partial[Any]") -> Callable[[], Any]:
    """Pack a call of a lean kernel that returns an integer, a bool or nothing."""
    if JIT_IS_OFF:
        return call
    room = np.empty(MOST_WORDS, np.int64)
    size = _pack(room, call.args)
    key = call.func, room.item(RELAY)
    if key not in _KERNEL_ADDRESSES:
        _KERNEL_ADDRESSES[key] = _compile_for(call.func, call.args)
    room[KERNEL] = _KERNEL_ADDRESSES[key]
    bound = Direct(_entry(_call), room[:size].copy())
    bound.arguments = call.args
    return bound


class InTurn:
    """Calls to make one after another.

    Attributes
    ----------
    run
        Makes them until one raises, or returns something true, which it returns.
    """

    __slots__ = "_steps", "calls", "run"

    def __init__(self, calls: Sequence[Callable[[], Any]]) -> None:
        self.calls = calls
        addresses = [_entry(_locate)(*call.args) for call in calls if isinstance(call, Direct)]
        if len(addresses) == len(calls):
            self._steps: Any = np.array([0, *addresses], np.int64)
            self.run = functools.partial(_entry(_run_parcels), self._steps)
        else:
            self._steps = [0]
            self.run = functools.partial(_run_any, calls, self._steps)

    @property
    def reached(self) -> int:
        """The position of the last call that was made."""
        return int(self._steps[0])


def _run_any(calls: Sequence[Callable[[], Any]], reached: list[int]) -> Any:
    for reached[0], call in enumerate(calls):
        if result := call():
            return result
    return 0


@functools.cache
def _entry(function: Any) -> Any:
    """A kernel of one array of words, without the lookup of that argument's type."""
    return function.compile((types.int64[::1],))


def _compile_for(function: Any, arguments: tuple[Any, ...]) -> int:
    kinds = tuple(map(numba.typeof, arguments))
    function.compile(kinds)
    compiled = function.overloads[kinds]
    if compiled.signature.return_type not in (types.none, types.boolean, types.int64):
        raise TypeError(f"{function.__name__} must return an integer, a bool or nothing")
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _forward(context: Any, builder: Any, address: Any, kinds: Any, arguments: Any) -> Any:
    """Emit a call of the compiled function at `address` that passes its exceptions on."""
    convention = context.call_conv
    pointer = convention.get_function_type(types.int64, kinds).as_pointer()
    callee = builder.inttoptr(address, pointer)
    # The result starts as 0, so a bool or nothing reads as an integer.
    status, result = convention.call_function(builder, callee, types.int64, kinds, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


def _field(builder: Any, parcel: Any, field: int, kind: Any = _WORD) -> Any:
    return builder.inttoptr(builder.add(parcel, _WORD(8 * field)), kind.as_pointer())


def _flatten(context: Any, builder: Any, kind: Any, value: Any) -> Iterator[Any]:
    """The words of an argument. An array's are its address and its shape."""
    if isinstance(kind, _TUPLES):
        for item in zip(kind.types, cgutils.unpack_tuple(builder, value)):
            yield from _flatten(context, builder, *item)
    elif isinstance(kind, types.Array) and kind.layout == "C":
        array = context.make_array(kind)(context, builder, value)
        yield from (array.data, *cgutils.unpack_tuple(builder, array.shape))
    elif kind in (types.int64, types.float64, types.boolean):
        yield value
    else:
        raise TypeError(f"a parcel cannot hold {kind}")


def _rebuild(context: Any, builder: Any, kind: Any, fields: Iterator[Any]) -> Any:
    """The reverse of `_flatten`."""
    if isinstance(kind, _TUPLES):
        items = [_rebuild(context, builder, item, fields) for item in kind.types]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        return builder.load(next(fields)(context.get_value_type(kind)))
    array = context.make_array(kind)(context, builder)
    data = builder.load(next(fields)(array.data.type))
    shape = [builder.load(next(fields)()) for _ in range(kind.ndim)]
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [*itertools.accumulate(shape[:0:-1], builder.mul, initial=itemsize)][::-1]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


def _define_relay(context: Any, module: Any, kinds: Any) -> Any:
    shape = context.call_conv.get_function_type(*_RELAY_SIGNATURE)
    relay = ir.Function(module, shape, module.get_unique_name("relay"))
    relay.linkage = "internal"
    builder = ir.IRBuilder(relay.append_basic_block())
    (parcel,) = context.call_conv.get_arguments(relay)
    fields = (functools.partial(_field, builder, parcel, k) for k in range(ARGUMENTS, MOST_WORDS))
    arguments = [_rebuild(context, builder, kind, fields) for kind in kinds]
    kernel = builder.load(_field(builder, parcel, KERNEL))
    result = _forward(context, builder, kernel, [*kinds], arguments)
    context.call_conv.return_value(builder, result)
    return relay


@intrinsic
def _write_parcel(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parcel, words = values[0], [*_flatten(context, builder, arguments, values[1])]
        if ARGUMENTS + len(words) > MOST_WORDS:
            raise ValueError("a kernel has too many arguments for a parcel")
        relay = _define_relay(context, builder.module, arguments)
        builder.store(builder.ptrtoint(relay, _WORD), _field(builder, parcel, RELAY))
        for k, word in enumerate(words, ARGUMENTS):
            builder.store(word, _field(builder, parcel, k, word.type))
        return _WORD(ARGUMENTS + len(words))

    return types.int64(types.int64, arguments), emit


@intrinsic
def _open_parcel(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        relay = builder.load(_field(builder, values[0], RELAY))
        return _forward(context, builder, relay, _RELAY_SIGNATURE[1], values)

    return types.int64(types.int64), emit


@lean_kernel
def _pack(room: Any, arguments: Any) -> Any:
    """Write all of a parcel but its kernel, and return its size in words."""
    return _write_parcel(room.ctypes.data, arguments)


@lean_kernel
def _locate(parcel: Any) -> Any:
    return np.int64(parcel.ctypes.data)


@lean_kernel
def _call(parcel: Any) -> Any:
    return _open_parcel(parcel.ctypes.data)


@lean_kernel
def _run_parcels(steps: Any) -> Any:
    for k in range(len(steps) - 1):
        steps[0] = k
        result = _open_parcel(steps[1 + k])
        if result:
            return result
    return 0
