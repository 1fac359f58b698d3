"""Spark's values, from the JSON that `to_json` writes, to what a model reads.

A type is given as `DataType.jsonValue()` describes it, so nothing here needs Spark.
"""

import base64
import datetime
import decimal
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

# A name, such as "long", or a dict for a type that holds others.
type SparkType = Any
type Decoder = Callable[[Any], Any]

# Spark's own formats stop at milliseconds, and round a zone's offset to minutes.
JSON_OPTIONS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
# An ML vector up to this size is a list. A longer one is a dict of the values that are not zero,
# which costs less when they are few, and hides the zeros from learners.
LONGEST_LIST = 4096

_INTEGERS = ("byte", "short", "integer", "long")
_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def read_column(values: list[Any], kind: SparkType) -> pd.Series:
    """One column. Whole numbers stay exact beside nulls."""
    dtype = "Int64" if kind in _INTEGERS else float if kind in ("float", "double") else object
    return pd.Series(list(map(decoder(kind), values)), dtype=dtype)


def sort_order(values: list[Any], kind: SparkType) -> list[int]:
    """The positions of the values from least to greatest, with nulls last and ties in order."""
    # The clock of a zone repeats an hour every autumn, so timestamps are compared as instants.
    keys = list(map(_skip_null(_instant) if kind == "timestamp" else decoder(kind), values))
    return pd.Series(keys, dtype=object).sort_values(kind="stable").index.tolist()


def holds_bytes(kind: SparkType) -> bool:
    """Whether this is the binary type, or has it inside."""
    match kind:
        case {"elementType": inner} | {"valueType": inner}:
            return holds_bytes(inner)
        case {"fields": fields}:
            return any(holds_bytes(field["type"]) for field in fields)
    return kind == "binary"


def decoder(kind: SparkType) -> Decoder:
    """The function that reads a value of this type, from JSON whose fractions are still text."""
    return _skip_null(_decoder(kind))


def encode(label: Any) -> str:
    """A label that JSON has no type for, as the text that `from_json` reads."""
    return base64.b64encode(label).decode() if isinstance(label, bytes) else str(label)


def _decoder(kind: SparkType) -> Decoder:
    match kind:
        case {"elementType": inner}:
            element = decoder(inner)
            return lambda items: list(map(element, items))
        case {"valueType": inner}:
            element = decoder(inner)
            return lambda items: {key: element(item) for key, item in items.items()}
        case {"fields": fields}:
            parts = {field["name"]: decoder(field["type"]) for field in fields}
            return lambda items: {name: parts[name](item) for name, item in items.items()}
        case {"class": str(name)} if name.endswith(".VectorUDT"):
            return _vector
        case {"sqlType": inner}:
            return _decoder(inner)
        case "double":
            return float
        case "float":
            return lambda text: float(np.float32(text))
        case "binary":
            return base64.b64decode
        case "date":
            return lambda text: _instant(text).date()
        case "timestamp" | "timestamp_ntz":
            return lambda text: _instant(text).replace(tzinfo=None)
        case str() if kind.startswith("decimal"):
            return decimal.Decimal
        case str() if kind.startswith("time("):
            return datetime.time.fromisoformat
        case str() if kind.startswith("interval") and kind.split()[-1] in _SECONDS:
            return functools.partial(_seconds, _SECONDS[kind.split()[-1]])
    return lambda value: value


def _skip_null(decode: Decoder) -> Decoder:
    return lambda value: None if value is None else decode(value)


def _instant(text: str) -> datetime.datetime:
    """Spark has years that Python lacks, which become the first or the last that it has."""
    if text.startswith("+"):
        return datetime.datetime.max.replace(tzinfo=datetime.UTC)
    if text.startswith(("-", "0000")):
        return datetime.datetime.min.replace(tzinfo=datetime.UTC)
    return datetime.datetime.fromisoformat(text)


def _seconds(unit: int, count: str) -> float:
    return float(count) * unit


def _vector(vector: dict[str, Any]) -> list[float] | dict[int, float]:
    values = list(map(float, vector["values"]))
    size = vector.get("size", len(values))
    present = dict(zip(vector.get("indices", range(size)), values))
    if size > LONGEST_LIST:
        return {index: value for index, value in present.items() if value}
    return [present.get(index, 0.0) for index in range(size)]
