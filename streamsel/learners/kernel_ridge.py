"""Kernel ridge regression on the last few hundred rows: the learner for the first labels."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel, vector_loop
from streamsel.learners.numerics import add_scaled, dot, softmax
from streamsel.learners.scaling import (
    CONSTANT_GAIN,
    SCALE,
    SCALING_ROWS,
    measure,
    standardise,
    with_levels,
)
from streamsel.learners.windowed import WINDOWED, Windowed, keep
from streamsel.rows import Block, Floats, widen

# Higher smooths noisy labels, lower fits clean ones sooner.
RIDGE = 0.8
# The distance between two categories, in standard deviations of a number.
CATEGORY_DISTANCE = 1.7
# Similarity falls by this exponent over the mean distance. Lower is closer to a linear model.
SHARPNESS = 0.8
# Far from all rows, the class shares are smoothed by this many rows: odd rows lean to rare classes.
SMOOTHING = 30.0
# Up to this many rows, the scales are fitted again after each.
FIRST_ROWS = 8
# Then twice for each doubling, and from this many rows once: each fit starts the solution anew.
DOUBLING_FROM = 64
MAX_WINDOW = 4096

# `kept` rows are in the window, and the first `solved` of them are in the solution.
STATE = np.dtype(
    [
        *WINDOWED,
        ("kept", "i8"),
        ("solved", "i8"),
        ("sharpness", "f8"),
        ("forget", "?"),
        ("varied", "?"),
    ],
    align=True,
)
COLUMN = np.dtype(SCALE, align=True)


class KernelRidge(Windowed):
    """Kernel ridge regression on class indicators, with similarity exp(-L1 distance / its mean).

    It is exact on its window, and the strongest learner here up to a few hundred rows. With
    `classes` declared and only one seen, rows unlike the seen ones score higher for the others.

    Parameters
    ----------
    window
        The most rows kept. Time per row grows with its square.
    forget
        Whether a full window drops its oldest quarter. If not, learning ends once the window is
        full and holds two classes, which suits a learner that hands off to a later one.
    classes
        Labels that are known in advance.
    nominal
        Features whose numbers are categories.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = KernelRidge()
    >>> evaluate.progressive_val_score(datasets.Phishing().take(100), model, metrics.Accuracy())
    Accuracy: 85.86%
    """

    def __init__(
        self,
        window: int = 256,
        forget: bool = True,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        if not 4 <= window <= MAX_WINDOW:
            raise ValueError(f"window must be from 4 to {MAX_WINDOW:,}, not {window}")
        self.window, self.forget = window, forget
        self._start(STATE, window)
        self._state["forget"] = forget
        # The columns; the kept rows' places, one line per column; the Cholesky factor, packed by
        # row, with inverted diagonal; each class's coefficients; and each class's mean.
        empty = np.zeros((0, 0), np.float32)
        self._fit: Any = np.zeros(0, COLUMN), empty, empty.ravel(), empty, np.zeros(0)

    def _allocate(self, room: int) -> None:
        columns, places, factor, coefficients, means = self._fit
        room = min(room, self.window)
        self._fit = (
            with_levels(columns, self._levels),
            widen(places, (len(self._levels), room)),
            widen(factor, (room * (room + 1) // 2,)),
            widen(coefficients, (self._n_classes, room)),
            widen(means, (self._n_classes,)),
        )

    def _held(self) -> int:
        return int(self._state["kept"].item())

    def _calls(self, block: Block, out: Floats, learned: Floats) -> tuple[partial[Any], ...]:
        similar, sample = np.empty(len(self._rows[1]), np.float32), np.empty(SCALING_ROWS)
        rows = block.values, block.labels, block.weights
        learn = partial(_learn, rows, learned, self._state, self._rows, self._fit, similar, sample)
        return partial(_predict, block.values, out, self._state, self._fit, similar), learn, learn


@lean_kernel
def _predict(values: Any, out: Any, states: Any, fit: Any, similar: Any) -> None:
    for i in range(len(values)):
        _answer(states[0], fit, values[i], similar, out[i])


@lean_kernel
def _learn(
    block: Any, out: Any, states: Any, rows: Any, fit: Any, similar: Any, sample: Any
) -> int:
    (values, labels, weights), state = block, states[0]
    for i in range(len(values)):
        if state.seen == state.room:
            return len(values) - i
        if len(out):
            _answer(state, fit, values[i], similar, out[i])
        full = state.kept == state.window
        if full and state.varied and not state.forget:
            continue
        if full:
            _drop_oldest(state, rows, state.window // 4)
        keep(state, rows, state.kept, values[i], labels[i], weights[i])
        state.kept += 1
        state.varied |= labels[i] != rows[1][0]
        # Scales are frozen between these sizes, so that a row only extends the solution.
        step = 3 if state.seen < DOUBLING_FROM else 1
        due = state.seen == state.kept and _odd_part(state.seen) <= step
        if full or due or state.seen <= FIRST_ROWS:
            _rescale(state, rows, fit, sample, out.shape[1])
        while state.solved < state.kept:
            _extend(state, rows, fit, similar, out.shape[1])
    return 0


@lean_kernel
def _odd_part(number: int) -> int:
    return number // (number & -number)


@lean_kernel
def place_of(column: Any, value: float) -> float:
    """A value's coordinate. Missing is the centre of a number, and one more category."""
    if math.isnan(value):
        return 0.0
    if column.levels:
        return 2 * CATEGORY_DISTANCE * (value + 1)
    return standardise(value, column.centre, column.gain)


@inlined
def farthest(column: Any) -> float:
    """The most that a column adds to a distance: all categories are equally far apart."""
    return CATEGORY_DISTANCE if column.levels else 1e9


@lean_kernel
def _compare(state: Any, fit: Any, row: Any, similar: Any) -> None:
    """The row's similarity to each solved one."""
    columns, places = fit[0], fit[1]
    for i in range(state.solved):
        similar[i] = 0
    for j in range(len(columns)):
        place = np.float32(place_of(columns[j], row[j]))
        limit = np.float32(farthest(columns[j]))
        add_distances(similar[: state.solved], place, places[j], limit)
    _decay(similar[: state.solved], np.float32(state.sharpness))


@vector_loop
def _decay(distances: Any, rate: Any) -> None:
    """exp(-rate x distance) in place, as a short series squared four times, which vectorises."""
    for i in range(len(distances)):
        x = min(np.float64(rate * distances[i]), 20.0) / 16
        root = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        distances[i] = np.float32(1) / np.float32(root**16)


@vector_loop
def add_distances(totals: Any, place: Any, places: Any, limit: Any) -> None:
    for i in range(min(len(totals), len(places))):
        totals[i] += min(abs(place - places[i]), limit)


@lean_kernel
def _regress(state: Any, fit: Any, similar: Any, k: int) -> float:
    return fit[4][k] + dot(fit[3][k], similar[: state.solved])


@lean_kernel
def _answer(state: Any, fit: Any, row: Any, similar: Any, out: Any) -> None:
    _compare(state, fit, row, similar)
    # The slope at which an indicator's regression is about a calibrated probability.
    slope = 3.5 + 1.3 * math.log(len(out))
    for k in range(len(out)):
        out[k] = slope * _regress(state, fit, similar, k)
    softmax(out)


@lean_kernel
def _extend(state: Any, rows: Any, fit: Any, similar: Any, n_classes: int) -> None:
    """Add the next kept row to the factor and the coefficients, in time quadratic in rows."""
    columns, places, factor, coefficients, _ = fit
    n = state.solved
    row, label, weight = rows[0][n], rows[1][n], rows[2][n]
    _compare(state, fit, row, similar)
    newest = factor[n * (n + 1) // 2 :]
    variance = 1 + RIDGE / min(max(weight, 1e-6), 100.0)
    for i in range(n):
        line = factor[i * (i + 1) // 2 :]
        newest[i] = (similar[i] - dot(line[:i], newest)) * line[i]
        variance -= newest[i] * newest[i]
    variance = max(variance, 1e-3)
    newest[n] = 1 / math.sqrt(variance)
    for k in range(n_classes):
        coefficients[k, n] = ((k == label) - _regress(state, fit, similar, k)) / variance
    for i in range(n):
        similar[i] = newest[i]
    for i in range(n - 1, -1, -1):
        line = factor[i * (i + 1) // 2 :]
        solved = similar[i] * line[i]
        similar[i] = solved
        add_scaled(similar[:i], -solved, line)
    for k in range(n_classes):
        add_scaled(coefficients[k], -coefficients[k, n], similar[:n])
    for j in range(len(columns)):
        places[j, n] = place_of(columns[j], row[j])
    state.solved += 1


@lean_kernel
def _rescale(state: Any, rows: Any, fit: Any, sample: Any, n_classes: int) -> None:
    """Fit the scales, the mean distance and the class means again, and drop the solution."""
    values, labels, weights = rows
    columns, means, n = fit[0], fit[4], state.kept
    distance, n_pairs = 0.0, 0
    for j in range(len(columns)):
        column = columns[j]
        if not column.levels:
            column.centre, column.gain = measure(values, n, j, sample)
            if column.gain == CONSTANT_GAIN and state.varied and state.seen <= FIRST_ROWS:
                column.gain = 0.0  # It cannot tell the classes apart, and would only fade a row.
        limit, n_pairs = farthest(column), 0
        for apart in range(1, min(n, 2 + 64 // n)):
            for i in range(n):
                other = (i + apart + max(n // 2 - 8, 0)) % n
                gap = place_of(column, values[i, j]) - place_of(column, values[other, j])
                distance += min(abs(gap), limit)
                n_pairs += 1
    state.sharpness = SHARPNESS / (distance / n_pairs if distance else max(len(columns), 1))
    total = SMOOTHING
    for k in range(n_classes):
        means[k] = SMOOTHING / n_classes
    for i in range(n):
        means[labels[i]] += weights[i]
        total += weights[i]
    for k in range(n_classes):
        means[k] /= total
    state.solved = 0


@lean_kernel
def _drop_oldest(state: Any, rows: Any, count: int) -> None:
    values, labels, weights = rows
    state.kept -= count
    for i in range(state.kept):
        for j in range(values.shape[1]):
            values[i, j] = values[i + count, j]
        labels[i], weights[i] = labels[i + count], weights[i + count]
