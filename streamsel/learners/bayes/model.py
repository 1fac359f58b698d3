"""Naive Bayes with a pluggable discretiser, grouper and feature selection."""

import math
from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.learners.bayes import gaussian
from streamsel.learners.bayes.binning import equal_frequency, equal_width
from streamsel.learners.bayes.likelihood import ALONE, count_parts, run
from streamsel.learners.bayes.mdl import mdl
from streamsel.learners.counting import Counting
from streamsel.rows import Block, Floats, Integers, Schema, widen

DISCRETISERS = {"equal_frequency": equal_frequency, "equal_width": equal_width, "mdl": mdl}


class NaiveBayes(Counting):
    """Naive Bayes on bins or normal curves, updated by every row.

    Parameters
    ----------
    numeric
        "equal_frequency" or "equal_width" (10 bins), "mdl" (bins chosen by class), or "gaussian".
    grouping
        "basic" keeps categories apart.
    smoothing
        Added to every count. None is Khiops's 1 / (rows + 1).
    missing
        "value" counts missing as a value of its own; "skip" leaves the feature out of that row.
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
        smoothing: float | None = 1.0,
        missing: str = "value",
        unseen: str = "skip",
        window: int | None = None,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
    ) -> None:
        _check("numeric", numeric, [*DISCRETISERS, "gaussian"])
        _check("grouping", grouping, ["basic"])
        _check("missing", missing, ["value", "skip"])
        _check("unseen", unseen, ["skip", "smooth"])
        if smoothing is not None and not 0 < smoothing < math.inf:
            raise ValueError(f"smoothing must be a positive number or None, not {smoothing!r}")
        super().__init__(window, classes, nominal)
        self.numeric = numeric
        self.grouping = grouping
        self.smoothing = smoothing
        self.missing = missing
        self.unseen = unseen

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
        self._exponents = widen(self._exponents, (width,), 1.0)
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
        columns = np.fmax(kept.T[self._numeric], -np.inf, order="C")
        rows = columns, columns.argsort(), kept[:, -2].astype(np.int64), kept[:, -1].copy()
        if self.numeric == "gaussian":
            gaussian.fit_normals(*rows, self._numeric, self._normals, len(kept) == self._seen)
        else:
            self._recount(DISCRETISERS[self.numeric](*rows), kept)
        self._pools = np.full(len(self._edges), ALONE, np.int64)
        count_parts(self._settings, self._starts, self._counts, self._pools, self._parts)


def _check(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
