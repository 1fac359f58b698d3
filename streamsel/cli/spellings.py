"""The ways that people write numbers and dates."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from streamsel.rows import Floats
from streamsel.rows.values import seconds

_CURRENCY = "[$€£¥₹%]"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?){_CURRENCY}? ?(?P<later_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?"
    rf" ?{_CURRENCY}?(?P<last_sign>-?)(?(open)\))"
)
# The digits of a number under each decimal mark. 1,250 and 1.250 fit both.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_ROUND_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.000")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(rf"(?!\d\.\d+\.\d\d$)(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|\d\d){_TIME}")
_PLAIN_DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ]\d{{2,4}}){_TIME}",
    re.I,
)


def spell(value: Any, mark: str | None = None) -> str:
    """One text for a label or category, whichever format it came from: 1.0 and "1" are "1".

    Where the decimal mark is a comma, "1.000" is a thousand.
    """
    text = unicodedata.normalize("NFC", str(value).strip()).replace("\N{NO-BREAK SPACE}", " ")
    if text.lower() in ("true", "false"):
        return text.lower()
    if mark == "," and isinstance(value, str) and _ROUND_THOUSANDS.fullmatch(text):
        return text.replace(".", "")
    whole, point, decimals = text.partition(".")
    return whole if point and not decimals.strip("0") and whole.lstrip("-").isdigit() else text


def readings(text: str) -> dict[str, float]:
    """The number that this text spells under each decimal mark that fits it."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    found = _NUMBER.fullmatch(text)
    if not found:
        return dict.fromkeys(".,", float(text)) if _INFINITY.fullmatch(text) else {}
    bracket, sign, later_sign, digits, exponent, last_sign = found.groups("")
    minus = "-" if bracket or "-" in (sign, later_sign, last_sign) else ""
    return {
        mark: float(minus + digits.translate(_TO_PLAIN[mark]) + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }


def clock(text: str) -> float | None:
    """The seconds since midnight of a time of day."""
    found = _CLOCK.fullmatch(text)
    return None if not found else int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3] or 0)


def is_plain_date(text: str) -> bool:
    """Whether it is a date that starts with its year, or names its month."""
    return bool(_PLAIN_DATE.fullmatch(text))


def day_and_month(text: str) -> tuple[int, int] | None:
    """The first two numbers of a date such as 01/02/2024."""
    found = _YEAR_LAST.fullmatch(text)
    if found and 1 <= min(pair := (int(found[1]), int(found[3]))) <= 12 and max(pair) <= 31:
        return pair
    return None


def dates(texts: Iterable[str], day_first: bool) -> Floats:
    """Seconds since 1970, or NaN. A time without a zone is read as UTC."""
    column = pd.Series(list(texts), dtype=object)
    result = np.full(len(column), np.nan)
    for spelling in (None, "mixed"):  # All in the first one's format is fifty times faster.
        left = np.isnan(result)
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(
                column[left], errors="coerce", dayfirst=day_first, utc=True, format=spelling
            )
        result[left] = seconds(times.dt.tz_localize(None).to_numpy())
    return result
