"""The default leaves: softmax regressions, trained by AdaGrad (Duchi, Hazan and Singer, 2011).

A model has shape (features, FIELDS, classes). A new leaf goes on from its parent's coefficients.
The global model is the root's, which keeps learning every row after the root has split. Each leaf
mixes its own probabilities with that model's, so splits that were no use cost almost nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import Lanes, Records, Singles, inlined, lean_kernel
from streamsel.compiling.lanes import load, positions, sqrt, store, where
from streamsel.learners.numerics import LANES, softmax
from streamsel.rows import Integers
from streamsel.saving import array, saved
from streamsel.tree.features import NO_FEATURE
from streamsel.tree.mixture import mix, model_share, update_trust
from streamsel.tree.nodes import NO_SLOT, PRIOR_WEIGHT, fill_shares
from streamsel.tree.scales import standardise
from streamsel.tree.store import Layout, Store, Walk, resized
from streamsel.tree.walk import (
    FINISHED,
    PREDICT,
    Rows,
    Tree,
    make_walk,
)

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


class _Models(NamedTuple):
    """The leaves' models and the global one; and room for a row's inputs and their two answers."""

    leaves: Singles
    global_model: Singles
    inputs: Singles
    local: Singles
    overall: Singles


class _Inputs(NamedTuple):
    """A row as the models read it: each column's feature, and its standardised value."""

    columns: Records
    features: Integers
    values: Singles


@saved(
    models=array(np.float32, "slots", "features", FIELDS, "classes"),
    global_model=array(np.float32, "features", FIELDS, "classes"),
)
class LinearLeaves(Store):
    """A linear model in each leaf, mixed with one that learns every row."""

    models: Singles

    def __init__(self, budget: float, grace_period: float) -> None:
        super().__init__(budget, grace_period)
        self.global_model = np.zeros((0, FIELDS, 0), np.float32)

    def _walk(self) -> Walk:
        inputs = np.zeros(self.n_columns, np.float32)
        local, overall = np.zeros((2, self.n_classes), np.float32)
        return Walk(_walk, _Models(self.models, self.global_model, inputs, local, overall))

    def _layout(self) -> Layout:
        model = self.feature_room, FIELDS, self.counts.shape[1]
        return super()._layout() | {"models": (np.float32, model)}

    def _shared_bytes(self) -> int:
        return super()._shared_bytes() + 4 * math.prod(self._layout()["models"][1])

    def _fit(self, spare: int = 0) -> None:
        super()._fit(spare)
        self.global_model = resized(self.global_model, self.models.shape[1:])

    def _inherit(self, parent: int, slots: tuple[int, int]) -> None:
        if parent == 0:
            self.global_model[:] = self.models[slots[0]]
        for slot in slots:
            self.models[slot, :, SLOPE + 1 :: 2] *= INHERITED_SHARE

    def _start(self, slot: int) -> None:
        self.models[slot, NO_FEATURE, SLOPE] = np.log(self.counts[self.owners[slot]] + PRIOR_WEIGHT)
        self.models[slot, NO_FEATURE, SLOPE] -= math.log(PRIOR_WEIGHT)  # Later classes start at 0.


@inlined
def _visit(tree: Tree, models: _Models, leaf: int, rows: Rows, i: int, mode: int) -> int:
    row, inputs = rows.values[i], _Inputs(tree.columns, tree.row_features, models.inputs)
    for j in range(len(row)):
        inputs.values[j] = 1.0 if tree.columns[j]["levels"] else standardise(tree.scales[j], row[j])
    node, local, overall = tree.nodes[leaf], models.local, models.overall
    slot, share = node["slot"], 1.0
    if slot == NO_SLOT:
        fill_shares(tree.counts[leaf], local)
    else:
        _predict(models.leaves[slot], inputs.features, inputs.values, local)
    if leaf:
        _predict(models.global_model, inputs.features, inputs.values, overall)
        share = model_share(node)
    if len(rows.out):
        mix(local, overall, share, rows.out[i])
    if mode != PREDICT:
        label, weight = rows.labels[i], rows.weights[i]
        if leaf:
            update_trust(node, share, local[label], overall[label], weight)
            _update(models.global_model, inputs, overall, label, weight)
        if slot != NO_SLOT:
            _update(models.leaves[slot], inputs, local, label, weight)
    return FINISHED


_walk = make_walk(_visit)


@lean_kernel
def _predict(model: Singles, row_features: Integers, inputs: Singles, out: Singles) -> None:
    """Fill `out` with probabilities."""
    for k in range(0, len(out), LANES):
        scores = load(model[NO_FEATURE, SLOPE], k, LANES, 0)
        for column in range(len(row_features)):
            if row_features[column] != NO_FEATURE:
                feature, value = model[np.uint64(row_features[column])], inputs[column]
                slopes, bends = load(feature[SLOPE], k, LANES, 0), load(feature[BEND], k, LANES, 0)
                scores += slopes * value + bends * (abs(value) - np.float32(MEAN_DISTANCE))
        store(out, k, scores)
    softmax(out)


@inlined
def _update(model: Singles, row: _Inputs, shares: Singles, label: int, weight: float) -> None:
    """Take a step from the model's probabilities, `shares`."""
    if len(shares) == 2:  # Spare lanes would reach into the next feature, and wait for it.
        _update_in_lanes(model, row, shares, label, weight, 2)
    else:
        _update_in_lanes(model, row, shares, label, weight, LANES)


@lean_kernel
def _update_in_lanes(
    model: Singles, row: _Inputs, shares: Singles, label: int, weight: float, count: int
) -> None:
    columns, row_features, inputs = row.columns, row.features, row.values
    for k in range(0, len(shares), count):
        errors = load(shares, k, count, 0)
        errors = where(positions(count) == label - k, errors - 1, errors) * weight
        _step(model[NO_FEATURE], SLOPE, k, count, errors, INTERCEPT_STEP)
        for column in range(len(row_features)):
            if row_features[column] != NO_FEATURE:
                feature, value = model[np.uint64(row_features[column])], inputs[column]
                step_size = CATEGORY_STEP if columns[column]["levels"] else NUMBER_STEP
                _step(feature, SLOPE, k, count, errors * value, step_size)
        for column in range(len(row_features)):
            if row_features[column] != NO_FEATURE and not columns[column]["levels"]:
                feature = model[np.uint64(row_features[column])]
                distance = abs(inputs[column]) - np.float32(MEAN_DISTANCE)
                _step(feature, BEND, k, count, errors * distance, BEND_STEP)


@inlined
def _step(
    feature: Singles, field: int, k: int, count: int, gradients: Lanes, step_size: float
) -> None:
    """For `count` classes from k on."""
    coefficients = load(feature[field], k, count, 0)
    squares = load(feature[field + 1], k, count, 0) + gradients * gradients
    store(feature[field], k, coefficients - step_size * gradients / sqrt(DAMPING + squares))
    store(feature[field + 1], k, squares)
