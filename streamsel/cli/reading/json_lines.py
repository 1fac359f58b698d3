"""JSON Lines: one object a line."""

import itertools
from collections.abc import Iterator
from typing import Any

import jiter
import numpy as np
import pandas as pd

from streamsel.cli.reading.batch import WIDEST_DENSE, Parsed
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.numbers import maybe_rounded
from streamsel.cli.reading.source import Source

# Wide rows that hold less than this share of a batch's keys are passed on as dicts, not columns.
SPARSE_SHARE = 0.1


def parse(lines: Iterator[str], source: Source, columns: Columns) -> Iterator[Parsed]:
    """The file's records, a batch at a time."""
    numbered = enumerate(lines, 1)
    records = (_record(line, n, source.name) for n, line in numbered if not line.isspace())
    size = source.batch_rows(0, is_first=True)
    while rows := source.take(records, size):
        keys = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
        names, sparse = dict(zip(keys, columns.rename(keys))), None
        if len(keys) > WIDEST_DENSE and sum(map(len, rows)) < SPARSE_SHARE * len(keys) * len(rows):
            named = columns.named
            features = {k: columns.features.get(n, n) for k, n in names.items() if n not in named}
            sparse = np.fromiter((_pop_unspelled(row, features) for row in rows), object)
        frame = pd.DataFrame(rows)
        for key in maybe_rounded(frame):
            frame[key] = pd.Series([row.get(key) for row in rows], dtype=object)
        # As Python objects, values take twice the room that they do in the other formats.
        n_values = _count_values(rows[-1]) + (0 if sparse is None else len(sparse[-1]))
        size = source.batch_rows(2 * max(frame.shape[1], n_values))
        yield Parsed(frame.rename(columns=names), sparse=sparse)


def _pop_unspelled(row: dict[str, Any], features: dict[str, Any]) -> dict[Any, Any]:
    """Only text needs a column of its own, in which its spelling is settled."""
    keys = [key for key, value in row.items() if key in features and not isinstance(value, str)]
    return {features[key]: row.pop(key) for key in keys}


def _record(line: str, number: int, file: str) -> dict[str, Any]:
    try:
        record = jiter.from_json(line.encode())
    except ValueError as error:
        problem = str(error).partition(" at line")[0]
    else:
        if isinstance(record, dict):
            return record
        problem = "not an object"
    raise ValueError(f"{file}, line {number}: {problem}; expected a JSON object a line")


def _count_values(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_count_values, value.values()))
    return len(value) if isinstance(value, list) else 1
