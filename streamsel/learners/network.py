"""A small neural network, trained by gradient descent on each row and a few earlier ones."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import inlined, lean_kernel, vector_loop
from streamsel.learners.numerics import (
    add_scaled,
    below,
    softmax,
    uniform,
)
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
from streamsel.rows.encoder import OWN_CODES

# Units per hidden layer. More fit many classes better; time grows with the square.
UNITS = 64
# Earlier rows trained on beside each new one: more need fewer labels, and more time.
REPLAYS = 2
# More of them before about this many rows, when that is cheap and each label matters.
EARLY_REPLAYS, YOUTH = 6, 1024
WINDOW = 4096
# The second layer starts after this many rows, which keeps a young model light.
SHALLOW_ROWS = 128
# The step size halves at three times this age: sooner is more precise, later adapts faster.
SETTLING_AGE = 2000
MAX_AGE = 1_000_000
INPUT_STEP, UPPER_STEP = 0.5, 1.4
# Errors in a probability smaller than this are not worth a backward pass.
NEGLIGIBLE = 0.001
# Scales are fitted one row after each multiple of this, so as not to lengthen a review's pause.
RESCALE_EVERY = 512

# `age` counts the rows since the stream last seemed to change.
STATE = np.dtype([*WINDOWED, ("age", "f8"), ("fast_loss", "f8"), ("slow_loss", "f8")], align=True)
# A number has two inputs from `first`: its value, and "is missing". A category has one per code.
COLUMN = np.dtype([*SCALE, ("first", "i8")], align=True)
SIGNAL = np.dtype([("input", "u4"), ("level", "f4")])
# Lines of the work array. The top layer is the first plus the second.
FIRST, SECOND, TOP, BLAME = range(4)
ZERO = np.float32(0)


class Network(Windowed):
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
        self._start(STATE, WINDOW, seed)
        # The columns, then the weights from the inputs (0 is a constant), between the hidden
        # layers, and to the classes.
        layers = [np.zeros((size, UNITS), np.float32) for size in (1, 0, 0)]
        self._layers: Any = np.zeros(0, COLUMN), *layers

    def _allocate(self, room: int) -> None:
        before, inputs, middle, outputs = self._layers
        columns = with_levels(before, self._levels)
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
        middle = widen(middle, (UNITS if room > SHALLOW_ROWS else 0, 0))
        self._layers = columns, inputs, middle, widen(outputs, (self._n_classes, 0))

    def _calls(self, block: Block, out: Floats, learned: Floats) -> tuple[partial[Any], ...]:
        # The units' outputs; the inputs, then first-layer units, that are on; and where each ends.
        signals = np.empty(UNITS + len(self._levels) + 1, SIGNAL)
        work = np.empty((4, UNITS), np.float32), signals, np.empty(2, np.int64)
        rows = block.values, block.labels, block.weights
        spare = np.empty(self._n_classes + SCALING_ROWS)
        arguments = rows, learned, self._state, self._rows, self._layers, work, spare
        return (
            partial(_predict, block.values, out, self._layers, work),
            partial(_learn, *arguments, out[:0]),
            partial(_learn, *arguments, out),
        )


def _count_inputs(columns: Any) -> Any:
    return np.where(columns["levels"], np.minimum(columns["levels"], OWN_CODES), 2)


@lean_kernel
def _predict(values: Any, out: Any, layers: Any, work: Any) -> None:
    for i in range(len(values)):
        _forward(layers, work, values[i], out[i])


@lean_kernel
def _learn(
    block: Any, out: Any, states: Any, rows: Any, layers: Any, work: Any, spare: Any, known: Any
) -> int:
    """If `known` has a row, it is the answer for the block's one row, and `work` is that pass's."""
    (values, labels, weights), state = block, states[0]
    errors, ranked = spare[: out.shape[1]], spare[out.shape[1] :]
    for i in range(len(values)):
        if state.seen == state.room:
            return len(values) - i
        slot = state.seen % WINDOW
        keep(state, rows, slot, values[i], labels[i], weights[i])
        for replay in range(1 + REPLAYS + EARLY_REPLAYS * YOUTH // (state.seen + YOUTH)):
            if replay or not len(known):
                _forward(layers, work, rows[0][slot], errors)
            else:
                for k in range(len(errors)):
                    errors[k] = known[0, k]
            if not replay:
                _watch_for_change(state, errors[labels[i]])
                for k in range(len(errors) if len(out) else 0):
                    out[i, k] = errors[k]
                if state.seen & (state.seen - 1) == 0 or state.seen % RESCALE_EVERY == 1:
                    _rescale(state, rows[0], layers[0], ranked)
            errors[rows[1][slot]] -= 1
            if errors[rows[1][slot]] < -NEGLIGIBLE:
                step = min(rows[2][slot], 8) / math.sqrt(1 + state.age / SETTLING_AGE)
                _backward(state, layers, work, errors, step)
            slot = (state.seen - 1 - below(state, min(int(state.age), WINDOW))) % WINDOW
    return 0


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


@inlined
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
            signal.level = 1 if missing else 1.2 * standardise(row[j], column.centre, column.gain)
            count += 1
    return count


@lean_kernel
def _forward(layers: Any, work: Any, row: Any, out: Any) -> None:
    """Fill `out`, list the inputs and then the first-layer units that are on, and count them."""
    columns, inputs, middle, outputs = layers
    units, signals, counts = work
    n_inputs = _read(columns, row, signals)
    _accumulate(units[FIRST], inputs, signals[:n_inputs])
    units[FIRST, 0] = 1
    stop = n_inputs
    for h in range(len(middle)):
        signals[stop].input, signals[stop].level = h, units[FIRST, h]
        stop += units[FIRST, h] > 0
    _accumulate(units[SECOND], middle, signals[n_inputs:stop])
    for h in range(units.shape[1]):
        units[TOP, h] = max(units[FIRST, h], ZERO) + max(units[SECOND, h], ZERO)
    units[TOP, 0] = 1
    for k in range(len(out)):
        out[k] = _dot(units[TOP], outputs[k])
    softmax(out, len(out))
    counts[0], counts[1] = n_inputs, stop


@inlined
def _backward(state: Any, layers: Any, work: Any, errors: Any, step: float) -> None:
    """One step, divided in each layer by the size of its input, so that no row is too loud."""
    _, inputs, middle, outputs = layers
    units, signals, counts = work
    top, second, blame = units[TOP], units[SECOND], units[BLAME]
    upper = np.float32(-UPPER_STEP * step / (4 + _dot(top, top)))
    for h in range(UNITS):
        blame[h] = 0
    for k in range(len(errors)):
        if abs(errors[k]) > NEGLIGIBLE / 4:
            error, weights = np.float32(errors[k]), outputs[k]
            add_scaled(blame, error, weights)
            add_scaled(weights, upper * error, top)
    for h in range(len(second)):
        second[h] = blame[h] * np.float32(second[h] > 0)
        blame[h] *= np.float32(units[FIRST, h] > 0)
    for signal in signals[counts[0] : counts[1]]:
        weights = middle[signal.input]
        if weights[0] == 0:
            _start(state, weights, 1 / UNITS)
        blame[signal.input] += _dot(second, weights)
        add_scaled(weights, upper * signal.level, second)
    energy = 4.0
    for signal in signals[: counts[0]]:
        energy += signal.level * signal.level
    lower = np.float32(-INPUT_STEP * step / energy)
    for signal in signals[: counts[0]]:
        if inputs[signal.input, 0] == 0:
            _start(state, inputs[signal.input], 0.5 / counts[0] if signal.input else 0.16)
        add_scaled(inputs[signal.input], lower * signal.level, blame)


@vector_loop
def _accumulate(target: Any, weights: Any, signals: Any) -> None:
    """Sum the signals' lines of weights, four at a time so that sums stay in registers."""
    fits = len(target) == UNITS == weights.shape[1]
    for signal in signals:
        fits &= 0 <= signal.input < len(weights)
    if not fits:
        raise IndexError("the network's arrays do not fit together")
    for h in range(UNITS):
        target[h] = 0
    for i in range(0, len(signals) - 3, 4):
        a, b, c, d = signals[i], signals[i + 1], signals[i + 2], signals[i + 3]
        levels = a.level, b.level, c.level, d.level
        lines = weights[a.input], weights[b.input], weights[c.input], weights[d.input]
        for h in range(UNITS):
            one = levels[0] * lines[0][h] + levels[1] * lines[1][h]
            target[h] += one + levels[2] * lines[2][h] + levels[3] * lines[3][h]
    for signal in signals[len(signals) // 4 * 4 :]:
        add_scaled(target, signal.level, weights[signal.input])


@lean_kernel
def _start(state: Any, weights: Any, variance: float) -> None:
    """Weights are zero until first used, so that all unseen categories are alike."""
    for h in range(len(weights)):
        weights[h] = (2 * uniform(state) - 1) * math.sqrt(3 * variance)


@vector_loop
def _dot(one: Any, other: Any) -> Any:
    """A length known when compiling makes this twice as fast as `numerics.dot`."""
    total = ZERO
    if len(one) == len(other) == UNITS:
        for h in range(UNITS):
            total += one[h] * other[h]
    return total
