"""A small neural network, trained by gradient descent on each row and a few earlier ones."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.compiling import kernel, lean_kernel
from streamsel.learners.base import Learner
from streamsel.learners.numerics import PROGRESS, below, new_state, softmax, uniform
from streamsel.learners.scaling import (
    CONSTANT_GAIN,
    SCALE,
    SCALING_ROWS,
    measure,
    standardise,
    with_levels,
)
from streamsel.learners.window import Window, keep
from streamsel.rows import Block, Floats, Schema, widen
from streamsel.rows.encoder import OWN_CODES

# Units per hidden layer. More fit many classes better; time grows with the square.
UNITS = 64
# Earlier rows trained on beside each new one: more need fewer labels, and more time.
REPLAYS = 3
WINDOW = 4096
# The step size halves at three times this age: sooner is more precise, later adapts faster.
SETTLING_AGE = 2000
MAX_AGE = 1_000_000
INPUT_STEP, UPPER_STEP = 0.6, 1.0
# Errors in a probability smaller than this are not worth a backward pass.
NEGLIGIBLE = 0.002
RESCALE_EVERY = 512

# `age` counts the rows since the stream last seemed to change.
STATE = np.dtype([*PROGRESS, ("age", "f8"), ("fast_loss", "f8"), ("slow_loss", "f8")], align=True)
# A number has two inputs from `first`: its value, and "is missing". A category has one per code.
COLUMN = np.dtype([*SCALE, ("first", "i8")], align=True)
SIGNAL = np.dtype([("input", "i4"), ("level", "f4")])
# Lines of the work array. The top layer is the first plus the second.
FIRST, SECOND, TOP, BLAME = range(4)
ZERO = np.float32(0)


class Network(Learner):
    """A network of two hidden layers that scales its own inputs and keeps all it learns.

    It fits smooth and linear boundaries that trees only approximate. Its steps shrink as a
    steady stream goes on, and grow again when its loss jumps.

    Parameters
    ----------
    classes
        Labels that are known in advance.
    nominal
        Features whose numbers are categories.
    seed
        For the starting weights and the choice of rows to train on again.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), Network(), metrics.Accuracy())
    >>> round(score.get(), 1)
    0.9
    """

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        self.seed = seed
        self._kept = Window(WINDOW)
        self._state = new_state(STATE, seed)
        # The columns, then the weights from the inputs (0 is a constant), between the hidden
        # layers, and to the classes.
        layers = [np.zeros((size, UNITS), np.float32) for size in (1, UNITS, 0)]
        self._layers: Any = np.zeros(0, COLUMN), *layers

    def reshape(self, schema: Schema) -> None:
        before, inputs, middle, outputs = self._layers
        columns = with_levels(before, schema.levels)
        sizes = _count_inputs(columns)
        columns["first"] = 1 + np.cumsum(sizes) - sizes
        # Only a category that outgrew its room shifts the inputs after it.
        moved = np.repeat(columns["first"][: len(before)] - before["first"], _count_inputs(before))
        inputs = widen(inputs, (1 + int(sizes.sum()), 0))
        if moved.any():
            old = np.arange(1, 1 + len(moved))
            weights = inputs[old]
            inputs[1:] = 0
            inputs[old + moved] = weights
        self._layers = columns, inputs, middle, widen(outputs, (len(schema.classes), 0))
        self._kept.allocate(len(columns))

    def predict_block(self, block: Block, out: Floats) -> None:
        _predict(block.values, out, self._layers)

    def learn_block(self, block: Block, out: Floats) -> None:
        if self._kept.expect(len(block.labels)):
            self._kept.allocate(block.values.shape[1])
        rows = self._kept.rows
        _learn(block.values, block.labels, block.weights, out, self._state, rows, self._layers)


def _count_inputs(columns: Any) -> Any:
    return np.where(columns["levels"], np.minimum(columns["levels"], OWN_CODES), 2)


@kernel
def _predict(values: Any, out: Any, layers: Any) -> None:
    signals, work = np.empty(values.shape[1] + 1, SIGNAL), np.empty((4, UNITS), np.float32)
    for i in range(len(values)):
        _forward(layers, signals[: _read(layers[0], values[i], signals)], work, out[i])


@kernel
def _learn(
    values: Any, labels: Any, weights: Any, out: Any, states: Any, rows: Any, layers: Any
) -> None:
    signals, work = np.empty(values.shape[1] + 1, SIGNAL), np.empty((4, UNITS), np.float32)
    state, errors, ranked = states[0], np.empty(out.shape[1]), np.empty(SCALING_ROWS)
    for i in range(len(values)):
        read = signals[: _read(layers[0], values[i], signals)]
        _forward(layers, read, work, errors)
        if len(out):
            for k in range(len(errors)):
                out[i, k] = errors[k]
        slot = state.seen % WINDOW
        keep(state, rows, slot, values[i], labels[i], weights[i])
        _watch_for_change(state, errors[labels[i]])
        _backward(state, layers, read, work, errors, labels[i], rows[2][slot])
        if state.seen & (state.seen - 1) == 0 or state.seen % RESCALE_EVERY == 0:
            _rescale(state, rows[0], layers[0], ranked)
        _replay(state, rows, layers, signals, work, errors)


@lean_kernel
def _replay(state: Any, rows: Any, layers: Any, signals: Any, work: Any, errors: Any) -> None:
    values, labels, weights = rows
    for _ in range(REPLAYS):
        slot = (state.seen - 1 - below(state, min(int(state.age), WINDOW))) % WINDOW
        read = signals[: _read(layers[0], values[slot], signals)]
        _forward(layers, read, work, errors)
        _backward(state, layers, read, work, errors, int(labels[slot]), weights[slot])


@lean_kernel
def _watch_for_change(state: Any, probability: float) -> None:
    """Grow older, or younger while the recent loss is well above the usual."""
    loss = -math.log(probability + 0.01)
    state.fast_loss += (loss - state.fast_loss) / min(state.seen, 128)
    state.slow_loss += (loss - state.slow_loss) / min(state.seen, 1024)
    changed = state.fast_loss > state.slow_loss + 0.3 * math.sqrt(state.slow_loss + 0.06)
    state.age = min(state.age * (0.9 if changed and state.age > 64 else 1) + 1, MAX_AGE)


@lean_kernel
def _rescale(state: Any, values: Any, columns: Any, ranked: Any) -> None:
    for j in range(len(columns)):
        column = columns[j]
        if not column.levels:
            centre, gain = measure(values, min(state.seen, WINDOW), j, ranked)
            # A new scale upsets what was learned, so it must be clearly different.
            near = abs(centre - column.centre) * gain < 1 and gain / 2 < column.gain < gain * 2
            rare = gain == CONSTANT_GAIN and abs(centre - column.centre) * column.gain < 1
            if state.seen <= SCALING_ROWS or not (near or rare or gain == 0):
                column.centre, column.gain = centre, gain


@lean_kernel
def _read(columns: Any, row: Any, signals: Any) -> int:
    """List the inputs that a row switches on, and return how many."""
    signals[0].input, signals[0].level = 0, 1
    count = 1
    for j in range(len(columns)):
        column, signal = columns[j], signals[count]
        if column.levels:
            if row[j] < min(column.levels, OWN_CODES):
                signal.input, signal.level = column.first + int(row[j]), 1
                count += 1
        else:
            missing = math.isnan(row[j])
            signal.input = column.first + missing
            signal.level = 1 if missing else 1.3 * standardise(row[j], column.centre, column.gain)
            count += 1
    return count


@lean_kernel
def _forward(layers: Any, signals: Any, work: Any, out: Any) -> None:
    _, inputs, middle, outputs = layers
    for h in range(UNITS):
        work[FIRST, h], work[SECOND, h] = 0, 0
    for signal in signals:
        _add(work[FIRST], signal.level, inputs[signal.input])
    work[FIRST, 0] = 1
    for h in range(UNITS):
        if work[FIRST, h] > 0:
            _add(work[SECOND], work[FIRST, h], middle[h])
    for h in range(UNITS):
        work[TOP, h] = max(work[FIRST, h], ZERO) + max(work[SECOND, h], ZERO)
    work[TOP, 0] = 1
    for k in range(len(out)):
        out[k] = _dot(work[TOP], outputs[k])
    softmax(out, len(out))


@lean_kernel
def _backward(
    state: Any, layers: Any, signals: Any, work: Any, errors: Any, label: int, weight: float
) -> None:
    """One step, divided in each layer by the size of its input, so that no row is too loud."""
    _, inputs, middle, outputs = layers
    errors[label] -= 1
    if errors[label] > -NEGLIGIBLE:
        return
    step = min(weight, 8) / math.sqrt(1 + state.age / SETTLING_AGE)
    upper = np.float32(UPPER_STEP * step / (4 + _dot(work[TOP], work[TOP])))
    blame = work[BLAME]
    for h in range(UNITS):
        blame[h] = 0
    for k in range(len(errors)):
        if abs(errors[k]) > NEGLIGIBLE:
            _add(blame, np.float32(errors[k]), outputs[k])
            _add(outputs[k], -upper * np.float32(errors[k]), work[TOP])
    for h in range(UNITS):
        work[SECOND, h] = blame[h] if work[SECOND, h] > 0 else ZERO
    for h in range(UNITS):
        if work[FIRST, h] > 0:
            if middle[h, 0] == 0:
                _start(state, middle[h], 1 / UNITS)
            blame[h] += _dot(work[SECOND], middle[h])
            _add(middle[h], -upper * work[FIRST, h], work[SECOND])
        else:
            blame[h] = 0
    energy = 4.0
    for signal in signals:
        energy += signal.level * signal.level
    for signal in signals:
        if inputs[signal.input, 0] == 0:
            _start(state, inputs[signal.input], 0.5 / len(signals) if signal.input else 0.16)
        _add(inputs[signal.input], np.float32(-INPUT_STEP * step / energy) * signal.level, blame)


@lean_kernel
def _start(state: Any, weights: Any, variance: float) -> None:
    """Weights are zero until first used, so that all unseen categories are alike."""
    for h in range(len(weights)):
        weights[h] = (2 * uniform(state) - 1) * math.sqrt(3 * variance)


@lean_kernel
def _add(target: Any, factor: Any, source: Any) -> None:
    for h in range(UNITS):
        target[h] += factor * source[h]


@lean_kernel
def _dot(one: Any, other: Any) -> Any:
    total = ZERO
    for h in range(UNITS):
        total += one[h] * other[h]
    return total
