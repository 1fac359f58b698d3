"""The built-in softmax regression of a leaf, trained by AdaGrad (Duchi, Hazan and Singer, 2011).

It shares a leaf's array with naive Bayes, whose log probabilities can be one more input.
"""

import math

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.tree import bayes
from streamsel.tree.bayes import Model
from streamsel.tree.cells import LEVELS, NO_CELL

# A category has a SLOPE alone. A number also has a BEND, the coefficient of its distance from
# the leaf's mean. Each has the sum of its squared gradients in the field after it.
SLOPE, BEND = bayes.FIELDS, bayes.FIELDS + 2
FIELDS = bayes.FIELDS + 4
# Longer steps learn and follow drift sooner, and are noisier on a steady stream.
NUMBER_STEP = 0.3
BEND_STEP = 0.1
CATEGORY_STEP = 0.3
INTERCEPT_STEP = 0.3
TRUST_STEP = 0.1
# Added to the squared gradients, so that a first small gradient does not take a whole step.
DAMPING = 1.0
FADING = 1.0
# The coefficient of naive Bayes before any learning.
FIRST_TRUST = 0.3
# The mean distance of a standard normal value from 0.
MEAN_DISTANCE = 0.8
# The share of the squared gradients that a new leaf keeps: less makes it move off sooner.
INHERITED_SHARE = 0.25


@lean_kernel
def score_linear(
    model: Model, columns: Integers, found: Integers, inputs: Floats, advice: Floats, scores: Floats
) -> None:
    """Fill `scores` with each class's logit. `advice` holds naive Bayes's log probabilities."""
    trust = FIRST_TRUST + model[NO_CELL, BEND, 0]
    for k in range(len(scores)):
        scores[k] = model[NO_CELL, SLOPE, k] + trust * advice[k]
    for column in range(len(found)):
        cell, value = found[column], inputs[column]
        if cell != NO_CELL:
            distance = abs(value) - MEAN_DISTANCE
            for k in range(len(scores)):
                scores[k] += model[cell, SLOPE, k] * value + model[cell, BEND, k] * distance


@lean_kernel
def update_linear(
    model: Model, columns: Integers, found: Integers, inputs: Floats, advice: Floats, errors: Floats
) -> None:
    """Take a step, given each class's weighted probability less its truth."""
    gradient = 0.0
    for k in range(len(errors)):
        gradient += errors[k] * advice[k]
    model[NO_CELL, BEND + 1, 0] = FADING * model[NO_CELL, BEND + 1, 0] + gradient * gradient
    rate = TRUST_STEP / math.sqrt(DAMPING + model[NO_CELL, BEND + 1, 0])
    model[NO_CELL, BEND, 0] -= rate * gradient
    _step(model, NO_CELL, SLOPE, 1.0, INTERCEPT_STEP, errors)
    for column in range(len(found)):
        cell, value = found[column], inputs[column]
        if cell == NO_CELL:
            continue
        if columns[column, LEVELS]:
            _step(model, cell, SLOPE, value, CATEGORY_STEP, errors)
        else:
            _step(model, cell, SLOPE, value, NUMBER_STEP, errors)
            _step(model, cell, BEND, abs(value) - MEAN_DISTANCE, BEND_STEP, errors)


@lean_kernel
def _step(model: Model, cell: int, field: int, value: float, length: float, errors: Floats) -> None:
    for k in range(len(errors)):
        gradient = errors[k] * value
        squares = FADING * model[cell, field + 1, k] + gradient * gradient
        model[cell, field + 1, k] = squares
        model[cell, field, k] -= length * gradient / math.sqrt(DAMPING + squares)


def loosen_linear(model: Model) -> None:
    """Keep a parent's coefficients, but lengthen the steps again."""
    model[:, SLOPE + 1 :: 2] *= INHERITED_SHARE


def start_linear(model: Model, counts: Floats) -> None:
    """Make a model of zeros predict about these class weights."""
    model[NO_CELL, SLOPE] = (1 - FIRST_TRUST) * np.log(counts / counts.max())
