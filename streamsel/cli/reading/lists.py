"""A list or an object that is written as text, by JSON's rules, Python's or NumPy's."""

import ast
import re
import warnings
from typing import Any

import jiter

# NumPy writes no commas between its items.
_BETWEEN_TEXTS = re.compile(r"'\s+'")
_BETWEEN_NUMBERS = re.compile(r"\s*,\s*|\s+")


def read_list(text: str) -> list[Any] | dict[str, Any] | None:
    """The numbers, tags or object that this text spells, if it does."""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    for parse in (_from_json, _from_numbers, _from_python):
        try:
            value = parse(text)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
        if isinstance(value, dict):
            return value
        kinds = set(map(type, value)) - {type(None)}
        if isinstance(value, set):
            return sorted(value) if set(map(type, value)) == {str} else None
        return list(value) if kinds <= {int, float} or kinds == {str} else None
    return None


def _from_json(text: str) -> Any:
    return jiter.from_json(text.encode())


def _from_numbers(text: str) -> list[float]:
    return list(map(float, _BETWEEN_NUMBERS.split(text[1:-1].strip())))


def _from_python(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Of escapes that Python would not write.
        return ast.literal_eval(_BETWEEN_TEXTS.sub("', '", text))
