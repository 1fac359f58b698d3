"""Picks the rows of a pool whose labels would say most about the rest of it.

The kernel of `KernelRidge` is read as the covariance of a Gaussian process. A pick is the row
that most reduces the variance of the differences between rows, times the model's doubt about it.
"""

from typing import Any

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.learners.kernel_ridge import (
    COLUMN,
    SHARPNESS,
    add_distances,
    farthest,
    place_of,
)
from streamsel.learners.ridge_outputs import RIDGE
from streamsel.learners.scaling import SCALING_ROWS, measure, with_levels
from streamsel.rows import Floats, Integers

# Rows are picked this many at a time from a shortlist, drawn in proportion to doubt. A longer
# shortlist picks better, and a pick's time grows with its square.
ROUND, SHORTLIST = 64, 512
# The most labelled or picked rows that a pick is kept away from.
KNOWN_ROWS = 384


def pick(
    pool: Floats, doubt: Floats, known: Floats, levels: Integers, count: int, seed: list[int]
) -> Integers:
    """Positions in `pool`, best first. `known` holds labelled rows with the same columns."""
    doubt = doubt + 1e-6
    waiting = np.argsort(np.random.default_rng(seed).exponential(size=len(pool)) / doubt)
    shortlist, picked = waiting[:0], [waiting[:0]]
    for done in range(0, count, ROUND):
        shortlist = np.append(shortlist, waiting[done + len(shortlist) : done + SHORTLIST])
        known = known[-KNOWN_ROWS:]
        covariance = _posterior(known, pool[shortlist], levels)
        places = _greedy(covariance, doubt[shortlist], min(ROUND, count - done))
        picked.append(shortlist[places])
        known, shortlist = np.vstack([known, pool[picked[-1]]]), np.delete(shortlist, places)
    return np.concatenate(picked)


def _posterior(known: Floats, rows: Floats, levels: Integers) -> Floats:
    """The covariance of `rows` once the labels of `known` are in."""
    values, n = np.vstack([known, rows]), len(known)
    distances = np.zeros((len(values), len(values)), np.float32)
    places = np.empty(len(values), np.float32)
    _measure_all(
        values, with_levels(np.zeros(0, COLUMN), levels), places, np.empty(SCALING_ROWS), distances
    )
    prior = np.exp(-SHARPNESS * distances / (distances.mean() or 1), dtype=np.float64)
    explained = np.linalg.solve(prior[:n, :n] + RIDGE * np.eye(n), prior[:n, n:])
    return prior[n:, n:] - prior[n:, :n] @ explained


def _greedy(covariance: Floats, doubt: Floats, count: int) -> list[int]:
    places: list[int] = []
    for _ in range(count):
        noise = covariance.diagonal() + RIDGE
        gains = doubt * covariance.var(axis=1) / noise
        gains[places] = -1
        places.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best] / noise[best], covariance[best])
    return places


@lean_kernel
def _measure_all(values: Any, columns: Any, places: Any, ranked: Any, distances: Any) -> None:
    for j, column in enumerate(columns):
        column.centre, column.gain = measure(values, len(values), j, ranked)
        for i in range(len(values)):
            places[i] = place_of(column, values[i, j])
        for i in range(len(values)):
            add_distances(distances[i], places[i], places, np.float32(farthest(column)))
