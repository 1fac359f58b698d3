"""Naive Bayes's kernels for counting and predicting.

Cells that act as one (a group of categories, or missing values and the mode) share a row of
`pooled`: `pools[cell]` is that row, or ALONE. `parts[column]` counts the column's pools and its
other cells that are in use.
"""

import math

import numpy as np

from streamsel.compiling import inlined, kernel, lean_kernel
from streamsel.learners.bayes.gaussian import add_value, normal_mass
from streamsel.learners.cells import find_cell, is_numeric, is_worth_a_table, keep_row
from streamsel.rows import Floats, Integers

ALONE = -1
# The places in `settings`. A smoothing of 0 stands for 1 / (rows + 1).
SMOOTHING, SKIPS_MISSING, SKIPS_UNSEEN = range(3)
# Likelihoods are multiplied, which is quicker than adding logarithms, until one is this small.
NEAR_UNDERFLOW = 1e-200


@kernel
def run(
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    learn: bool,
    settings: Floats,
    starts: Integers,
    edges: Floats,
    counts: Floats,
    totals: Floats,
    pools: Integers,
    pooled: Floats,
    parts: Integers,
    exponents: Floats,
    normals: Floats,
    kept: Floats,
    seen: int,
) -> None:
    """Predict each row if `out` has rows, then count it if `learn`."""
    table = starts, edges, counts, totals, pools, pooled, parts, normals
    tabulated = not learn and is_worth_a_table(values, edges)
    factors = np.empty((len(edges) + 1 if tabulated else 1, out.shape[1]))
    for j in range(values.shape[1] if tabulated else 0):
        for cell in range(starts[j], starts[j + 1]):
            _likelihoods(factors[cell + 1], j, cell, exponents[j], settings, table)
    latest = np.full(values.shape[1] if tabulated else 0, np.nan)
    for i in range(len(values)):
        if len(out):
            _predict(values[i], out[i], factors, latest, settings, table, exponents)
        if learn:
            keep_row(kept, seen + i, values[i], labels[i], weights[i])
            _count(values[i], labels[i], weights[i], settings, table)


@kernel
def pool(leaders: Integers, counts: Floats) -> tuple[Integers, Floats]:
    """Return `pools` and `pooled`, given for each cell a number that only its pool shares."""
    sizes, numbers = np.zeros(len(leaders), np.int64), np.full(len(leaders), ALONE)
    for leader in leaders:
        sizes[leader] += 1
    pools, n_pools = np.full(len(leaders), ALONE), 0
    for cell, leader in enumerate(leaders):
        if sizes[leader] > 1 and numbers[leader] == ALONE:
            numbers[leader] = n_pools
            n_pools += 1
        pools[cell] = numbers[leader]
    pooled = np.zeros((n_pools, counts.shape[1]))
    for cell in range(len(leaders)):
        for label in range(counts.shape[1] if pools[cell] != ALONE else 0):
            pooled[pools[cell], label] += counts[cell, label]
    return pools, pooled


@lean_kernel
def count_parts(
    settings: Floats, starts: Integers, counts: Floats, pools: Integers, parts: Integers
) -> None:
    """Fill `parts`. Pools are numbered in the order of their first cells."""
    n_pools = 0
    for j in range(len(starts) - 1):
        parts[j] = 0
        for cell in range(starts[j] + int(settings[SKIPS_MISSING]), starts[j + 1]):
            if pools[cell] == n_pools:
                n_pools += 1
                parts[j] += 1
            elif pools[cell] == ALONE and not _is_empty(counts[cell]):
                parts[j] += 1


@inlined
def _smoothing(settings: Floats, totals: Floats) -> float:
    if settings[SMOOTHING]:
        return float(settings[SMOOTHING])
    total = 0.0
    for weight in totals:
        total += weight
    return 1 / (total + 1)


@inlined
def _is_empty(counts: Floats) -> bool:
    for count in counts:  # noqa: SIM110 (numba compiles no generators here)
        if count > 0:
            return False
    return True


@inlined
def _count(row: Floats, label: int, weight: float, settings: Floats, table: tuple) -> None:
    starts, edges, counts, totals, pools, pooled, parts, normals = table
    totals[label] += weight
    for j in range(len(row)):
        cell = find_cell(starts, edges, j, row[j])
        if pools[cell] != ALONE:
            pooled[pools[cell], label] += weight
        elif counts[cell, label] == 0 and _is_empty(counts[cell]):
            parts[j] += cell > starts[j] or not settings[SKIPS_MISSING]
        counts[cell, label] += weight
        if len(normals) and is_numeric(starts, edges, j):
            add_value(normals[j, label], row[j], weight)


@inlined
def _predict(
    row: Floats,
    out: Floats,
    factors: Floats,
    latest: Floats,
    settings: Floats,
    table: tuple,
    exponents: Floats,
) -> None:
    """The first row of `factors` is scratch. Any others hold the likelihoods of the cells.

    Under a normal curve, those are the likelihoods of the column's `latest` value.
    """
    starts, edges, _, totals, _, _, _, normals = table
    smoothing = _smoothing(settings, totals)
    only_seen = settings[SKIPS_UNSEEN] and not _is_empty(totals)
    for label in range(len(out)):
        out[label] = 0.0 if only_seen and totals[label] == 0 else totals[label] + smoothing
    in_logs, tabulated = False, len(factors) > 1
    for j in range(len(row)):
        cell = find_cell(starts, edges, j, row[j])
        place = cell + 1 if tabulated else 0
        if len(normals) and cell > starts[j] and is_numeric(starts, edges, j):
            if not tabulated or row[j] != latest[j]:
                for label in range(len(out)):
                    mass = normal_mass(normals[j, label], row[j])
                    factors[place, label] = _power(mass, exponents[j])
            if tabulated:
                latest[j] = row[j]
        elif not tabulated:
            _likelihoods(factors[0], j, cell, exponents[j], settings, table)
        if in_logs:
            for label in range(len(out)):
                out[label] += math.log(factors[place, label])
            continue
        tiny = False
        for label in range(len(out)):
            out[label] *= factors[place, label]
            tiny |= (out[label] < NEAR_UNDERFLOW) & (out[label] > 0)
        if tiny:
            in_logs = _take_logs(out)
    _normalise(out, in_logs)


@inlined
def _likelihoods(
    factors: Floats, column: int, cell: int, exponent: float, settings: Floats, table: tuple
) -> None:
    """Fill in each class's likelihood of a value in this cell, or 1 if it is left out."""
    starts, _, counts, totals, pools, pooled, parts, _ = table
    source = counts[cell] if pools[cell] == ALONE else pooled[pools[cell]]
    unseen, skips_missing = _is_empty(source), settings[SKIPS_MISSING]
    if (unseen and settings[SKIPS_UNSEEN]) or (skips_missing and cell == starts[column]):
        exponent = 0.0
    smoothing = _smoothing(settings, totals)
    prior = smoothing * (parts[column] + unseen)
    for label in range(len(factors)):
        present = max(totals[label] - skips_missing * counts[starts[column], label], 0.0)
        factors[label] = _power((source[label] + smoothing) / (present + prior), exponent)


@inlined
def _power(likelihood: float, exponent: float) -> float:
    if exponent == 1:
        return likelihood
    return math.exp(exponent * math.log(likelihood)) if exponent else 1.0


@lean_kernel
def _take_logs(scores: Floats) -> bool:
    for label in range(len(scores)):
        scores[label] = math.log(scores[label])
    return True


@lean_kernel
def _normalise(scores: Floats, in_logs: bool) -> None:
    highest, total = -math.inf, 0.0
    for score in scores:
        highest = max(highest, score)
    for label in range(len(scores)):
        if in_logs:
            scores[label] = math.exp(scores[label] - highest)
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total
