"""Compiled kernels on disk: one file for each, named by its fingerprint.

There is no index to keep in step, so processes need no lock. Whatever goes wrong with a file or
the folder, the kernel is compiled instead.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pickle
import secrets
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize, sigutils
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from streamsel.compiling import second_core
from streamsel.compiling.fingerprints import fingerprint

# Room for several versions of every kernel. Beyond it, the files that were used longest ago go.
MAX_BYTES = 256 << 20
_CHECKSUM_BYTES = 32


class KernelCache(NullCache):
    """What numba asks before it compiles a kernel, and tells afterwards."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with contextlib.suppress(Exception):
            argument_types = tuple(sigutils.normalize_signature(sig)[0])
            path = self._path(argument_types)
            if not path.exists():
                second_core.before_compiling(self._kernel.__module__, path)
            parts = pickle.loads(_read(path))
            found = CompileResult._rebuild(target_context, *parts)
            # A named tuple that cannot be imported comes back as another class.
            return found if found.signature.args == argument_types else None
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        with contextlib.suppress(Exception):
            argument_types = tuple(sigutils.normalize_signature(sig)[0])
            _write(self._path(argument_types), serialize.dumps(cres._reduce()))

    def _path(self, argument_types: tuple[Any, ...]) -> Path:
        key = fingerprint(self._kernel, argument_types)[:32]
        return folder() / f"{self._kernel.__name__.strip('_<>')}-{key}.nbc"


def folder() -> Path:
    config: Any = numba.config
    if config.CACHE_DIR:
        return Path(config.CACHE_DIR, "streamsel-kernels")
    return platformdirs.user_cache_path("streamsel") / "kernels"


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes:
    stored = path.read_bytes()
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    # Damaged machine code would crash the process, not raise.
    if checksum != _checksum(path, content):
        raise OSError(f"{path} is damaged")
    with contextlib.suppress(OSError):
        os.utime(path)
    return content


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    _prune(path.parent)
    draft = path.with_suffix(f".{secrets.token_hex(8)}.nbc")
    try:
        draft.write_bytes(_checksum(path, content) + content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def _prune(directory: Path) -> None:
    """Once in a process. Another may be pruning too."""
    files = {}
    for path in directory.glob("*.nbc"):
        with contextlib.suppress(OSError):
            files[path] = path.stat()
    total = 0
    for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
        total += files[path].st_size
        if total > MAX_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()


def _number_functions_at_random() -> None:
    """numba tells symbols apart by counting them from 1 in each process. Files from two processes
    could then use one symbol for different code, and the wrong one would be linked."""
    identities: Any = FunctionIdentity
    identities._unique_ids = itertools.count(secrets.randbits(56))


_number_functions_at_random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_number_functions_at_random)
