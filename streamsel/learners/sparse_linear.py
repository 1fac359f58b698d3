"""Softmax regression on hashed terms, ids and pairs of ids, with a step size for each weight."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Record,
    Records,
    Singles,
    direct,
    inlined,
    lean_kernel,
)
from streamsel.learners.base import Learner
from streamsel.learners.hash_table import ABSENT, HashTable, Slots, claim, find, has_room
from streamsel.learners.ids.hashing import MISSING, combine, id_hash
from streamsel.learners.numerics import PROGRESS, add_scaled, count_row, new_state
from streamsel.learners.protocol import Bound, RowCalls
from streamsel.learners.scaling import (
    CONSTANT_GAIN,
    SCALE,
    SCALING_ROWS,
    measure,
    standardise,
    with_levels,
)
from streamsel.learners.target import (
    CLASSES,
    CURVATURE,
    SAVED_TARGET,
    SCORE_PER_SPREAD,
    Target,
    by_target,
    link,
    new_numeric_target,
    observe,
    residual_of,
)
from streamsel.learners.window import Rows
from streamsel.rows import Block, Schema, SparseRows, widen
from streamsel.rows.sparse import damped
from streamsel.saving import array, saved

MOST_BYTES = 40 << 20
# Every weight has a prior variance of 1, so the size of an input says how soon it is trusted.
# These are the lengths of all terms together, and of all categories; then sizes of one input each.
TERMS_SIZE, CATEGORIES_SIZE = 6.5, 2.0
ID_SIZE, PAIR_SIZE, NUMBER_SIZE, BIAS_SIZE = 0.3, 0.21, 0.4, 0.6
# Beyond so many numbers, each is trusted less.
MANY_NUMBERS = 400
# Pairs are made of the first so many ids. Time grows with its square.
PAIRED_IDS = 9
# A row adds this many times its curvature to a weight's precision. More settles sooner.
# Ids and their pairs overlap more than terms do.
SETTLING, ID_SETTLING = 1.3, 5.0
# The squared error's share in the curvature, which keeps a surprise from taking a huge step.
SURPRISE = 0.08
# More is steadier on a long stream, and follows drift more slowly.
MOST_PRECISION = 300.0
# Errors in a probability smaller than this are not worth an update.
NEGLIGIBLE = 0.005
# Numbers are scaled again after 1, 2, 4, ... rows, and then once in so many.
RESCALE_EVERY = 2048

WEIGHT, PRECISION = range(2)
# What is hashed with a column's number, where its value is not an id.
BIAS, NUMBER, PRESENT = -2, -3, -4
STATE = np.dtype([*PROGRESS, ("number_size", "f8"), ("category_size", "f8")], align=True)
COLUMN = np.dtype([*SCALE, ("skipped", "?"), ("has_gaps", "?"), ("is_id", "?")], align=True)
INPUT = np.dtype(
    [("index", "u4"), ("slot", "i4"), ("value", "f4"), ("variance", "f4"), ("settling", "f4")]
)


class Model(NamedTuple):
    """`recent` holds the last rows, to scale numbers by. `ids` are the columns that form pairs."""

    states: Records
    columns: Records
    ids: Integers
    recent: Floats
    slots: Slots
    target: Target


class Work(NamedTuple):
    """The last row's inputs, their number, its probabilities, and spare room."""

    inputs: Records
    n_inputs: Integers
    scores: Singles
    probabilities: Floats
    id_hashes: Integers
    sample: Floats


@saved(
    _states=array(STATE, 1),
    _columns=array(COLUMN, None),
    _ids=array(np.int64, None),
    _recent=array(np.float64, None, None),
    _table=HashTable,
    _target=SAVED_TARGET,
)
class SparseLinear(Learner):
    """A linear model for text, tags, ids and sparse features, whose time follows those present.

    Each weight has its own precision, as in a Bayesian regression with a diagonal covariance, so
    a rare word is learned from its first rows and a common one settles. Numbers and categories
    are inputs too. It keeps about 40 MB, and then forgets the rarest inputs.

    Parameters
    ----------
    classes, nominal, text
        See `Learner`.

    Examples
    --------
    >>> model = SparseLinear()
    >>> model.learn_one("My parcel has not arrived", "delivery")
    >>> model.learn_one("I was charged twice", "billing")
    >>> model.predict_one("Where are the parcels?")
    'delivery'
    """

    reads_sparse = learns_numbers = True
    _target: Target = CLASSES

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        text: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(classes, nominal, text)
        self._states, self._columns = new_state(STATE, seed=None), np.zeros(0, COLUMN)
        self._ids, self._recent = np.zeros(0, np.int64), np.zeros((0, 0))
        self._table = HashTable(n_planes=2, most_bytes=MOST_BYTES)

    def reshape(self, schema: Schema) -> None:
        if schema.is_numeric and not len(self._target):
            self._target = new_numeric_target(schema)
        n_known, columns = len(self._columns), with_levels(self._columns, schema.levels)
        columns["has_gaps"][n_known:] = self._states["seen"].item() > 0
        columns["skipped"][list(schema.summary)] = columns["is_id"][list(schema.ids)] = True
        self._columns, self._ids = columns, np.array(schema.ids[:PAIRED_IDS], np.int64)
        n_numbers = np.count_nonzero((columns["levels"] == 0) & ~columns["skipped"])
        self._states["number_size"] = NUMBER_SIZE / math.sqrt(max(n_numbers / MANY_NUMBERS, 1))
        n_categories = int(np.count_nonzero(columns["levels"]))
        self._states["category_size"] = CATEGORIES_SIZE / math.sqrt(max(n_categories, 2))
        self._recent = widen(self._recent, (SCALING_ROWS, len(columns)), np.nan)
        self._table.set_classes(len(schema.classes))

    def predict_block(self, block: Block, out: Floats) -> None:
        _predict(block.values, block.sparse_rows(), out, self._model(), self._work(block, out))

    def learn_block(self, block: Block, out: Floats) -> None:
        work = self._work(block, out)
        while left := _learn(Rows.of(block), block.sparse_rows(), out, self._model(), work, False):
            done = len(block) - left
            block, out = block.slice(done, len(block)), out[done:]
            self._table.make_room()

    def bind(self, block: Block, out: Floats) -> RowCalls:
        sparse, model, work = block.sparse_rows(), self._model(), self._work(block, out)
        learn = partial(_learn, Rows.of(block), sparse, out[:0], model, work)
        predict = partial(_predict, block.values, sparse, out, model, work)
        return Bound(direct(predict), direct(partial(learn, False)), direct(partial(learn, True)))

    def _model(self) -> Model:
        return Model(
            self._states, self._columns, self._ids, self._recent, self._table.slots, self._target
        )

    def _work(self, block: Block, out: Floats) -> Work:
        n_entries = 0 if block.sparse is None else len(block.sparse.entries)
        inputs = np.empty(1 + n_entries + 3 * len(self._columns) + len(self._ids) ** 2, INPUT)
        answer = np.empty(out.shape[1], np.float32), np.empty(out.shape[1])
        spare = np.empty(len(self._ids), np.int64), np.empty(SCALING_ROWS)
        return Work(inputs, np.zeros(1, np.int64), *answer, *spare)


@lean_kernel
def _predict(values: Floats, sparse: SparseRows, out: Floats, model: Model, work: Work) -> None:
    for i in range(len(values)):
        _answer(values[i], sparse.entries[sparse.starts[i] : sparse.starts[i + 1]], model, work)
        for k in range(out.shape[1]):
            out[i, k] = work.probabilities[k]


@lean_kernel
def _learn(
    rows: Rows, sparse: SparseRows, out: Floats, model: Model, work: Work, predicted: bool
) -> int:
    """Return the number of rows that the table had no room for."""
    state = model.states[0]
    for i in range(len(rows.labels)):
        row = rows.values[i]
        if not predicted:
            _answer(row, sparse.entries[sparse.starts[i] : sparse.starts[i + 1]], model, work)
        inputs = work.inputs[: work.n_inputs[0]]
        if not has_room(model.slots, len(inputs)):
            return len(rows.labels) - i
        for k in range(out.shape[1] if len(out) else 0):
            out[i, k] = work.probabilities[k]
        for one in inputs:
            one.slot = claim(model.slots, one.index, one.slot)
        weight = count_row(state, rows.weights[i])
        label = observe(model.target, work.probabilities[0], rows.labels[i], work.sample[:0])
        for k in range(len(work.scores)):
            error, curvature = _derivatives(model.target, work, label, k)
            if abs(error) * weight > NEGLIGIBLE:
                _update(model.slots.numbers, inputs, k, weight * error, weight * curvature)
        _watch_numbers(state, row, model, work.sample)
    return 0


@inlined
def _class_derivatives(target: Target, work: Work, label: int, k: int) -> tuple[float, float]:
    probability = work.probabilities[k]
    if len(work.scores) == 1:  # It is learned against the classes that are yet to come.
        probability = 1 / (1 + np.exp(-np.float64(work.scores[0])))
    error = (k == label) - probability
    return error, (1 - SURPRISE) * probability * (1 - probability) + SURPRISE * error**2


@inlined
def _number_derivatives(target: Records, work: Work, label: float, k: int) -> tuple[float, float]:
    residual = SCORE_PER_SPREAD * residual_of(target[0], work.probabilities[0], label)
    return CURVATURE * residual, CURVATURE


# The loss's negative gradient and its curvature in score k.
_derivatives = by_target(_number_derivatives, _class_derivatives)


@inlined
def _update(numbers: Singles, inputs: Records, k: int, error: float, curvature: float) -> None:
    """A Newton step for one class, shared among the inputs by their variances."""
    spread = 0.0
    for one in inputs:
        if one.slot != ABSENT:
            one.variance = 1 / (1 + numbers[one.slot, PRECISION, k])
            spread += one.variance * one.value * one.value
    step = error / (1 + curvature * spread)
    for one in inputs:
        if one.slot != ABSENT:
            numbers[one.slot, WEIGHT, k] += step * one.variance * one.value
            gained = one.settling * curvature * one.value * one.value
            precision = numbers[one.slot, PRECISION, k] + gained
            numbers[one.slot, PRECISION, k] = min(precision, MOST_PRECISION)


@inlined
def _watch_numbers(state: Record, row: Floats, model: Model, sample: Floats) -> None:
    """Keep a row, and scale the numbers again when that is due."""
    n = state.seen
    is_due = n & (n - 1) == 0 or n % RESCALE_EVERY == 0
    for j, column in enumerate(model.columns):
        if not (column.levels or column.skipped):
            model.recent[(n - 1) % SCALING_ROWS, j] = row[j]
            column.has_gaps |= math.isnan(row[j])
            is_new = column.gain == 0 and n % 16 == 0 and not math.isnan(row[j])
            if is_due or is_new:
                centre, gain = measure(model.recent, min(n, SCALING_ROWS), j, sample)
                if 0 < gain < CONSTANT_GAIN or (gain and not 0 < column.gain < CONSTANT_GAIN):
                    column.centre, column.gain = centre, gain


@lean_kernel
def _answer(row: Floats, entries: Records, model: Model, work: Work) -> None:
    n_inputs = _add_terms(row, entries, model, work.inputs)
    n_inputs = _add_columns(row, entries, model, work, n_inputs)
    work.n_inputs[0] = n_inputs
    scores = work.scores
    for k in range(len(scores)):
        scores[k] = 0
    for one in work.inputs[:n_inputs]:
        if one.slot != ABSENT:
            add_scaled(scores, one.value, model.slots.numbers[one.slot, WEIGHT])
    for k in range(len(scores)):
        work.probabilities[k] = scores[k]
    link(model.target, work.probabilities)


@inlined
def _add_terms(row: Floats, entries: Records, model: Model, inputs: Records) -> int:
    """That a number is present is a term too: the first words of a bag of words get columns."""
    n = 0
    for entry in entries:
        if entry["column"] < 0:
            n = _add(inputs, n, model.slots, entry["index"], damped(np.float64(entry["value"])))
    for j, column in enumerate(model.columns):
        if column.has_gaps and not (column.levels or column.skipped or math.isnan(row[j])):
            n = _add(inputs, n, model.slots, combine(PRESENT, j), 1.0)
    squares = 0.0
    for one in inputs[:n]:
        squares += one.value * one.value
    scale = TERMS_SIZE / math.sqrt(squares) if squares else 0.0
    for one in inputs[:n]:
        one.value *= scale
    return n


@inlined
def _add_columns(row: Floats, entries: Records, model: Model, work: Work, n: int) -> int:
    inputs, slots, hashes = work.inputs, model.slots, work.id_hashes
    n = _add(inputs, n, slots, combine(BIAS, 0), BIAS_SIZE)
    boldness = math.sqrt(PAIRED_IDS / max(len(model.ids), 1))  # Fewer ids each explain more.
    for j, column in enumerate(model.columns):
        if column.skipped or math.isnan(row[j]):
            continue
        if column.is_id:
            index = id_hash(row, entries, j, column.levels > 0)
            n = _add(inputs, n, slots, index, ID_SIZE * boldness, ID_SETTLING)
        elif column.levels:
            n = _add(
                inputs, n, slots, id_hash(row, entries, j, True), model.states[0].category_size
            )
        if not column.levels:
            value = model.states[0].number_size * standardise(row[j], column.centre, column.gain)
            n = _add(inputs, n, slots, combine(NUMBER, j), value)
    for k, j in enumerate(model.ids):
        hashes[k] = id_hash(row, entries, j, model.columns[j].levels > 0)
        for other in hashes[:k]:
            if hashes[k] != MISSING and other != MISSING:
                index = combine(other, hashes[k])
                n = _add(inputs, n, slots, index, PAIR_SIZE * boldness, ID_SETTLING)
    return n


@inlined
def _add(
    inputs: Records, n: int, slots: Slots, index: int, value: float, settling: float = SETTLING
) -> int:
    one = inputs[n]
    one.index, one.slot, one.value, one.settling = index, find(slots, index), value, settling
    return n + 1
