"""A hash of all that a kernel's machine code depends on, and of little else.

File names, line numbers, comments and annotations are left out, so another copy of the same code
has the same fingerprint, and an edit changes only those of the kernels that it reaches.
"""

import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import types
from numba.extending import is_jitted

from streamsel.compiling import lane_type, lanes

# The settings of numba that change the code that it emits.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUGINFO_DEFAULT",
    "DEBUG_NRT",
    "ENABLE_AVX",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)
# Their versions stand for their contents.
_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


def fingerprint(kernel: Any, argument_types: tuple[Any, ...]) -> str:
    """Of a kernel for these types, with its callees and constants, on this machine."""
    platform = (
        sys.version,
        [library.__version__ for library in (numba, np, llvmlite)],
        [getattr(numba.config, name, None) for name in _SETTINGS],
        kernel.targetctx.codegen().magic_tuple(),
        # Operators on lanes have no name by which a kernel would lead to them.
        [_source_hash(module.__name__) for module in (lane_type, lanes)],
    )
    words = _describe((platform, kernel, argument_types), [])
    return hashlib.sha256("\0".join(words).encode()).hexdigest()


def _describe(value: Any, visited: list[int]) -> Iterator[str]:
    """Words that differ between any two values that would be compiled differently."""
    yield type(value).__name__
    if callable(value) and not isinstance(value, types.Type):
        if id(value) in visited:
            yield f"callable {visited.index(id(value))}"
            return
        visited.append(id(value))
    for part in _parts(value):
        if isinstance(part, str):
            yield repr(part)
        else:
            yield from _describe(part, visited)
    yield "end"


def _parts(value: Any) -> list[Any]:
    match value:
        case tuple() | list():
            return [*getattr(value, "_fields", ()), *value]
        case frozenset():
            return sorted(map(repr, value))
        case np.ndarray():
            return [value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        case ModuleType():
            return [value.__name__]
        case CodeType():
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_exceptiontable, value.co_consts, shape, names]
        case types.NamedTuple() | types.NamedUniTuple():
            return [value.instance_class, value.types]
        case types.Tuple() | types.UniTuple():
            return [value.types]
        case types.Dispatcher():
            return [value.dispatcher]
        case types.ExternalFunction():
            return [value.symbol, value.sig]
        case type():
            defaults = [*getattr(value, "_field_defaults", {}).items()]
            members = [*getattr(value, "__members__", {}).values()]
            return [repr(value), getattr(value, "_fields", ()), defaults, members]
        case _ if is_jitted(value):
            return [sorted(value.targetoptions.items()), *_function_parts(value.py_func)]
        case _ if hasattr(value, "alternatives"):
            return [*value.alternatives]
        case _ if callable(value) and hasattr(value, "__qualname__"):
            # Any other function is compiled by a library, or by the rest of its own module.
            module = getattr(value, "__module__", None) or "builtins"
            return [module, value.__qualname__, "" if _is_library(module) else _source_hash(module)]
    return [repr(value)]


def _function_parts(function: Any) -> list[Any]:
    names = sorted(_names_in(function.__code__))
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    identity = function.__module__, function.__qualname__
    named = [*_look_up(names, function.__globals__, set())]
    return [identity, function.__code__, function.__defaults__, enclosed, named]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*inner)


def _look_up(names: list[str], scope: dict[str, Any], entered: set[str]) -> Iterator[Any]:
    """What these names mean in a scope, and as attributes of the modules among them."""
    for name in filter(scope.__contains__, names):
        value = scope[name]
        yield name, value
        is_module = isinstance(value, ModuleType)
        if is_module and not _is_library(value.__name__) and value.__name__ not in entered:
            yield from _look_up(names, vars(value), entered | {value.__name__})


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


@functools.cache
def _source_hash(module: str) -> str:
    loaded: Any = sys.modules[module]
    return hashlib.sha256(loaded.__spec__.loader.get_data(loaded.__file__)).hexdigest()
