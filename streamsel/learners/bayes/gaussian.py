"""Weka's normal estimator: values are rounded to the mean gap between distinct values."""

import math

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Record,
    Records,
    inlined,
    kernel,
    lean_kernel,
)
from streamsel.learners.bayes.binning import distinct_values
from streamsel.learners.window import Rows
from streamsel.rows.numbers import LARGEST

# Of one column in one class. `squares` is the weighted sum of squared deviations.
NORMAL = np.dtype([("precision", "f8"), ("weight", "f8"), ("mean", "f8"), ("squares", "f8")])
DEFAULT_PRECISION = 0.01
LEAST_LIKELIHOOD = 1e-75


@kernel
def fit_normals(
    ordered: Floats, kept: Rows, numeric: Integers, normals: Records, complete: bool
) -> None:
    """Set each column's precision and, if these are all the rows, its moments under it.

    `ordered` holds the sorted values of each numeric column of `kept`.
    """
    n_rows = len(kept.labels)
    values, ranks, order = np.zeros(n_rows), np.zeros(n_rows), np.arange(n_rows)
    for k, j in enumerate(numeric):
        n_values = distinct_values(ordered[k], order, np.ones(n_rows), LARGEST, values, ranks)
        # The sum of the gaps, not the range: its last bit decides how halves round, as in Weka.
        ranks[0] = 0.0
        for i in range(1, n_values):
            ranks[i] = ranks[i - 1] + abs(values[i] - values[i - 1])
        for normal in normals[j]:
            if complete:
                normal.precision = normal.weight = normal.mean = normal.squares = 0.0
            if n_values > 1:
                normal.precision = ranks[n_values - 1] / (n_values - 1)
    for i in range(n_rows if complete else 0):
        for j in numeric:
            add_value(normals[j, kept.labels[i]], kept.values[i, j], kept.weights[i])


@inlined
def add_value(normal: Record, value: float, weight: float) -> None:
    if abs(value) < LARGEST:
        precision = normal.precision or DEFAULT_PRECISION
        gap = np.rint(value / precision) * precision - normal.mean
        share = weight / (normal.weight + weight)
        normal.squares += normal.weight * share * gap * gap
        normal.mean += share * gap
        normal.weight += weight


@lean_kernel
def normal_mass(normal: Record, value: float) -> float:
    """The probability of the step of one precision that holds this value."""
    precision = normal.precision or DEFAULT_PRECISION
    deviation = precision / 6
    if normal.weight > 0:
        deviation = max(deviation, math.sqrt(normal.squares / normal.weight))
    gap = np.rint(value / precision) * precision - normal.mean
    mass = _below((gap + precision / 2) / deviation) - _below((gap - precision / 2) / deviation)
    return mass if mass > LEAST_LIKELIHOOD else LEAST_LIKELIHOOD


@lean_kernel
def _below(z: float) -> float:
    tail = math.erfc(abs(z) * math.sqrt(0.5)) / 2
    return 1 - tail if z > 0 else tail
