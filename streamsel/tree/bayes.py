"""The built-in naive Bayes of a leaf: Gaussian for numbers, counts for categories.

A leaf's model has shape (cells, FIELDS, classes). All zeros is a model that knows nothing.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamsel.compiling import lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.tree.cells import CATEGORIES, CELL, LEVELS, NO_CELL

Model: TypeAlias = NDArray[np.float32]

# SHARPNESS is the precision less one; LOG_TERM is the part of a log likelihood that needs a log.
WEIGHT, MEAN, SHARPNESS, LOG_TERM = range(4)
FIELDS = 4
# Added to each category's count.
SMOOTHING = 0.5
# In units of the leaf's variance. It keeps a column that is constant in a class from ruling alone.
LEAST_VARIANCE = 0.01
# The weight that a parent's estimates of a class count for in a new leaf.
INHERITED_WEIGHT = 10.0


@lean_kernel
def add_likelihoods(
    model: Model, columns: Integers, found: Integers, inputs: Floats, scores: Floats
) -> None:
    """Add each class's log likelihood of a row to `scores`."""
    for column in range(len(found)):
        cell = found[column]
        if cell == NO_CELL:
            continue
        if columns[column, LEVELS]:
            whole = columns[column, CELL]
            for k in range(len(scores)):
                scores[k] += model[cell, LOG_TERM, k] - model[whole, LOG_TERM, k]
        else:
            value = inputs[column]
            for k in range(len(scores)):
                gap = value - model[cell, MEAN, k]
                precision = 1 + model[cell, SHARPNESS, k]
                scores[k] += model[cell, LOG_TERM, k] - 0.5 * precision * gap * gap


@lean_kernel
def update_bayes(
    model: Model, columns: Integers, found: Integers, inputs: Floats, label: int, weight: float
) -> None:
    """Learn a row."""
    for column in range(len(found)):
        cell = found[column]
        if cell == NO_CELL:
            continue
        total = model[cell, WEIGHT, label] + weight
        model[cell, WEIGHT, label] = total
        if columns[column, LEVELS]:
            whole = columns[column, CELL]
            model[whole, WEIGHT, label] += weight
            average = model[whole, WEIGHT, label] / columns[column, CATEGORIES]
            model[cell, LOG_TERM, label] = math.log(np.float32(1 + total / SMOOTHING))
            model[whole, LOG_TERM, label] = math.log(np.float32(1 + average / SMOOTHING))
        else:
            step = weight / (total + 1)  # The leaf's own distribution counts as one row.
            gap = inputs[column] - model[cell, MEAN, label]
            variance = (1 - step) * (1 / (1 + model[cell, SHARPNESS, label]) + step * gap * gap)
            precision = 1 / (variance if variance > LEAST_VARIANCE else LEAST_VARIANCE)
            model[cell, MEAN, label] += step * gap
            model[cell, SHARPNESS, label] = precision - 1
            model[cell, LOG_TERM, label] = 0.5 * math.log(np.float32(precision))


def loosen_bayes(model: Model, columns: Integers, codes: Integers) -> None:
    """Keep a parent's estimates, but let a new leaf's own rows soon outweigh them."""
    wholes = columns[:, CELL]
    kept = INHERITED_WEIGHT / np.maximum(model[wholes, WEIGHT], INHERITED_WEIGHT)
    model[wholes, WEIGHT] *= kept
    owners = np.repeat(np.arange(len(columns)), columns[:, LEVELS])[codes > 0]
    cells, wholes = codes[codes > 0], wholes[owners]
    model[cells, WEIGHT] *= kept[owners]
    model[cells, LOG_TERM] = np.log1p(model[cells, WEIGHT] / SMOOTHING)
    averages = model[wholes, WEIGHT] / columns[owners, CATEGORIES, None]
    model[wholes, LOG_TERM] = np.log1p(averages / SMOOTHING)
