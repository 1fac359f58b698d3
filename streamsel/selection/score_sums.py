"""Kernels that score the logged answers of the rows since the last review."""

import math
from typing import NamedTuple

import numpy as np

from streamsel.compiling import (
    Floats,
    Reals,
    Record,
    Records,
    Singles,
    inlined,
    kernel,
    lean_kernel,
)
from streamsel.compiling.lanes import full, load, total, where
from streamsel.scoring import likeliest, log_loss

# Columns of a table of sums. The AUC of class c against the rest is column AUC + c.
LOSS, ACCURACY, AUC = range(3)
# For numbers, LOSS is in typical errors, and is cut off at so many: one wild label is no jump.
ABSOLUTE, SQUARED, WORST_LOSS = 1, 2, 30.0
ROWS_AT_ONCE = 16
# For the AUC, a row is compared with those in the same part of the log, of this length.
ROWS_COMPARED = 256
# The variance that one unseen row adds to a loss of about 1.
DOUBT = 0.25

OUTCOME = np.dtype([("label", "i4"), ("weight", "f4")])
NUMERIC_OUTCOME = np.dtype([("label", "f8"), ("weight", "f8")])
# Of weights w and values x: the sums of w, w^2, w x and w x^2.
SUMS = np.dtype([(name, "f8") for name in ("weight", "weight2", "total", "total2")])


class Log(NamedTuple):
    """The last rows' answers, shape (models, width, rows), and their outcomes. Both are rings."""

    answers: Reals
    outcomes: Records


@kernel
def add_rows(
    log: Log,
    span: int,
    start: int,
    stop: int,
    sums: Records,
    pairs: Records,
    metric: int,
    unit: float,
) -> None:
    """Add rows `start` to `stop` of the span that began at row `span`.

    `sums` has shape (models, AUC + classes). `pairs[j, k]` sums model j's loss minus model k's
    under `metric`, and `pairs[j, j]` its own.
    """
    probabilities, outcomes = log
    losses, others = (
        np.empty(len(probabilities)),
        np.empty((probabilities.shape[1], len(outcomes)), np.float32),
    )
    _list_others(outcomes, span, stop, others)
    for row in range(start, stop):
        slot = row % len(outcomes)
        label, weight = outcomes[slot].label, np.float64(outcomes[slot].weight)
        for m in range(len(probabilities)):
            losses[m] = math.nan
            if math.isnan(probabilities[m, 0, slot]):
                continue
            loss = log_loss(probabilities[m, label, slot])
            hit = likeliest(probabilities[m, :, slot]) == label
            auc = _placement(probabilities[m], label, slot, others[label])
            _add(sums[m, LOSS], weight, loss)
            _add(sums[m, ACCURACY], weight, 1.0 * hit)
            _add(sums[m, AUC + label], weight, auc)
            losses[m] = loss if metric == LOSS else -hit if metric == ACCURACY else -auc
        _add_pairs(pairs, weight, losses)


@kernel
def add_numeric_rows(
    log: Log,
    span: int,
    start: int,
    stop: int,
    sums: Records,
    pairs: Records,
    metric: int,
    unit: float,
) -> None:
    """As `add_rows`. The losses in `pairs` are in units of a typical error."""
    losses = np.empty(len(log.answers))
    for row in range(start, stop):
        slot = row % len(log.outcomes)
        label, weight = log.outcomes[slot].label, log.outcomes[slot].weight
        for m in range(len(losses)):
            error = abs(label - log.answers[m, 0, slot])
            loss = WORST_LOSS if error > WORST_LOSS * unit else error / unit
            _add(sums[m, LOSS], weight, loss)
            _add(sums[m, ABSOLUTE], weight, error)
            _add(sums[m, SQUARED], weight, error * error)
            # The tangent of the root, at a mean square of 2.
            losses[m] = (loss * loss + 2) / math.sqrt(8) if metric == SQUARED else loss
        _add_pairs(pairs, weight, losses)


@inlined
def _add_pairs(pairs: Records, weight: float, losses: Floats) -> None:
    for j in range(len(pairs)):
        for k in range(j + 1):
            _add(pairs[j, k], weight, losses[j] - (losses[k] if k < j else 0.0))


@inlined
def _list_others(outcomes: Records, span: int, stop: int, others: Singles) -> None:
    """For each class, the weights of the logged rows of other classes to compare it with.

    They come from the span, which extends backwards while it holds one class.
    """
    oldest, size = max(stop - len(outcomes), 0), len(outcomes)
    last, unlike = outcomes[(stop - 1) % size].label, stop - 1
    while unlike > oldest and outcomes[unlike % size].label == last:
        unlike -= 1
    for c in range(len(others)):
        for slot in range(size):
            others[c, slot] = 0
    for row in range(max(min(span, unlike), oldest), stop):
        outcome = outcomes[row % size]
        for c in range(len(others)):
            others[c, row % size] = outcome.weight * (outcome.label != c)


@inlined
def _placement(probabilities: Singles, label: int, slot: int, others: Singles) -> float:
    """The share of other classes' rows that got a lower probability of this row's class."""
    own, zero = probabilities[label, slot], full(ROWS_AT_ONCE, np.float32(0))
    below = weights = zero
    first = slot - slot % ROWS_COMPARED
    for i in range(first, min(first + ROWS_COMPARED, len(others)), ROWS_AT_ONCE):
        answered = load(probabilities[0], i, ROWS_AT_ONCE, 0) >= 0
        weight = where(answered, load(others, i, ROWS_AT_ONCE, 0), zero)
        rival = load(probabilities[label], i, ROWS_AT_ONCE, 0)
        below += where(rival < own, weight, zero) + where(rival <= own, weight, zero)
        weights += weight
    return min(float(total(below) / total(weights)) / 2, 1.0) if total(weights) else math.nan


@inlined
def _add(sums: Record, weight: float, value: float) -> None:
    if not math.isnan(value):
        sums.weight += weight
        sums.weight2 += weight * weight
        sums.total += weight * value
        sums.total2 += weight * value * value


@lean_kernel
def fade(pairs: Records, factor: float) -> None:
    """Multiply the weights of all rows so far."""
    for j in range(len(pairs)):
        for sums in pairs[j]:
            sums.weight, sums.weight2 = factor * sums.weight, factor * factor * sums.weight2
            sums.total, sums.total2 = factor * sums.total, factor * sums.total2


@lean_kernel
def compare(pairs: Records, table: Floats) -> None:
    """Fill `table[j, k]` with the estimate of model j's loss minus model k's, or of its own."""
    for j in range(len(pairs)):
        for k in range(j + 1):
            sums, value, stderr = pairs[j, k], 0.0, math.inf
            if sums.weight:
                value, stderr = estimate(sums.weight, sums.weight2, sums.total, sums.total2, DOUBT)
            table[k, j, 0], table[k, j, 1] = -value, stderr
            table[j, k, 0], table[j, k, 1] = value, stderr


@lean_kernel
def close(sums: Records, point: Floats, doubt: float) -> None:
    """Write each scored model's (value, stderr) by metric. The AUC is the mean over classes."""
    for m in range(len(sums)):
        n_aucs, aucs, variances = 0, 0.0, 0.0
        for k in range(sums.shape[1]):
            one = sums[m, k]
            if one.weight:
                value, stderr = estimate(one.weight, one.weight2, one.total, one.total2, doubt)
                if k >= AUC:
                    n_aucs, aucs, variances = n_aucs + 1, aucs + value, variances + stderr * stderr
                    value, stderr = aucs / n_aucs, math.sqrt(variances) / max(n_aucs - 1, 1)
                point[m, min(k, AUC), 0], point[m, min(k, AUC), 1] = value, stderr


@inlined
def estimate(
    weight: float, weight2: float, values: float, values2: float, doubt: float
) -> tuple[float, float]:
    """A weighted mean and its standard error. A few equal values do not make that zero."""
    mean, rows = values / weight, weight * weight / weight2
    variance = max(values2 / weight - mean * mean, 0.0) + doubt / rows
    return mean, math.sqrt(variance / rows)
