"""Writing a file so that a crash leaves the old one or the new one."""

import contextlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

type FilePath = str | os.PathLike[str]

# Seconds between attempts to replace a file that is open on Windows. A longer wait outlasts
# slower readers, such as a virus scanner, and holds up the writer when the file stays open.
WINDOWS_WAITS = 0.01, 0.03, 0.1, 0.3, 0.6, 1.0, 1.0


@contextlib.contextmanager
def atomic_write(path: FilePath, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Like `open`, for "wb" or "w". The file takes the place of `path` if the block succeeds.

    It keeps the old file's permissions, and a link to it. Windows cannot replace an open file, so
    close any reader of `path` inside the block.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
            with open(path, mode, **options) as file:
                yield file
            return
        with open(draft, mode.replace("w", "x"), **options) as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, draft, os.fspath(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _replace(draft: Path, target: Path) -> None:
    if sys.platform == "win32":
        _replace_when_closed(draft, target)
    else:
        os.replace(draft, target)
        _sync_folder(target.parent)


def _replace_when_closed(draft: Path, target: Path) -> None:
    for wait in WINDOWS_WAITS:
        with contextlib.suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(wait)
    try:
        os.replace(draft, target)
    except PermissionError as error:
        raise PermissionError(error.errno, "it is read-only, or open in another program") from None


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut, where the file system and the permissions allow."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
