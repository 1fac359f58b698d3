"""What the text in a file's cells means: a label, a number, a date, a category or nothing."""

import re
import warnings
from argparse import Namespace
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from streamsel.cli import spellings
from streamsel.cli.columns import Columns, fold
from streamsel.cli.spellings import spell
from streamsel.rows import Encoder, Integers
from streamsel.rows.table import as_column, factorize
from streamsel.rows.values import is_missing

_MARKS = {"point": ".", "comma": ",", None: None}
_WITH_UNIT = re.compile(r"-?\d+[.,]\d+ ?[^\W\d]{1,5}")


class _Column:
    """A batch's distinct values in one column. Text that may spell something waits by position."""

    def __init__(self, name: str, series: pd.Series) -> None:
        self.name = name
        self.positions, self.values = factorize(as_column(series))
        self.numbers: dict[int, dict[str, float]] = {}
        self.plain_dates: list[int] = []
        self.year_last: dict[int, tuple[int, int]] = {}

    def sort(self, i: int, as_written: str) -> None:
        text = self.values[i]
        if readings := spellings.readings(as_written):  # `spell` takes 1.000 for 1.
            self.numbers[i] = readings
        elif spellings.is_plain_date(text):
            self.plain_dates.append(i)
        elif pair := spellings.day_and_month(text):
            self.year_last[i] = pair
        elif (seconds := spellings.clock(text)) is not None:
            self.values[i] = seconds
        elif text in ("true", "false"):
            self.values[i] = text == "true"

    def to_array(self) -> Any:
        kinds = set(map(type, self.values)) - {type(None)}
        values = np.fromiter(self.values, object)
        if kinds == {str}:
            return _categorical(values, self.positions)
        return (values.astype(float) if kinds <= {float} else values)[self.positions]


class Cells:
    """Reads one file's batches, and remembers which spellings earlier ones have settled.

    Labels and categories are matched to those in `known`, a saved model's encoder.

    Attributes
    ----------
    share_decimal_mark
        Whether one column's decimal mark speaks for the others.
    """

    def __init__(self, options: Namespace, columns: Columns, known: Encoder) -> None:
        self._options, self._columns = options, columns
        self.missing = frozenset(["", *options.missing])
        self.share_decimal_mark = False
        self._categories = {str(f): {spell(c): c for c in known.codes[f]} for f in known.codes}
        self._labels = {spell(label): label for label in known.labels.index}
        self._folded_labels = {fold(text).rstrip("."): text for text in self._labels}
        self._marks: dict[str, str] = {}
        self._day_first: dict[str, bool] = {}
        self._warned: set[str] = set()

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark of the whole file, if it has shown one."""
        marks = set(self._marks.values()) if self.share_decimal_mark else set()
        return _MARKS[self._options.decimal] or (marks.pop() if len(marks) == 1 else None)

    @property
    def textual(self) -> set[str]:
        """The columns that a reader must leave as text."""
        commas = [] if self.decimal_mark else [n for n in self._marks if self._marks[n] == ","]
        return {*self._columns.nominal, *self._categories, *commas, self._columns.target or ""}

    def labels(self, series: pd.Series) -> Any:
        """Each row's label, as a `pd.Categorical`."""
        positions, values = factorize(as_column(series))
        mark = self.decimal_mark
        labels = np.fromiter((self._label(value, mark) for value in values), object)
        return _categorical(labels, positions)

    def features(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The same frame with its text read."""
        nominal = [name for name in frame.columns if name in self._columns.nominal]
        others = [
            name
            for name, dtype in zip(frame.columns, frame.dtypes)
            if dtype.kind not in "fiubmM" and name not in self._columns.nominal
        ]
        # The others come first, since they may show the decimal mark.
        columns = [self._sorted(name, frame[name]) for name in others + nominal]
        read = {}
        for column in columns:  # Only now, since any column may settle another's spelling.
            self._read_numbers(column)
            self._read_dates(column)
            array = column.to_array()
            read[column.name] = pd.Series(array, frame.index, array.dtype)
        return pd.DataFrame(dict(frame.items()) | read, frame.index, copy=False)

    def _label(self, value: Any, mark: str | None) -> Any:
        if is_missing(value):
            return None
        text = spell(value, mark)
        if text in self._labels:
            return self._labels[text]
        if text in self.missing:
            return None
        twin = self._folded_labels.setdefault(fold(text).rstrip("."), text)
        if twin != text and self._options.label_case is None:
            raise ValueError(
                f"the labels {twin!r} and {text!r} differ only in letter case or a full stop: "
                "pass --label-case merge if they are one class, or --label-case keep"
            )
        merged = self._labels.get(twin, text) if self._options.label_case == "merge" else text
        return self._labels.setdefault(text, merged)

    def _sorted(self, name: str, series: pd.Series) -> _Column:
        column = _Column(name, series)
        known, nominal = self._categories.get(name, {}), name in self._columns.nominal
        mark = self.decimal_mark
        for i, value in enumerate(column.values):
            if is_missing(value):
                column.values[i] = None
            elif nominal or isinstance(value, str):
                text = spell(value, mark)
                column.values[i] = known.get(text, None if text in self.missing else text)
                if not (nominal or text in known or text in self.missing):
                    column.sort(i, value.strip())
                    self._warn_of_units(name, text)
        # 1.234.567 may be an address or a version, so it settles nothing.
        marks = Counter(
            next(iter(readings))
            for i, readings in column.numbers.items()
            if len(readings) == 1 and ("." in readings or "," in column.values[i])
        )
        if marks:
            self._marks.setdefault(name, marks.most_common(1)[0][0])
        if orders := [pair[0] > 12 for pair in column.year_last.values() if max(pair) > 12]:
            self._day_first.setdefault(name, orders[0])
        return column

    def _read_numbers(self, column: _Column) -> None:
        mark = _MARKS[self._options.decimal] or self._marks.get(column.name) or self.decimal_mark
        for i, readings in column.numbers.items():
            text = column.values[i]
            if mark in readings:
                column.values[i] = readings[mark]
            elif "," not in text:
                column.values[i] = readings.get(".", text)
            elif len(readings) == 1:
                (column.values[i],) = readings.values()
            else:
                raise ValueError(
                    f"{text!r} in the column {column.name!r} may be {readings['.']:g} or "
                    f"{readings[',']:g}: pass --decimal point for the first, or --decimal comma"
                )

    def _read_dates(self, column: _Column) -> None:
        orders = set(self._day_first.values())
        day_first = self._day_first.get(column.name, orders.pop() if len(orders) == 1 else None)
        if self._options.dates:
            day_first = self._options.dates == "day-first"
        for i, (first, second) in column.year_last.items():
            where = f"{column.values[i]!r} in the column {column.name!r}"
            if day_first is None and first != second:
                raise ValueError(
                    f"{where} may have its day or its month first: pass --dates day-first or "
                    "--dates month-first, or --nominal if it is no date"
                )
            if (second if day_first else first) > 12:
                raise ValueError(
                    f"{where} is not {'day' if day_first else 'month'} first like the other "
                    "dates: correct it or --dates, or pass --nominal if it is no date"
                )
        for places, order in (column.plain_dates, False), (list(column.year_last), day_first):
            if places:
                times = spellings.dates((column.values[i] for i in places), bool(order))
                for i, time in zip(places, times.tolist()):
                    if time == time:
                        column.values[i] = time

    def _warn_of_units(self, name: str, text: str) -> None:
        if name not in self._warned and _WITH_UNIT.fullmatch(text):
            self._warned.add(name)
            warnings.warn(
                f"values such as {text!r} in the column {name!r} are read as categories; "
                "remove the unit to make them numbers",
                stacklevel=1,
            )


def _categorical(values: Any, positions: Integers) -> Any:
    """`values[positions]`, in a form that spares every later step from hashing each row."""
    codes, distinct = pd.factorize(values)
    return pd.Categorical.from_codes(codes[positions], pd.Index(distinct, dtype=object))
