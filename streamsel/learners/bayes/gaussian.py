"""Weka's normal estimator: values are rounded to the mean gap between distinct values."""

import math

import numpy as np

from streamsel.compiling import inlined, kernel, lean_kernel
from streamsel.learners.bayes.binning import distinct_values
from streamsel.rows import Floats, Integers
from streamsel.rows.values import LARGEST

# The last axis of `normals`, which has shape (columns, classes, FIELDS).
PRECISION, WEIGHT, MEAN, SQUARES = range(4)
FIELDS = 4
DEFAULT_PRECISION = 0.01
LEAST_LIKELIHOOD = 1e-75


@kernel
def fit_normals(
    ordered: Floats, kept: Floats, numeric: Integers, normals: Floats, complete: bool
) -> None:
    """Set each column's precision and, if these are all the rows, its moments under it.

    `ordered` holds the sorted values of each numeric column of `kept`.
    """
    values, ranks, order = np.zeros(len(kept)), np.zeros(len(kept)), np.arange(len(kept))
    for k, j in enumerate(numeric):
        n_values = distinct_values(ordered[k], order, np.ones(len(kept)), LARGEST, values, ranks)
        # The sum of the gaps, not the range: its last bit decides how halves round, as in Weka.
        ranks[0] = 0.0
        for i in range(1, n_values):
            ranks[i] = ranks[i - 1] + abs(values[i] - values[i - 1])
        for normal in normals[j]:
            if complete:
                normal[PRECISION] = normal[WEIGHT] = normal[MEAN] = normal[SQUARES] = 0.0
            if n_values > 1:
                normal[PRECISION] = ranks[n_values - 1] / (n_values - 1)
    for i in range(len(kept) if complete else 0):
        for j in numeric:
            add_value(normals[j, int(kept[i, -2])], kept[i, j], kept[i, -1])


@inlined
def add_value(normal: Floats, value: float, weight: float) -> None:
    if abs(value) < LARGEST:
        precision = normal[PRECISION] or DEFAULT_PRECISION
        gap = np.rint(value / precision) * precision - normal[MEAN]
        share = weight / (normal[WEIGHT] + weight)
        normal[SQUARES] += normal[WEIGHT] * share * gap * gap
        normal[MEAN] += share * gap
        normal[WEIGHT] += weight


@lean_kernel
def normal_mass(normal: Floats, value: float) -> float:
    """The probability of the step of one precision that holds this value."""
    precision = normal[PRECISION] or DEFAULT_PRECISION
    deviation = precision / 6
    if normal[WEIGHT] > 0:
        deviation = max(deviation, math.sqrt(normal[SQUARES] / normal[WEIGHT]))
    gap = np.rint(value / precision) * precision - normal[MEAN]
    mass = _below((gap + precision / 2) / deviation) - _below((gap - precision / 2) / deviation)
    return mass if mass > LEAST_LIKELIHOOD else LEAST_LIKELIHOOD


@lean_kernel
def _below(z: float) -> float:
    tail = math.erfc(abs(z) * math.sqrt(0.5)) / 2
    return 1 - tail if z > 0 else tail
