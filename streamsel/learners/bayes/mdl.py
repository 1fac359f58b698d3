"""Fayyad and Irani's discretisation: split by entropy while the split pays for its description."""

import math

import numpy as np

from streamsel.compiling import kernel
from streamsel.learners.bayes.binning import between
from streamsel.learners.information import information, x_log_x
from streamsel.rows import Floats, Integers

MOST_CUTS = 255
# Splits whose entropies differ by less than this share are tied, and the first one wins.
TIE = 1e-12


@kernel
def mdl(columns: Floats, orders: Integers, labels: Integers, weights: Floats) -> Floats:
    """A discretiser: see `binning`."""
    n_rows = len(labels)
    cuts = np.full((len(columns), min(n_rows, MOST_CUTS)), np.inf)
    stops = np.zeros(n_rows + 1, np.int64)
    sides = np.zeros((3, labels.max() + 1))
    for j in range(len(columns)):
        column, order = columns[j], orders[j]
        start = depth = n_cuts = 0
        while start < n_rows and column[order[start]] == -np.inf:
            start += 1
        stops[0] = n_rows
        while start < n_rows and n_cuts < cuts.shape[1]:
            split = _split(column, order[start : stops[depth]], labels, weights, sides)
            if split:
                depth += 1
                stops[depth] = start + split
                continue
            start = stops[depth]
            depth -= 1
            if start < n_rows:
                cuts[j, n_cuts] = between(column[order[start - 1]], column[order[start]])
                n_cuts += 1
    return cuts


@kernel
def _split(column: Floats, rows: Integers, labels: Integers, weights: Floats, sides: Floats) -> int:
    """The number of rows left of the best cut, or 0 if no cut is worth making."""
    whole, left, right = sides[0], sides[1], sides[2]
    _tally(rows, labels, weights, whole)
    _tally(rows[:0], labels, weights, left)
    total, before = whole.sum(), information(whole)
    best, least = 0, before
    on_left, terms = 0.0, x_log_x(total) - before
    for k in range(1, len(rows)):
        label, weight = labels[rows[k - 1]], weights[rows[k - 1]]
        terms -= x_log_x(left[label]) + x_log_x(whole[label] - left[label])
        left[label] += weight
        terms += x_log_x(left[label]) + x_log_x(whole[label] - left[label])
        on_left += weight
        if column[rows[k - 1]] < column[rows[k]]:
            after = x_log_x(on_left) + x_log_x(total - on_left) - terms
            if after < least - TIE * total:
                best, least = k, after
    if not best:
        return 0
    _tally(rows[:best], labels, weights, left)
    _tally(rows[best:], labels, weights, right)
    n_classes = np.count_nonzero(whole)
    cost = math.log(len(rows) - 1) + n_classes * math.log(3) + math.log1p(-2 * 3.0**-n_classes)
    cost += _spread(left) + _spread(right) - _spread(whole)
    return best if before - least > cost else 0


@kernel
def _tally(rows: Integers, labels: Integers, weights: Floats, counts: Floats) -> None:
    counts.fill(0.0)
    for i in rows:
        counts[labels[i]] += weights[i]


@kernel
def _spread(counts: Floats) -> float:
    """Entropy times the number of classes present."""
    return float(np.count_nonzero(counts) * information(counts) / counts.sum())
