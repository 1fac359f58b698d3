"""One library reader per file format. Each yields frames of the values as the file has them."""

import contextlib
import csv
import gzip
import io
import itertools
import re
import sys
import time
import zlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import arff
import jiter
import pandas as pd
import pyarrow.parquet

from streamsel.cli.cells import Cells
from streamsel.cli.columns import Columns

# The first batch is short, and is read as text to learn how the file spells its numbers.
FIRST_ROWS = 1024
# Later batches hold this many cells: more spread a batch's fixed costs, and take more memory.
BATCH_CELLS = 1 << 19
# A batch from a pipe ends at the first row that comes this many seconds after it began.
PIPE_SECONDS = 0.5
# The header of a CSV file is sought among this many lines.
TITLE_LINES = 100

Frames = Iterator[pd.DataFrame]


class Source:
    """A file, or "-" for standard input. Iterate over it once.

    Attributes
    ----------
    done
        Returns the share that has been read; 0 if unknown.
    waiting
        Whether it may be waiting for a pipe. An interrupt then loses no row that has come.
    """

    def __init__(self, path: str, options: Namespace, columns: Columns, cells: Cells) -> None:
        self.name = "standard input" if path == "-" else path
        self._path, self._options, self._columns, self._cells = path, options, columns, cells
        self._line = 0
        self.done: Callable[[], float] = lambda: 0.0
        self.waiting = self._is_pipe = self._interrupted = False

    def __iter__(self) -> Frames:
        name = self._path.lower()
        kind = self._options.format or name.removesuffix(".gz").rpartition(".")[2]
        if kind in ("xls", "xlsx", "ods", "zip", "bz2", "xz", "zst"):
            raise ValueError(f"{self.name}: cannot read .{kind} files; save the table as CSV")
        with contextlib.ExitStack() as stack:
            raw: Any = sys.stdin.buffer
            if self._path != "-":
                raw = file = stack.enter_context(open(self._path, "rb"))
                if file.seekable() and (size := Path(self._path).stat().st_size):
                    self.done = lambda: 1.0 if file.closed else file.tell() / size
            self.waiting = self._is_pipe = not raw.seekable()
            stack.callback(setattr, self, "waiting", False)
            if name.endswith(".gz"):
                raw = stack.enter_context(gzip.open(raw))
            try:
                if kind in ("parquet", "pq"):
                    yield from self._parquet(raw)
                    return
                text = stack.enter_context(io.TextIOWrapper(raw, self._options.encoding))
                if kind in ("jsonl", "ndjson", "json"):
                    yield from self._json_lines(text)
                else:
                    yield from self._arff(text) if kind == "arff" else self._csv(text)
            except UnicodeError:
                raise ValueError(
                    f"{self.name} is not {self._options.encoding.removesuffix('-sig')} text: name "
                    "its encoding, as in --encoding cp1252 or --encoding utf-16, or its --format"
                ) from None
            except (EOFError, gzip.BadGzipFile, zlib.error, pyarrow.ArrowException) as error:
                raise ValueError(f"{self.name} is cut short or damaged: {error}") from None

    def _batch_rows(self, width: int) -> int:
        return self._options.batch_rows or BATCH_CELLS // max(width, 16) + 1

    def _take(self, rows: Iterator[Any], size: int) -> list[Any]:
        if not self._is_pipe:
            return list(itertools.islice(rows, size))
        if self._interrupted:
            raise KeyboardInterrupt
        taken, due = [], time.monotonic() + PIPE_SECONDS
        try:
            self.waiting = True
            for row in itertools.islice(rows, size):
                taken.append(row)
                if time.monotonic() > due:
                    break
            self.waiting = False
        except KeyboardInterrupt:
            self.waiting, self._interrupted = False, True
            if not taken:
                raise
        return taken

    def _parquet(self, raw: IO[bytes]) -> Frames:
        if self._is_pipe:
            raise ValueError("Parquet cannot be read from a pipe; give the file's name")
        file = pyarrow.parquet.ParquetFile(raw, pre_buffer=False, buffer_size=1 << 16)
        rows = 0
        self.done = lambda: rows / file.metadata.num_rows
        for batch in file.iter_batches(self._batch_rows(len(file.schema)), use_threads=False):
            rows += len(batch)
            frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            frame = frame.drop(columns="__index_level_0__", errors="ignore")  # pandas' row numbers
            yield frame.set_axis(self._columns.header(list(frame), self.name), axis=1)

    def _arff(self, text: IO[str]) -> Frames:
        # The library has no date type. As text, dates are read like those of any other file.
        dated = re.compile(r"""(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.I)
        lines = (f"{m[1]}string" if (m := dated.match(line)) else line for line in text)
        try:
            content = arff.load(lines, return_type=arff.DENSE_GEN)
            header, kinds = zip(*content["attributes"])
            names = self._columns.header(header, self.name)
            listed = {name for name, kind in zip(names, kinds) if isinstance(kind, list)}
            self._columns.nominal |= listed - {self._columns.target}
            while rows := self._take(content["data"], self._batch_rows(len(names))):
                yield pd.DataFrame(rows, columns=names)
        except arff.ArffException as error:
            raise ValueError(f"{self.name}: {error}".replace(" at line -1", "")) from None

    def _json_lines(self, text: IO[str]) -> Frames:
        records = (self._record(line, n) for n, line in enumerate(text, 1) if line.strip())
        size = self._options.batch_rows or FIRST_ROWS
        while rows := self._take(records, size):
            frame = pd.DataFrame(rows)
            size = self._batch_rows(2 * frame.shape[1])
            yield frame.set_axis(self._columns.rename(list(frame.columns)), axis=1)

    def _record(self, line: str, number: int) -> dict[str, Any]:
        try:
            record = jiter.from_json(line.encode())
        except ValueError as error:
            problem = str(error).partition(" at line")[0]
        else:
            if isinstance(record, dict):
                return record
            problem = "not an object"
        raise ValueError(f"{self.name}, line {number}: {problem}; expected a JSON object a line")

    def _csv(self, text: IO[str]) -> Frames:
        header, separator, given = self._header(text)
        names, cells = self._columns.header(given, self.name), self._cells
        cells.share_decimal_mark = separator != ","
        # Files joined end to end repeat their header.
        lines = filter(header.__ne__, text)
        size = self._options.batch_rows or min(FIRST_ROWS, self._batch_rows(len(names)))
        as_text = set(names) if cells.share_decimal_mark else cells.textual
        while block := self._take(lines, size):
            try:
                frame = pd.read_csv(
                    io.BytesIO(_whole_rows(block, lines, separator).encode()),
                    sep=separator,
                    names=[*names, ""],  # The spare column catches the cells of a row too long.
                    dtype=dict.fromkeys(as_text, object),
                    decimal=cells.decimal_mark or ".",
                    na_values={n: [*cells.missing] for n in names if n not in as_text} | {"": [""]},
                    keep_default_na=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,  # So that errors can name their line.
                    low_memory=False,
                )
            except (pd.errors.ParserError, csv.Error) as error:
                raise self._malformed(str(error), len(names)) from None
            spare = frame.pop("").notna().to_numpy()
            if spare.any() or not isinstance(frame.index, pd.RangeIndex):
                raise self._malformed(f"fields in line {spare.argmax() + 1}", len(names))
            self._line += len(block)
            yield frame
            size, as_text = self._batch_rows(len(names)), cells.textual

    def _header(self, text: IO[str]) -> tuple[str, str, list[str]]:
        """The first line that names a column we know of: what stands above it is a title."""
        sniffer = csv.Sniffer()
        sniffer.preferred = ["\t", ";", "|", ","]
        seen: list[list[str]] = []
        for line in itertools.islice(text, TITLE_LINES):
            self._line += 1
            try:
                separator = sniffer.sniff(line, "".join(sniffer.preferred)).delimiter
            except csv.Error:
                separator = ","
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if self._columns.is_header(cells):
                return line, separator, cells
            seen.append(cells)
        if not any(seen):
            raise ValueError(f"{self.name} is empty")
        wordiest = max(seen, key=lambda cells: sum(cell[:1].isalpha() for cell in cells))
        raise self._columns.not_found(wordiest, self.name)

    def _malformed(self, message: str, width: int) -> ValueError:
        if found := re.search(r"fields in line (\d+)", message):
            return ValueError(
                f"{self.name}, near line {self._line + int(found[1])}: more cells than the "
                f"header's {width}; put quotes around a value that holds the separator"
            )
        return ValueError(f"{self.name}: a quote after line {self._line} is never closed")


def _whole_rows(block: list[str], lines: Iterator[str], separator: str) -> str:
    """Join the lines, after adding any that belong to a quoted cell of the last row."""
    joined = "".join(block)
    if joined.count('"') % 2 == 0:
        return joined
    parsed, kept = itertools.tee(itertools.chain(block.copy(), lines))
    reader = csv.reader(parsed, delimiter=separator, skipinitialspace=True)
    next(row for row in reader if reader.line_num >= len(block))
    block[:] = itertools.islice(kept, reader.line_num)
    return "".join(block)
