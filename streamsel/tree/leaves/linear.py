"""The default leaves: softmax regressions, trained by AdaGrad (Duchi, Hazan and Singer, 2011).

A model has shape (cells, FIELDS, classes). A new leaf goes on from its parent's coefficients.
The trunk is the root's model, which keeps learning every row after the root has split. Each leaf
mixes its own probabilities with the trunk's, so splits that were no use cost almost nothing.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsel.compiling import inlined, lean_kernel
from streamsel.compiling.lanes import load, positions, sqrt, store, where
from streamsel.learners.numerics import LANES, softmax
from streamsel.rows import Floats, Integers
from streamsel.tree.cells import LEVELS, NO_CELL, find_cells
from streamsel.tree.nodes import (
    DECLINED,
    DUE,
    FINISHED,
    NEW_CATEGORY,
    NO_SLOT,
    PREDICT,
    PRIOR_WEIGHT,
    declines,
    fill_shares,
    find_leaf,
    grow,
    wipe,
)
from streamsel.tree.scales import Records, standardise
from streamsel.tree.store import Kernel, Layout, Store, resized
from streamsel.tree.trust import mix, say_of, update_trust

type Model = NDArray[np.float32]

# A category has a SLOPE alone. A number also has a BEND, the coefficient of its distance from
# the mean. Each has the sum of its squared gradients in the field after it.
SLOPE, BEND, FIELDS = 0, 2, 4
# The mean distance of a standard normal value from 0.
MEAN_DISTANCE = 0.8
# Longer steps learn and follow drift sooner, and are noisier on a steady stream.
NUMBER_STEP = 0.3
BEND_STEP = 0.3
CATEGORY_STEP = 0.2
INTERCEPT_STEP = 0.3
# Added to the squared gradients, so that a first small gradient does not take a whole step.
DAMPING = 1.0
# The share of the squared gradients that a new leaf keeps: less makes it move off sooner.
INHERITED_SHARE = 0.3


class LinearLeaves(Store):
    """A linear model in each leaf, mixed with one that learns every row."""

    models: Model

    def __init__(self, budget: float, grace_period: float) -> None:
        super().__init__(budget, grace_period)
        self.trunk = np.zeros((0, FIELDS, 0), np.float32)
        self.work = np.zeros(0, np.float32)

    def _kernel(self) -> Kernel:
        return _walk, (self.models, self.trunk, self.work)

    def _layout(self) -> Layout:
        model = self.cell_room, FIELDS, self.counts.shape[1]
        return super()._layout() | {"models": (np.float32, model)}

    def _shared_bytes(self) -> int:
        return super()._shared_bytes() + 4 * math.prod(self._layout()["models"][1])

    def _fit(self, spare: int = 0) -> None:
        super()._fit(spare)
        self.trunk = resized(self.trunk, self.models.shape[1:])
        self.work = resized(self.work, (len(self.found) + 2 * self.n_classes,))

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:
        if parent == 0:
            self.trunk[:] = self.models[slots[0]]
        for slot in slots:
            self.models[slot, :, SLOPE + 1 :: 2] *= INHERITED_SHARE

    def _start(self, slot: int) -> None:
        self.models[slot, NO_CELL, SLOPE] = np.log(self.counts[self.owners[slot]] + PRIOR_WEIGHT)
        self.models[slot, NO_CELL, SLOPE] -= math.log(PRIOR_WEIGHT)  # Later classes start at 0.


@lean_kernel
def _walk(
    clock: Integers,
    nodes: Records,
    counts: Floats,
    columns: Integers,
    codes: Integers,
    scales: Records,
    summaries: Records,
    found: Integers,
    models: Model,
    trunk: Model,
    work: Model,
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    start: int,
    mode: int,
) -> int:
    tree = clock, nodes, counts, columns, codes, scales, summaries
    learn, n_classes, width = mode != PREDICT, out.shape[1], values.shape[1]
    inputs, local, overall = work[:width], work[width:-n_classes], work[-n_classes:]
    reason = FINISHED
    for i in range(start, len(values)):
        row = values[i]
        if find_cells(row, columns, codes, clock[0], found) and learn:
            reason = NEW_CATEGORY
            break
        for j in range(width):
            inputs[j] = 1.0 if columns[j, LEVELS] else standardise(scales[j], row[j])
        leaf = find_leaf(nodes, row)
        if declines(mode, nodes[leaf], weights[i]):
            reason = DECLINED
            break
        slot, say = nodes[leaf]["slot"], 1.0
        if slot == NO_SLOT:
            fill_shares(counts[leaf], local)
        else:
            _predict(models[slot], found, inputs, local)
        if leaf:
            _predict(trunk, found, inputs, overall)
            say = say_of(nodes[leaf])
        if len(out):
            mix(local, overall, say, out[i])
        if not learn:
            continue
        label, weight = labels[i], weights[i]
        if leaf:
            update_trust(nodes[leaf], say, local[label], overall[label], weight)
            _update(trunk, (columns, found, inputs), overall, label, weight)
        if slot != NO_SLOT:
            _update(models[slot], (columns, found, inputs), local, label, weight)
        if grow(row, label, weight, leaf, found, tree):
            reason = DUE + leaf
            break
    wipe(found)
    wipe(work)
    return reason


@lean_kernel
def _predict(model: Model, found: Integers, inputs: Model, out: Model) -> None:
    """Fill `out` with probabilities."""
    for k in range(0, len(out), LANES):
        scores = load(model[NO_CELL, SLOPE], k, LANES, 0)
        for column in range(len(found)):
            if found[column] != NO_CELL:
                cell, value = model[np.uint64(found[column])], inputs[column]
                slopes, bends = load(cell[SLOPE], k, LANES, 0), load(cell[BEND], k, LANES, 0)
                scores += slopes * value + bends * (abs(value) - np.float32(MEAN_DISTANCE))
        store(out, k, scores)
    softmax(out)


@inlined
def _update(model: Model, row: Any, shares: Model, label: int, weight: float) -> None:
    """Take a step from the model's probabilities, `shares`."""
    if len(shares) == 2:  # Spare lanes would reach into the next cell, and wait for its update.
        _update_in_lanes(model, row, shares, label, weight, 2)
    else:
        _update_in_lanes(model, row, shares, label, weight, LANES)


@lean_kernel
def _update_in_lanes(
    model: Model, row: Any, shares: Model, label: int, weight: float, count: int
) -> None:
    columns, found, inputs = row
    for k in range(0, len(shares), count):
        errors = load(shares, k, count, 0)
        errors = where(positions(count) == label - k, errors - 1, errors) * weight
        _step(model[NO_CELL], SLOPE, k, count, errors, INTERCEPT_STEP)
        for column in range(len(found)):
            if found[column] != NO_CELL:
                cell, value = model[np.uint64(found[column])], inputs[column]
                length = CATEGORY_STEP if columns[column, LEVELS] else NUMBER_STEP
                _step(cell, SLOPE, k, count, errors * value, length)
        for column in range(len(found)):
            if found[column] != NO_CELL and not columns[column, LEVELS]:
                distance = abs(inputs[column]) - np.float32(MEAN_DISTANCE)
                _step(model[np.uint64(found[column])], BEND, k, count, errors * distance, BEND_STEP)


@inlined
def _step(cell: Model, field: int, k: int, count: int, gradients: Any, length: float) -> None:
    """For `count` classes from k on."""
    coefficients = load(cell[field], k, count, 0)
    squares = load(cell[field + 1], k, count, 0) + gradients * gradients
    store(cell[field], k, coefficients - length * gradients / sqrt(DAMPING + squares))
    store(cell[field + 1], k, squares)
