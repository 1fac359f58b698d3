"""The base of compiled learners that keep recent rows, and allocate as those come."""

import abc
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Record,
    direct,
    inlined,
)
from streamsel.compiling.lanes import prefetch
from streamsel.learners.base import Learner
from streamsel.learners.numerics import PROGRESS, count_row, new_state
from streamsel.learners.protocol import Bound, RowCalls
from streamsel.learners.target import CLASSES, SAVED_TARGET, Target, new_numeric_target
from streamsel.learners.window import (
    Rows,
    affordable_rows,
    saved_rows,
    store_row,
    surviving_slots,
)
from streamsel.rows import Block, Schema
from streamsel.saving import array, saved, unset_or

# The fields of a learner's record of scalars. It needs more room when `seen` reaches `room`.
WINDOWED = [*PROGRESS, ("window", "i8"), ("room", "i8")]
# Small first rooms keep a young model light, and few of them keep it quick. Then room doubles.
ROOMS = 50, 100, 160, 256


class KernelCalls(NamedTuple):
    """Those that learn return the number of rows that they had no room for."""

    predict: partial[Any]
    learn: partial[Any]
    learn_predicted: partial[Any]


@saved(
    _rows=saved_rows(np.uint16, np.float32),
    _levels=unset_or(array(np.int64, None)),
    _n_classes=unset_or(int),
    _target=SAVED_TARGET,
)
class Windowed(Learner):
    """A subclass writes `_allocate`, and says how to call its two kernels.

    Attributes
    ----------
    _state
        One record that starts with the fields WINDOWED. A subclass declares it as saved.
    _rows
        Up to `state.window` rows, which is halved if they are too wide for their memory.
    _target
        For the kernels of `learners.target`. A schema of numbers makes the learner a regressor.
    """

    learns_numbers = True
    _target: Target = CLASSES

    def _start(self, dtype: np.dtype, window: int, seed: int | None = None) -> None:
        self._state = new_state(dtype, seed)
        self._state["window"], self._state["room"] = window, ROOMS[0]
        self._rows = Rows.empty(np.uint16, np.float32)

    @abc.abstractmethod
    def _allocate(self, room: int) -> None:
        """Size the arrays for `_levels`, `_n_classes` and this many rows seen."""

    @abc.abstractmethod
    def _calls(self, block: Block, out: Floats, learned: Floats) -> KernelCalls:
        """The calls that predict into `out`, learn into `learned`, and learn after predicting."""

    def reshape(self, schema: Schema) -> None:
        self._levels, self._n_classes = schema.levels, len(schema.classes)
        if schema.is_numeric and not len(self._target):
            self._target, self._rows = new_numeric_target(schema), self._rows.for_labels(schema)
        self._bound_window()
        self._make_room()

    def predict_block(self, block: Block, out: Floats) -> None:
        self._calls(block, out, out).predict()

    def learn_block(self, block: Block, out: Floats) -> None:
        while left := self._calls(block, out, out).learn():
            done = len(block) - left
            block, out = block.slice(done, len(block)), out[done:]
            room = self._state["room"].item()
            self._state["room"] = next((size for size in ROOMS if size > room), 2 * room)
            self._make_room()

    def bind(self, block: Block, out: Floats) -> RowCalls:
        predict, learn, after = self._calls(block, out, out[:0])
        packed = direct(learn)
        return Bound(direct(predict), packed, packed if after is learn else direct(after))

    @property
    def usual_label(self) -> float:
        """The running mean of numeric labels."""
        return float(np.asarray(self._target)["centre"].item())

    def kept_rows(self) -> Floats:
        """The encoded rows in the window, in no particular order."""
        return self._rows.values[: self._held()]

    def _held(self) -> int:
        return int(self._state["seen"].item())

    def _affordable_rows(self, window: int) -> int:
        return affordable_rows(window, len(self._levels))

    def _bound_window(self) -> None:
        seen, window = self._state["seen"].item(), self._state["window"].item()
        smaller = self._affordable_rows(window)
        if smaller < window:
            self._state["window"] = smaller
            self._move_slots(surviving_slots(seen, window, smaller))

    def _move_slots(self, slots: Integers) -> None:
        """Keep only these slots, in this order, of every array that has one item for each."""
        self._rows = self._rows.select(slots)

    def _make_room(self) -> None:
        room = self._state["room"].item()
        self._rows = self._rows.widened(min(room, self._state["window"].item()), len(self._levels))
        self._allocate(room)


@inlined
def keep_row(
    state: Record, rows: Rows, slot: int, row: Floats, label: float, weight: float
) -> None:
    """Count a row and store it, with its weight relative to the mean."""
    store_row(rows, slot, row, label, count_row(state, weight))


@inlined
def prefetch_row(row: Floats) -> None:
    """Start to fetch a kept row from memory: all of it, unless it is wide."""
    for j in range(0, min(len(row), 64), 8):
        prefetch(row, j)
