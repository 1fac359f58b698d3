"""A file or a pipe, opened and decompressed, and taken a batch at a time."""

import contextlib
import importlib
import io
import itertools
import lzma
import os
import stat
import sys
import time
import zipfile
import zlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import PurePath
from typing import IO, Any

import pyarrow

# The first batch is short, so that a file that cannot be read is soon refused.
FIRST_ROWS = 1024
# Later batches hold this many values: more spread a batch's fixed costs, and take more memory.
BATCH_VALUES = 1 << 19
# A batch from a pipe ends at the first row that comes this many seconds after it began.
PIPE_SECONDS = 0.5

# The module of the standard library's `compression` package for each extension.
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd", ".zstd": "zstd"}
_NOT_TABLES = ("xls", "xlsx", "ods", "tar", "tgz", "7z", "rar", "lz4")
_DAMAGE = (
    EOFError,
    OSError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    pyarrow.ArrowException,
)


class Source:
    """A file, or "-" for standard input.

    Attributes
    ----------
    format
        Once it is open: `--format`, or else the extension under any compression.
    done
        Returns the share that has been read; 0 if unknown.
    waiting
        Whether it may be waiting for a pipe. An interrupt then loses no row that has come.
    """

    def __init__(self, path: str, options: Namespace) -> None:
        self.name = "standard input" if path == "-" else path
        self.format = ""
        self.done: Callable[[], float] = lambda: 0.0
        self.waiting = self.is_pipe = self._interrupted = False
        self._path, self._options = path, options
        self._stack = contextlib.ExitStack()

    @contextlib.contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes. Errors from decoding them come out as ones that name the file."""
        with contextlib.ExitStack() as stack:
            self._stack = stack
            is_input = self._path == "-"
            file = sys.stdin.buffer if is_input else stack.enter_context(open(self._path, "rb"))
            size = _size(file)
            if size:
                self.done = lambda: 1.0 if file.closed else file.tell() / size
            self.waiting = self.is_pipe = size is None
            stack.callback(setattr, self, "waiting", False)
            try:
                yield stack.enter_context(self._decompressed(file))
            except UnicodeError:
                raise ValueError(
                    f"{self.name} is not {self._options.encoding.removesuffix('-sig')} text: name "
                    "its encoding, as in --encoding cp1252 or --encoding utf-16, or its --format"
                ) from None
            except _DAMAGE as error:
                raise ValueError(f"{self.name} is cut short or damaged: {error}") from None

    def lines(self, file: IO[bytes]) -> Iterator[str]:
        """The lines of the open file."""
        return self._stack.enter_context(io.TextIOWrapper(file, self._options.encoding))

    def batch_rows(self, width: int, is_first: bool = False) -> int:
        """How many rows of this many values make a batch."""
        rows = BATCH_VALUES // max(width, 16) + 1
        return self._options.batch_rows or (min(rows, FIRST_ROWS) if is_first else rows)

    def take[T](self, records: Iterator[T], size: int) -> list[T]:
        """The next records: this many, or fewer at the end and from a slow pipe."""
        if not self.is_pipe:
            return list(itertools.islice(records, size))
        if self._interrupted:
            raise KeyboardInterrupt
        taken, due = [], time.monotonic() + PIPE_SECONDS
        try:
            self.waiting = True
            for record in itertools.islice(records, size):
                taken.append(record)
                if time.monotonic() > due:
                    break
            self.waiting = False
        except KeyboardInterrupt:
            self.waiting, self._interrupted = False, True
            if not taken:
                raise
        return taken

    def _decompressed(self, file: IO[bytes]) -> Any:
        path = PurePath(self._path.lower())
        if path.suffix == ".zip":
            file = self._only_member(zipfile.ZipFile(file))
            path = PurePath(file.name.lower())
        elif module := COMPRESSIONS.get(path.suffix):
            file = importlib.import_module(f"compression.{module}").open(file)
            path = PurePath(path.stem)
        self.format = self._options.format or path.suffix.removeprefix(".")
        if self.format in _NOT_TABLES:
            raise ValueError(
                f"{self.name}: cannot read .{self.format} files; save the table as CSV"
            )
        return file

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes]:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
        if len(names) != 1:
            raise ValueError(f"{self.name} holds {len(names)} files; unpack the one to read")
        return archive.open(names[0])


def _size(file: IO[bytes]) -> int | None:
    """None for a pipe or a terminal. `seekable` cannot tell: on Windows it is true of pipes."""
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:  # A program has put a stream of its own in `sys.stdin`.
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
