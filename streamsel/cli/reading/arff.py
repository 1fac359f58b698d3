"""The rows of an ARFF file: dense or sparse, and each with a weight."""

import io
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.csv

from streamsel.cli.reading.arff_header import (
    Attribute,
    parse_date,
    read_attributes,
    tokenize,
    unquote,
)
from streamsel.cli.reading.batch import WIDEST_DENSE, Parsed
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.dates import read_date
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.source import Source
from streamsel.cli.reading.spelling import canonical

# Lines with none of these are CSV, which Arrow reads ten times as fast.
_NOT_CSV = ('"', "\\", "%", "{", "\t", ", ", " ,", "\n ", " \n", "'?'")


class _Row(NamedTuple):
    """The values by their attributes' positions. A sparse row has only some."""

    values: dict[int, Any]
    weight: float


class ArffParser:
    """Iterates once over the file's records, a batch at a time."""

    def __init__(
        self,
        lines: Iterator[str],
        source: Source,
        columns: Columns,
        conventions: Conventions,
        known: Known,
    ) -> None:
        self._source, self._columns = source, columns
        self._attributes, self._n_lines = read_attributes(lines, source.name)
        self._names = columns.header([attribute.name for attribute in self._attributes])
        self._declared = [frozenset(attribute.values) for attribute in self._attributes]
        self._omitted = list(map(_omitted_value, self._attributes))
        self._lines, ahead = itertools.tee(lines)
        may_be_sparse = known.is_sparse or not known.features
        if may_be_sparse and len(self._names) > WIDEST_DENSE and not conventions.is_sparse:
            starts = (text[0] for line in ahead if (text := line.strip()) and text[0] != "%")
            conventions.is_sparse = next(starts, "") == "{"
        self._is_sparse = conventions.is_sparse
        # The attributes that become columns. The others of a sparse file go in a dict for each row.
        named = columns.named
        self._dense = {
            k: attribute
            for k, attribute in enumerate(self._attributes)
            if not self._is_sparse
            or self._names[k] in named
            or attribute.kind in ("string", "date")
        }
        for k, attribute in self._dense.items():
            if attribute.kind == "nominal":
                columns.declared[self._names[k]] = frozenset(map(canonical, attribute.values))
        columns.nominal |= columns.declared.keys() - {columns.target}

    def __iter__(self) -> Iterator[Parsed]:
        size = self._source.batch_rows(len(self._dense), is_first=True)
        while block := self._source.take(self._lines, size):
            parsed = self._parse_as_csv("".join(block)) or self._parse(block)
            self._n_lines += len(block)
            yield parsed
            size = self._source.batch_rows(max(len(self._dense), len(block[-1]) // 16))

    def _parse_as_csv(self, text: str) -> Parsed | None:
        """None unless all the lines are plain, and right."""
        if self._is_sparse or any(mark[0] in text and mark in text for mark in _NOT_CSV):
            return None
        texts = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
        types = [pyarrow.float64() if a.kind == "numeric" else texts for a in self._attributes]
        try:
            frame = pyarrow.csv.read_csv(
                io.BytesIO(text.encode()),
                pyarrow.csv.ReadOptions(column_names=self._names, use_threads=False),
                pyarrow.csv.ParseOptions(quote_char="'", double_quote=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(self._names, types)),
                    null_values=["?", ""],
                    strings_can_be_null=True,
                ),
            ).to_pandas(use_threads=False)
            for k, attribute in self._dense.items():
                if attribute.kind in ("nominal", "date"):
                    column = frame[self._names[k]].cat
                    values = [self._value(k, text) for text in column.categories]
                    if attribute.kind == "date":
                        dates = np.fromiter([*values, None], object)[column.codes]
                        frame[self._names[k]] = pd.Series(dates, dtype=object)
        except ValueError:
            return None
        return Parsed(frame, np.ones(len(frame)))

    def _parse(self, block: list[str]) -> Parsed:
        rows = []
        for number, line in enumerate(block, self._n_lines + 1):
            try:
                if tokens := tokenize(line):
                    rows.append(self._row(tokens, line))
            except ValueError as error:
                raise ValueError(f"{self._source.name}, line {number}: {error}") from None
        dense = {
            self._names[k]: pd.Series(
                [row.values.get(k, self._omitted[k]) for row in rows],
                dtype=float if attribute.kind == "numeric" else object,
            )
            for k, attribute in self._dense.items()
        }
        frame = pd.DataFrame(dense, pd.RangeIndex(len(rows)))
        sparse = np.fromiter(map(self._present, rows), object) if self._is_sparse else None
        return Parsed(frame, np.array([row.weight for row in rows]), sparse)

    def _row(self, tokens: list[str], line: str) -> _Row:
        weight, width = 1.0, len(self._names)
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            tokens, weight = tokens[:-3], _number(tokens[-2])
            if not 0 <= weight < math.inf:
                raise ValueError(f"a weight must be finite and not negative, not {weight}")
        positions: Any = range(width)
        if tokens[0] == "{":
            positions = [int(token) if token.isdecimal() else width for token in tokens[1:-1:2]]
            if tokens[-1] != "}" or len(tokens) % 2 or max(positions, default=0) >= width:
                raise ValueError(f"a sparse row holds pairs of an index under {width} and a value")
            tokens = tokens[2:-1:2]
        elif len(tokens) < width and line.count(",") == width - 1:  # Empty fields are missing.
            tokens = [token for field in line.split(",") for token in tokenize(field) or ["?"]]
        if len(tokens) != len(positions):
            raise ValueError(f"{len(tokens)} values for {width} attributes")
        values = {
            k: None if token == "?" else self._value(k, unquote(token))
            for k, token in zip(positions, tokens)
        }
        return _Row(values, weight)

    def _value(self, position: int, text: str) -> Any:
        attribute = self._attributes[position]
        if attribute.kind == "numeric":
            return _number(text)
        if attribute.kind == "nominal" and text not in self._declared[position]:
            raise ValueError(f"{text!r} is not a declared value of {attribute.name!r}")
        if attribute.date_format:
            try:
                return parse_date(text, attribute.date_format)
            except ValueError:
                if read_date(text) is None:  # Java is more lenient, and knows zones by name.
                    raise ValueError(f"{text!r} is not a date of {attribute.name!r}") from None
        return text

    def _present(self, row: _Row) -> dict[Any, Any]:
        names, features = self._names, self._columns.features
        return {
            features.get(names[k], names[k]): value
            for k, value in row.values.items()
            if k not in self._dense and value != self._omitted[k]
        }


def _omitted_value(attribute: Attribute) -> Any:
    """What a sparse row means by leaving an attribute out."""
    return 0.0 if attribute.kind == "numeric" else next(iter(attribute.values), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
