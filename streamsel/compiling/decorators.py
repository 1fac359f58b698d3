"""The decorators that compile kernels."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import is_jitted

from streamsel.compiling.cache import KernelCache
from streamsel.compiling.interpreted import interpreted
from streamsel.compiling.pipeline import Kernel

_CONFIG: Any = numba.config
JIT_IS_OFF = bool(_CONFIG.DISABLE_JIT)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that allocates nothing and returns no array.

    It counts no references, which makes short calls that pass arrays several times faster.
    It can call only other lean kernels.
    """
    return _compile(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a lean kernel into each of its callers: for a short one in an inner loop.

    Python callers get the plain function, which saves compiling an entry for them.
    """
    return _inline(function)


def vector_loop[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an inlined loop with no index checks, which would stop it from vectorising.

    It must itself make sure that its arguments are long enough.
    """
    return _inline(function, boundscheck=False)


class _Inlined(Kernel):
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)


def _inline[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled = _compile(function, _nrt=False, forceinline=True, **options)
    if is_jitted(compiled):
        compiled.__class__ = _Inlined  # type: ignore[assignment]
    return compiled


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    if JIT_IS_OFF:
        return cast(Function, interpreted(function))
    # Indices are checked, since a model's arrays may come from a file. There is no `fastmath`:
    # each caller optimises its own copy of a kernel, and the copies would then round differently.
    common = {"nopython": True, "boundscheck": True, "error_model": "numpy"}
    compiled: Any = Kernel(function, {}, common | {"no_cfunc_wrapper": True} | options)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


class _Notice(event.Listener):
    """Explains the pause of a first run, once."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("streamsel."):
            self.given = True
            print("streamsel: compiling kernels; later runs load them from disk", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
