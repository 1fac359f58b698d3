"""Boullé's MODL grouping of categories.

V values in I groups cost ln V + ln B(V, I), plus `part_cost` for each group. B(V, I) counts the
ways to divide V values into at most I groups.
"""

import math

import numpy as np

from streamsel.compiling import kernel, lean_kernel
from streamsel.learners.bayes.modl import GAIN, part_cost
from streamsel.rows import Floats, Integers

# The search starts from at most this many groups, fewer with many classes: it is cubic in them.
MOST_GROUPS, FEWEST_GROUPS, GROUPS_TIMES_CLASSES = 64, 8, 1024
# From this many groups down, single values are moved after each merge.
POLISHED = 16


def group_values(counts: Floats) -> Integers:
    """Return a group for each value, from its class weights: shape (values, classes)."""
    n_groups = max(FEWEST_GROUPS, min(MOST_GROUPS, GROUPS_TIMES_CLASSES // counts.shape[1]))
    groups = np.arange(len(counts))
    if len(counts) > n_groups:  # The lighter values start in groups by their commonest class.
        shared = min(counts.shape[1], n_groups // 2)
        groups = counts.argmax(axis=1) % shared
        heaviest = np.argsort(-counts.sum(axis=1), kind="stable")[: n_groups - shared]
        groups[heaviest] = np.arange(shared, n_groups)
    return _search(counts, groups, min(n_groups, len(counts)))


@kernel
def _search(counts: Floats, groups: Integers, n_groups: int) -> Integers:
    """Merge the best two groups until one is left, and return the cheapest grouping on the way."""
    priors = _log_partitions(len(counts), n_groups)
    sums = np.zeros((n_groups, counts.shape[1]))
    for value in range(len(counts)):
        _add(sums[groups[value]], 1.0, counts[value])
    best, lowest = groups.copy(), np.inf
    for size in range(n_groups, 0, -1):
        if size <= POLISHED:
            while _move_values(counts, groups, sums[:size]):
                pass
        cost = priors[size]
        for group in sums[:size]:
            cost += _cost(group)
        if cost < lowest + GAIN:
            best, lowest = groups.copy(), cost
        if size > 1:
            _merge_best(groups, sums[:size])
    return best


@kernel
def _log_partitions(n_values: int, n_groups: int) -> Floats:
    """ln B(n_values, i) for each i, from Stirling numbers of the second kind."""
    logs = np.full(n_groups + 1, -np.inf)
    logs[1] = 0.0
    for n in range(2, n_values + 1):
        for i in range(min(n, n_groups), 1, -1):
            logs[i] = np.logaddexp(logs[i - 1], logs[i] + math.log(i))
    for i in range(2, n_groups + 1):
        logs[i] = np.logaddexp(logs[i - 1], logs[i])
    return logs


@lean_kernel
def _merge_best(groups: Integers, sums: Floats) -> None:
    """Merge two groups, and give the number that this frees to the last group."""
    kept, freed, lowest = 0, 1, np.inf
    for high in range(len(sums)):
        for low in range(high):
            change = part_cost(sums[low], 1.0, sums[high]) - _cost(sums[low]) - _cost(sums[high])
            if change < lowest:
                kept, freed, lowest = low, high, change
    _add(sums[kept], 1.0, sums[freed])
    for label in range(sums.shape[1]):
        sums[freed, label] = sums[-1, label]
    for value in range(len(groups)):
        if groups[value] == freed:
            groups[value] = kept
        elif groups[value] == len(sums) - 1:
            groups[value] = freed


@lean_kernel
def _move_values(counts: Floats, groups: Integers, sums: Floats) -> bool:
    """Move each value to the group where it costs least; return whether any moved."""
    moved = False
    for value in range(len(counts)):
        home = best = groups[value]
        lowest = _cost(sums[home]) - part_cost(sums[home], -1.0, counts[value])
        lowest -= GAIN * (1 + sums[home].sum())  # Rounding grows with the weights.
        for group in range(len(sums)):
            added = part_cost(sums[group], 1.0, counts[value]) - _cost(sums[group])
            if group != home and added < lowest - GAIN * sums[group].sum():
                best, lowest = group, added
        if best != home:
            _add(sums[home], -1.0, counts[value])
            _add(sums[best], 1.0, counts[value])
            groups[value], moved = best, True
    return moved


@lean_kernel
def _cost(counts: Floats) -> float:
    return part_cost(counts, 0.0, counts)


@lean_kernel
def _add(sums: Floats, sign: float, counts: Floats) -> None:
    for label in range(len(sums)):
        sums[label] += sign * counts[label]
