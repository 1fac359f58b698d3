"""A few rows as the user wrote them. Hashed terms cannot say which word or feature they were."""

import datetime
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamsel.rows import Row, containers
from streamsel.rows.numbers import as_number, is_missing
from streamsel.rows.originals import size_of_row
from streamsel.saving import saved

# More rows, bytes and characters of a text make importances steadier, and the model larger.
MOST_ROWS, MOST_BYTES, MOST_CHARACTERS = 256, 1 << 20, 2000


@saved(rows=dict, n_offered=int, due=int)
@dataclass(eq=False)
class Examples:
    """An even sample of the rows offered, by slot. `due` is the number of the next to keep."""

    rows: dict[int, Row] = field(default_factory=dict)
    n_offered: int = 0
    due: int = 0

    def offer(self, n_rows: int, rows_at: Callable[[list[int]], list[Row]]) -> None:
        """Go past some rows, and fetch only those that are kept."""
        first, self.n_offered, positions = self.n_offered, self.n_offered + n_rows, {}
        while (number := self.due) < self.n_offered:
            chance, slot = divmod(zlib.crc32(b"%d" % number), MOST_ROWS)
            positions[number if number < MOST_ROWS else slot] = number - first
            self.due += 1 + chance % max(2 * (number // MOST_ROWS) - 1, 1)
        if positions:
            for slot, row in zip(positions, map(_plain, rows_at([*positions.values()]))):
                if slot * size_of_row(row) < MOST_BYTES:
                    self.rows[slot] = row


def _plain(value: Any) -> Any:
    """A value that is read the same, in types that are saved without a pickle."""
    if isinstance(value, str):
        return str.__str__(value)[:MOST_CHARACTERS]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, set):
        return set(map(_plain, value))
    if containers.is_container(value):
        return list(map(_plain, value))
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool):
        return bool(value)
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return int(value)
    if isinstance(value, datetime.date | np.datetime64) or (number := as_number(value)) is None:
        return str(value)
    return number
