"""Learners that count classes in bins, and redraw the bins from a window of recent rows."""

import abc
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
)
from streamsel.learners.base import Learner
from streamsel.learners.histograms import Histograms, recount
from streamsel.learners.window import Rows, Window
from streamsel.rows import Block, Schema, widen
from streamsel.saving import array, dict_of, record, saved

# Cuts are redrawn after every row up to this many rows, or values if that comes first.
EXACT_ROWS, EXACT_VALUES = 256, 8192
# The default window: more rows place cuts better, and make the pause of a redraw longer.
WINDOW_ROWS, WINDOW_VALUES = 8192, 1 << 18
# Most rows between two reviews, and so the longest that a new feature waits for its cuts.
LONGEST_STEP = 1024
# Past the window, a feature or class whose weight has grown this many times forces a redraw.
OUTGROWN = 4


@saved(
    window=int | None,
    _recent=Window,
    _histograms=record(
        Histograms,
        starts=array(np.int64, None),
        edges=array(np.float64, "bins"),
        counts=array(np.float64, "bins", "classes"),
        totals=array(np.float64, "classes"),
    ),
    _numeric=array(np.int64, None),
    _drawn_for=dict_of(array(np.float64, None)),
    _due=int,
)
class Counting(Learner):
    """Every row updates the counts at once. Only the cuts between bins wait for a redraw.

    Cuts are redrawn after each of the first 256 rows (fewer beyond 32 features), then at least
    four times per doubling. While the window holds every row, a redraw gives exactly the batch
    model. After that the old counts are shared out among the new bins, which blurs them a
    little, so redraws come only at powers of two, or for a new feature or class.
    """

    def __init__(
        self, window: int | None, classes: Iterable[Any] | None, nominal: Iterable[Hashable] | None
    ) -> None:
        if window is not None and (not isinstance(window, Integral) or window < EXACT_ROWS):
            raise ValueError(f"window must be a whole number from {EXACT_ROWS} up, not {window!r}")
        super().__init__(classes, nominal)
        self.window = None if window is None else int(window)
        self._start()

    @abc.abstractmethod
    def _run(self, block: Block, out: Floats, learn: bool) -> None:
        """For each row: predict it if `out` has rows; then count and keep it if `learn`.

        Its kernel takes arrays one by one: each named tuple would add a tenth to a row's time.
        """

    @abc.abstractmethod
    def _redraw(self, kept: Rows) -> None:
        """Choose cuts and pass them to `_recount`."""

    def refresh(self) -> None:
        """Redraw the cuts now. Within the window, this gives the batch model of all rows so far."""
        with self._lock:
            if self._recent.seen:
                self._redraw(self._recent.held())

    def _start(self) -> None:
        self._recent = Window(self.window or WINDOW_ROWS)
        starts = np.zeros(1, np.int64)
        self._histograms = Histograms(starts, np.zeros(0), np.zeros((0, 0)), np.zeros(0))
        self._numeric = np.zeros(0, np.int64)
        self._drawn_for: dict[str, Floats] = {}
        self._due = 1

    def reshape(self, schema: Schema) -> None:
        if not self._recent.seen:
            self._start()
        starts, edges, counts, totals = self._histograms
        width, known = len(schema.levels), len(starts) - 1
        self._numeric = np.flatnonzero(schema.levels == 0)
        totals = widen(totals, (len(schema.classes),))
        self._histograms = Histograms(starts, edges, widen(counts, (0, len(totals))), totals)
        sizes = np.maximum(schema.levels + 1, 2)
        sizes[:known] = np.maximum(sizes[:known], np.diff(starts))
        if sizes.sum() > len(edges):
            new_starts = np.concatenate([[0], np.cumsum(sizes)])
            shifts = np.repeat(new_starts[:known] - starts[:-1], np.diff(starts))
            self._move_bins(np.arange(len(shifts)) + shifts, new_starts)
        if self.window is None:
            fitting = 1 << (WINDOW_VALUES // max(width, 1)).bit_length() >> 1
            self._recent.shrink(max(EXACT_ROWS, fitting))
        self._recent.reserve(self._due, width)

    def predict_block(self, block: Block, out: Floats) -> None:
        if self._recent.seen:
            self._run(block, out, False)
        else:
            out[:] = 1 / out.shape[1]

    def learn_block(self, block: Block, out: Floats) -> None:
        start, n_rows = 0, len(block.labels)
        if self._recent.seen + n_rows < self._due:
            self._run(block, out, True)
            self._recent.seen += n_rows
            return
        if not len(out):  # Nobody sees the redraws before the last exact one.
            last = min(self._recent.seen + n_rows, self._recent.capacity)
            self._plan(max(self._due, last - last % self._step(last)))
        while start < n_rows:
            stop = min(n_rows, start + self._due - self._recent.seen)
            piece = block if stop - start == n_rows else block.slice(start, stop)
            self._run(piece, out[start:stop], True)
            self._recent.seen += stop - start
            if self._recent.seen == self._due:
                self._review()
            start = stop

    def _move_bins(self, places: Integers, starts: Integers) -> None:
        """Spread the bins out to these places, among those of new columns and categories."""
        old = self._histograms
        edges, counts = np.full(starts[-1], np.nan), np.zeros((starts[-1], len(old.totals)))
        edges[places], counts[places] = old.edges, old.counts
        counts[starts[len(old.starts) - 1 : -1]] = (
            old.totals
        )  # Earlier rows lacked the new columns.
        edges[starts[self._numeric]] = -np.inf
        edges[starts[self._numeric + 1] - 1] = np.inf
        self._histograms = Histograms(starts, edges, counts, old.totals)

    def _recount(self, cuts: Floats, kept: Rows) -> None:
        complete = len(kept.labels) == self._recent.seen
        old = self._histograms
        self._histograms = Histograms(*recount(old, cuts, kept, complete), old.totals)

    def _exact_rows(self) -> int:
        """Up to so many rows, cuts are redrawn after each."""
        n_columns = len(self._histograms.starts) - 1
        return min(EXACT_ROWS, max(EXACT_VALUES // max(n_columns, 1), 16))

    def _step(self, seen: int) -> int:
        return 1 if seen < self._exact_rows() else min(1 << seen.bit_length() - 3, LONGEST_STEP)

    def _plan(self, due: int) -> None:
        """Set the next review, and make room for the rows until then."""
        self._due = due
        self._recent.reserve(due)

    def _review(self) -> None:
        seen = self._recent.seen
        if seen < self._recent.capacity or self._is_stale():
            self._redraw(self._recent.held())
        step = self._step(seen)
        self._plan(seen + step - seen % step)

    def _is_stale(self) -> bool:
        """Whether to redraw once the window is full. If so, notes the weights for next time."""
        histograms, seen = self._histograms, self._recent.seen
        present = histograms.totals - histograms.counts[histograms.starts[:-1]]
        weights = {"classes": histograms.totals.copy(), "columns": present.sum(axis=1)}
        stale = seen == self._recent.capacity or seen.bit_count() == 1
        for name, now in weights.items():
            then = widen(self._drawn_for.get(name, now[:0]), now.shape)[: len(now)]
            stale = stale or bool((now > OUTGROWN * then).any())
        if stale:
            self._drawn_for = weights
        return stale
