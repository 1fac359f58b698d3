"""Numbers, however they are spelled, and the ways to say that a value is missing."""

import datetime
import decimal
import numbers
import re
from typing import Any

import numpy as np

# Larger magnitudes are clipped to this, so that sums of squares stay finite.
LARGEST = 1e100

_NUMBER = re.compile(r"\s*[+-]?((\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|inf|Inf|Infinity)\s*", re.ASCII)


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, `pd.NA`, `NaT` or empty text."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    if isinstance(value, str):
        return not value
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    return isinstance(value, float | np.generic) and bool(value != value)


def parse_number(text: str) -> float | None:
    """The number that a text spells, if any."""
    return clipped(float(text)) if _NUMBER.fullmatch(text) else None


def as_number(value: Any) -> float | None:
    """A number of any type; a duration, or a time of day, in seconds. None for anything else."""
    if isinstance(value, np.timedelta64):
        return float(duration_seconds(value))
    if isinstance(value, numbers.Real | decimal.Decimal):
        return clipped(value if isinstance(value, int) else float(value))
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    return None


def clipped(number: float) -> float:
    """As a float within +-LARGEST. NaN stays."""
    return (LARGEST if number > 0 else -LARGEST) if abs(number) > LARGEST else float(number)


def duration_seconds(durations: Any) -> Any:
    """Of NumPy durations; NaT becomes NaN."""
    return durations.astype("timedelta64[us]") / np.timedelta64(1, "s")
