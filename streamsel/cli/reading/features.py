"""What the text in a feature's column means: a number, a date, a list, a category or nothing."""

import datetime
import warnings
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from streamsel.cli.reading import dates, numbers
from streamsel.cli.reading.batch import categorical
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.known import Known
from streamsel.cli.reading.lists import read_list
from streamsel.cli.reading.spelling import canonical, tidy
from streamsel.rows.numbers import is_missing
from streamsel.rows.table import as_column, factorize

# A column is free text once it has shown this many sentences, and twice as many as numbers, dates
# and lists. With fewer, the remarks in a column of numbers could pass for free text.
SENTENCES = 8
# A sentence has three words or, in a script without spaces, this many bytes.
SENTENCE_BYTES = 30
# The question is closed for a column that has shown this many distinct values.
EVIDENCE = 1000
# Text that starts with a letter spells a value only if it starts with one of these.
_KEYWORDS = frozenset(["tru", "fal", "inf", *dates.MONTHS, *dates.WEEKDAYS])


class _Column:
    """A batch's distinct values in one column. Ambiguous text waits, by its position."""

    def __init__(self, name: str, series: pd.Series) -> None:
        self.name = name
        self.positions, self.values = factorize(as_column(series))
        self.numbers: dict[int, dict[str, float]] = {}
        self.dates: dict[int, dates.Date] = {}

    def to_array(self) -> Any:
        kinds = set(map(type, self.values)) - {type(None)}
        if kinds == {str}:
            return categorical(self.values, self.positions)
        values = np.fromiter(self.values, object)
        if kinds <= {float}:
            return values.astype(float)[self.positions]
        if kinds == {datetime.datetime} and len({v.tzinfo for v in self.values if v}) == 1:
            return pd.DatetimeIndex(values).array[self.positions]
        return values[self.positions]


class FeatureReader:
    """Reads one file's batches, and notes in `conventions` the spellings that they settle."""

    def __init__(self, conventions: Conventions, columns: Columns, known: Known) -> None:
        self._conventions, self._columns, self._known = conventions, columns, known
        self._marks, self._orders = conventions.decimal_mark, conventions.date_order
        missing = map(numbers.readings, conventions.missing_spellings)
        self._missing_numbers = [readings["."] for readings in missing if "." in readings]
        # A model that learned dates or lists as categories goes on getting them as text.
        self._unparsed = {
            name for name, texts in known.categories.items() if any(map(_is_date_or_list, texts))
        }
        self._earlier_dates = set(conventions.dates)
        self._shown: dict[str, set[str]] = defaultdict(set)
        self._assumed_point: dict[str, str] = {}
        self._warned: set[str] = set()

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The same frame with its text read."""
        nominal = [name for name in frame.columns if name in self._columns.nominal]
        kinds = {n: t.kind for n, t in frame.dtypes.items() if n not in self._columns.nominal}
        others = [name for name, kind in kinds.items() if kind not in "fiubmM"]
        # The others come first, since they may show the decimal mark.
        columns = []
        for names in (others, nominal):
            mark = self._marks.of()
            columns += [self._parse(name, frame[name], mark) for name in names]
        read: dict[Any, Any] = {}
        for column in columns:  # Only now, since any column may settle another's spelling.
            self._settle_numbers(column)
            self._settle_dates(column)
            array = column.to_array()
            read[column.name] = pd.Series(array, frame.index, array.dtype, copy=False)
        if self._missing_numbers:
            for name in (name for name, kind in kinds.items() if kind in "fiu"):
                read[name] = frame[name].mask(frame[name].isin(self._missing_numbers))
        read = dict(frame.items()) | read
        for name in self._earlier_dates & read.keys():
            read[name] = dates.from_serial_days(read[name])
        dated = (name for name, column in read.items() if column.dtype.kind == "M")
        self._conventions.dates = sorted({*self._conventions.dates, *dated})
        return pd.DataFrame(read, frame.index, copy=False)

    def _parse(self, name: str, series: pd.Series, mark: str | None) -> _Column:
        column = _Column(name, series)
        values, known = column.values, self._known.categories.get(name, {})
        missing, is_nominal = self._columns.missing_in(name), name in self._columns.nominal
        is_text = not is_nominal and self._is_free_text(column)
        for i, value in enumerate(values):
            if isinstance(value, str):
                text = tidy(value)
                is_words = is_text or (text[:1].isalpha() and text[:3].lower() not in _KEYWORDS)
                text = text if is_words else canonical(text, mark)
            elif is_missing(value) or self._is_missing_number(value):
                values[i] = None
                continue
            elif is_nominal:
                text, is_words = canonical(value), True
            else:
                continue
            if text in known or text in missing:
                values[i] = known.get(text)
            else:
                values[i] = text
                if not (is_words or is_nominal):
                    self._parse_value(column, i, value.strip())
        self._note_spellings(column)
        return column

    def _is_missing_number(self, value: Any) -> bool:
        return type(value) in (int, float) and value in self._missing_numbers

    def _parse_value(self, column: _Column, i: int, as_written: str) -> None:
        text = column.values[i]
        if readings := numbers.readings(as_written):  # `canonical` takes 1.000 for 1.
            column.numbers[i] = readings
        elif text in ("true", "false"):
            column.values[i] = text == "true"
        elif column.name in self._unparsed:
            return
        elif isinstance(date := dates.read_date(text), dates.Date):
            column.dates[i] = date
        elif (value := date or dates.read_time(text) or read_list(text)) is not None:
            if not (self._known.is_basic and isinstance(value, list | dict)):
                column.values[i] = value
        elif column.name not in self._warned and numbers.has_unit(text):
            self._warned.add(column.name)
            warnings.warn(
                f"values such as {text!r} in the column {column.name!r} are read as categories; "
                "remove the unit to make them numbers",
                stacklevel=1,
            )

    def _is_free_text(self, column: _Column) -> bool:
        if column.name in self._conventions.text:
            return True
        shown = self._shown[column.name]
        if self._known.is_basic or len(shown) >= EVIDENCE:
            return False
        before = len(shown)
        shown.update(v.strip() for v in column.values[: EVIDENCE - before] if isinstance(v, str))
        if len(shown) == before or sum(map(_is_long, shown)) < SENTENCES:
            return False
        others = {text for text in shown if not (numbers.readings(text) or _is_date_or_list(text))}
        if sum(map(_is_long, others)) < max(SENTENCES, 2 * (len(shown) - len(others))):
            return False
        self._conventions.text.append(column.name)
        return True

    def _note_spellings(self, column: _Column) -> None:
        # 1.234.567 may be an address or a version, so it settles nothing.
        marks = Counter(
            next(iter(readings))
            for i, readings in column.numbers.items()
            if len(readings) == 1 and ("." in readings or "," in column.values[i])
        )
        if marks:
            self._marks.shown.setdefault(column.name, marks.most_common(1)[0][0])
        if date := next((date for date in column.dates.values() if not all(date)), None):
            self._orders.shown.setdefault(column.name, "day" if date.day_first else "month")

    def _settle_numbers(self, column: _Column) -> None:
        if not column.numbers:
            return
        name, mark = column.name, self._marks.of(column.name)
        if mark == "," and name in self._assumed_point:
            raise ValueError(
                f"the column {name!r} has decimal commas, but its earlier "
                f"{self._assumed_point[name]!r} was read with a decimal point: pass --decimal comma"
            )
        for i, readings in column.numbers.items():
            text = column.values[i]
            if mark in readings:
                column.values[i] = readings[mark]
            elif "," not in text:
                column.values[i] = readings.get(".", text)
                if len(set(readings.values())) > 1:
                    self._assumed_point.setdefault(name, f"{readings['.']:.3f}")
            elif len(readings) == 1:
                (column.values[i],) = readings.values()
            else:
                raise ValueError(
                    f"{text!r} in the column {name!r} may be {readings['.']:g} or "
                    f"{readings[',']:g}: pass --decimal point for the first, or --decimal comma"
                )

    def _settle_dates(self, column: _Column) -> None:
        order = self._orders.of(column.name) if column.dates else None
        for i, date in column.dates.items():
            moment = date.day_first if order == "day" else date.month_first
            is_ambiguous = date.day_first != date.month_first
            if moment is None or (order is None and is_ambiguous):
                raise ValueError(_date_problem(column.values[i], column.name, order))
            column.values[i] = moment
            if order and is_ambiguous:  # A later date may no longer overrule an earlier file.
                self._orders.shown.setdefault(column.name, order)


def _date_problem(text: str, name: str, order: str | None) -> str:
    where = f"{text!r} in the column {name!r}"
    if order is None:
        return (
            f"{where} may have its day or its month first: pass --dates day-first or "
            "--dates month-first, or --nominal if it is no date"
        )
    return (
        f"{where} is not {order} first like the other dates: correct it or --dates, or pass "
        "--nominal if it is no date"
    )


def _is_long(text: str) -> bool:
    return text.count(" ") >= 2 or len(text.encode()) >= SENTENCE_BYTES


def _is_date_or_list(text: str) -> bool:
    return (dates.read_date(text) or dates.read_time(text) or read_list(text)) is not None
