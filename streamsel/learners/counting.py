"""Learners that count classes in cells, and redraw the cells from a window of recent rows."""

import abc
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from streamsel.learners.base import Learner
from streamsel.learners.cells import recount
from streamsel.rows import Block, Floats, Integers, Schema, widen

# Cuts are redrawn after every row up to this many rows, or values if that comes first.
EXACT_ROWS, EXACT_VALUES = 256, 8192
# The default window: more rows place cuts better, and make the pause of a redraw longer.
WINDOW_ROWS, WINDOW_VALUES = 8192, 1 << 18
# Most rows between two reviews, and so the longest that a new feature waits for its cuts.
LONGEST_STEP = 1024
# Past the window, a feature or class whose weight has grown this many times forces a redraw.
OUTGROWN = 4


class Counting(Learner):
    """Every row updates the counts at once. Only the cuts between cells wait for a redraw.

    Cuts are redrawn after each of the first 256 rows (fewer beyond 32 features), then at least
    four times per doubling. While the window holds every row, a redraw gives exactly the batch
    model. After that the old counts are shared out among the new cells, which blurs them a
    little, so redraws come only at powers of two, or for a new feature or class.
    """

    _exact_rows = EXACT_ROWS

    def __init__(
        self, window: int | None, classes: Iterable[Any] | None, nominal: Iterable[Hashable] | None
    ) -> None:
        if window is not None and (not isinstance(window, Integral) or window < EXACT_ROWS):
            raise ValueError(f"window must be a whole number from {EXACT_ROWS} up, not {window!r}")
        super().__init__(classes, nominal)
        self.window = None if window is None else int(window)
        self._seen = 0

    @abc.abstractmethod
    def _run(self, block: Block, out: Floats, learn: bool) -> None:
        """For each row: predict it if `out` has rows; then count and keep it if `learn`."""

    @abc.abstractmethod
    def _redraw(self, kept: Floats) -> None:
        """Choose cuts and pass them to `_recount`. A kept row ends with its label and weight."""

    def refresh(self) -> None:
        """Redraw the cuts now. Within the window, this gives the batch model of all rows so far."""
        with self._lock:
            if self._seen:
                self._redraw(self._kept[: self._seen])

    def _start(self) -> None:
        self._starts = np.zeros(1, np.int64)
        self._edges = np.zeros(0)
        self._counts = np.zeros((0, 0))
        self._totals = np.zeros(0)
        self._kept = np.zeros((1, 2))
        self._drawn_for: dict[str, Floats] = {}
        self._due = 1

    def reshape(self, schema: Schema) -> None:
        if not self._seen:
            self._start()
        width, known = len(schema.levels), len(self._starts) - 1
        self._numeric = np.flatnonzero(schema.levels == 0)
        self._totals = widen(self._totals, (len(schema.classes),))
        self._counts = widen(self._counts, (0, len(self._totals)))
        sizes = np.maximum(schema.levels + 1, 2)
        sizes[:known] = np.maximum(sizes[:known], np.diff(self._starts))
        if sizes.sum() > len(self._edges):
            starts = np.concatenate([[0], np.cumsum(sizes)])
            shifts = np.repeat(starts[:known] - self._starts[:-1], np.diff(self._starts))
            self._move_cells(np.arange(len(shifts)) + shifts, starts[-1])
            self._starts = starts
            self._counts[starts[known:-1]] = self._totals  # Earlier rows lacked the new columns.
            self._edges[starts[self._numeric]] = -np.inf
            self._edges[starts[self._numeric + 1] - 1] = np.inf
        fitting = 1 << (WINDOW_VALUES // max(width, 1)).bit_length() >> 1
        self._window = self.window or max(EXACT_ROWS, min(fitting, WINDOW_ROWS))
        if width + 2 > self._kept.shape[1]:
            old = self._kept[: self._window]
            self._kept = np.full((len(old), max(width, known + known // 4) + 2), np.nan)
            self._kept[:, :known], self._kept[:, -2:] = old[:, :known], old[:, -2:]
        self._kept = self._kept[: self._window]

    def predict_block(self, block: Block, out: Floats) -> None:
        if self._seen:
            self._run(block, out, False)
        else:
            out[:] = 1 / out.shape[1]

    def learn_block(self, block: Block, out: Floats) -> None:
        start, n_rows = 0, len(block.labels)
        if self._seen + n_rows < self._due:
            self._run(block, out, True)
            self._seen += n_rows
            return
        if not len(out):  # Nobody sees the redraws before the last exact one.
            last = min(self._seen + n_rows, self._window)
            self._plan(max(self._due, last - last % self._step(last)))
        while start < n_rows:
            stop = min(n_rows, start + self._due - self._seen)
            piece = block if stop - start == n_rows else block.slice(start, stop)
            self._run(piece, out[start:stop], True)
            self._seen += stop - start
            if self._seen == self._due:
                self._review()
            start = stop

    def _move_cells(self, places: Integers, n_cells: int) -> None:
        edges, counts = np.full(n_cells, np.nan), np.zeros((n_cells, len(self._totals)))
        edges[places], counts[places] = self._edges, self._counts
        self._edges, self._counts = edges, counts

    def _recount(self, cuts: Floats, kept: Floats) -> None:
        self._starts, self._edges, self._counts = recount(
            self._starts, self._edges, self._counts, cuts, kept, len(kept) == self._seen
        )

    def _step(self, seen: int) -> int:
        exact = min(self._exact_rows, max(EXACT_VALUES // max(len(self._starts) - 1, 1), 16))
        return 1 if seen < exact else min(1 << seen.bit_length() - 3, LONGEST_STEP)

    def _plan(self, due: int) -> None:
        """Set the next review, and make room for the rows until then."""
        self._due = due
        if len(self._kept) < min(due, self._window):
            room = min(1 << (due - 1).bit_length(), self._window)
            kept = np.full((room, self._kept.shape[1]), np.nan)
            kept[: len(self._kept)] = self._kept
            self._kept = kept

    def _review(self) -> None:
        seen = self._seen
        if seen < self._window or self._is_stale():
            self._redraw(self._kept[:seen])
        self._plan(seen + self._step(seen) - seen % self._step(seen))

    def _is_stale(self) -> bool:
        """Whether to redraw once the window is full. If so, notes the weights for next time."""
        missing = self._counts[self._starts[:-1]]
        weights = {"classes": self._totals.copy(), "columns": (self._totals - missing).sum(axis=1)}
        stale = self._seen == self._window or self._seen.bit_count() == 1
        for name, now in weights.items():
            then = widen(self._drawn_for.get(name, now[:0]), now.shape)[: len(now)]
            stale = stale or bool((now > OUTGROWN * then).any())
        if stale:
            self._drawn_for = weights
        return stale
