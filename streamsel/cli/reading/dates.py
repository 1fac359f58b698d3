"""The ways that people write dates and times. A time keeps its clock and its zone as written."""

import datetime
import functools
import re
from typing import NamedTuple

import dateutil.parser
import pandas as pd

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)", re.ASCII)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[aApP])\.?[mM]\b\.?)?"
)
_ZONE = (
    r"(?: ?(?P<zone>Z|[A-Z]{2,4}T|UTC|ET|PT))?"
    r"(?: ?(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?\b)?(?: \([\w ]+\))?"
)
_TIME_OF_DAY = re.compile(_CLOCK)
_TIME_IN_DATE = re.compile(rf"(?:T|:|,? +(?:at )?){_CLOCK}{_ZONE}")
_WEEKDAY = re.compile(rf"^(?:{'|'.join(WEEKDAYS)})[a-z]*\.?,? +", re.I)
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
# dateutil makes a date of nearly anything, such as "May" or "10-19", so it gets only these.
_UNAMBIGUOUS = re.compile(
    rf"\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?"
    rf"|(?:{_DAY}(?:\.? | of |[-/.]){_MONTH}|{_MONTH}[- ]+{_DAY}),?[-/ ]{_YEAR}"
    rf"|\d\d{_MONTH}{_YEAR}",
    re.I,
)
_YEAR_LAST = re.compile(rf"(?!\d\.\d+\.\d\d$)(\d\d?)([-/.])(\d\d?)\2{_YEAR}")
_TWO_DIGITS = re.compile(r"\d\d")
_LONGEST = 80
# A spreadsheet counts days from this one. Counts in this range are the years 1902 to 2173.
_DAY_ZERO, _SERIAL_DAYS = "1899-12-30", (1000, 100_000)


class Date(NamedTuple):
    """A text that spells a date, as read with the day first and with the month first."""

    day_first: datetime.datetime | None
    month_first: datetime.datetime | None


def read_date(text: str) -> datetime.datetime | Date | None:
    """The moment that this text spells, or a `Date` for one such as 01/02/2024."""
    if _ISO.match(text):
        try:
            return datetime.datetime.fromisoformat(text)
        except ValueError:
            pass  # Perhaps a zone by name, or a 12-hour clock.
    if len(text) > _LONGEST or not _TWO_DIGITS.search(text):
        return None
    clock = _TIME_IN_DATE.search(text)
    day = _read_day(text[: clock.start()] + text[clock.end() :] if clock else text)
    if day is None or clock is None:
        return day
    time, zone = _since_midnight(clock), _zone(clock)
    if isinstance(day, Date):
        return Date(_at(day.day_first, time, zone), _at(day.month_first, time, zone))
    return _at(day, time, zone)


def read_time(text: str) -> datetime.time | datetime.timedelta | None:
    """The time of day that this text spells, or a duration if it is 24 hours or more."""
    clock = _TIME_OF_DAY.fullmatch(text)
    if clock is None:
        return None
    time = _since_midnight(clock)
    return time if time.days else (datetime.datetime.min + time).time()


def from_serial_days(column: pd.Series) -> pd.Series:
    """A column of dates, which a spreadsheet may have saved as its counts of days."""
    if column.dtype.kind not in "fiu" or not column.dropna().between(*_SERIAL_DAYS).all():
        return column
    return pd.to_datetime(column, unit="D", origin=_DAY_ZERO).dt.round("s").dt.as_unit("us")


@functools.lru_cache(maxsize=1 << 14)  # A file has far fewer days than moments.
def _read_day(text: str) -> datetime.datetime | Date | None:
    text = _WEEKDAY.sub("", text)
    if _UNAMBIGUOUS.fullmatch(text):
        return _parse(text, day_first=False)
    if found := _YEAR_LAST.fullmatch(text):
        day_first = _parse(text, day_first=True) if int(found[3]) <= 12 else None
        month_first = _parse(text, day_first=False) if int(found[1]) <= 12 else None
        if (day_first or month_first) and max(int(found[1]), int(found[3])) <= 31:
            return Date(day_first, month_first)
    return None


def _parse(text: str, day_first: bool) -> datetime.datetime | None:
    try:
        return dateutil.parser.parse(text, dayfirst=day_first)
    except ValueError:
        return None


def _at(
    day: datetime.datetime | None, time: datetime.timedelta, zone: datetime.timezone | None
) -> datetime.datetime | None:
    if day is None:
        return None
    return day + time if zone is None else (day + time).replace(tzinfo=zone)


def _since_midnight(clock: re.Match[str]) -> datetime.timedelta:
    hour, minute, second, half = clock.group("hour", "minute", "second", "half")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    seconds = float(second.replace(",", ".")) if second else 0
    return datetime.timedelta(0, hours * 3600 + int(minute) * 60 + seconds)


def _zone(clock: re.Match[str]) -> datetime.timezone | None:
    """A name such as CST stands for several zones, so it leaves the clock time alone."""
    if clock["sign"]:
        offset = datetime.timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        return datetime.timezone(-offset if clock["sign"] == "-" else offset)
    return datetime.UTC if clock["zone"] in ("Z", "UTC", "GMT") else None
