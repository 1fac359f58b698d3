"""A learner's most recent rows, allocated as they come."""

from typing import Any

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.learners.numerics import count_row
from streamsel.rows import widen

FIRST_ROOM = 16


class Window:
    """Room for up to `size` rows.

    Attributes
    ----------
    rows
        (values, labels, weights), as kernels take them. Spare columns hold NaN.
    room
        Rows allocated so far.
    """

    def __init__(self, size: int) -> None:
        self.size, self.room, self._expected = size, min(FIRST_ROOM, size), 0
        self.rows: Any = np.zeros((0, 0)), np.zeros(0, np.uint16), np.zeros(0, np.float32)

    def expect(self, n_rows: int) -> bool:
        """Count rows that are about to come, and return whether `allocate` must be called."""
        self._expected += n_rows
        if self._expected <= self.room or self.room == self.size:
            return False
        self.room = min(1 << (self._expected - 1).bit_length(), self.size)
        return True

    def allocate(self, width: int) -> None:
        values, labels, weights = self.rows
        values = widen(values, (self.room, width), np.nan)
        self.rows = values, widen(labels, (self.room,)), widen(weights, (self.room,))


@lean_kernel
def keep(state: Any, rows: Any, slot: int, row: Any, label: int, weight: float) -> None:
    """Count a row and store it, with its weight relative to the mean."""
    values, labels, weights = rows
    for j in range(len(row)):
        values[slot, j] = row[j]
    labels[slot], weights[slot] = label, count_row(state, weight)
