"""Kernel calls whose arguments are converted once, and that run one after another in one call.

On one row, converting a kernel's arrays takes longer than its work. So a *parcel* holds them in
native form, after two addresses: of the kernel, and of a relay that passes it those arguments.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from streamsel.compiling.arrays import Integers
from streamsel.compiling.decorators import JIT_IS_OFF, lean_kernel

RELAY, KERNEL, ARGUMENTS = range(3)
MOST_WORDS = 256

intrinsic: Any = extending.intrinsic
_WORD = ir.IntType(64)
_TUPLES: Any = types.Tuple, types.UniTuple, types.NamedTuple, types.NamedUniTuple
_RELAY_SIGNATURE = types.int64, [types.int64]
# By kernel and relay. Each tuple of argument types has a relay of its own.
_KERNEL_ADDRESSES: dict[tuple[Any, int], int] = {}


def direct(call: functools.partial[Any]) -> Callable[[], Any]:
    """Pack a call of a lean kernel that returns an integer, a bool or nothing.

    Its arguments are numbers, arrays in C order, and plain or named tuples of those.
    """
    return call if JIT_IS_OFF else _Parcel(call.func, call.args).call


class _Parcel:
    """It keeps its arrays alive, but holds no kernel: river sizes a model by all that it holds."""

    __slots__ = "address", "arguments", "words"

    def __init__(self, function: Any, arguments: tuple[Any, ...]) -> None:
        room = np.empty(MOST_WORDS, np.int64)
        size = _pack(room, arguments)
        key = function, room.item(RELAY)
        if key not in _KERNEL_ADDRESSES:
            _KERNEL_ADDRESSES[key] = _compile_for(function, arguments)
        room[KERNEL] = _KERNEL_ADDRESSES[key]
        self.words, self.arguments = room[:size].copy(), arguments
        self.address = _locate(self.words)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a packed call holds addresses, and cannot be copied or saved")

    def call(self) -> Any:
        return _call(self.address)


class InTurn:
    """Calls to make one after another: in one native call, if all of them are packed.

    The `run` of another that is packed counts as one packed call.
    """

    __slots__ = "_positions", "_steps", "calls", "packed"

    def __init__(self, calls: Sequence[Callable[[], Any]]) -> None:
        self.calls = calls
        parcels = [self._addresses(getattr(call, "__self__", None)) for call in calls]
        self.packed = all(parcels)
        # The number of the last step that was taken, and then the parcels.
        self._steps: Any = [0]
        self._positions: Sequence[int] = range(len(calls))
        if self.packed:
            self._steps = np.array([0, *itertools.chain(*parcels)])
            self._positions = [k for k, addresses in enumerate(parcels) for _ in addresses]

    @staticmethod
    def _addresses(owner: Any) -> list[int]:
        """Those of the parcels behind a method's owner; none if it is not packed."""
        if isinstance(owner, _Parcel):
            return [owner.address]
        return [*owner._steps[1:]] if isinstance(owner, InTurn) else []

    @property
    def reached(self) -> int:
        """The position of the last call that was made."""
        return self._positions[self._steps[0]]

    def run(self) -> Any:
        """Make the calls until one raises, or returns something true. Return that, or else 0."""
        steps = self._steps
        if len(steps) > 1:
            return _run_parcels(steps)
        for steps[0], call in enumerate(self.calls):
            if result := call():
                return result
        return 0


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
    elif isinstance(kind, types.Integer | types.Float | types.Boolean):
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
def _pack(room: Integers, arguments: tuple[Any, ...]) -> int:
    """Write all of a parcel but its kernel, and return its size in words."""
    return _write_parcel(room.ctypes.data, arguments)


@lean_kernel
def _locate(parcel: Integers) -> Any:
    return np.int64(parcel.ctypes.data)


@lean_kernel
def _call(parcel: int) -> int:
    return _open_parcel(parcel)


@lean_kernel
def _run_parcels(steps: Integers) -> int:
    for k in range(len(steps) - 1):
        steps[0] = k
        result = _open_parcel(steps[1 + k])
        if result:
            return result
    return 0
