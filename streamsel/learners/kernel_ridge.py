"""Kernel ridge regression on the last few hundred rows: the learner for the first labels."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Record,
    Records,
    Singles,
    inlined,
    lean_kernel,
    vector_loop,
)
from streamsel.learners import ridge_outputs as outputs
from streamsel.learners.numerics import add_scaled, dot
from streamsel.learners.scaling import (
    CONSTANT_GAIN,
    SCALE,
    SCALING_ROWS,
    measure,
    standardise,
    with_levels,
)
from streamsel.learners.target import Target, observe
from streamsel.learners.window import Rows, store_row
from streamsel.learners.windowed import WINDOWED, KernelCalls, Windowed, keep_row
from streamsel.rows import Block, widen
from streamsel.saving import array, record, saved

# The distance between two categories, in standard deviations of a number.
CATEGORY_DISTANCE = 1.7
# Similarity falls by this exponent over the mean distance. Lower is closer to a linear model.
SHARPNESS = 0.8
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


class Solution(NamedTuple):
    """The regression on the solved rows.

    Attributes
    ----------
    places
        Shape (columns, rows): each row's coordinates.
    factor
        The Cholesky factor of the similarities, packed by row, with its diagonal inverted.
    coefficients
        Shape (outputs, rows).
    means
        Each output's value far from all rows. For a number, that and its unit.
    """

    columns: Records
    places: Singles
    factor: Singles
    coefficients: Singles
    means: Floats


@saved(
    window=object,
    forget=object,
    _state=array(STATE, 1),
    _solution=record(
        Solution,
        columns=array(COLUMN, None),
        places=array(np.float32, None, None),
        factor=array(np.float32, None),
        coefficients=array(np.float32, None, None),
        means=array(np.float64, None),
    ),
)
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
        empty = np.zeros((0, 0), np.float32)
        self._solution = Solution(np.zeros(0, COLUMN), empty, empty.ravel(), empty, np.zeros(0))

    def _allocate(self, room: int) -> None:
        columns, places, factor, coefficients, means = self._solution
        room = min(room, self.window)
        self._solution = Solution(
            with_levels(columns, self._levels),
            widen(places, (len(self._levels), room)),
            widen(factor, (room * (room + 1) // 2,)),
            widen(coefficients, (self._n_classes, room)),
            widen(means, (self._n_classes + len(self._target),)),
        )

    def _bound_window(self) -> None:
        """The window is the model, so it stays as long as it was asked to be."""

    def _held(self) -> int:
        return int(self._state["kept"].item())

    def _calls(self, block: Block, out: Floats, learned: Floats) -> KernelCalls:
        similar, sample = np.empty(len(self._rows.labels), np.float32), np.empty(SCALING_ROWS)
        state, solution, target = self._state, self._solution, self._target
        learn = partial(
            _learn, Rows.of(block), learned, state, self._rows, solution, similar, sample, target
        )
        predict = partial(_predict, block.values, out, state, solution, similar, target)
        return KernelCalls(predict, learn, learn)


@lean_kernel
def _predict(
    values: Floats,
    out: Floats,
    states: Records,
    solution: Solution,
    similar: Singles,
    target: Target,
) -> None:
    for i in range(len(values)):
        _answer(states[0], solution, values[i], similar, target, out[i])


@lean_kernel
def _learn(
    block: Rows,
    out: Floats,
    states: Records,
    rows: Rows,
    solution: Solution,
    similar: Singles,
    sample: Floats,
    target: Target,
) -> int:
    (values, labels, weights), state = block, states[0]
    for i in range(len(values)):
        if state.seen == state.room:
            return len(values) - i
        if len(out):
            _answer(state, solution, values[i], similar, target, out[i])
        full = state.kept == state.window
        if full and state.varied and not state.forget:
            continue
        if full:
            _drop_oldest(state, rows, state.window // 4)
        label = observe(target, labels[i], labels[i], rows.labels)
        keep_row(state, rows, state.kept, values[i], label, weights[i])
        state.kept += 1
        state.varied |= label != rows.labels[0]
        # Scales are frozen between these sizes, so that a row only extends the solution.
        step = 3 if state.seen < DOUBLING_FROM else 1
        due = state.seen == state.kept and _odd_part(state.seen) <= step
        if full or due or state.seen <= FIRST_ROWS:
            _rescale(state, rows, solution, sample)
            outputs.fit_means(target, rows, state.kept, solution.means, out.shape[1])
        while state.solved < state.kept:
            _extend(state, rows, solution, similar, target, out.shape[1])
    return 0


@lean_kernel
def _odd_part(number: int) -> int:
    return number // (number & -number)


@lean_kernel
def place_of(column: Record, value: float) -> float:
    """A value's coordinate. Missing is the centre of a number, and one more category."""
    if math.isnan(value):
        return 0.0
    if column.levels:
        return 2 * CATEGORY_DISTANCE * (value + 1)
    return np.float64(standardise(value, column.centre, column.gain))


@inlined
def farthest(column: Record) -> float:
    """The most that a column adds to a distance: all categories are equally far apart."""
    return CATEGORY_DISTANCE if column.levels else 1e9


@lean_kernel
def _compare(state: Record, solution: Solution, row: Floats, similar: Singles) -> None:
    """The row's similarity to each solved one."""
    columns, places = solution.columns, solution.places
    for i in range(state.solved):
        similar[i] = 0
    for j in range(len(columns)):
        place = np.float32(place_of(columns[j], row[j]))
        limit = np.float32(farthest(columns[j]))
        add_distances(similar[: state.solved], place, places[j], limit)
    _decay(similar[: state.solved], np.float32(state.sharpness))


@vector_loop
def _decay(distances: Singles, rate: np.float32) -> None:
    """exp(-rate x distance) in place, as a short series squared four times, which vectorises."""
    for i in range(len(distances)):
        x = min(np.float64(rate * distances[i]), 20.0) / 16
        root = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        distances[i] = np.float32(1) / np.float32(root**16)


@vector_loop
def add_distances(totals: Singles, place: np.float32, places: Singles, limit: np.float32) -> None:
    for i in range(min(len(totals), len(places))):
        totals[i] += min(abs(place - places[i]), limit)


@lean_kernel
def _regress(state: Record, solution: Solution, similar: Singles, k: int) -> float:
    return np.float64(dot(solution.coefficients[k], similar[: state.solved]))


@lean_kernel
def _answer(
    state: Record, solution: Solution, row: Floats, similar: Singles, target: Target, out: Floats
) -> None:
    _compare(state, solution, row, similar)
    for k in range(len(out)):
        out[k] = _regress(state, solution, similar, k)
    outputs.to_answer(target, solution.means, out)


@lean_kernel
def _extend(
    state: Record, rows: Rows, solution: Solution, similar: Singles, target: Target, n_classes: int
) -> None:
    """Add the next kept row to the factor and the coefficients, in time quadratic in rows."""
    columns, places, factor, coefficients, means = solution
    n = state.solved
    row, label, weight = rows.values[n], rows.labels[n], rows.weights[n]
    _compare(state, solution, row, similar)
    newest = factor[n * (n + 1) // 2 :]
    variance = 1 + outputs.ridge(target) / min(max(weight, 1e-6), 100.0)
    for i in range(n):
        line = factor[i * (i + 1) // 2 :]
        newest[i] = (similar[i] - dot(line[:i], newest)) * line[i]
        variance -= newest[i] * newest[i]
    variance = max(variance, 1e-3)
    newest[n] = 1 / math.sqrt(variance)
    for k in range(n_classes):
        residual = outputs.residual(target, means, label, k, _regress(state, solution, similar, k))
        coefficients[k, n] = residual / variance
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
def _rescale(state: Record, rows: Rows, solution: Solution, sample: Floats) -> None:
    """Fit the scales and the mean distance again, and drop the solution."""
    values, columns, n = rows.values, solution.columns, state.kept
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
    state.solved = 0


@lean_kernel
def _drop_oldest(state: Record, rows: Rows, count: int) -> None:
    state.kept -= count
    for slot in range(state.kept):
        old = slot + count
        store_row(rows, slot, rows.values[old], rows.labels[old], rows.weights[old])
