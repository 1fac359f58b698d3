"""The sparse part of a block: compressed sparse rows of hashed features."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsel.compiling import inlined

# `index` is a hash, the same in every process. An id names the dense `column` that it belongs to.
ENTRY = np.dtype([("index", "u4"), ("value", "f4"), ("column", "i4")])
# The `column` of a word, a tag or a sparse feature; and of a pair of words or a piece of one.
TERM, FRAGMENT = -1, -2

type Entries = NDArray[np.void]


class SparseRows(NamedTuple):
    """Row i holds `entries[starts[i] : starts[i + 1]]`. Entries outside the rows mean nothing."""

    starts: NDArray[np.int64]
    entries: Entries

    @staticmethod
    def empty(n_rows: int, room: int = 0) -> SparseRows:
        """Rows without entries, and room for this many."""
        return SparseRows(np.zeros(n_rows + 1, np.int64), np.zeros(room, ENTRY))

    @staticmethod
    def concatenate(parts: Sequence[SparseRows]) -> SparseRows:
        """The rows of all parts, in new arrays."""
        lengths = np.concatenate([np.diff(part.starts) for part in parts])
        entries = np.concatenate([part.used for part in parts])
        return SparseRows(np.cumulative_sum(lengths, include_initial=True), entries)

    @property
    def used(self) -> Entries:
        """The entries of all rows."""
        return self.entries[self.starts[0] : self.starts[-1]]

    @property
    def nbytes(self) -> int:
        """The memory that a copy takes."""
        return self.starts.nbytes + self.used.nbytes

    def slice(self, start: int, stop: int) -> SparseRows:
        """A view of some consecutive rows."""
        return SparseRows(self.starts[start : stop + 1], self.entries)

    def take(self, rows: NDArray[np.int64]) -> SparseRows:
        """A copy of the rows at these positions."""
        firsts = self.starts[:-1][rows]
        lengths = self.starts[1:][rows] - firsts
        starts = np.cumulative_sum(lengths, include_initial=True)
        positions = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)
        return SparseRows(starts, self.entries.take(positions))


@inlined
def mix(bits: int) -> int:
    """Scramble the lowest 32 bits, so that similar numbers give unrelated hashes."""
    bits &= 0xFFFF_FFFF
    bits = (bits ^ bits >> 16) * 0x45D9F3B & 0xFFFF_FFFF
    bits = (bits ^ bits >> 16) * 0x45D9F3B & 0xFFFF_FFFF
    return bits ^ bits >> 16


@inlined
def damped(value: float) -> float:
    """A term's value, growing only slowly beyond 1, so that no count drowns the other terms."""
    return value if abs(value) <= 1 else math.copysign(1 + math.log(abs(value)), value)
