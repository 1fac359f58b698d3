"""The booster's link and loss: the softmax and log loss. Nothing else in it computes either."""

from streamsel.compiling import Floats, Singles, inlined
from streamsel.learners.numerics import softmax

# A smaller residual is taken for 0, since its square could be a slow subnormal number.
SMALLEST_RESIDUAL = 1e-9
# The hessian is at least this share of the error. Less lets a confident mistake buy its own leaf.
LEAST_CURVATURE = 0.1


@inlined
def link(scores: Floats) -> None:
    """Turn scores into a prediction, in place."""
    softmax(scores)


@inlined
def find_residuals(prediction: Floats, label: int, weight: float, residuals: Singles) -> float:
    """Write the loss's negative gradient for each score. Return the row's unweighted error."""
    for k in range(len(prediction)):
        residual = weight * ((k == label) - prediction[k])
        residuals[k] = residual if abs(residual) > SMALLEST_RESIDUAL else 0.0
    return 1 - prediction[label]


@inlined
def hessian(error: float) -> float:
    """The loss's curvature along the direction from the other classes to the label."""
    return error * max(1 - error, LEAST_CURVATURE)


@inlined
def draw_rival(prediction: Floats, label: int, chance: float) -> int:
    """A class other than the label, by its probability, for a `chance` in [0, 1).

    On average the residuals equal the error, added to the label and taken from the rival. So
    two classes stand for all, and growing a tree takes no longer for a thousand.
    """
    rival, left = label, chance * (1 - prediction[label])
    for k in range(len(prediction)):
        if k != label and left >= 0:
            rival, left = k, left - prediction[k]
    return rival
