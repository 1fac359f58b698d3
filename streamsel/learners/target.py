"""What differs between classes and numbers in a learner that adds up scores: link and gradient.

A learner passes these kernels its *target*: nothing for classes, and for numbers the scale of
the labels. Scores have about the same size in both, so one set of step sizes serves.
"""

import math
from functools import partial

import numpy as np

from streamsel.compiling import Floats, Indices, Record, Records, by_dtype, inlined
from streamsel.learners.label_scale import (
    FIRST_LABELS,
    LABEL_SCALE,
    add_label,
    in_spreads,
    tamed,
    typical_error,
)
from streamsel.learners.numerics import softmax
from streamsel.rows import Schema
from streamsel.saving import array, unset_or

type Target = tuple[()] | Records

# `reach` is where a residual is cut off, in typical errors.
NUMBERS = np.dtype([*LABEL_SCALE, ("reach", "f8")], align=True)
CLASSES: Target = ()
SAVED_TARGET = unset_or(array(NUMBERS, 1))
# A shorter reach fits the median, and a longer one the mean.
REACHES = {"mae": 1.5, "rmse": 30.0}
# A number's score is this many times its distance from the centre, in spreads.
SCORE_PER_SPREAD = 2.0
# The loss's curvature in a number's score. More takes bolder steps.
CURVATURE = 0.2
# An error of so many typical ones is as bad as a class that was given no chance.
WORST_ERROR = 4.0

by_target = partial(by_dtype, NUMBERS)


def new_numeric_target(schema: Schema) -> Records:
    target = np.zeros(1, NUMBERS)
    target["reach"] = REACHES[schema.loss]
    return target


@inlined
def residual_of(scale: Record, prediction: float, label: float) -> float:
    """In spreads, and cut off."""
    reach = scale.reach * typical_error(scale)
    return min(max(in_spreads(scale, label - prediction), -reach), reach)


@inlined
def error_of(scale: Record, prediction: float, label: float) -> float:
    """From 0 to 1."""
    return min(abs(in_spreads(scale, label - prediction)) / (WORST_ERROR * typical_error(scale)), 1)


@inlined
def _link_classes(target: Target, scores: Floats) -> None:
    softmax(scores)


@inlined
def _link_number(target: Records, scores: Floats) -> None:
    scores[0] = target[0].centre + target[0].spread * (scores[0] / SCORE_PER_SPREAD)


@inlined
def _observe_class(target: Target, prediction: float, label: int, kept: Indices | Floats) -> int:
    return label


@inlined
def _observe_number(target: Records, prediction: float, label: float, kept: Floats) -> float:
    scale = target[0]
    label = add_label(scale, label, prediction)
    if scale.n_labels <= min(FIRST_LABELS, len(kept)):
        for i in range(scale.n_labels):
            kept[i] = tamed(scale, scale.first[i])
    return label


@inlined
def _class_loss(target: Target, probabilities: Floats, label: int) -> float:
    return -math.log(probabilities[label] + 0.01)


@inlined
def _number_loss(target: Records, prediction: Floats, label: float) -> float:
    return WORST_ERROR * error_of(target[0], prediction[0], label)


@inlined
def _to_class_gradient(target: Target, probabilities: Floats, label: int) -> float:
    probabilities[label] -= 1
    return -probabilities[label]


@inlined
def _to_number_gradient(target: Records, prediction: Floats, label: float) -> float:
    prediction[0] = -CURVATURE * SCORE_PER_SPREAD * residual_of(target[0], prediction[0], label)
    return abs(prediction[0])


# Turn scores into an answer, in place.
link = by_target(_link_number, _link_classes)
# Count a new row's label, given the first value of its answer, and return the label to learn.
# `kept` holds the first labels, which the next few may show to have been wild.
observe = by_target(_observe_number, _observe_class)
# An answer's loss, bounded so that one row cannot pass for a change.
bounded_loss = by_target(_number_loss, _class_loss)
# Turn an answer into the loss's gradient in the scores, and return its largest size.
to_gradient = by_target(_to_number_gradient, _to_class_gradient)
