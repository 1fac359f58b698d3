"""The most recent rows of a stream, in a ring: row n of the stream is in slot n % capacity."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamsel.compiling import (
    Floats,
    Integers,
    inlined,
)
from streamsel.rows import Block, Row, Schema
from streamsel.rows.block import grown
from streamsel.saving import BadState, array, record, saved
from streamsel.saving.kinds import Kind

# A window of rows with more than WIDE columns is halved until it fits in WINDOW_BYTES. More bytes
# keep more of those rows to learn from.
WIDE, WINDOW_BYTES = 256, 16 << 20


class Rows(NamedTuple):
    """A block's or a window's arrays, as kernels take them. Spare columns hold NaN."""

    values: Floats
    # Each owner chooses these types: narrow ones save memory.
    labels: NDArray[Any]
    weights: NDArray[Any]

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(block.values, block.labels, block.weights)

    @classmethod
    def empty(cls, label_type: DTypeLike = np.int64, weight_type: DTypeLike = np.float64) -> Self:
        return cls(np.zeros((0, 0)), np.zeros(0, label_type), np.zeros(0, weight_type))

    def select(self, slots: slice | Integers) -> Rows:
        return Rows(self.values[slots], self.labels[slots], self.weights[slots])

    def for_labels(self, schema: Schema) -> Rows:
        """With room for numbers as labels, if the schema has those."""
        if not schema.is_numeric or self.labels.dtype == np.float64:
            return self
        return self._replace(labels=self.labels.astype(np.float64))

    def widened(self, n_slots: int, n_columns: int) -> Rows:
        """With room for at least so many rows and columns."""
        held, width = self.values.shape
        if n_slots <= held and n_columns <= width:
            return self
        n_slots = max(n_slots, held)
        wider = Rows(
            np.zeros((n_slots, grown(width, n_columns))),
            np.zeros(n_slots, self.labels.dtype),
            np.zeros(n_slots, self.weights.dtype),
        )
        # Empty slots are left untouched if they can be, and so take no memory until they are used.
        wider.values[held:, n_columns:] = wider.values[:held, width:] = np.nan
        wider.values[:held, :width], wider.labels[:held], wider.weights[:held] = self
        return wider


@inlined
def store_row(rows: Rows, slot: int, row: Floats, label: float, weight: float) -> None:
    for j in range(len(row)):
        rows.values[slot, j] = row[j]
    rows.labels[slot], rows.weights[slot] = label, weight


def oldest_first(seen: int, capacity: int) -> Integers:
    """The slots that are in use after `seen` rows."""
    return np.arange(max(seen - capacity, 0), seen) % capacity


def surviving_slots(seen: int, capacity: int, smaller: int) -> Integers:
    """For each slot in use of a smaller ring, the slot that holds its row now."""
    newest = np.arange(max(seen - smaller, 0), seen)
    return newest[np.argsort(newest % smaller)] % capacity


def affordable_rows(capacity: int, n_columns: int) -> int:
    """The capacity, halved as often as rows of this width require."""
    while n_columns > WIDE and capacity > 1 and capacity * n_columns * 8 > WINDOW_BYTES:
        capacity //= 2
    return capacity


def saved_rows(label_type: DTypeLike = np.int64, weight_type: DTypeLike = np.float64) -> Kind:
    """The declaration of a saved `Rows`."""
    return record(
        Rows,
        values=array(np.float64, "slots", None),
        labels=array((label_type, np.float64), "slots"),
        weights=array(weight_type, "slots"),
    )


@saved(capacity=int, seen=int, rows=saved_rows(), originals=list)
@dataclass(eq=False)
class Window:
    """A ring that takes memory only as rows come.

    A kernel may fill it too: `reserve` room, `store_row` in `rows`, and add to `seen`.

    Attributes
    ----------
    seen
        The rows that it has ever been given.
    originals
        The user's dict for each slot, if they are kept.
    """

    capacity: int
    seen: int = 0
    rows: Rows = field(default_factory=Rows.empty)
    originals: list[Row] = field(default_factory=list)

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    def _check_state(self) -> None:
        if self.capacity < 1 or not 0 <= min(self.seen, self.capacity) <= len(self.rows.labels):
            raise BadState(f"has {len(self.rows.labels)} rows of the {self.seen} that it has seen")

    def shrink(self, capacity: int) -> None:
        """Keep only the newest rows, and no more than so many from now on."""
        if capacity < self.capacity:
            slots = surviving_slots(self.seen, self.capacity, capacity)
            self.capacity, self.rows = capacity, self.rows.select(slots)
            if self.originals:
                self.originals = [self.originals[slot] for slot in slots.tolist()]

    def reserve(self, seen: int, n_columns: int = 0) -> None:
        """Make room for all rows until it has seen so many."""
        room = min(1 << (seen - 1).bit_length(), self.capacity)
        self.rows = self.rows.widened(room, n_columns)

    def append(self, block: Block, keep_originals: bool = False) -> None:
        n_columns = block.values.shape[1]
        self.reserve(self.seen + len(block), n_columns)
        values, labels, weights = self.rows
        start = 0
        while start < len(block):
            first = self.seen % self.capacity
            stop = min(len(block), start + self.capacity - first)
            slots, piece = slice(first, first + stop - start), slice(start, stop)
            values[slots, :n_columns] = block.values[piece]
            labels[slots], weights[slots] = block.labels[piece], block.weights[piece]
            if keep_originals and block.originals is not None:
                self.originals[slots] = block.originals[piece]
            self.seen += stop - start
            start = stop

    def held(self) -> Rows:
        """A view of the slots in use."""
        return self.rows.select(slice(len(self)))

    def to_block(self, n_columns: int) -> Block:
        """A copy of the rows, from the oldest."""
        slots = oldest_first(self.seen, self.capacity)
        values, labels, weights = self.rows.widened(0, n_columns)
        return Block(
            values[slots, :n_columns],
            labels[slots].astype(np.result_type(labels, np.int64), copy=False),
            weights[slots].astype(np.float64, copy=False),
            [self.originals[slot] for slot in slots.tolist()] if self.originals else None,
        )
