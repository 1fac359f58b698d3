"""The newest labelled rows, and an even sample of the older ones, in the order that they came."""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Booleans, Integers, Record, Records, inlined, lean_kernel
from streamsel.learners.window import Rows, store_row
from streamsel.rows import Block, Row, widen
from streamsel.rows.originals import copy_row, size_of_row
from streamsel.rows.sparse import ENTRY, SparseRows
from streamsel.saving import BadState, array, record, saved


class Budget(NamedTuple):
    """At most so many rows, and so many bytes."""

    rows: int
    size: int

    def affords(self, row_bytes: int) -> int:
        return max(min(self.rows, self.size // row_bytes), 16)


# The newest rows are all kept, and labels wait only among them.
RECENT = Budget(8192, 2 << 20)
# A larger sample undoes a sorted order better, in a longer pause. While a table is being loaded
# it may be larger: LOADING_NARROW, or LOADING_WIDE if that allows more rows.
SAMPLE = Budget(32_768, 4 << 20)
LOADING_NARROW, LOADING_WIDE = Budget(65_536, 6 << 20), Budget(24_576, 64 << 20)
# A sample that is full shrinks to this share. More is copied more often.
SHRUNK = 0.85
# Rows between two calls of `tidy`, at first and at most.
FIRST_ROOM, LONGEST_ROOM = 50, 1024
# Multiples of this fall evenly between whole numbers, and in step with no season.
GOLDEN = (math.sqrt(5) - 1) / 2

# The rows since the last prediction are a *stretch*. Its first `at_once` are learned as they come,
# unless they repeat the first; of those, `repeats` counts the copies, and is -1 once another row
# has come. `unchecked` rows came since their order was last looked at. A model that never
# predicted is still `eager`, and learns this many rows at once.
STATE = np.dtype(
    [
        (name, "i8")
        for name in (
            *("n_given", "n_rows", "n_waiting", "tidy_at"),
            *("stretch", "repeats", "at_once", "eager", "unchecked"),
            *("traffic_rows", "load_start", "reconsider"),
        )
    ]
)
# What `admit` returns for a last row that is to wait, or for a first that has no room.
HELD, NO_ROOM = 1, 2
# A stretch of up to this many rows is traffic, and is learned in the order given.
SHORT_STRETCH = 8
# So many rows of traffic in a row end a load.
TRAFFIC_ROWS = 64
# Starting again from so few rows takes no time, so there is no need to hold them back.
EAGER_ROWS = 1024


class Stored(NamedTuple):
    """The kept rows, each with its number in the stream. The last `n_waiting` are not learned."""

    states: Records
    rows: Rows
    sparse: SparseRows
    numbers: Integers


@saved(
    stored=record(
        Stored,
        states=array(STATE, 1),
        rows=record(
            Rows,
            values=array(np.float64, "room", None),
            labels=array((np.int64, np.float64), "room"),
            weights=array(np.float64, "room"),
        ),
        sparse=record(SparseRows, starts=array(np.int64, None), entries=array(ENTRY, None)),
        numbers=array(np.int64, "room"),
    ),
    originals=list,
    share=float,
    width=int,
    transient=("state",),
)
class History:
    """Owns the arrays.

    Attributes
    ----------
    share
        The share of all rows that are in the sample.
    """

    def __init__(self, label_type: type) -> None:
        states = np.zeros(1, STATE)
        states["at_once"], states["eager"], states["repeats"] = SHORT_STRETCH, EAGER_ROWS, -1
        self.stored = Stored(
            states, Rows.empty(label_type), SparseRows.empty(0), np.zeros(0, np.int64)
        )
        self.originals: list[Row] = []
        self.share, self.width = 1.0, 0
        self._restore_transient()

    def _restore_transient(self) -> None:
        self.state: Record = self.stored.states.view(np.recarray)[0]

    def _check_state(self) -> None:
        if not 0 <= self.state.n_waiting <= self.state.n_rows <= len(self.stored.numbers):
            raise BadState("counts more rows than it holds")
        starts, entries = self.stored.sparse
        if len(starts) <= len(self) or not 0 <= starts[len(self)] <= len(entries):
            raise BadState("counts more sparse entries than it holds")

    def __len__(self) -> int:
        return int(self.state.n_rows)

    @property
    def numbers(self) -> Integers:
        return self.stored.numbers[: len(self)]

    def position(self, number: int) -> int:
        """That of the first kept row with at least this number."""
        return int(self.numbers.searchsorted(number))

    def in_sample(self, numbers: Integers) -> Booleans:
        return numbers * GOLDEN % 1 < self.share

    def sample(self, start: int, stop: int) -> Integers:
        """The positions in this range whose rows are in the sample."""
        return start + np.flatnonzero(self.in_sample(self.numbers[start:stop]))

    def take(self, positions: Integers) -> Block:
        """A copy of some kept rows."""
        block = self.take_dense(positions)
        if self.originals:
            block.originals = [copy_row(self.originals[i]) for i in positions.tolist()]
        if len(self.stored.sparse.entries):
            block.sparse = self.stored.sparse.take(positions)
        return block

    def take_dense(self, positions: Integers) -> Block:
        values, labels, weights = self.stored.rows
        return Block(values[positions, : self.width], labels[positions], weights[positions])

    def keep_originals(self, block: Block) -> None:
        """Call it after `admit`."""
        if block.originals is not None:
            self.originals += map(copy_row, block.originals)

    def reserve(self, n_columns: int, n_entries: int = 0) -> None:
        """Make room for all rows until the next `tidy`, and for so many more sparse entries."""
        states, rows, (starts, entries), numbers = self.stored
        self.width = n_columns
        if (room := len(self) + self.state.tidy_at - self.state.n_given) > len(numbers):
            # Up to the size of the sample, room grows in long steps, since each copies every row.
            ample = min(2 * len(numbers), SAMPLE.affords(self._row_bytes()))
            room = max(room, ample, len(numbers) * 9 // 8)
            numbers, starts = widen(numbers, (room,)), widen(starts, (room + 1,))
        if (used := starts[len(self)] + n_entries) > len(entries):
            entries = widen(entries, (used * 5 // 4,))
        rows = rows.widened(len(numbers), n_columns)
        self.stored = Stored(states, rows, SparseRows(starts, entries), numbers)

    def n_recent(self) -> int:
        """How many of the newest rows are all kept."""
        return RECENT.affords(self._row_bytes())

    def tidy(self, loading: bool) -> None:
        """Drop the old rows that are not in the sample, and make room for the next ones."""
        state, row_bytes = self.state, self._row_bytes()
        budgets = (LOADING_NARROW, LOADING_WIDE) if loading else (SAMPLE,)
        most = max(budget.affords(row_bytes) for budget in budgets)
        if self.share * state.n_given > most:
            self.share = SHRUNK * most / int(state.n_given)
        if self.share < 1:
            n_old = max(len(self) - max(self.n_recent(), state.n_waiting), 0)
            kept = np.ones(len(self), bool)
            kept[:n_old] = self.in_sample(self.numbers[:n_old])
            _compact(self.stored, kept)
            self.originals = [row for row, keep in zip(self.originals, kept) if keep]
        room = min(max(state.n_given, FIRST_ROOM), LONGEST_ROOM, self.n_recent() // 2)
        state.tidy_at = state.n_given + room
        self.reserve(self.width)

    def end_load(self) -> None:
        """Give back the room that a load took beyond the usual sample."""
        if self.share * self.state.n_given <= SAMPLE.affords(self._row_bytes()):
            return
        self.tidy(loading=False)
        states, rows, (starts, entries), numbers = self.stored
        room = np.arange(len(self) + self.state.tidy_at - self.state.n_given)
        sparse = SparseRows(starts[: len(room) + 1].copy(), entries[: starts[len(self)]].copy())
        self.stored = Stored(states, rows.select(room), sparse, numbers[room])

    def _row_bytes(self) -> int:
        n_entries = self.stored.sparse.starts[len(self)] // max(len(self), 1)
        original = size_of_row(self.originals[-1]) if self.originals else 0
        return int(8 * (self.width + 4) + ENTRY.itemsize * n_entries + original)


@lean_kernel
def admit(rows: Rows, sparse: SparseRows, stored: Stored, asked: bool) -> int:
    """Keep rows, and count which are to wait. `asked`: each one is predicted first."""
    state = stored.states[0]
    n_entries = stored.sparse.starts[state.n_rows] + sparse.starts[-1] - sparse.starts[0]
    if state.n_given >= state.tidy_at or n_entries > len(stored.sparse.entries):
        return NO_ROOM
    for i in range(len(rows.labels)):
        if asked:
            end_stretch(stored.states)
        _copy_row(rows, sparse, i, stored, state.n_rows)
        stored.numbers[state.n_rows] = state.n_given
        if state.stretch and state.repeats >= 0:
            state.repeats = state.repeats + 1 if _repeats(stored, state.n_rows) else -1
        in_time = state.stretch < state.at_once or state.n_given < state.eager
        state.n_waiting += state.n_waiting > 0 or state.repeats > 0 or not in_time
        state.n_given, state.n_rows = state.n_given + 1, state.n_rows + 1
        state.stretch, state.unchecked = state.stretch + 1, state.unchecked + 1
    return HELD if state.n_waiting else 0


@lean_kernel
def end_stretch(states: Records) -> bool:
    """Note a prediction; or return True, if there are rows to settle first."""
    state = states[0]
    if state.n_waiting or state.unchecked > SHORT_STRETCH or state.reconsider:
        return True
    if state.stretch <= SHORT_STRETCH:
        count_traffic(state, state.stretch)
    state.stretch = state.unchecked = state.repeats = state.eager = 0
    return False


@inlined
def count_traffic(state: Record, n_rows: int) -> None:
    state.traffic_rows += n_rows
    if state.traffic_rows >= TRAFFIC_ROWS:
        state.load_start, state.at_once = state.n_given, SHORT_STRETCH


@inlined
def _repeats(stored: Stored, i: int) -> bool:
    """Whether a kept row holds something, and is the same as the one before."""
    values, labels, _ = stored.rows
    starts, entries = stored.sparse
    n_values = n_entries = starts[i + 1] - starts[i]
    if labels[i] != labels[i - 1] or n_entries != starts[i] - starts[i - 1]:
        return False
    for j in range(values.shape[1]):
        n_values += not math.isnan(values[i, j])
        if values[i, j] != values[i - 1, j] and not (
            math.isnan(values[i, j]) and math.isnan(values[i - 1, j])
        ):
            return False
    for e in range(starts[i], starts[i + 1]):
        if entries[e]["index"] != entries[e - n_entries]["index"]:
            return False
    return bool(n_values > 0)


@inlined
def _copy_row(rows: Rows, sparse: SparseRows, i: int, stored: Stored, slot: int) -> None:
    store_row(stored.rows, slot, rows.values[i], rows.labels[i], rows.weights[i])
    first, last, end = sparse.starts[i], sparse.starts[i + 1], stored.sparse.starts[slot]
    for e in range(first, last):
        stored.sparse.entries[end + e - first] = sparse.entries[e]
    stored.sparse.starts[slot + 1] = end + last - first


@lean_kernel
def _compact(stored: Stored, kept: Booleans) -> None:
    n_rows = 0
    for i in range(len(kept)):
        if kept[i]:
            if n_rows < i:
                _copy_row(stored.rows, stored.sparse, i, stored, n_rows)
                stored.numbers[n_rows] = stored.numbers[i]
            n_rows += 1
    stored.states[0].n_rows = n_rows
