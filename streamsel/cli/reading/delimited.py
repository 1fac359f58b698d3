"""CSV and TSV files."""

import collections
import copy
import io
import itertools
import warnings
from collections.abc import Iterator

import pandas as pd

from streamsel.cli.reading import margins, records
from streamsel.cli.reading.batch import Parsed
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.header import find_header, number_columns
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.numbers import maybe_rounded
from streamsel.cli.reading.source import Source

# A row of units or totals is compared with at least this many others.
ROWS_COMPARED = 20


class DelimitedParser:
    """Iterates once over the file's records, a batch at a time. A blank line is no record."""

    def __init__(
        self,
        lines: Iterator[str],
        source: Source,
        columns: Columns,
        conventions: Conventions,
        known: Known,
    ) -> None:
        self._source, self._columns, self._known = source, columns, known
        self._marks, self._missing = conventions.decimal_mark, conventions.missing_spellings
        (lines,) = itertools.tee(lines, 1)
        if conventions.header is False:
            header = number_columns(lines, source, columns)
        else:
            header = find_header(lines, source, columns, is_sure=bool(conventions.header))
        collections.deque(itertools.islice(lines, header.n_lines), maxlen=0)
        self._names, self._separator, self._header, self._n_lines = header
        self._marks.is_shared = self._separator != ","
        self._records = records.join_lines(lines, self._separator, len(self._names))
        # Rows in which a word such as Total has proved to be a category.
        self._not_totals: collections.deque[list[str]] = collections.deque(maxlen=ROWS_COMPARED)

    def __iter__(self) -> Iterator[Parsed]:
        # Where commas may be decimal marks, the first batch is read as text to find out.
        marks = self._marks
        in_doubt = marks.is_shared or "," in (marks.usual, *marks.remembered.values())
        as_text = set(self._names) if in_doubt else self._textual()
        for block in self._blocks():
            data = "".join(block).encode()
            try:
                frame = self._parse(data, as_text)
                if rounded := maybe_rounded(frame):
                    frame = self._parse(data, as_text | set(rounded))
            except pd.errors.ParserError:
                raise self._malformed(block) from None
            self._n_lines += data.count(b"\n") if b'"' in data else len(block)
            yield Parsed(frame)
            as_text = self._textual()

    def _blocks(self) -> Iterator[list[str]]:
        """The records in batches. Those that are no examples are blank, so lines keep count."""
        source, width = self._source, len(self._names)
        size, is_first = source.batch_rows(width, is_first=True), bool(self._header)
        held: list[str] = []
        try:
            while block := source.take(self._records, size):
                block = held + block
                if is_first and any(map(str.strip, block)):
                    self._blank_units(block)
                    is_first = False
                size = source.batch_rows(max(width, len(block[-1]) // 16))
                end = self._end_of_examples(block)
                self._not_totals.extend(map(self._fields, held[:end]))
                block, held = block[:end], block[end:]
                if width == 1:  # Here a blank line between rows is how a missing value is written.
                    block = [self._separator + "\n" if r.isspace() else r for r in block]
                if block:
                    yield self._without_headers(block)
        except records.UnclosedQuote:
            raise self._unclosed_quote() from None
        for record in filter(lambda record: margins.looks_like_totals(self._fields(record)), held):
            self._warn_of("totals", record)

    def _without_headers(self, block: list[str]) -> list[str]:
        """Files that are joined end to end repeat their header."""
        for header in (self._header, "\ufeff" + self._header):
            if header in block:
                block = ["\n" if record == header else record for record in block]
        return block

    def _blank_units(self, block: list[str]) -> None:
        first = next(k for k, record in enumerate(block) if record.strip())
        below = block[first + 1 : first + 1 + ROWS_COMPARED]
        if not self._source.is_pipe:
            (self._records,) = itertools.tee(self._records, 1)
            below += itertools.islice(copy.copy(self._records), ROWS_COMPARED - len(below))
        target = self._names.index(self._columns.target) if self._columns.target else None
        fields = self._fields(block[first])
        if not self._is_known(fields) and margins.is_units(
            fields, list(map(self._fields, below)), target
        ):
            self._warn_of("units", block[first])
            block[first] = "\n"

    def _end_of_examples(self, block: list[str]) -> int:
        """Where the rows start that are no examples if the file ends with them."""
        start = len(block)
        if len(self._names) == 1:
            return next((k + 1 for k in reversed(range(start)) if block[k].strip()), 0)
        for k in reversed(range(start)):
            fields = self._fields(block[k])
            if not any(fields) or margins.looks_like_a_note(fields):
                continue
            if not margins.looks_like_totals(fields) or self._is_known(fields):
                break
            above = itertools.chain(self._not_totals, map(self._fields, block[:k]))
            if not margins.is_totals(fields, list(above)):
                self._not_totals.append(fields)
                break
            start = k
        return start

    def _fields(self, record: str) -> list[str]:
        """One for each column, and empty where the value is missing."""
        fields = [field.strip() for field in records.split(record, self._separator)]
        fields = ["" if field in self._missing else field for field in fields]
        return (fields + [""] * len(self._names))[: len(self._names)]

    def _is_known(self, fields: list[str]) -> bool:
        """Whether a field is a word that the model has learned in its column."""
        known = self._known.categories | {self._columns.target or "": self._known.labels}
        words = [(name, field) for name, field in zip(self._names, fields) if field[:1].isalpha()]
        return any(field in known.get(name, ()) for name, field in words)

    def _warn_of(self, kind: str, record: str) -> None:
        message = f"{self._source.name}: left out a row of {kind}: {record.strip()[:80]}"
        warnings.warn(message, stacklevel=1)

    def _textual(self) -> set[str]:
        """The columns that pandas would misread as numbers, under the file's decimal mark."""
        marks, usual = self._marks, self._marks.of() or "."
        spelled = marks.shown.keys() | marks.remembered.keys()
        return self._columns.textual | {
            name for name in spelled if marks.of(name) not in (usual, None)
        }

    def _parse(self, data: bytes, as_text: set[str]) -> pd.DataFrame:
        names = self._names
        missing = {name: list(self._missing) for name in names if name not in as_text}
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=self._separator,
            names=[*names, ""],  # The spare column catches the fields of a row too long.
            dtype=dict.fromkeys(as_text, object),
            decimal=self._marks.of() or ".",
            na_values=missing | {"": [""]},
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
        if frame.pop("").notna().any() or not isinstance(frame.index, pd.RangeIndex):
            raise pd.errors.ParserError
        return frame

    def _malformed(self, block: list[str]) -> ValueError:
        line, width = self._n_lines + 1, len(self._names)
        for record in block:
            fields = records.split(record, self._separator)
            if len(fields) > width + 1 or any(fields[width:]):
                return ValueError(
                    f"{self._source.name}, line {line}: more cells than the {width} columns; "
                    "put quotes around a value that holds the separator"
                )
            line += record.count("\n")
        return self._unclosed_quote()

    def _unclosed_quote(self) -> ValueError:
        return ValueError(
            f"{self._source.name}: a quote after line {self._n_lines} is never closed"
        )
