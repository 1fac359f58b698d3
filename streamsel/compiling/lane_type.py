"""The numba type of lanes, its operators, and the means to give it functions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

I32, I64 = ir.IntType(32), ir.IntType(64)
OUTSIDE = "an index is outside its array"


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


class Site:
    """A place where code is emitted, with the types of a call's arguments and result."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.result, self.values = signature.args, signature.return_type, values

    def spread(self, value: Any, count: int) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, count), None)
        first = self.builder.insert_element(empty, value, I32(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(I32, count)(None))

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
            self.context.call_conv.return_user_exc(self.builder, IndexError, (OUTSIDE,))

    def stretch(self, kind: Lanes) -> tuple[Any, Any, Any]:
        """The address of `array[start]`, whether all lanes lie in the array, and which do."""
        builder, array, start = self.builder, self.array(), self.scalar(1)
        length = builder.extract_value(array.shape, 0)
        self.refuse(builder.icmp_unsigned(">", start, length))
        left = builder.sub(length, start)
        pointer = self.context.get_value_type(kind).as_pointer()
        address = builder.bitcast(builder.gep(array.data, [start]), pointer)
        numbers = ir.VectorType(I32, kind.count)(list(range(kind.count)))
        within = builder.icmp_signed(
            "<", numbers, self.spread(builder.trunc(left, I32), kind.count)
        )
        return address, builder.icmp_unsigned(">=", left, I64(kind.count)), within


def suffix(kind: Lanes) -> str:
    return f"v{kind.count}{'f' if kind.dtype in types.real_domain else 'i'}{kind.dtype.bitwidth}"


def compiled(typer: Callable[..., Any], emit: Callable[[Site], Any], *signatures: Any) -> Any:
    """Give a function a compiled form. `typer` maps argument types to the result's, or to None.

    A function that numba already knows needs `signatures`: the argument types of this form.
    """

    def register(function: Any) -> Any:
        type_callable(function)(lambda context: typer)
        for kinds in signatures or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *kinds)(lambda *at: emit(Site(*at)))
        return function

    return register


def shared(*kinds: Any) -> Lanes | None:
    """The one type of lanes among these, if the rest are scalars."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    kind = found.pop() if len(found) == 1 else None
    return kind if isinstance(kind, Lanes) else None


def _add_operator(function: Any, on_reals: str, on_integers: str, symbol: str = "") -> None:
    """A comparison has a symbol."""

    def typer(left: Any, right: Any) -> Any:
        kind = shared(left, right)
        return Lanes(types.boolean, kind.count) if kind and symbol else kind

    def emit(site: Site) -> Any:
        kind: Any = shared(*site.kinds)
        operands: Any = [symbol] * bool(symbol) + [site.lanes(k, kind) for k in (0, 1)]
        if kind.dtype in types.real_domain:
            # `a + b * c` is fused here, where every copy of a kernel inherits the same rounding.
            for product, other in (operands, operands[::-1]) if on_reals == "fadd" else ():
                if getattr(product, "opname", None) == "fmul":
                    name = f"fmuladd.{suffix(kind)}"
                    return site.llvm(name, other.type, *product.operands, other)
            return getattr(site.builder, on_reals)(*operands)
        return getattr(site.builder, on_integers)(*operands)

    compiled(typer, emit, (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes))(function)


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
