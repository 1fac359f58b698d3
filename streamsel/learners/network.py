"""A small neural network, trained by gradient descent on each row and a few earlier ones."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Lanes,
    Record,
    Records,
    Singles,
    aligned,
    inlined,
    lean_kernel,
)
from streamsel.compiling.lanes import (
    bits,
    full,
    load,
    lowest_bit,
    positions,
    store,
    total,
    where,
)
from streamsel.learners.numerics import below, uniform
from streamsel.learners.scaling import (
    CONSTANT_GAIN,
    SCALE,
    SCALING_ROWS,
    measure,
    standardise,
    with_levels,
)
from streamsel.learners.target import Target, bounded_loss, link, observe, to_gradient
from streamsel.learners.window import Rows
from streamsel.learners.windowed import WINDOWED, KernelCalls, Windowed, keep_row, prefetch_row
from streamsel.rows import Block, widen
from streamsel.rows.categories import OWN_CODES
from streamsel.saving import array, record, saved

# Units per hidden layer. More fit many classes better; time grows with the square.
UNITS = 64
# Earlier rows trained on beside each new one: more need fewer labels, and more time.
REPLAYS = 2
# More of them before about this many rows, when that is cheap and each label matters.
EARLY_REPLAYS, YOUTH = 6, 1024
# Rows to replay from: a power of two. More forget less, and take more memory.
WINDOW = 4096
# The second layer starts with room for more rows than this, which keeps a young model light.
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
# Lines of `Activations.units`: the two hidden layers, and the gradient at the first one.
FIRST, SECOND, GRADIENT = range(3)
ZERO = np.float32(0)


class Layers(NamedTuple):
    """Weights from the inputs (0 is a constant), between the hidden layers, and to the outputs."""

    columns: Records
    inputs: Singles
    middle: Singles
    outputs: Singles


class Activations(NamedTuple):
    """What a forward pass leaves for the backward one. `n_signals[0]` inputs were switched on."""

    units: Singles
    signals: Records
    n_signals: Integers
    target: Target


_WEIGHTS = array(np.float32, None, UNITS)


@saved(
    seed=object,
    _state=array(STATE, 1),
    _layers=record(
        Layers, columns=array(COLUMN, None), inputs=_WEIGHTS, middle=_WEIGHTS, outputs=_WEIGHTS
    ),
)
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
        weights = [np.zeros((size, UNITS), np.float32) for size in (1, 0, 0)]
        self._layers = Layers(np.zeros(0, COLUMN), *weights)

    def _allocate(self, room: int) -> None:
        columns, inputs, middle, outputs = self._layers
        if columns["levels"].tobytes() != self._levels.tobytes():
            columns, inputs = _add_inputs(columns, inputs, self._levels)
        middle = widen(middle, (UNITS if room > SHALLOW_ROWS else 0, 0))
        outputs = widen(outputs, (self._n_classes, 0))
        if len(middle):
            inputs, middle, outputs = map(aligned, (inputs, middle, outputs))
        self._layers = Layers(columns, inputs, middle, outputs)

    def _calls(self, block: Block, out: Floats, learned: Floats) -> KernelCalls:
        signals = np.empty(len(self._levels) + 1, SIGNAL)
        units = np.empty((3, UNITS), np.float32)
        work = Activations(units, signals, np.empty(1, np.int64), self._target)
        spare = np.empty(self._n_classes + SCALING_ROWS)
        arguments = Rows.of(block), learned, self._state, self._rows, self._layers, work, spare
        return KernelCalls(
            partial(_predict, block.values, out, self._layers, work),
            partial(_learn, *arguments, out[:0]),
            partial(_learn, *arguments, out),
        )


def _add_inputs(before: Records, inputs: Singles, levels: Integers) -> tuple[Records, Singles]:
    """The columns and the input weights, with room for new features and categories."""
    columns = with_levels(before, levels)
    sizes = _count_inputs(columns)
    columns["first"] = 1 + sizes.cumsum() - sizes
    # Only a category that outgrew its room shifts the inputs after it.
    moved = (columns["first"][: len(before)] - before["first"]).repeat(_count_inputs(before))
    inputs = widen(inputs, (1 + int(sizes.sum()), 0))
    if moved.any():
        old = np.arange(1, 1 + len(moved))
        weights = inputs[old]
        inputs[1:] = 0
        inputs[old + moved] = weights
    return columns, inputs


def _count_inputs(columns: Records) -> Integers:
    return np.where(columns["levels"], np.minimum(columns["levels"], OWN_CODES), 2)


@lean_kernel
def _predict(values: Floats, out: Floats, layers: Layers, work: Activations) -> None:
    for i in range(len(values)):
        _forward(layers, work, values[i], out[i])


@lean_kernel
def _learn(
    block: Rows,
    out: Floats,
    states: Records,
    window: Rows,
    layers: Layers,
    work: Activations,
    spare: Floats,
    known: Floats,
) -> int:
    """If `known` has a row, it is the answer for the block's one row, and `work` is that pass's."""
    state, target, labels = states[0], work.target, window.labels
    answer, sample, mask = spare[: out.shape[1]], spare[out.shape[1] :], state.window - 1
    for i in range(len(block.values)):
        if state.seen == state.room:
            return len(block.values) - i
        slot = state.seen & mask
        keep_row(state, window, slot, block.values[i], block.labels[i], block.weights[i])
        for replay in range(1 + REPLAYS + EARLY_REPLAYS * YOUTH // (state.seen + YOUTH)):
            next_slot = (state.seen - 1 - below(state, min(int(state.age), state.window))) & mask
            prefetch_row(window.values[next_slot])
            if replay or not len(known):
                _forward(layers, work, window.values[slot], answer)
            else:
                for k in range(len(answer)):
                    answer[k] = known[0, k]
            if not replay:
                _watch_for_change(state, bounded_loss(target, answer, labels[slot]))
                labels[slot] = observe(target, answer[0], labels[slot], labels)
                for k in range(len(answer) if len(out) else 0):
                    out[i, k] = answer[k]
                if state.seen & (state.seen - 1) == 0 or state.seen % RESCALE_EVERY == 1:
                    _rescale(state, window.values, layers.columns, sample)
            if to_gradient(target, answer, labels[slot]) > NEGLIGIBLE:
                step = min(window.weights[slot], 8) / math.sqrt(1 + state.age / SETTLING_AGE)
                _backward(state, layers, work, answer, step)
            slot = next_slot
    return 0


@lean_kernel
def _watch_for_change(state: Record, loss: float) -> None:
    """Grow older, or younger while the recent loss is well above the usual."""
    state.fast_loss += (loss - state.fast_loss) / min(state.seen, 128)
    state.slow_loss += (loss - state.slow_loss) / min(state.seen, 1024)
    changed = state.fast_loss > state.slow_loss + 0.3 * math.sqrt(state.slow_loss + 0.06)
    state.age = min(state.age * (0.9 if changed and state.age > 64 else 1) + 1, MAX_AGE)


@lean_kernel
def _rescale(state: Record, values: Floats, columns: Records, sample: Floats) -> None:
    for j in range(len(columns)):
        column = columns[j]
        if not column.levels:
            centre, gain = measure(values, min(state.seen, state.window), j, sample)
            # A new scale upsets what was learned, so it must be clearly different.
            near = abs(centre - column.centre) * gain < 1 and gain / 2 < column.gain < gain * 2
            rare = gain == CONSTANT_GAIN and abs(centre - column.centre) * column.gain < 1
            if state.seen <= SCALING_ROWS or not (near or rare or gain == 0):
                column.centre, column.gain = centre, gain


@inlined
def _read(columns: Records, row: Floats, signals: Records) -> int:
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


@inlined
def _check(layers: Layers, units: Singles) -> None:
    """Knowing the width also lets the compiler drop the handling of short lines."""
    _, inputs, middle, outputs = layers
    if not inputs.shape[1] == middle.shape[1] == outputs.shape[1] == units.shape[1] == UNITS:
        raise IndexError("the network's arrays do not fit together")


@inlined
def _line(weights: Singles, i: int) -> Lanes:
    return load(weights[np.uint64(i)], 0, UNITS, 0)


@inlined
def _top(first: Lanes, second: Lanes) -> Lanes:
    """What the classes see: both layers, and a constant."""
    both = where(first > 0, first, ZERO) + where(second > 0, second, ZERO)
    return where(positions(UNITS) == 0, 1, both)


@lean_kernel
def _forward(layers: Layers, work: Activations, row: Floats, out: Floats) -> None:
    """Fill `out`, and leave in `work` what `_backward` needs."""
    columns, inputs, middle, outputs = layers
    units, signals, count, _ = work
    _check(layers, units)
    count[0] = _read(columns, row, signals)
    first, second = full(UNITS, ZERO), full(UNITS, ZERO)
    for signal in signals[: count[0]]:
        first += signal.level * _line(inputs, signal.input)
    first = where(positions(UNITS) == 0, 1, first)
    store(units[FIRST], 0, first)
    on = bits(first > 0) if len(middle) else 0
    while on:
        second += units[FIRST, lowest_bit(on)] * _line(middle, lowest_bit(on))
        on &= on - 1
    store(units[SECOND], 0, second)
    top = _top(first, second)
    for k in range(len(out)):
        out[k] = total(top * _line(outputs, k))
    link(work.target, out)


@inlined
def _backward(
    state: Record, layers: Layers, work: Activations, errors: Floats, step: float
) -> None:
    """One step, divided in each layer by the size of its input, so that no row is too loud."""
    _, inputs, middle, outputs = layers
    units, signals, count, _ = work
    _check(layers, units)
    first, second = _line(units, FIRST), _line(units, SECOND)
    top, gradient = _top(first, second), full(UNITS, ZERO)
    upper = np.float32(-UPPER_STEP * step / (4 + total(top * top)))
    for k in range(len(errors)):
        if abs(errors[k]) > NEGLIGIBLE / 4:
            error, weights = np.float32(errors[k]), _line(outputs, k)
            gradient += error * weights
            store(outputs[k], 0, weights + upper * error * top)
    store(units[GRADIENT], 0, where(first > 0, gradient, ZERO))
    gradient = where(second > 0, gradient, ZERO)
    on = bits(first > 0) if len(middle) else 0
    while on:
        h = lowest_bit(on)
        on &= on - 1
        if middle[h, 0] == 0:
            _start(state, middle[h], 1 / UNITS)
        weights = _line(middle, h)
        units[GRADIENT, h] += total(gradient * weights)
        store(middle[h], 0, weights + upper * units[FIRST, h] * gradient)
    energy = 4.0
    for signal in signals[: count[0]]:
        energy += signal.level * signal.level
    change = -INPUT_STEP * step / energy * _line(units, GRADIENT)
    for signal in signals[: count[0]]:
        if inputs[signal.input, 0] == 0:
            _start(state, inputs[signal.input], 0.5 / count[0] if signal.input else 0.16)
        store(inputs[signal.input], 0, _line(inputs, signal.input) + signal.level * change)


@lean_kernel
def _start(state: Record, weights: Singles, variance: float) -> None:
    """Weights are zero until first used, so that all unseen categories are alike."""
    for h in range(len(weights)):
        weights[h] = (2 * uniform(state) - 1) * math.sqrt(3 * variance)
