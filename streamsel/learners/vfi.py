"""Voting feature intervals."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.learners.cells import find_cell, is_numeric, keep_row
from streamsel.learners.counting import Counting
from streamsel.learners.information import x_log_x
from streamsel.rows import Block, Floats, Integers, Schema, widen
from streamsel.rows.encoder import OWN_CODES
from streamsel.rows.values import LARGEST

# A feature's table has end points x classes entries. Past 64 classes, end points are thinned.
TABLE_ENTRIES, FEWEST_END_POINTS = 8192, 16
# Weka's confidence weighting: the exponent on the entropy, and what is added to counts and totals.
BIAS, TINY = -0.6, 1e-11
LEAST_ENTROPY = 1e-16


class VFI(Counting):
    """Voting feature intervals (Demiröz and Güvenir, 1997), as in Weka.

    Each class's lowest and highest value cut a numeric feature into intervals, and each feature
    votes for the classes that are common in the row's interval or category. It ranks well from
    a handful of rows; its probabilities are not calibrated.

    Parameters
    ----------
    weight_by_confidence
        Whether a vote counts for more when it is nearly unanimous.
    window
        Recent rows kept for moving counts to new intervals. By default 8,192, or fewer for more
        than 32 features.
    classes, nominal
        See `Learner`.

    Examples
    --------
    >>> from streamsel import learners
    >>> model = learners.VFI()
    >>> for size, label in [(1, "a"), (2, "a"), (3, "a"), (2.5, "b"), (5, "b")]:
    ...     model.learn_one({"size": size}, label)
    >>> round(model.predict_proba_one({"size": 2.5})["a"], 4)
    0.5714
    """

    def __init__(
        self,
        weight_by_confidence: bool = False,
        window: int | None = None,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(window, classes, nominal)
        self.weight_by_confidence = weight_by_confidence

    def _start(self) -> None:
        super()._start()
        self._ends = np.zeros((0, 0, 2))

    def reshape(self, schema: Schema) -> None:
        super().reshape(schema)
        self._ends = widen(self._ends, (len(schema.levels), len(self._totals), 2), np.nan)

    def _run(self, block: Block, out: Floats, learn: bool) -> None:
        _run(
            block.values, block.labels, block.weights, out, learn, bool(self.weight_by_confidence),
            self._starts, self._edges, self._counts, self._totals, self._ends, self._kept,
            self._seen,
        )  # fmt: skip

    def _redraw(self, kept: Floats) -> None:
        points = self._ends.reshape(len(self._ends), 2 * self._ends.shape[1])[self._numeric]
        points.sort()
        most = max(TABLE_ENTRIES // int(np.count_nonzero(self._totals)), FEWEST_END_POINTS)
        if points.shape[1] > most:
            last = np.maximum(np.isfinite(points).sum(axis=1) - 1, 0)
            points = np.take_along_axis(points, np.outer(last, np.arange(most)) // (most - 1), 1)
        # An end point is a cell of its own, between two open intervals.
        cuts = np.empty((len(points), 2 * points.shape[1]))
        _surround(points, cuts)
        self._recount(cuts, kept)


@lean_kernel
def _surround(points: Floats, cuts: Floats) -> None:
    for j in range(len(points)):
        previous = -np.inf
        for k in range(points.shape[1]):
            below = np.nextafter(points[j, k], -np.inf)
            if below > previous:
                cuts[j, 2 * k], cuts[j, 2 * k + 1] = below, points[j, k]
                previous = points[j, k]
            else:  # A repeat, or NaN for a class that has no value.
                cuts[j, 2 * k] = cuts[j, 2 * k + 1] = np.inf


@lean_kernel
def _run(
    values: Floats,
    labels: Integers,
    weights: Floats,
    out: Floats,
    learn: bool,
    confident: bool,
    starts: Integers,
    edges: Floats,
    counts: Floats,
    totals: Floats,
    ends: Floats,
    kept: Floats,
    seen: int,
) -> None:
    for i in range(len(values)):
        if len(out):
            _predict(values[i], out[i], confident, starts, edges, counts, totals)
        if learn:
            label, weight = labels[i], weights[i]
            keep_row(kept, seen + i, values[i], label, weight)
            totals[label] += weight
            for j in range(values.shape[1]):
                value = values[i, j]
                counts[find_cell(starts, edges, j, value), label] += weight
                if abs(value) < LARGEST:
                    if not value >= ends[j, label, 0]:
                        ends[j, label, 0] = value
                    if not value <= ends[j, label, 1]:
                        ends[j, label, 1] = value


@lean_kernel
def _predict(
    row: Floats,
    out: Floats,
    confident: bool,
    starts: Integers,
    edges: Floats,
    counts: Floats,
    totals: Floats,
) -> None:
    n_classes = len(out)
    n_seen = 0
    for label in range(n_classes):
        out[label] = 0.0
        n_seen += totals[label] > 0
    tiny = TINY if confident else 0.0
    even_votes = 0
    for j in range(len(row)):
        if row[j] != row[j]:
            continue
        cell = below = above = find_cell(starts, edges, j, row[j])
        if is_numeric(starts, edges, j):
            if (cell - starts[j]) % 2 == 0:
                below, above = cell - 1, cell + 1
        elif row[j] >= OWN_CODES:
            continue  # Ids share these codes, and a vote of noise would count like any other.
        total = 0.0
        for label in range(n_classes):
            total += _vote(starts, edges, counts, totals, j, below, above, label, tiny)
        if total == 0:
            even_votes += 1
            continue
        strength = 1.0
        if confident:
            entropy = shares = 0.0
            for label in range(n_classes):
                share = _vote(starts, edges, counts, totals, j, below, above, label, tiny) / total
                entropy -= x_log_x(share)
                shares += share
            entropy = (entropy + x_log_x(shares)) / (shares * math.log(2))
            strength = max(1.0, max(entropy, LEAST_ENTROPY) ** BIAS)
        for label in range(n_classes):
            vote = _vote(starts, edges, counts, totals, j, below, above, label, tiny)
            out[label] += vote * (strength / total)
    total = 0.0
    for label in range(n_classes):
        total += out[label]
    if total == 0:
        even_votes = 1
    for label in range(n_classes):
        even = (totals[label] > 0) / n_seen if n_seen else 1 / n_classes
        out[label] = (out[label] + even_votes * even) / (total + even_votes)


@lean_kernel
def _vote(
    starts: Integers,
    edges: Floats,
    counts: Floats,
    totals: Floats,
    column: int,
    below: int,
    above: int,
    label: int,
    tiny: float,
) -> float:
    """A class's share of its own weight in one cell, or the mean of two."""
    if totals[label] == 0:
        return 0.0
    count = _weight(starts, edges, counts, column, below, label)
    if above != below:
        count = (count + _weight(starts, edges, counts, column, above, label)) / 2
    return (count + tiny) / (totals[label] + tiny)


@lean_kernel
def _weight(
    starts: Integers, edges: Floats, counts: Floats, column: int, cell: int, label: int
) -> float:
    """An interval also gets half of what lies on each of its end points."""
    weight = counts[cell, label]
    if is_numeric(starts, edges, column):
        if cell - 1 > starts[column]:
            weight += counts[cell - 1, label] / 2
        if cell + 1 < starts[column + 1]:
            weight += counts[cell + 1, label] / 2
    return weight
