"""Voting feature intervals."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
    inlined,
    kernel,
    lean_kernel,
)
from streamsel.learners.counting import Counting
from streamsel.learners.histograms import Histograms, find_bin, is_numeric, is_worth_a_table
from streamsel.learners.information import information
from streamsel.learners.window import Rows, store_row
from streamsel.rows import Block, Schema, widen
from streamsel.rows.categories import OWN_CODES
from streamsel.rows.numbers import LARGEST
from streamsel.saving import array, saved

# A feature's table has end points x classes entries. Past 64 classes, end points are thinned.
TABLE_ENTRIES, FEWEST_END_POINTS = 8192, 16
# Weka's confidence weighting: the exponent on the entropy, and what is added to counts and totals.
BIAS, TINY = -0.6, 1e-11
LEAST_ENTROPY = 1e-16


@saved(weight_by_confidence=object, _ends=array(np.float64, None, None, 2))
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
        self._ends = widen(
            self._ends, (len(schema.levels), len(self._histograms.totals), 2), np.nan
        )

    def _run(self, block: Block, out: Floats, learn: bool) -> None:
        _run(
            block.values, block.labels, block.weights, out, learn, bool(self.weight_by_confidence),
            *self._histograms, self._ends, *self._recent.rows, self._recent.seen,
        )  # fmt: skip

    def _redraw(self, kept: Rows) -> None:
        points = self._ends.reshape(len(self._ends), 2 * self._ends.shape[1])[self._numeric]
        points.sort()
        most = max(
            TABLE_ENTRIES // int(np.count_nonzero(self._histograms.totals)), FEWEST_END_POINTS
        )
        if points.shape[1] > most:
            last = np.maximum(np.isfinite(points).sum(axis=1) - 1, 0)
            points = np.take_along_axis(points, np.outer(last, np.arange(most)) // (most - 1), 1)
        # An end point is a bin of its own, between two open intervals.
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


@kernel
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
    kept_values: Floats,
    kept_labels: Integers,
    kept_weights: Floats,
    seen: int,
) -> None:
    histograms = Histograms(starts, edges, counts, totals)
    kept = Rows(kept_values, kept_labels, kept_weights)
    tabulated = not learn and is_worth_a_table(values, edges)
    votes = np.empty((len(edges) if tabulated else 1, out.shape[1]))
    for j in range(values.shape[1] if tabulated else 0):
        for bin_index in range(starts[j], starts[j + 1]):
            _vote(votes[bin_index], j, bin_index, confident, histograms)
    for i in range(len(values)):
        if len(out):
            _predict(values[i], out[i], votes, tabulated, confident, histograms)
        if learn:
            store_row(kept, (seen + i) % len(kept_labels), values[i], labels[i], weights[i])
            _count(values[i], labels[i], weights[i], ends, histograms)


@inlined
def _count(row: Floats, label: int, weight: float, ends: Floats, histograms: Histograms) -> None:
    histograms.totals[label] += weight
    for j in range(len(row)):
        value = row[j]
        histograms.counts[find_bin(histograms, j, value), label] += weight
        if is_numeric(histograms, j) and abs(value) < LARGEST:
            if not value >= ends[j, label, 0]:
                ends[j, label, 0] = value
            if not value <= ends[j, label, 1]:
                ends[j, label, 1] = value


@inlined
def _predict(
    row: Floats,
    out: Floats,
    votes: Floats,
    tabulated: bool,
    confident: bool,
    histograms: Histograms,
) -> None:
    for label in range(len(out)):
        out[label] = 0.0
    for j in range(len(row)):
        bin_index = find_bin(histograms, j, row[j])
        if not tabulated:
            _vote(votes[0], j, bin_index, confident, histograms)
            bin_index = 0
        for label in range(len(out)):
            out[label] += votes[bin_index, label]
    if not _normalise(out):
        _vote_evenly(out, histograms.totals)


@lean_kernel
def _vote(
    vote: Floats, column: int, bin_index: int, confident: bool, histograms: Histograms
) -> None:
    """Fill in what a value in this bin adds to each class."""
    starts, totals = histograms.starts, histograms.totals
    numeric, place = is_numeric(histograms, column), bin_index - starts[column]
    # Ids share the codes past OWN_CODES, and a vote of noise would count like any other.
    abstains = place == 0 or (not numeric and place > OWN_CODES)
    tiny = TINY if confident else 0.0
    for label in range(len(vote)):
        vote[label] = 0.0
        if totals[label] > 0 and not abstains:
            if numeric and place % 2 == 0:  # On an end point.
                below = _weight(column, bin_index - 1, label, histograms)
                weight = (below + _weight(column, bin_index + 1, label, histograms)) / 2
            else:
                weight = _weight(column, bin_index, label, histograms)
            vote[label] = (weight + tiny) / (totals[label] + tiny)
    if abstains:
        return
    if not _normalise(vote):
        _vote_evenly(vote, totals)
    if confident:
        strength = max(1.0, max(information(vote) / math.log(2), LEAST_ENTROPY) ** BIAS)
        for label in range(len(vote)):
            vote[label] *= strength


@inlined
def _weight(column: int, bin_index: int, label: int, histograms: Histograms) -> float:
    """An interval also gets half of what lies on each of its end points."""
    starts, counts = histograms.starts, histograms.counts
    weight: float = counts[bin_index, label]
    if is_numeric(histograms, column):
        if bin_index - 1 > starts[column]:
            weight += counts[bin_index - 1, label] / 2
        if bin_index + 1 < starts[column + 1]:
            weight += counts[bin_index + 1, label] / 2
    return weight


@inlined
def _normalise(vote: Floats) -> bool:
    """Make it sum to 1, unless it is all zeros."""
    total = 0.0
    for label in range(len(vote)):
        total += vote[label]
    for label in range(len(vote) if total else 0):
        vote[label] /= total
    return total > 0


@lean_kernel
def _vote_evenly(vote: Floats, totals: Floats) -> None:
    """Among the classes that have rows, or among all if none has."""
    for label in range(len(vote)):
        vote[label] = totals[label] > 0
    if not _normalise(vote):
        for label in range(len(vote)):
            vote[label] = 1 / len(vote)
