"""Collects the sparse part of some rows, and writes it with its dense summary."""

import numpy as np

from streamsel.compiling import Floats, Indices, Integers, Records, inlined, lean_kernel
from streamsel.rows import text
from streamsel.rows.sparse import TERM, SparseRows, damped, mix

# Columns of the summary. More lose less of the terms, and cost every dense learner time.
SUMMARY_WIDTH = 32
# In place of a column: the item is a text, and its value is its length.
TEXT = -3
# What a row was given: an entry as it is, or a text whose terms are hashed from `index`.
ITEM = np.dtype([("row", "i8"), ("index", "i8"), ("value", "f8"), ("column", "i8")])
# Sparse values are kept in single precision.
LARGEST_VALUE = 1e30
# Places in the table that finds a text's repeated terms.
RECENT_TERMS = 4096

_NO_TEXT = text.code_points("")


class Terms:
    """What the rows of one block hold beside their dense values."""

    __slots__ = "_items", "_recent", "_texts", "size"

    def __init__(self) -> None:
        self._items: list[tuple[int, int, float, int]] = []
        self._texts: list[tuple[int, int, int, str]] = []  # They sort as their items do.
        self._recent = np.zeros(0, np.int64)
        self.size = 0  # No more entries than this will be written.

    def clear(self) -> None:
        self._items.clear()
        self._texts.clear()
        self.size = 0

    def add(self, row: int, index: int, value: float, column: int = TERM) -> None:
        self._items.append((row, index, value, column))
        self.size += 1

    def add_text(self, row: int, seed: int, value: str) -> None:
        value = text.folded(value)
        self._items.append((row, seed, len(value), TEXT))
        self._texts.append((row, seed, len(value), value))
        self.size += text.TERMS_PER_CHARACTER * len(value) + 1

    def write(self, sparse: SparseRows, values: Floats, summary: tuple[int, ...]) -> None:
        """Fill `sparse`, which has room for `size` entries, and the summary in `values`."""
        # Sums depend on their order, which must not be that of a dict's keys.
        self._items.sort()
        points = _NO_TEXT
        if self._texts:
            self._texts.sort()
            points = text.code_points("".join([value for _, _, _, value in self._texts]))
            if not len(self._recent):
                self._recent = np.zeros(2 + RECENT_TERMS, np.int64)
        items = np.array(self._items, ITEM)
        _write(items, points, self._recent, *sparse, values, summary[0] if summary else -1)


@lean_kernel
def _write(
    items: Records,
    points: Indices,
    room: Integers,
    starts: Integers,
    entries: Records,
    values: Floats,
    summary: int,
) -> None:
    span, recent = room[:2], room[2:]
    k = n_entries = n_points = 0
    for i in range(len(values)):
        while k < len(items) and items[k]["row"] == i:
            item = items[k]
            if item["column"] == TEXT:
                span[0], span[1], length = starts[i], n_entries, int(item["value"])
                text.split(
                    points[n_points : n_points + length], item["index"], entries, span, recent
                )
                n_entries, n_points = span[1], n_points + length
            else:
                entry = entries[n_entries]
                entry["index"], entry["column"] = mix(item["index"]), item["column"]
                entry["value"] = min(max(item["value"], -LARGEST_VALUE), LARGEST_VALUE)
                n_entries += 1
            k += 1
        starts[i + 1] = n_entries
        if summary >= 0:
            _summarise(entries[starts[i] : n_entries], values[i, summary : summary + SUMMARY_WIDTH])


@inlined
def _summarise(entries: Records, summary: Floats) -> None:
    """A count sketch. Each term has its own factor, so a tree can tell those in a column apart."""
    for j in range(len(summary)):
        summary[j] = 0
    for entry in entries:
        if entry["column"] == TERM:  # Fragments would drown the words in so few columns.
            bits = np.int64(entry["index"])
            factor = (bits >> 8 & 255) / 128 - 1
            factor += 0.5 if factor >= 0 else -0.5
            summary[bits % SUMMARY_WIDTH] += factor * damped(np.float64(entry["value"]))
