"""What kernel ridge regression is fitted to: an indicator for each class, or a scaled number."""

import math

from streamsel.compiling import Floats, Records, inlined
from streamsel.learners.numerics import softmax
from streamsel.learners.target import Target, by_target
from streamsel.learners.window import Rows

# Higher smooths noisy labels, lower fits clean ones sooner.
RIDGE, NUMBER_RIDGE = 0.8, 0.05
# Far from all rows, the class shares are smoothed by this many rows: odd rows lean to rare classes.
SMOOTHING = 30.0
# The places in a number's `means`.
CENTRE, UNIT = range(2)
# In units. It keeps a label far from the last fit of the means within single precision.
FARTHEST = 1e9


@inlined
def _class_ridge(target: Target) -> float:
    return RIDGE


@inlined
def _number_ridge(target: Records) -> float:
    return NUMBER_RIDGE


@inlined
def _fit_class_shares(target: Target, rows: Rows, n: int, means: Floats, n_classes: int) -> None:
    total = SMOOTHING
    for k in range(n_classes):
        means[k] = SMOOTHING / n_classes
    for i in range(n):
        means[rows.labels[i]] += rows.weights[i]
        total += rows.weights[i]
    for k in range(n_classes):
        means[k] /= total


@inlined
def _fit_centre(target: Records, rows: Rows, n: int, means: Floats, n_outputs: int) -> None:
    offset = total = 0.0
    for i in range(n):
        offset += rows.weights[i] * (rows.labels[i] - rows.labels[0])
        total += rows.weights[i]
    means[CENTRE] = rows.labels[0] + offset / total
    means[UNIT] = target[0].spread if target[0].spread else 1.0


@inlined
def _class_residual(target: Target, means: Floats, label: int, k: int, fitted: float) -> float:
    return (k == label) - (means[k] + fitted)


@inlined
def _number_residual(target: Records, means: Floats, label: float, k: int, fitted: float) -> float:
    return min(max((label - means[CENTRE]) / means[UNIT], -FARTHEST), FARTHEST) - fitted


@inlined
def _to_probabilities(target: Target, means: Floats, fitted: Floats) -> None:
    # The slope at which an indicator's regression is about a calibrated probability.
    slope = 3.5 + 1.3 * math.log(len(fitted))
    for k in range(len(fitted)):
        fitted[k] = (means[k] + fitted[k]) * slope
    softmax(fitted)


@inlined
def _to_number(target: Records, means: Floats, fitted: Floats) -> None:
    fitted[0] = means[CENTRE] + means[UNIT] * fitted[0]


ridge = by_target(_number_ridge, _class_ridge)
fit_means = by_target(_fit_centre, _fit_class_shares)
# What output k, with this regression, still lacks of a label.
residual = by_target(_number_residual, _class_residual)
# Turn the outputs' regressions into an answer, in place.
to_answer = by_target(_to_number, _to_probabilities)
