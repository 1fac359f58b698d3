"""The rows of a spreadsheet that are no examples: units under the header, and totals at the end.

An example may look like either, so a row is left out only if the rows beside it look different.
"""

import re
from collections.abc import Sequence

from streamsel.cli.reading.dates import read_date
from streamsel.cli.reading.numbers import readings

type Fields = Sequence[str]

_TOTAL = re.compile(
    r"\W*(?:(?:grand|sub|overall)[- ]?)?"
    r"(?:totals?|totale|totaal|sum|summe|suma|gesamt\w*|average|mean|итого|合计|合計|总计)"
    r"(?: général| general)?\W*(?:\(.*\))?",
    re.I,
)
_UNIT = re.compile(r"(?=.*(?:[^\W\d]|[%$€£¥₹°#])).{1,24}")
_NO_VALUE = re.compile(r"none|null|nil|nan?|n\W?[adk]\W?|unknown|missing|true|false|error", re.I)
_KINDS_OF_LABEL = ("class", "label", "category", "text", "string", "nominal", "target", "none")


def looks_like_totals(fields: Fields) -> bool:
    """Whether the only words are such as Total. Here and below, a missing field is empty."""
    words = [field for field in fields if any(map(str.isalnum, field)) and not readings(field)]
    return bool(words) and all(map(_TOTAL.fullmatch, words))


def looks_like_a_note(fields: Fields) -> bool:
    """Whether this may be a remark under the totals, such as the table's source."""
    return " " in fields[0] and not any(fields[1:]) and not looks_like_totals(fields)


def is_totals(fields: Fields, above: Sequence[Fields]) -> bool:
    """Whether one of a file's last rows sums up the rows above: in them, Total is no category."""
    column = next(k for k, field in enumerate(fields) if _TOTAL.fullmatch(field))
    return all(row[column] != fields[column] for row in above)


def is_units(fields: Fields, below: Sequence[Fields], target: int | None) -> bool:
    """Whether a file's first row has no value, and words where the rows below have numbers."""
    n_units = 0
    for column, field in enumerate(fields):
        if not field:
            continue
        values = [row[column] for row in below if row[column]]
        if _is_measure(field) or field in values:
            return False
        if values and all(map(_is_measure, values)):
            n_units += bool(_UNIT.fullmatch(field)) and not _NO_VALUE.fullmatch(field)
        elif column == target and field.isalpha() and field.lower() not in _KINDS_OF_LABEL:
            return False
    return n_units > 0


def _is_measure(field: str) -> bool:
    return bool(readings(field) or read_date(field))
