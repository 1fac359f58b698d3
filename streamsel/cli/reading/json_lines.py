"""JSON Lines: one object a line."""

from collections.abc import Iterator
from typing import Any

import jiter
import pandas as pd

from streamsel.cli.reading.batch import Parsed
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.numbers import maybe_rounded
from streamsel.cli.reading.source import Source


def parse(lines: Iterator[str], source: Source, columns: Columns) -> Iterator[Parsed]:
    """The file's records, a batch at a time."""
    numbered = enumerate(lines, 1)
    records = (_record(line, n, source.name) for n, line in numbered if not line.isspace())
    size = source.batch_rows(0, is_first=True)
    while rows := source.take(records, size):
        frame = pd.DataFrame(rows)
        for key in maybe_rounded(frame):
            frame[key] = pd.Series([row.get(key) for row in rows], dtype=object)
        # As Python objects, values take twice the room that they do in the other formats.
        size = source.batch_rows(2 * max(frame.shape[1], _count_values(rows[-1])))
        yield Parsed(frame.set_axis(columns.rename(list(frame.columns)), axis=1))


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
