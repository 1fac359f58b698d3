"""The decorators that compile kernels, and their cache on disk."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted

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


class _Inlined(CPUDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)


def _inline[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled = _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, **options)
    if is_jitted(compiled):
        compiled.__class__ = _Inlined  # type: ignore[assignment]
    return compiled


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # Indices are checked, since a model's arrays may come from a file. There is no `fastmath`:
    # each caller optimises its own copy of a kernel, and the copies would then round differently.
    checked: dict[str, Any] = {"boundscheck": True, "no_cfunc_wrapper": True} | options
    compiled = numba.njit(error_model="numpy", **checked)(function)
    if is_jitted(compiled):
        users_folder = _CONFIG.CACHE_DIR
        root = users_folder or platformdirs.user_cache_dir("streamsel")
        _CONFIG.CACHE_DIR = os.path.join(root, _stamp(function.__module__))
        try:
            cast(Any, compiled)._cache = _Cache(function)
        except RuntimeError:
            pass  # No folder is writable: compile in every process.
        finally:
            _CONFIG.CACHE_DIR = users_folder
    return cast(Function, compiled)


class _Cache(FunctionCache):
    """Two processes that save a kernel for different types at once can mix up its files."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = super().load_overload(sig, target_context)
        return found if found and found.signature.args == tuple(sig) else None


@functools.cache
def _stamp(module_name: str) -> str:
    """Hash a module with those whose kernels it imports by name: numba sees only the first."""
    module = sys.modules[module_name]
    callees = {value.__module__ for value in vars(module).values() if is_jitted(value)}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes() + _this_package())
    digest.update(repr([_stamp(name) for name in sorted(callees - {module_name})]).encode())
    digest.update(repr(_CONFIG.BOUNDSCHECK).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _this_package() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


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
