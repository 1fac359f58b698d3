"""One spelling for text that people write in several ways."""

import re
import unicodedata
from typing import Any

_ROUND_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.000")


def tidy(text: str) -> str:
    """The same text, without the differences that a reader cannot see."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.strip()).replace("\N{NO-BREAK SPACE}", " ")


def canonical(value: Any, decimal_mark: str | None = None) -> str:
    """One text for a label or category, whichever format it came from: 1.0 and "1" are "1".

    Where the decimal mark is a comma, "1.000" is a thousand.
    """
    text = tidy(str(value))
    if len(text) <= len("false") and text.lower() in ("true", "false"):
        return text.lower()
    if decimal_mark == "," and isinstance(value, str) and _ROUND_THOUSANDS.fullmatch(text):
        return text.replace(".", "")
    whole, point, decimals = text.partition(".")
    return whole if point and not decimals.strip("0") and whole.lstrip("-").isdigit() else text


def fold(text: str) -> str:
    """What spellings of a name have in common, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
