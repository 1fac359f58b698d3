"""Naive Bayes's kernels for counting and predicting.

Cells that act as one (a group of categories, or missing values and the mode) share a row of
`pooled`: `pools[cell]` is that row, or ALONE. `parts[column]` counts the column's pools and its
other cells that are in use.
"""

import math

import numpy as np

from streamsel.compiling import kernel, lean_kernel
from streamsel.learners.bayes.gaussian import add_value, normal_mass
from streamsel.learners.cells import find_cell, is_numeric, keep_row
from streamsel.rows import Floats, Integers

ALONE = -1
# The places in `settings`. A smoothing of 0 stands for 1 / (rows + 1).
SMOOTHING, SKIPS_MISSING, SKIPS_UNSEEN = range(3)
# Likelihoods are multiplied, which is quicker than adding logarithms, until one is this small.
NEAR_UNDERFLOW = 1e-200


@lean_kernel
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
    for i in range(len(values)):
        if len(out):
            _predict(values[i], out[i], settings, table, exponents)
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


@lean_kernel
def _smoothing(settings: Floats, totals: Floats) -> float:
    total = 0.0
    for weight in totals:
        total += weight
    return float(settings[SMOOTHING] or 1 / (total + 1))


@lean_kernel
def _is_empty(counts: Floats) -> bool:
    for count in counts:  # noqa: SIM110 (numba compiles no generators here)
        if count > 0:
            return False
    return True


@lean_kernel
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


@lean_kernel
def _predict(row: Floats, out: Floats, settings: Floats, table: tuple, exponents: Floats) -> None:
    starts, edges, counts, totals, pools, pooled, parts, normals = table
    smoothing = _smoothing(settings, totals)
    skips_missing, skips_unseen = settings[SKIPS_MISSING], settings[SKIPS_UNSEEN]
    only_seen = skips_unseen and not _is_empty(totals)
    in_logs = False
    for label in range(len(out)):
        out[label] = 0.0 if only_seen and totals[label] == 0 else totals[label] + smoothing
    for j in range(len(row)):
        if exponents[j] == 0 or (skips_missing and row[j] != row[j]):
            continue
        cell = find_cell(starts, edges, j, row[j])
        source = counts[cell] if pools[cell] == ALONE else pooled[pools[cell]]
        is_normal = len(normals) > 0 and cell > starts[j] and is_numeric(starts, edges, j)
        unseen = _is_empty(source)
        if unseen and (skips_unseen or is_normal):
            continue
        if exponents[j] != 1 and not in_logs:
            in_logs = _take_logs(out)
        prior = smoothing * (parts[j] + unseen)
        tiny = False
        for label in range(len(out)):
            if is_normal:
                likelihood = normal_mass(normals[j, label], row[j])
            else:
                present = max(totals[label] - skips_missing * counts[starts[j], label], 0.0)
                likelihood = (source[label] + smoothing) / (present + prior)
            if in_logs:
                out[label] += exponents[j] * math.log(likelihood)
            else:
                out[label] *= likelihood
                tiny |= (out[label] < NEAR_UNDERFLOW) & (out[label] > 0)
        if tiny:
            in_logs = _take_logs(out)
    _normalise(out, in_logs)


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
