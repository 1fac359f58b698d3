"""The saved form of a model, which docs/saving.md lays out."""

import contextlib
import hashlib
import importlib
import json
import os
import pickle
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from streamsel.saving.atomic import FilePath, atomic_write
from streamsel.saving.codec import VERSION, Reader, Writer, check_version
lazy from streamsel.saving import upgrades

MAGIC = b"\x89streamsel\r\n"
# Up to this version, our objects were saved and pickled as all their attributes.
LAST_SCRAPED = 2
# The magic, the version, and the sizes of the JSON and of the data after it.
PREAMBLE = struct.Struct("<12sIQQ")
DIGEST_SIZE = hashlib.sha256().digest_size
# How joblib's compressed files start, and what reads them.
_COMPRESSED = {
    (b"x\x01", b"x^", b"x\x9c", b"x\xda"): "zlib",
    (b"\x1f\x8b",): "gzip",
    (b"BZh",): "bz2",
    (b"\xfd7zXZ", b"]\x00"): "lzma",
}
# The two oldest protocols start with the name of a function.
_PICKLE_STARTS = pickle.PROTO, b"ccopy_reg\n", b"cstreamsel."
_NEEDS_TRUST = (
    "which can run any code; "
    "if you trust where it came from, pass trusted=True (--trusted on the command line)"
)


class Saved(NamedTuple):
    """A model, and what was saved with it."""

    model: Any
    notes: Any


def to_bytes(model: Any, notes: Any = None, with_prior: bool = True) -> bytes:
    """Return what `save` would write: for a state store, a database or a message.

    Without `with_prior`, they lack the model's `prior`, which `from_bytes` must be given.

    Examples
    --------
    >>> from streamsel import learners
    >>> model = learners.VFI()
    >>> model.learn_one({"colour": "red"}, "stop")
    >>> from_bytes(to_bytes(model)).predict_one({"colour": "red"})
    'stop'
    """
    advice = None if with_prior else getattr(model, "_advice", None)
    with Writer(omitted=advice and advice.prior) as writer:
        writer.lock(_checked(model))
        index = {"model": writer.write(model._before_saving()), "notes": writer.write(notes)}
        data = writer.buffers
        if writer.foreign:
            first = type(writer.foreign[0])
            data.append(_pickle(writer.foreign))
            index["pickled"] = f"{first.__module__}.{first.__qualname__}"
            index["pickle_size"] = len(data[-1])
        text = json.dumps(index, separators=(",", ":"), check_circular=False).encode()
        parts = [PREAMBLE.pack(MAGIC, VERSION, len(text), sum(map(len, data))), text, *data]
        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        return b"".join([*parts, digest.digest()])


def from_bytes(
    data: bytes | bytearray | memoryview, trusted: bool = False, prior: Any = None
) -> Any:
    """Return the model that `to_bytes` was given. `trusted` and `prior` are as in `load`."""
    return unpack(data, trusted, prior=prior).model


def save(model: Any, path: FilePath, notes: Any = None, with_prior: bool = True) -> None:
    """Write a model, and any plain `notes`. A crash leaves the old file or the new one."""
    data = to_bytes(model, notes, with_prior)
    with atomic_write(path) as file:
        file.write(data)


def load(path: FilePath, trusted: bool = False, prior: Any = None) -> Any:
    """Return the model that `model.save(path)` wrote, ready to go on exactly where it was.

    Parameters
    ----------
    path
        The file. One that is cut short, altered or from a newer format raises `ValueError`.
    trusted
        Whether to open a file that holds a pickle, as one with river's or scikit-learn's models
        does, or that `pickle` or `joblib` wrote. A pickle can run any code.
    prior
        The prior of a model that was saved without it, or a newer one in place of the file's. A
        model that started from none has no use for it.

    Examples
    --------
    >>> import tempfile
    >>> from streamsel import Selector
    >>> model = Selector()
    >>> ticket = model.serve({"amount": 12.5})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.streamsel")
    ...     restored = load(f"{folder}/model.streamsel")
    >>> restored.feedback(ticket.id, "fraud")
    >>> restored.n_seen
    1
    """
    return unpack(Path(path).read_bytes(), trusted, os.fspath(path), prior).model


def unpack(
    data: bytes | bytearray | memoryview, trusted: bool, name: str = "the data", prior: Any = None
) -> Saved:
    """Check and read a saved model. Errors call it `name`."""
    saved = _read(memoryview(data), trusted, name)
    if advice := getattr(saved.model, "_advice", None):
        if prior is not None:
            saved.model.prior = prior
        elif advice.prior is None:
            raise ValueError(f"{name} was saved without its prior; load it with prior=...")
    return saved


def _read(view: memoryview, trusted: bool, name: str) -> Saved:
    if not MAGIC.startswith(view[: len(MAGIC)]):
        return Saved(_plain_pickle(view, trusted, name), None)
    version, text, body = _sections(view, name)
    with _describing(name):
        index = json.loads(bytes(text))
        is_pickled = "pickled" in index
    if is_pickled and not trusted:
        raise ValueError(f"{name} holds a pickle (for {index['pickled']!r}), {_NEEDS_TRUST}")
    if is_pickled and version <= LAST_SCRAPED:
        return Saved(*upgrades.load_pickle(version, body))
    foreign = pickle.loads(body[-index["pickle_size"] :]) if is_pickled else []
    with _describing(name):
        nodes = [index["model"], index["notes"]]
        if version < VERSION:
            model, notes = upgrades.read_nodes(version, nodes, body, foreign)
        else:
            model, notes = map(Reader(body, foreign).read, nodes)
        return Saved(_checked(model), notes)


@contextlib.contextmanager
def _describing(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Only a file that we did not write gets here, in any way at all.
        raise ValueError(f"{name} does not describe a model: {error!r}") from error


def _plain_pickle(data: memoryview, trusted: bool, name: str) -> Any:
    refusal = f"{name} is not a saved streamsel model"
    start = bytes(data[:16])
    compression = next((how for key, how in _COMPRESSED.items() if start.startswith(key)), None)
    if not (compression or start.startswith(_PICKLE_STARTS)):
        raise ValueError(refusal)
    if not trusted:
        raise ValueError(f"{refusal}; it may be a pickle, {_NEEDS_TRUST}")
    try:
        if compression:
            data = importlib.import_module(compression).decompress(data)
        return upgrades.load_pickle(LAST_SCRAPED, data)
    except ImportError, MemoryError:
        raise
    except Exception as error:  # A damaged pickle can fail in any way at all.
        raise ValueError(f"{refusal}, or is damaged: {error!r}") from error


def _checked(model: Any) -> Any:
    if not hasattr(model, "_lock"):
        raise TypeError(f"a {type(model).__name__} is not one of streamsel's models")
    return model


def _sections(data: memoryview, name: str) -> tuple[int, memoryview, memoryview]:
    if len(data) < PREAMBLE.size:
        raise ValueError(f"{name} is truncated: it has only {len(data)} bytes")
    _, version, text_size, body_size = PREAMBLE.unpack_from(data)
    check_version(version, name)
    middle = PREAMBLE.size + text_size
    end = middle + body_size
    if len(data) < end + DIGEST_SIZE:
        raise ValueError(
            f"{name} is truncated: it has {len(data):,} of {end + DIGEST_SIZE:,} bytes"
        )
    if hashlib.sha256(data[:end]).digest() != data[end:]:
        raise ValueError(f"{name} is damaged or was altered: its checksum does not match")
    return version, data[PREAMBLE.size : middle], data[middle:end]


def _pickle(contents: Any) -> bytes:
    try:
        return pickle.dumps(contents, protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(f"the model holds something that cannot be saved: {error}") from error
