"""What log loss and a right answer mean, for live curves, offline studies and the commands."""

import math

import numpy as np

from streamsel.compiling import Floats, Integers, Reals, inlined, kernel, lean_kernel

# A probability below this costs no more log loss, so that one row, or one class that a model has
# not met, cannot decide a whole score.
FLOOR = 1e-3
# The predicted class of a row of zeros, which a model gives while it knows no class.
NO_ANSWER = -1


@inlined
def log_loss(probability: float) -> float:
    """The loss of one row, from the probability that its label was given."""
    return -math.log(max(probability, FLOOR))


@inlined
def likeliest(probabilities: Reals) -> int:
    """The class that one row's probabilities predict: the first of a tie, or `NO_ANSWER`."""
    best, highest = NO_ANSWER, 0.0
    for label in range(len(probabilities)):
        if probabilities[label] > highest:
            best, highest = label, probabilities[label]
    return best


def total_log_loss(probabilities: Floats, labels: Integers) -> float:
    """The sum over rows. A negative label is a class with no column, and so no probability."""
    return _total_log_loss(_plain(probabilities), np.array(labels, np.int64))


@lean_kernel
def _total_log_loss(probabilities: Floats, labels: Integers) -> float:
    total = 0.0
    for row in range(len(labels)):
        total += log_loss(probabilities[row, labels[row]] if labels[row] >= 0 else 0.0)
    return total


def predicted_classes(probabilities: Floats) -> Integers:
    """`likeliest` of each row."""
    return _predicted_classes(_plain(probabilities))


@kernel
def _predicted_classes(probabilities: Floats) -> Integers:
    predicted = np.empty(len(probabilities), np.int64)
    for row in range(len(probabilities)):
        predicted[row] = likeliest(probabilities[row])
    return predicted


def spell_amount(number: float) -> str:
    """A number in the target's unit, whatever its scale: 45,823 or 1.624 or 2.5e-07."""
    return format(number, ",.0f" if 1000 <= abs(number) < 1e12 else ".4g")


def _plain(probabilities: Floats) -> Floats:
    """A frame's array may be read-only or in another order, and each kind would be compiled."""
    return np.require(probabilities, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
