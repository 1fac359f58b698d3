"""The ways that people write numbers."""

import re
import unicodedata

import pandas as pd

# From here on, a float no longer tells whole numbers apart.
LONG = 2**53

_CURRENCY = "[$€£¥₹%]"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?){_CURRENCY}? ?(?P<later_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?"
    rf" ?{_CURRENCY}?(?P<last_sign>-?)(?(open)\))"
)
# The digits of a number under each decimal mark. 1,250 and 1.250 fit both.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I)
_LONG_INTEGER = re.compile(r"[-+]?\d{16,40}")
_WITH_UNIT = re.compile(r"-?\d+[.,]\d+ ?[^\W\d]{1,5}")


def readings(text: str) -> dict[str, float]:
    """The number that this text spells under each decimal mark that fits it."""
    if ":" in text:  # Spares a column of times the pattern below.
        return {}
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    found = _NUMBER.fullmatch(text)
    if not found:
        return dict.fromkeys(".,", float(text)) if _INFINITY.fullmatch(text) else {}
    if _LONG_INTEGER.fullmatch(text):
        return dict.fromkeys(".,", int(text))
    bracket, sign, later_sign, digits, exponent, last_sign = found.groups("")
    minus = "-" if bracket or "-" in (sign, later_sign, last_sign) else ""
    return {
        mark: float(minus + digits.translate(_TO_PLAIN[mark]) + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }


def has_unit(text: str) -> bool:
    """Whether this is a measure such as 2.5 kg."""
    return bool(_WITH_UNIT.fullmatch(text))


def maybe_rounded(frame: pd.DataFrame) -> list[str]:
    """The columns of floats that may have been long integers, before a gap made them floats."""
    floats = ((name, column.to_numpy()) for name, column in frame.items() if column.dtype == float)
    return [str(name) for name, values in floats if (abs(values) >= LONG).any()]
