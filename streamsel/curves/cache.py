"""Finished pieces of a study on disk, under a hash of all that they depend on."""

import functools
import hashlib
import json
import os
import pickle
import sys
import types
from pathlib import Path
from typing import Any

import streamsel
from streamsel.saving.atomic import atomic_write


class Cache:
    """A folder of JSON files. Reading one runs no code."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def load(self, key: str) -> Any:
        """What was stored under this key, or None if nothing whole was."""
        try:
            return json.loads((self.folder / f"{key}.json").read_bytes())
        except FileNotFoundError, ValueError:
            return None

    def store(self, key: str, content: Any) -> None:
        with atomic_write(self.folder / f"{key}.json", "w") as file:
            json.dump(content, file)


def fingerprint(*things: Any) -> str:
    """A hash of these objects, of streamsel's source, and of the code of the user's own classes."""
    digest = hashlib.sha256(_own_source())
    _Describer(types.SimpleNamespace(write=digest.update), protocol=5).dump(things)
    return digest.hexdigest()[:32]


@functools.cache
def _own_source() -> bytes:
    files = sorted(Path(streamsel.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class _Describer(pickle.Pickler):
    """Pickle names code without describing it, refuses lambdas, and orders sets by chance."""

    def __init__(self, file: Any, protocol: int) -> None:
        super().__init__(file, protocol)
        self._described: set[int] = set()

    def persistent_id(self, thing: Any) -> Any:
        if isinstance(thing, str):  # Or else it would matter which equal texts are one object.
            return thing.encode(errors="surrogatepass")
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=repr)
        if isinstance(thing, types.ModuleType):
            return [thing.__name__]
        if isinstance(thing, types.CodeType):
            return thing.co_code, thing.co_consts, thing.co_names
        if isinstance(thing, type | types.FunctionType):
            return thing.__module__, thing.__qualname__, self._describe(thing)
        return None

    def _describe(self, code: Any) -> Any:
        package = str(code.__module__).partition(".")[0]
        version = getattr(sys.modules.get(package), "__version__", None)
        if version or package in ("streamsel", *sys.stdlib_module_names):
            return str(version)
        if id(code) in self._described:
            return None
        self._described.add(id(code))
        if isinstance(code, type):
            # Python 3.14 computes annotations in a function that holds all the class's values.
            parts = [part for name, part in vars(code).items() if name != "__annotate_func__"]
            methods = [part for part in parts if isinstance(part, types.FunctionType)]
            return code.__bases__, methods
        return code.__code__, code.__defaults__, [c.cell_contents for c in code.__closure__ or ()]
