"""Boullé's MODL discretisation: the intervals with the shortest description of the classes.

N rows in I intervals cost ln N + ln C(N + I - 1, I - 1), plus `part_cost` for each interval.
"""

import math

import numpy as np

from streamsel.compiling import kernel, lean_kernel
from streamsel.learners.bayes.binning import between
from streamsel.rows import Floats, Integers

# The search is exact among this many intervals. More find a better optimum in cubic time.
CANDIDATES = 96
GAIN = 1e-9  # The least that counts as an improvement.
_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(4096)])


@lean_kernel
def log_factorial(n: float) -> float:
    if 0 <= n < len(_LOG_FACTORIALS) and n == int(n):
        return float(_LOG_FACTORIALS[int(n)])
    return math.lgamma(max(n, 0.0) + 1)


@lean_kernel
def part_cost(one: Floats, sign: float, other: Floats) -> float:
    """ln C(n + J - 1, J - 1) + ln(n! / prod n_j!), for the J counts `one + sign * other`."""
    total, cost = 0.0, -log_factorial(len(one) - 1.0)
    for label in range(len(one)):
        count = one[label] + sign * other[label]
        total += count
        cost -= log_factorial(count)
    return cost + log_factorial(total + len(one) - 1)


def modl(columns: Floats, orders: Integers, labels: Integers, weights: Floats) -> Floats:
    """A discretiser: see `binning`. Missing is the lowest value; a cut at -inf sets it apart."""
    among_present = np.cumsum(np.bincount(labels) > 0) - 1
    return _discretise(columns, orders, among_present[labels], weights)


@kernel
def _discretise(columns: Floats, orders: Integers, labels: Integers, weights: Floats) -> Floats:
    cuts = np.full((len(columns), CANDIDATES), np.inf)
    below = np.zeros((len(labels) + 1, labels.max() + 1))
    gaps = np.zeros(len(labels) + 1)
    for j in range(len(columns)):
        n_runs = _accumulate(columns[j], orders[j], labels, weights, below, gaps)
        bounds = _search(below[: n_runs + 1])
        for k in range(len(bounds) - 2):
            cuts[j, k] = gaps[bounds[k + 1]]
    return cuts


@lean_kernel
def _accumulate(
    column: Floats, order: Integers, labels: Integers, weights: Floats, below: Floats, gaps: Floats
) -> int:
    """List the cuts worth trying, each with the class weights below it; return the last place.

    A cut between two values that both hold only the same class is never the best.
    """
    n_runs, start, previous = 0, 0, -1
    while start < len(order):
        stop, only = start, labels[order[start]]
        while stop < len(order) and column[order[stop]] == column[order[start]]:
            only = only if labels[order[stop]] == only else -1
            stop += 1
        if only < 0 or only != previous:
            if start:
                gaps[n_runs] = between(column[order[start - 1]], column[order[start]])
            n_runs += 1
            for label in range(below.shape[1]):
                below[n_runs, label] = below[n_runs - 1, label]
        for i in order[start:stop]:
            below[n_runs, labels[i]] += weights[i]
        start, previous = stop, only
    return n_runs


@kernel
def _search(below: Floats) -> Integers:
    """The bounds of the best intervals, as places in `below`, from the first to the last."""
    is_candidate = _merge_greedily(below)
    while True:
        bounds = _best_subset(below, np.flatnonzero(is_candidate))
        improved = False
        for k in range(1, len(bounds)):
            # Offer the best split of each interval, and of each two neighbours.
            for first in range(max(k - 2, 0), k):
                place = _best_split(below, bounds[first], bounds[k])
                improved |= not is_candidate[place]
                is_candidate[place] = True
        if not improved or is_candidate.sum() > 2 * CANDIDATES:
            return bounds


@kernel
def _merge_greedily(below: Floats) -> np.ndarray:
    """Thin the bounds to CANDIDATES, in rounds that drop those worth less than both neighbours."""
    bounds = np.arange(len(below))
    worth = np.full(len(below), np.inf)
    n_bounds = len(below)
    while n_bounds > CANDIDATES + 1:
        for k in range(1, n_bounds - 1):
            low, middle, high = below[bounds[k - 1]], below[bounds[k]], below[bounds[k + 1]]
            apart = part_cost(middle, -1.0, low) + part_cost(high, -1.0, middle)
            worth[k] = part_cost(high, -1.0, low) - apart
        worth[n_bounds - 1] = np.inf
        n_kept, dropped = 1, False
        for k in range(1, n_bounds):
            dropped = (
                not dropped and k < n_bounds - 1 and worth[k] <= min(worth[k - 1], worth[k + 1])
            )
            if not dropped:
                bounds[n_kept] = bounds[k]
                n_kept += 1
        n_bounds = n_kept
    is_candidate = np.zeros(len(below), np.bool_)
    for k in range(n_bounds):
        is_candidate[bounds[k]] = True
    return is_candidate


@kernel
def _best_subset(below: Floats, candidates: Integers) -> Integers:
    """The cheapest intervals with these bounds, by dynamic programming."""
    size, total = len(candidates), below[-1].sum()
    costs = np.zeros((size, size))
    for stop in range(size):
        for start in range(stop):
            costs[stop, start] = part_cost(below[candidates[stop]], -1.0, below[candidates[start]])
    # least[i, stop] is the cost of reaching `stop` in i intervals, the last from previous[i, stop].
    least, previous = np.full((size, size), np.inf), np.zeros((size, size), np.int64)
    least[0, 0] = 0.0
    best, lowest = 1, np.inf
    for i in range(1, min(size, CANDIDATES + 1)):
        prior = log_factorial(total + i - 1) - log_factorial(total) - log_factorial(i - 1.0)
        if prior >= lowest:
            break
        for stop in range(i, size):
            for start in range(i - 1, stop):
                if least[i - 1, start] + costs[stop, start] < least[i, stop]:
                    least[i, stop] = least[i - 1, start] + costs[stop, start]
                    previous[i, stop] = start
        if prior + least[i, -1] < lowest - GAIN:
            best, lowest = i, prior + least[i, -1]
    bounds, stop = np.zeros(best + 1, np.int64), size - 1
    for i in range(best, 0, -1):
        bounds[i], stop = candidates[stop], previous[i, stop]
    return bounds


@lean_kernel
def _best_split(below: Floats, start: int, stop: int) -> int:
    best, lowest = start, np.inf
    for k in range(start + 1, stop):
        cost = part_cost(below[k], -1.0, below[start]) + part_cost(below[stop], -1.0, below[k])
        if cost < lowest:
            best, lowest = k, cost
    return best
