"""Adaptive conformal intervals around a numeric prediction.

A forest learns how large each row's error tends to be. An interval is a multiple of that size.
Each miss raises the multiple and each hit lowers it, so the share of hits follows the level
however the stream drifts: the quantile tracking of Angelopoulos, Candès and Tibshirani (2023).

Learning only keeps the last errors. The forest reads them when an interval is asked for.
"""

import math

import numpy as np

from streamsel.compiling import Floats, Records, lean_kernel
from streamsel.learners.forest import Forest
from streamsel.learners.window import Rows, Window, affordable_rows, store_row
from streamsel.rows import Block, Schema
from streamsel.saving import array, saved
from streamsel.selection.mixing import REHEARSED, Served
from streamsel.selection.score_sums import Log

# More give better first intervals after a long silence, in a longer pause.
KEPT_ERRORS = 4096
# With fewer errors than this, an interval is the whole line.
FEWEST_ERRORS = 2
# The levels whose multiples are tracked. Those in between are interpolated.
LEVELS = np.array([0.1, 0.3, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999])
# The step of a multiple's logarithm. Larger follows drift sooner, and makes widths jitter.
STEP = 0.015
# A multiple starts as for errors with an exponential tail, and stays within this factor of that.
FIRST_MULTIPLES, FARTHEST = -1.2 * np.log1p(-LEVELS), 1000.0
# No row's size is below this share of the labels' usual one, in square roots.
SMALLEST_SHARE = 0.2


@saved(
    errors=Window,
    _sizes=Forest,
    _levels=array(np.int64, None),
    _multiples=array(np.float64, len(LEVELS)),
    _n_read=int,
)
class Intervals:
    """Owns the last rows that were scored, and what has been learned from their errors.

    Attributes
    ----------
    errors
        Its labels are the errors, and its weights the predictions.
    """

    def __init__(self) -> None:
        self.errors = Window(KEPT_ERRORS, rows=Rows.empty(np.float64))
        self._sizes, self._levels = Forest(n_trees=16, window=2048), np.zeros(0, np.int64)
        self._multiples = FIRST_MULTIPLES.copy()
        self._n_read = 1  # The first row is predicted from nothing.

    def make_room(self, n: int, until: int, n_columns: int) -> None:
        """After `n` examples, make room up to row `until`."""
        self.errors.seen = n
        self.errors.shrink(affordable_rows(KEPT_ERRORS, n_columns))
        self.errors.reserve(max(until, 64), n_columns)

    def half_widths(
        self, n: int, schema: Schema, values: Floats, predictions: Floats, level: float
    ) -> Floats:
        """For some rows and their predictions, after `n` examples."""
        if n <= FEWEST_ERRORS:
            return np.full(len(values), math.inf)
        self._catch_up(n, schema)
        roots = np.empty((len(values), 1))
        self._sizes.predict_block(_with_predictions(values, predictions, predictions), roots)
        tail = -math.log1p(-level)
        ratio = np.interp(tail, -np.log1p(-LEVELS), np.sort(self._multiples))
        inside = min(max(tail, -math.log1p(-LEVELS[0])), -math.log1p(-LEVELS[-1]))
        return self._sizes_from(roots) * (ratio * tail / inside)

    def _catch_up(self, n: int, schema: Schema) -> None:
        levels = np.append(0, schema.levels)
        if not np.array_equal(levels, self._levels):
            self._levels, features = levels, ("prediction", *schema.features)
            self._sizes.reshape(Schema(features, levels, schema.classes, loss="rmse"))
        first = max(self._n_read, n - self.errors.capacity)
        if first < n:
            slots = np.arange(first, n) % self.errors.capacity
            values, errors, predictions = self.errors.rows.select(slots)
            block = _with_predictions(values[:, : len(levels) - 1], predictions, abs(errors) ** 0.5)
            roots = np.empty((len(block), 1))
            self._sizes.learn_block(block, roots)
            _track(errors, self._sizes_from(roots), first, self._multiples)
            self._n_read = n

    def _sizes_from(self, roots: Floats) -> Floats:
        """The forest learns square roots, on which a few large errors weigh less."""
        return np.maximum(roots[:, 0], SMALLEST_SHARE * self._sizes.usual_label) ** 2


def _with_predictions(values: Floats, predictions: Floats, labels: Floats) -> Block:
    wider = np.empty((len(values), 1 + values.shape[1]))
    wider[:, 0], wider[:, 1:] = predictions, values
    return Block(wider, labels, np.ones(len(values)))


@lean_kernel
def keep_errors(rows: Rows, served: Served, states: Records, log: Log, errors: Rows) -> None:
    """Keep the rows that the pool has just learned, with the answers that it logged."""
    n = states[0].seen
    for i in range(len(rows.labels)):
        n -= served.rows[i].timing != REHEARSED
    for i in range(len(rows.labels)):
        if served.rows[i].timing != REHEARSED:
            prediction = log.answers[-1, 0, n % len(log.outcomes)]
            error = rows.labels[i] - prediction
            store_row(errors, n % len(errors.labels), rows.values[i], error, prediction)
            n += 1


@lean_kernel
def _track(errors: Floats, sizes: Floats, first: int, multiples: Floats) -> None:
    for i in range(len(errors)):
        step = max(STEP, 1 / math.sqrt(first + i + 1))
        for k in range(len(LEVELS) if sizes[i] else 0):
            missed = abs(errors[i]) > multiples[k] * sizes[i]
            multiple = multiples[k] * math.exp(step * (missed - (1 - LEVELS[k])))
            usual = FIRST_MULTIPLES[k]
            multiples[k] = min(max(multiple, usual / FARTHEST), usual * FARTHEST)
