"""The saved form of a model, which docs/production.md lays out, and its atomic write."""

import contextlib
import hashlib
import json
import os
import pickle
import secrets
import shutil
import struct
from pathlib import Path
from typing import Any, NamedTuple

from streamsel.saving.codec import NotPlain, Reader, Writer

MAGIC = b"\x89streamsel\r\n"
VERSION = 2
# The magic, the version, and the sizes of the JSON and of the data after it.
PREAMBLE = struct.Struct("<12sIQQ")
DIGEST_SIZE = hashlib.sha256().digest_size

type FilePath = str | os.PathLike[str]


class Saved(NamedTuple):
    """A model, and what was saved with it."""

    model: Any
    notes: Any


def to_bytes(model: Any, notes: Any = None) -> bytes:
    """Return what `save` would write: for a state store, a database or a message.

    Examples
    --------
    >>> from streamsel import learners
    >>> model = learners.VFI()
    >>> model.learn_one({"colour": "red"}, "stop")
    >>> from_bytes(to_bytes(model)).predict_one({"colour": "red"})
    'stop'
    """
    with _checked(model)._lock:
        writer = Writer()
        try:
            index = {"model": writer.write(model), "notes": writer.write(notes)}
            data = writer.buffers
        except NotPlain as foreign:
            index, data = {"pickled": str(foreign)}, [_pickle((model, notes))]
        text = json.dumps(index, separators=(",", ":"), check_circular=False).encode()
        parts = [PREAMBLE.pack(MAGIC, VERSION, len(text), sum(map(len, data))), text, *data]
        digest = hashlib.sha256()
        for part in parts:
            digest.update(part)
        return b"".join([*parts, digest.digest()])


def from_bytes(data: bytes | bytearray | memoryview, trusted: bool = False) -> Any:
    """Return the model that `to_bytes` was given. `trusted` is as in `load`."""
    return unpack(data, trusted).model


def save(model: Any, path: FilePath, notes: Any = None) -> None:
    """Write a model, and any plain `notes`. A crash leaves the old file or the new one."""
    data, target = to_bytes(model, notes), Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def load(path: FilePath, trusted: bool = False) -> Any:
    """Return the model that `model.save(path)` wrote, ready to go on exactly where it was.

    Parameters
    ----------
    path
        The file. One that is cut short, altered or from a newer format raises `ValueError`.
    trusted
        Whether to open a file that holds a pickle, as one with river's or scikit-learn's models
        does. A pickle can run any code.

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
    return unpack(Path(path).read_bytes(), trusted, os.fspath(path)).model


def unpack(data: bytes | bytearray | memoryview, trusted: bool, name: str = "the data") -> Saved:
    """Check and read a saved model. Errors call it `name`."""
    text, body = _sections(memoryview(data), name)
    try:
        index = json.loads(bytes(text))
        if "pickled" not in index:
            reader = Reader(body)
            return Saved(_checked(reader.read(index["model"])), reader.read(index["notes"]))
    except Exception as error:  # Only a file that we did not write gets here, in any way at all.
        raise ValueError(f"{name} does not describe a model: {error!r}") from error
    if not trusted:
        raise ValueError(
            f"{name} holds a pickle (for {index['pickled']!r}), which can run any code; "
            "if you trust where it came from, pass trusted=True (--trusted on the command line)"
        )
    return Saved(*pickle.loads(body))


def _checked(model: Any) -> Any:
    if not hasattr(model, "_lock"):
        raise TypeError(f"a {type(model).__name__} is not one of streamsel's models")
    return model


def _sections(data: memoryview, name: str) -> tuple[memoryview, memoryview]:
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise ValueError(f"{name} is not a saved streamsel model")
    if len(data) < PREAMBLE.size:
        raise ValueError(f"{name} is truncated: it has only {len(data)} bytes")
    _, version, text_size, body_size = PREAMBLE.unpack_from(data)
    if version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this release's {VERSION}; "
            "upgrade streamsel"
        )
    middle = PREAMBLE.size + text_size
    end = middle + body_size
    if len(data) < end + DIGEST_SIZE:
        raise ValueError(
            f"{name} is truncated: it has {len(data):,} of {end + DIGEST_SIZE:,} bytes"
        )
    if hashlib.sha256(data[:end]).digest() != data[end:]:
        raise ValueError(f"{name} is damaged or was altered: its checksum does not match")
    return data[PREAMBLE.size : middle], data[middle:end]


def _pickle(contents: Any) -> bytes:
    try:
        return pickle.dumps(contents, protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TypeError(f"the model holds something that cannot be saved: {error}") from error
