"""The booster's residuals and samples, for classes and for numbers."""

from streamsel.compiling import Floats, Record, Records, Singles, inlined
from streamsel.learners.label_scale import typical_error
from streamsel.learners.target import SCORE_PER_SPREAD, Target, by_target, error_of, residual_of

# A smaller residual is taken for 0, since its square could be a slow subnormal number.
SMALLEST_RESIDUAL = 1e-9
# The hessian is at least this share of the error. Less lets a confident mistake buy its own leaf.
LEAST_CURVATURE = 0.1
# A number's residual at a typical error, and its hessian: about those of a class in doubt.
TYPICAL_RESIDUAL, NUMBER_HESSIAN = 0.5, 0.25
# The unit of a step in a number's score, in typical errors. More fits sooner, with more noise.
STEP_PER_ERROR = 0.35


@inlined
def _class_residuals(
    target: Target, prediction: Floats, label: int, weight: float, residuals: Singles
) -> float:
    for k in range(len(prediction)):
        residual = weight * ((k == label) - prediction[k])
        residuals[k] = residual if abs(residual) > SMALLEST_RESIDUAL else 0.0
    return 1 - prediction[label]


@inlined
def _number_residuals(
    target: Records, prediction: Floats, label: float, weight: float, residuals: Singles
) -> float:
    scale = target[0]
    residual = weight * residual_of(scale, prediction[0], label) / typical_error(scale)
    residuals[0] = TYPICAL_RESIDUAL * residual if abs(residual) > SMALLEST_RESIDUAL else 0.0
    return error_of(scale, prediction[0], label)


@inlined
def _class_step(target: Target) -> float:
    return 1.0


@inlined
def _number_step(target: Records) -> float:
    return STEP_PER_ERROR * SCORE_PER_SPREAD * typical_error(target[0])


@inlined
def _sample_class(
    target: Target, sample: Record, prediction: Floats, label: int, weight: float, chance: float
) -> None:
    """The hessian is the loss's curvature along the direction from the others to the label."""
    error = 1 - prediction[label]
    sample.label, sample.rival = label, draw_rival(prediction, label, chance)
    sample.gradient = weight * error
    sample.hessian = weight * (error * max(1 - error, LEAST_CURVATURE))


@inlined
def _sample_number(
    target: Records, sample: Record, prediction: Floats, label: float, weight: float, chance: float
) -> None:
    """To a growing tree, "higher" and "lower" are two classes."""
    residual = residual_of(target[0], prediction[0], label) / typical_error(target[0])
    sample.label, sample.rival = residual > 0, residual <= 0
    sample.gradient = weight * TYPICAL_RESIDUAL * abs(residual)
    sample.hessian = weight * NUMBER_HESSIAN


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


# Write the loss's negative gradient for each score. Return the row's unweighted error, from 0 to 1.
find_residuals = by_target(_number_residuals, _class_residuals)
# The unit of a step in the scores. A number's shrinks with its errors.
step_unit = by_target(_number_step, _class_step)
# Fill in what a growing tree needs of a row's residuals.
write_sample = by_target(_sample_number, _sample_class)
