"""Dates and times: a number, and its place in the day, the week and the year."""

import datetime
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamsel.rows.numbers import duration_seconds

HOUR, DAY = 3600, 86_400
DAYS_IN_YEAR = 365.2425
# The first day of 1970 was a Thursday, and Monday is 0.
FIRST_WEEKDAY = 3

_EPOCH = datetime.datetime(1970, 1, 1)
_ISO_START = re.compile(r"\s*\d{4}-\d\d-\d\d", re.ASCII)


def parse_time(text: str) -> datetime.datetime | None:
    """The date or time that a text spells in ISO form, if any."""
    if not _ISO_START.match(text):
        return None
    try:
        return datetime.datetime.fromisoformat(text.strip())
    except ValueError:
        return None


def time_numbers(feature: Hashable, time: Any, calendar: bool) -> dict[Hashable, Any]:
    """The numbers that a time gives, by name. `time` may also be a NumPy array of times.

    The first is its seconds since 1970, where a time without a zone counts as UTC. The calendar
    is that of the clock as written. So nothing depends on the machine's zone.
    """
    if isinstance(time, datetime.datetime):
        zone, clock = time.utcoffset(), datetime.datetime.combine(time.date(), time.time())
        local = (clock - _EPOCH).total_seconds()
        instant = local if zone is None else (clock - _EPOCH - zone).total_seconds()
    elif isinstance(time, datetime.date):
        instant = local = (time - _EPOCH.date()).total_seconds()
    else:
        instant = local = seconds(time)
    if not calendar:
        return {feature: instant}
    days = local // DAY
    return {
        feature: instant,
        f"{feature}.hour": local % DAY / HOUR,
        f"{feature}.weekday": (days + FIRST_WEEKDAY) % 7,
        f"{feature}.day_of_year": days % DAYS_IN_YEAR,
    }


def seconds(times: Any) -> Any:
    """NumPy dates as seconds since 1970, or durations as seconds; NaT becomes NaN."""
    if times.dtype.kind == "M":
        times = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return duration_seconds(times)
