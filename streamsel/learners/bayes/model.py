"""Naive Bayes with a pluggable discretiser, grouper and feature selection."""

import itertools
import math
from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.compiling import (
    Floats,
    Integers,
)
from streamsel.learners.bayes import gaussian
from streamsel.learners.bayes.binning import equal_frequency, equal_width
from streamsel.learners.bayes.grouping import group_values
from streamsel.learners.bayes.likelihood import ALONE, count_parts, pool, run
from streamsel.learners.bayes.mdl import mdl
from streamsel.learners.bayes.modl import modl
from streamsel.learners.bayes.selection import weigh_features
from streamsel.learners.counting import EXACT_ROWS, Counting
from streamsel.learners.histograms import as_columns
from streamsel.learners.window import Rows
from streamsel.rows import Block, Schema, widen
from streamsel.saving import array, named, saved

UNSUPERVISED = {"equal_frequency": equal_frequency, "equal_width": equal_width}
DISCRETISERS = UNSUPERVISED | {"mdl": mdl, "modl": modl}
# Selecting features after each row would be slow, so that stops here.
SELECTIVE_EXACT_ROWS = 8
# The most rows x features x classes that a selection reads: more are slower and choose better.
SELECTION_VALUES = 1 << 20


@saved(
    numeric=named("discretiser", str),
    grouping=str,
    selective=object,
    smoothing=object,
    missing=str,
    unseen=str,
    _pools=array(np.int64, "bins"),
    _pooled=array(np.float64, None, None),
    _parts=array(np.int64, None),
    _exponents=array(np.float64, None),
    _normals=array(gaussian.NORMAL, None, None),
)
class NaiveBayes(Counting):
    """Naive Bayes on bins or normal curves, updated by every row.

    Parameters
    ----------
    numeric
        "equal_frequency" or "equal_width" (10 bins), "mdl" or "modl" (bins chosen by class), or
        "gaussian".
    grouping
        "basic" keeps categories apart, and "modl" groups those that are alike.
    selective
        Weigh each feature by how often good feature subsets hold it (Boullé, 2006). Bins and
        weights are then redrawn four times per doubling from the eighth row on.
    smoothing
        Added to every count. None is Khiops's 1 / (rows + 1).
    missing
        "value" counts missing as a value of its own, "skip" leaves the feature out of that row,
        and "impute" reads it as the commonest bin or category.
    unseen
        "skip" leaves out a value that was never learned, and gives a class with no rows
        probability 0. "smooth" treats both as a count of 0, as Weka does.
    window
        Recent rows kept for choosing bins. By default 8,192, or fewer for more than 32 features.
    classes, nominal
        See `Learner`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from streamsel import learners
    >>> model = learners.NaiveBayes()
    >>> evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
    Accuracy: 91.19%
    """

    def __init__(
        self,
        numeric: str = "equal_frequency",
        grouping: str = "basic",
        selective: bool = False,
        smoothing: float | None = 1.0,
        missing: str = "value",
        unseen: str = "skip",
        window: int | None = None,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
    ) -> None:
        _check("numeric", numeric, [*DISCRETISERS, "gaussian"])
        _check("grouping", grouping, ["basic", "modl"])
        _check("missing", missing, ["value", "skip", "impute"])
        _check("unseen", unseen, ["skip", "smooth"])
        if smoothing is not None and not 0 < smoothing < math.inf:
            raise ValueError(f"smoothing must be a positive number or None, not {smoothing!r}")
        super().__init__(window, classes, nominal)
        self.numeric = numeric
        self.grouping = grouping
        self.selective = selective
        self.smoothing = smoothing
        self.missing = missing
        self.unseen = unseen

    def _exact_rows(self) -> int:
        return SELECTIVE_EXACT_ROWS if self.selective else super()._exact_rows()

    def _start(self) -> None:
        super()._start()
        self._pools = np.zeros(0, np.int64)
        self._pooled = np.zeros((0, 0))
        self._parts = np.zeros(0, np.int64)
        self._exponents = np.zeros(0)
        self._normals = np.zeros((0, 0), gaussian.NORMAL)

    def reshape(self, schema: Schema) -> None:
        super().reshape(schema)
        width, n_classes = len(schema.levels), len(self._histograms.totals)
        self._pooled = widen(self._pooled, (0, n_classes))
        self._parts = widen(self._parts, (width,))
        self._exponents = widen(self._exponents, (width,), not self.selective)
        if self.numeric == "gaussian":
            self._normals = widen(self._normals, (width, n_classes))
            self._normals["precision"] = self._normals["precision"][:, :1]
        self._count_parts()

    def _move_bins(self, places: Integers, starts: Integers) -> None:
        super()._move_bins(places, starts)
        pools = np.full(starts[-1], ALONE, np.int64)
        pools[places] = self._pools
        self._pools = pools

    def _run(self, block: Block, out: Floats, learn: bool) -> None:
        run(
            block.values, block.labels, block.weights, out, learn, *self._histograms,
            self._pools, self._pooled, self._parts, self._exponents, self._normals,
            *self._settings(), *self._recent.rows, self._recent.seen,
        )  # fmt: skip

    def _settings(self) -> tuple[float, bool, bool]:
        return float(self.smoothing or 0), self.missing == "skip", self.unseen == "skip"

    def _count_parts(self) -> None:
        starts, _, counts, _ = self._histograms
        count_parts(starts, counts, self.missing == "skip", self._pools, self._parts)

    def _redraw(self, kept: Rows) -> None:
        columns, joined = as_columns(kept.values, self._numeric), self._numeric[:0]
        if self.numeric == "gaussian":
            columns.sort()
            complete = len(kept.labels) == self._recent.seen
            gaussian.fit_normals(columns, kept, self._numeric, self._normals, complete)
        else:
            cuts = self._cuts(columns, kept.labels, kept.weights)
            self._recount(cuts, kept)
            if self.numeric == "modl" and self.missing == "value":
                joined = self._numeric[(cuts[:, 0] > -np.inf) & (columns.min(axis=1) == -np.inf)]
        self._pools, self._pooled = pool(self._leaders(joined), self._histograms.counts)
        self._count_parts()
        if self.selective:
            self._select(kept)

    def _cuts(self, columns: Floats, labels: Integers, weights: Floats) -> Floats:
        if self.numeric in UNSUPERVISED and weights.min() == weights.max():
            columns.sort()  # Several times faster than finding the order.
            orders = np.arange(len(labels))[None]
        else:
            orders = columns.argsort()
        return DISCRETISERS[self.numeric](columns, orders, labels, weights)

    def _leaders(self, joined: Integers) -> Integers:
        """For each bin, one bin of its pool. In `joined` columns, missing joins the first bin."""
        starts, edges, counts, totals = self._histograms
        leaders = np.arange(len(edges))
        leaders[starts[joined]] += 1
        if self.grouping == "basic" and self.missing != "impute":
            return leaders
        counts, sizes = counts[:, totals > 0], counts.sum(axis=1)
        for start, stop in itertools.pairwise(starts.tolist()):
            is_category = math.isnan(edges[start])
            if is_category and self.grouping == "modl":
                first = start + (self.missing != "value")
                bins = first + np.flatnonzero(sizes[first:stop])
                if len(bins) > 1:
                    leaders[bins] = bins[group_values(np.ascontiguousarray(counts[bins]))]
            if self.missing == "impute" and (is_category or self.numeric != "gaussian"):
                leaders[start] = leaders[start + 1 + sizes[start + 1 : stop].argmax()]
        return leaders

    def _select(self, kept: Rows) -> None:
        useful = self._parts[: len(self._histograms.starts) - 1] > 1
        useful[self._numeric] |= self.numeric == "gaussian"
        columns, classes = np.flatnonzero(useful).tolist(), np.flatnonzero(self._histograms.totals)
        self._exponents[:] = 0
        if len(columns) and len(classes) > 1:
            n_rows = max(SELECTION_VALUES // (len(columns) * len(classes)), EXACT_ROWS)
            kept = kept.select(slice(n_rows))
            prior = self._log_odds(kept, classes, 0, 0)
            evidence = np.array([self._log_odds(kept, classes, j, j + 1) - prior for j in columns])
            self._exponents[columns] = weigh_features(prior, evidence, kept.weights)

    def _log_odds(self, kept: Rows, classes: Integers, start: int, stop: int) -> Floats:
        """Of each of these classes against the row's own, from a range of columns alone."""
        histograms = self._histograms._replace(starts=self._histograms.starts[start:])
        labels, out = kept.labels, np.empty((len(kept.labels), len(histograms.totals)))
        run(
            kept.values[:, start:stop].copy(), labels, kept.weights, out, False, *histograms,
            self._pools, self._pooled, self._parts[start:], np.ones(stop - start),
            self._normals[start:], *self._settings(), *kept, 0,
        )  # fmt: skip
        logs = np.log(out.clip(gaussian.LEAST_LIKELIHOOD))
        return np.ascontiguousarray(logs[:, classes] - np.take_along_axis(logs, labels[:, None], 1))


def _check(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
