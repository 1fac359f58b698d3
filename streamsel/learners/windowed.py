"""The base of compiled learners that keep recent rows, and allocate as those come."""

import abc
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import direct, inlined
from streamsel.compiling.lanes import prefetch
from streamsel.learners.base import Learner
from streamsel.learners.numerics import PROGRESS, count_row, new_state
from streamsel.learners.protocol import Bound, RowCalls
from streamsel.rows import Block, Floats, Schema, widen

# The fields of a learner's record of scalars. It needs more room when `seen` reaches `room`.
WINDOWED = [*PROGRESS, ("window", "i8"), ("room", "i8")]
# Small first rooms keep a young model light, and few of them keep it quick. Then room doubles.
ROOMS = 50, 100, 160, 256


class Windowed(Learner):
    """A subclass writes `_allocate`, and says how to call its two kernels.

    Attributes
    ----------
    _rows
        (values, labels, weights) of up to `window` rows. Spare columns hold NaN.
    """

    def _start(self, dtype: np.dtype, window: int, seed: int | None = None) -> None:
        self._state = new_state(dtype, seed)
        self._state["window"], self._state["room"] = window, ROOMS[0]
        self._rows: Any = np.zeros((0, 0)), np.zeros(0, np.uint16), np.zeros(0, np.float32)

    @abc.abstractmethod
    def _allocate(self, room: int) -> None:
        """Size the arrays for `_levels`, `_n_classes` and this many rows seen."""

    @abc.abstractmethod
    def _calls(self, block: Block, out: Floats, learned: Floats) -> tuple[partial[Any], ...]:
        """The kernel calls that predict into `out`, learn into `learned`, and learn just after
        predicting. Those that learn return the number of rows that they had no room for."""

    def reshape(self, schema: Schema) -> None:
        self._levels, self._n_classes = schema.levels, len(schema.classes)
        self._make_room()

    def predict_block(self, block: Block, out: Floats) -> None:
        self._calls(block, out, out)[0]()

    def learn_block(self, block: Block, out: Floats) -> None:
        while left := self._calls(block, out, out)[1]():
            done = len(block) - left
            block, out = block.slice(done, len(block)), out[done:]
            room = self._state["room"].item()
            self._state["room"] = next((size for size in ROOMS if size > room), 2 * room)
            self._make_room()

    def bind(self, block: Block, out: Floats) -> RowCalls:
        predict, learn, after = self._calls(block, out, out[:0])
        packed = direct(learn)
        return Bound(direct(predict), packed, packed if after is learn else direct(after))

    def kept_rows(self) -> Floats:
        """The encoded rows in the window, in no particular order."""
        return self._rows[0][: self._held()]

    def _held(self) -> int:
        return int(self._state["seen"].item())

    def _make_room(self) -> None:
        room = self._state["room"].item()
        kept = min(room, self._state["window"].item())
        values, labels, weights = self._rows
        values = widen(values, (kept, len(self._levels)), np.nan)
        self._rows = values, widen(labels, (kept,)), widen(weights, (kept,))
        self._allocate(room)


@inlined
def keep(state: Any, rows: Any, slot: int, row: Any, label: int, weight: float) -> None:
    """Count a row and store it, with its weight relative to the mean."""
    values, labels, weights = rows
    for j in range(len(row)):
        values[slot, j] = row[j]
    labels[slot], weights[slot] = label, count_row(state, weight)


@inlined
def expect(row: Any) -> None:
    """Start to fetch a kept row from memory: all of it, unless it is wide."""
    for j in range(0, min(len(row), 64), 8):
        prefetch(row, j)
