"""What one value means: a number, a category or nothing."""

import datetime
import decimal
import math
import numbers
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

# Larger magnitudes are clipped to this, so that sums of squares stay finite.
LARGEST = 1e100

_NUMBER = re.compile(r"\s*[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf|Inf|Infinity)\s*", re.ASCII)
_MISSING_TEXT = frozenset({"", "nan", "NaN"})
_EPOCH = datetime.datetime(1970, 1, 1)


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, `pd.NA`, `NaT` or empty text."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(value, str):
        return not value
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    return isinstance(value, float | np.generic) and bool(value != value)


def read_value(feature: Hashable, value: Any, nominal: bool) -> tuple[float, Hashable]:
    """Return (number, None), (NaN, category), or (NaN, None) for a missing value."""
    if isinstance(value, str):
        if value in _MISSING_TEXT:
            return math.nan, None
        if nominal or not _NUMBER.fullmatch(value):
            return math.nan, str.__str__(value)
        number = float(value)
    elif is_missing(value):
        return math.nan, None
    elif isinstance(value, bool | np.bool_):
        return math.nan, bool(value)
    elif type(value).__name__ in ("Interval", "Period"):  # As `pd.cut` and `to_period` make.
        return math.nan, str(value)
    elif nominal and isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return math.nan, int(value)  # Long ids would collide as floats.
    else:
        number = _as_number(feature, value)
    number = float(max(-LARGEST, min(number, LARGEST)))
    if nominal:
        return math.nan, int(number) if number.is_integer() else number
    return number, None


def seconds(times: Any) -> Any:
    """NumPy dates as seconds since 1970, or durations as seconds; NaT becomes NaN."""
    if times.dtype.kind == "M":
        times = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return times.astype("timedelta64[us]") / np.timedelta64(1, "s")


def _as_number(feature: Hashable, value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(seconds(value))
    if isinstance(value, int):
        return value
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if isinstance(value, datetime.datetime):
        # A time without a zone is read as UTC, so that results do not depend on the machine.
        epoch = _EPOCH if value.tzinfo is None else _EPOCH.replace(tzinfo=datetime.UTC)
        return (value - epoch).total_seconds()
    if isinstance(value, datetime.date):
        return (value - _EPOCH.date()).total_seconds()
    if isinstance(value, datetime.time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    raise TypeError(
        f"feature {feature!r} holds a value of type {type(value).__name__}; "
        "use a number, text, a bool, a date or None"
    )
