"""Cuts that ignore the classes: equal frequency and equal width.

Every discretiser takes the numeric columns as rows, with -inf for missing; the order that sorts
each; and the labels and weights. It returns a rising row of cuts per column, padded with inf.
These two also take one order for all columns, since columns that are sorted need no more.
"""

import numpy as np

from streamsel.compiling import kernel, lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.rows.numbers import LARGEST

BINS = 10


@lean_kernel
def between(low: float, high: float) -> float:
    """The cut that parts two values. Halfway could round up to the higher one."""
    middle = (low + high) / 2
    return middle if middle < high else low


@kernel
def equal_frequency(columns: Floats, orders: Integers, labels: Integers, weights: Floats) -> Floats:
    """Cut where the value changes nearest to each tenth of the weight, or at every change."""
    cuts = np.full((len(columns), BINS - 1), np.inf)
    values, ranks = np.zeros(len(weights)), np.zeros(len(weights))
    for j in range(len(columns)):
        order = orders[j % len(orders)]
        n_values = distinct_values(columns[j], order, weights, np.inf, values, ranks)
        gap = 0
        for k in range(min(n_values, BINS) - 1):
            if n_values <= BINS:
                gap = k
            else:
                target = ranks[n_values - 1] * (k + 1) / BINS
                while gap < n_values - 2 and ranks[gap + 1] - target < target - ranks[gap]:
                    gap += 1
            cuts[j, k] = between(values[gap], values[gap + 1])
    return cuts


@kernel
def equal_width(columns: Floats, orders: Integers, labels: Integers, weights: Floats) -> Floats:
    """Cut the range evenly. Empty bins are divided between their neighbours."""
    cuts = np.full((len(columns), BINS - 1), np.inf)
    values, ranks = np.zeros(len(weights)), np.zeros(len(weights))
    for j in range(len(columns)):
        order = orders[j % len(orders)]
        n_values = distinct_values(columns[j], order, weights, LARGEST, values, ranks)
        n_bins, previous = min(n_values, BINS), 0
        for k in range(1, n_values):
            width = (values[n_values - 1] - values[0]) / n_bins
            current = int(min(np.ceil((values[k] - values[0]) / width), n_bins)) - 1
            if current > previous:
                cuts[j, previous] = values[0] + width * (previous + 1 + current) / 2
                previous = current
    return cuts


@lean_kernel
def distinct_values(
    column: Floats, order: Integers, weights: Floats, bound: float, values: Floats, ranks: Floats
) -> int:
    """List the values smaller in size than `bound`, and the weight up to each; return how many."""
    n_values, rank, previous = 0, 0.0, -np.inf
    for i in order:
        if abs(column[i]) < bound:
            n_values += column[i] > previous
            previous = column[i]
            rank += weights[i]
            values[n_values - 1], ranks[n_values - 1] = previous, rank
    return n_values
