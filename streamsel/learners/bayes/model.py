"""Naive Bayes with a pluggable discretiser, grouper and feature selection."""

import itertools
import math
from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.learners.bayes import gaussian
from streamsel.learners.bayes.binning import equal_frequency, equal_width
from streamsel.learners.bayes.grouping import group_values
from streamsel.learners.bayes.likelihood import ALONE, count_parts, pool, run
from streamsel.learners.bayes.mdl import mdl
from streamsel.learners.bayes.modl import modl
from streamsel.learners.bayes.selection import weigh_features
from streamsel.learners.cells import as_columns
from streamsel.learners.counting import EXACT_ROWS, Counting
from streamsel.rows import Block, Floats, Integers, Schema, widen

UNSUPERVISED = {"equal_frequency": equal_frequency, "equal_width": equal_width}
DISCRETISERS = UNSUPERVISED | {"mdl": mdl, "modl": modl}
# Selecting features after each row would be slow, so that stops here.
SELECTIVE_EXACT_ROWS = 8
# The most rows x features x classes that a selection reads: more are slower and choose better.
SELECTION_VALUES = 1 << 20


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
        if selective:
            self._exact_rows = SELECTIVE_EXACT_ROWS

    def _start(self) -> None:
        super()._start()
        settings = self.smoothing or 0, self.missing == "skip", self.unseen == "skip"
        self._settings = np.array(settings, np.float64)
        self._pools = np.zeros(0, np.int64)
        self._pooled = np.zeros((0, 0))
        self._parts = np.zeros(0, np.int64)
        self._exponents = np.zeros(0)
        self._normals = np.zeros((0, 0, gaussian.FIELDS))

    def reshape(self, schema: Schema) -> None:
        super().reshape(schema)
        width, n_classes = len(schema.levels), len(self._totals)
        self._pooled = widen(self._pooled, (0, n_classes))
        self._parts = widen(self._parts, (width,))
        self._exponents = widen(self._exponents, (width,), not self.selective)
        if self.numeric == "gaussian":
            self._normals = widen(self._normals, (width, n_classes, gaussian.FIELDS))
            self._normals[:, :, gaussian.PRECISION] = self._normals[:, :1, gaussian.PRECISION]
        count_parts(self._settings, self._starts, self._counts, self._pools, self._parts)

    def _move_cells(self, places: Integers, n_cells: int) -> None:
        super()._move_cells(places, n_cells)
        pools = np.full(n_cells, ALONE, np.int64)
        pools[places] = self._pools
        self._pools = pools

    def _run(self, block: Block, out: Floats, learn: bool) -> None:
        run(
            block.values, block.labels, block.weights, out, learn, self._settings,
            self._starts, self._edges, self._counts, self._totals, self._pools, self._pooled,
            self._parts, self._exponents, self._normals, self._kept, self._seen,
        )  # fmt: skip

    def _redraw(self, kept: Floats) -> None:
        columns, joined = as_columns(kept, self._numeric), self._numeric[:0]
        if self.numeric == "gaussian":
            columns.sort()
            complete = len(kept) == self._seen
            gaussian.fit_normals(columns, kept, self._numeric, self._normals, complete)
        else:
            cuts = self._cuts(columns, kept[:, -2].astype(np.int64), kept[:, -1].copy())
            self._recount(cuts, kept)
            if self.numeric == "modl" and self.missing == "value":
                joined = self._numeric[(cuts[:, 0] > -np.inf) & (columns.min(axis=1) == -np.inf)]
        self._pools, self._pooled = pool(self._leaders(joined), self._counts)
        count_parts(self._settings, self._starts, self._counts, self._pools, self._parts)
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
        """For each cell, one cell of its pool. In `joined` columns, missing joins the first bin."""
        leaders = np.arange(len(self._edges))
        leaders[self._starts[joined]] += 1
        if self.grouping == "basic" and self.missing != "impute":
            return leaders
        counts, sizes = self._counts[:, self._totals > 0], self._counts.sum(axis=1)
        for start, stop in itertools.pairwise(self._starts.tolist()):
            is_category = math.isnan(self._edges[start])
            if is_category and self.grouping == "modl":
                first = start + (self.missing != "value")
                cells = first + np.flatnonzero(sizes[first:stop])
                if len(cells) > 1:
                    leaders[cells] = cells[group_values(np.ascontiguousarray(counts[cells]))]
            if self.missing == "impute" and (is_category or self.numeric != "gaussian"):
                leaders[start] = leaders[start + 1 + sizes[start + 1 : stop].argmax()]
        return leaders

    def _select(self, kept: Floats) -> None:
        useful = self._parts[: len(self._starts) - 1] > 1
        useful[self._numeric] |= self.numeric == "gaussian"
        columns, classes = np.flatnonzero(useful).tolist(), np.flatnonzero(self._totals)
        self._exponents[:] = 0
        if len(columns) and len(classes) > 1:
            kept = kept[: max(SELECTION_VALUES // (len(columns) * len(classes)), EXACT_ROWS)]
            prior = self._log_odds(kept, classes, 0, 0)
            evidence = np.array([self._log_odds(kept, classes, j, j + 1) - prior for j in columns])
            self._exponents[columns] = weigh_features(prior, evidence, kept[:, -1].copy())

    def _log_odds(self, kept: Floats, classes: Integers, start: int, stop: int) -> Floats:
        """Of each of these classes against the row's own, from a range of columns alone."""
        labels, out = kept[:, -2].astype(np.int64), np.empty((len(kept), len(self._totals)))
        run(
            kept[:, start:stop].copy(), labels, np.zeros(0), out, False, self._settings,
            self._starts[start:], self._edges, self._counts, self._totals, self._pools,
            self._pooled, self._parts[start:], np.ones(stop - start), self._normals[start:],
            self._kept, self._seen,
        )  # fmt: skip
        logs = np.log(out.clip(gaussian.LEAST_LIKELIHOOD))
        return np.ascontiguousarray(logs[:, classes] - np.take_along_axis(logs, labels[:, None], 1))


def _check(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
