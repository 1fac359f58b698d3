"""The decorators that compile kernels, and their cache on disk."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])
_CONFIG: Any = numba.config
_ENTRY_POINTS: dict[Any, Any] = {}

# Enough for sums to vectorise. The other flags assume no NaN, which is the missing value here.
_FASTMATH = {"reassoc", "contract", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing and returns no array.

    It counts no references, which makes short calls that pass arrays several times faster.
    It can call only other lean kernels.
    """
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a lean kernel into each of its callers: for a short one in an inner loop."""
    return _compile(function, _nrt=False, forceinline=True)


def vector_loop(function: Function) -> Function:
    """Compile an inlined loop with no index checks, which would stop it from vectorising.

    It must itself make sure that its arguments are long enough.
    """
    return _compile(function, _nrt=False, forceinline=True, boundscheck=False)


def direct(call: "functools.partial[Any]") -> Callable[[], Any]:
    """Return a kernel call whose argument types are looked up now, and not each time.

    That lookup is most of the cost of a call on one row.
    """
    function: Any = call.func
    if _CONFIG.DISABLE_JIT:
        return call
    key = function, _describe(call.args)
    if (entry := _ENTRY_POINTS.get(key)) is None:
        entry = _ENTRY_POINTS[key] = function.compile(tuple(map(numba.typeof, call.args)))
    return functools.partial(entry, *call.args)


def _describe(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """All that decides the numba types of these values, many times faster than `numba.typeof`."""
    return tuple(
        [
            (value.dtype, value.ndim, value.flags.num)
            if isinstance(value, np.ndarray)
            else _describe(value)
            if isinstance(value, tuple)
            else type(value)
            for value in values
        ]
    )


def _compile(function: Function, **options: Any) -> Function:
    # Indices are checked, since a model's arrays may come from a file.
    checked: dict[str, Any] = {"boundscheck": True} | options
    compiled = numba.njit(error_model="numpy", fastmath=_FASTMATH, **checked)(function)
    if is_jitted(compiled):
        users_folder = _CONFIG.CACHE_DIR
        root = users_folder or platformdirs.user_cache_dir("streamsel")
        _CONFIG.CACHE_DIR = os.path.join(root, _stamp(function.__module__))
        try:
            compiled.enable_caching()
        except RuntimeError:
            pass  # No folder is writable: compile in every process.
        finally:
            _CONFIG.CACHE_DIR = users_folder
    return cast(Function, compiled)


@functools.cache
def _stamp(module_name: str) -> str:
    """Hash a module with those whose kernels it imports by name: numba sees only the first."""
    module = sys.modules[module_name]
    callees = {value.__module__ for value in vars(module).values() if is_jitted(value)}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes() + Path(__file__).read_bytes())
    digest.update(repr([_stamp(name) for name in sorted(callees - {module_name})]).encode())
    digest.update(repr(_CONFIG.BOUNDSCHECK).encode())
    return digest.hexdigest()[:16]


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
