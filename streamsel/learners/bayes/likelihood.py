"""Naive Bayes's kernels for counting and predicting."""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    Records,
    inlined,
    kernel,
    lean_kernel,
)
from streamsel.learners.bayes.gaussian import add_value, normal_mass
from streamsel.learners.histograms import Histograms, find_bin, is_numeric, is_worth_a_table
from streamsel.learners.window import Rows, store_row

ALONE = -1
# Likelihoods are multiplied, which is quicker than adding logarithms, until one is this small.
NEAR_UNDERFLOW = 1e-200


class Model(NamedTuple):
    """All that naive Bayes predicts from.

    Attributes
    ----------
    pools, pooled
        Bins that act as one (a group of categories, or missing values and the mode) share a row
        of `pooled`: `pools[bin_index]` is that row, or ALONE.
    parts
        For each column, the number of its pools and of its other bins that are in use.
    exponents
        Each column's weight.
    normals
        Shape (columns, classes), or empty if numbers are binned.
    smoothing
        0 stands for 1 / (rows + 1).
    """

    histograms: Histograms
    pools: Integers
    pooled: Floats
    parts: Integers
    exponents: Floats
    normals: Records
    smoothing: float
    skips_missing: bool
    skips_unseen: bool


@kernel
def run(
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    learn: bool,
    starts: Integers,
    edges: Floats,
    counts: Floats,
    totals: Floats,
    pools: Integers,
    pooled: Floats,
    parts: Integers,
    exponents: Floats,
    normals: Records,
    smoothing: float,
    skips_missing: bool,
    skips_unseen: bool,
    kept_values: Floats,
    kept_labels: Integers,
    kept_weights: Floats,
    seen: int,
) -> None:
    """Predict each row if `out` has rows, then count it if `learn`."""
    histograms = Histograms(starts, edges, counts, totals)
    model = Model(
        histograms, pools, pooled, parts, exponents, normals, smoothing, skips_missing, skips_unseen
    )
    kept = Rows(kept_values, kept_labels, kept_weights)
    tabulated = not learn and is_worth_a_table(values, edges)
    factors = np.empty((len(edges) + 1 if tabulated else 1, out.shape[1]))
    for j in range(values.shape[1] if tabulated else 0):
        for bin_index in range(starts[j], starts[j + 1]):
            _likelihoods(factors[bin_index + 1], j, bin_index, model)
    latest = np.full(values.shape[1] if tabulated else 0, np.nan)
    for i in range(len(values)):
        if len(out):
            _predict(values[i], out[i], factors, latest, model)
        if learn:
            store_row(kept, (seen + i) % len(kept_labels), values[i], labels[i], weights[i])
            _count(values[i], labels[i], weights[i], model)


@kernel
def pool(leaders: Integers, counts: Floats) -> tuple[Integers, Floats]:
    """Return `pools` and `pooled`, given for each bin a number that only its pool shares."""
    sizes, numbers = np.zeros(len(leaders), np.int64), np.full(len(leaders), ALONE)
    for leader in leaders:
        sizes[leader] += 1
    pools, n_pools = np.full(len(leaders), ALONE), 0
    for bin_index, leader in enumerate(leaders):
        if sizes[leader] > 1 and numbers[leader] == ALONE:
            numbers[leader] = n_pools
            n_pools += 1
        pools[bin_index] = numbers[leader]
    pooled = np.zeros((n_pools, counts.shape[1]))
    for bin_index in range(len(leaders)):
        for label in range(counts.shape[1] if pools[bin_index] != ALONE else 0):
            pooled[pools[bin_index], label] += counts[bin_index, label]
    return pools, pooled


@lean_kernel
def count_parts(
    starts: Integers, counts: Floats, skips_missing: bool, pools: Integers, parts: Integers
) -> None:
    """Fill `parts`. Pools are numbered in the order of their first bins."""
    n_pools = 0
    for j in range(len(starts) - 1):
        parts[j] = 0
        for bin_index in range(starts[j] + int(skips_missing), starts[j + 1]):
            if pools[bin_index] == n_pools:
                n_pools += 1
                parts[j] += 1
            elif pools[bin_index] == ALONE and not _is_empty(counts[bin_index]):
                parts[j] += 1


@inlined
def _smoothing(model: Model) -> float:
    if model.smoothing:
        return model.smoothing
    total = 0.0
    for weight in model.histograms.totals:
        total += weight
    return 1 / (total + 1)


@inlined
def _is_empty(counts: Floats) -> bool:
    for count in counts:  # noqa: SIM110 (numba compiles no generators here)
        if count > 0:
            return False
    return True


@inlined
def _count(row: Floats, label: int, weight: float, model: Model) -> None:
    histograms, pools, counts = model.histograms, model.pools, model.histograms.counts
    histograms.totals[label] += weight
    for j in range(len(row)):
        bin_index = find_bin(histograms, j, row[j])
        if pools[bin_index] != ALONE:
            model.pooled[pools[bin_index], label] += weight
        elif counts[bin_index, label] == 0 and _is_empty(counts[bin_index]):
            model.parts[j] += bin_index > histograms.starts[j] or not model.skips_missing
        counts[bin_index, label] += weight
        if len(model.normals) and is_numeric(histograms, j):
            add_value(model.normals[j, label], row[j], weight)


@inlined
def _predict(row: Floats, out: Floats, factors: Floats, latest: Floats, model: Model) -> None:
    """The first row of `factors` is scratch. Any others hold the likelihoods of the bins.

    Under a normal curve, those are the likelihoods of the column's `latest` value.
    """
    histograms, starts, totals = model.histograms, model.histograms.starts, model.histograms.totals
    smoothing = _smoothing(model)
    only_seen = model.skips_unseen and not _is_empty(totals)
    for label in range(len(out)):
        out[label] = 0.0 if only_seen and totals[label] == 0 else totals[label] + smoothing
    in_logs, tabulated = False, len(factors) > 1
    for j in range(len(row)):
        bin_index = find_bin(histograms, j, row[j])
        place = bin_index + 1 if tabulated else 0
        if len(model.normals) and bin_index > starts[j] and is_numeric(histograms, j):
            if not tabulated or row[j] != latest[j]:
                for label in range(len(out)):
                    mass = normal_mass(model.normals[j, label], row[j])
                    factors[place, label] = _power(mass, model.exponents[j])
            if tabulated:
                latest[j] = row[j]
        elif not tabulated:
            _likelihoods(factors[0], j, bin_index, model)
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
def _likelihoods(factors: Floats, column: int, bin_index: int, model: Model) -> None:
    """Fill in each class's likelihood of a value in this bin, or 1 if it is left out."""
    starts, _, counts, totals = model.histograms
    pool, exponent = model.pools[bin_index], model.exponents[column]
    source = counts[bin_index] if pool == ALONE else model.pooled[pool]
    unseen, skips_missing = _is_empty(source), model.skips_missing
    if (unseen and model.skips_unseen) or (skips_missing and bin_index == starts[column]):
        exponent = 0.0
    smoothing = _smoothing(model)
    prior = smoothing * (model.parts[column] + unseen)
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
