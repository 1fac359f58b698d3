"""One metric on one data set as arrays, with the uncertainty of its means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from streamsel.curves.metrics import UNDEFINED, Metric
from streamsel.rows import Floats, Integers

# Runs that share a test fold err together, so they count as one. With fewer folds than this,
# too few would be left to estimate a spread from.
FEWEST_FOLDS = 5
# Differences below this are rounding.
TIE = 1e-12


@dataclass(frozen=True)
class Grid:
    """Scores by model, run and size. NaN is a gap or a failure.

    Attributes
    ----------
    values, failed
        Shape (models, runs, sizes).
    folds
        Shape (runs,). The test fold of each run.
    given_stderr
        Shape (models, sizes). The standard errors that come with a curve of one run, or 0.
    rows
        The size of the table that was studied, or 0 if it is not known.
    """

    metric: Metric
    models: list[Any]
    sizes: Integers
    values: Floats
    failed: Any
    folds: Integers
    given_stderr: Floats
    rows: int = 0

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, metric: Metric) -> Grid:
        """From the tidy rows of one data set and metric."""
        model, models = pd.factorize(frame["model"])
        run, runs = pd.factorize(frame["run"])
        size, sizes = pd.factorize(frame["n"], sort=True)
        values = np.full((len(models), len(runs), len(sizes)), np.nan)
        values[model, run, size] = frame["value"]
        failed = np.zeros(values.shape, bool)
        if "failure" in frame:
            failed[model, run, size] = frame["failure"].notna() & (frame["failure"] != UNDEFINED)
        folds = np.arange(len(runs))
        if "fold" in frame and frame["fold"].nunique() >= FEWEST_FOLDS:
            folds[run] = pd.factorize(frame["fold"], use_na_sentinel=False)[0]
        stderr = np.zeros((len(models), len(sizes)))
        if "stderr" in frame:
            stderr[model, size] = frame["stderr"].fillna(0)
        rows = int(frame["rows"].fillna(0).max()) if "rows" in frame else 0
        return cls(metric, models.tolist(), np.asarray(sizes), values, failed, folds, stderr, rows)

    @classmethod
    def pooled(cls, grids: list[Grid]) -> Grid:
        """Several data sets as one grid, whose runs are their mean curves."""
        if len(grids) == 1:
            return grids[0]
        models = list(dict.fromkeys(model for grid in grids for model in grid.models))
        sizes = np.unique(np.concatenate([grid.sizes for grid in grids]))
        values = np.full((len(models), len(grids), len(sizes)), np.nan)
        for run, grid in enumerate(grids):
            for model, means in zip(grid.models, grid.means):
                values[models.index(model), run] = np.interp(
                    np.log(sizes), np.log(grid.sizes), means, left=np.nan, right=np.nan
                )
        failed, stderr = np.zeros(values.shape, bool), np.zeros((len(models), len(sizes)))
        return cls(grids[0].metric, models, sizes, values, failed, np.arange(len(grids)), stderr)

    @cached_property
    def means(self) -> Floats:
        """Shape (models, sizes)."""
        return mean(self.values, axis=1)

    @cached_property
    def last(self) -> int:
        """The position of the largest size at which any model has a score."""
        return int(np.flatnonzero(~np.isnan(self.means).all(axis=0)).max(initial=0))

    @cached_property
    def unit(self) -> float:
        """What small amounts are small beside: 1, or the least error of a numeric target."""
        errors = self.means[self.means > 0]
        return float(errors.min()) if self.metric.has_unit and len(errors) else 1.0

    @cached_property
    def fold_means(self) -> Floats:
        """Shape (models, folds, sizes)."""
        parts = [mean(self.values[:, self.folds == fold], 1) for fold in np.unique(self.folds)]
        return np.stack(parts, axis=1)

    def margin(self, model: int, level: float) -> Floats:
        """Half the width of the confidence band around a model's mean curve."""
        return _margin(self.fold_means[model], self.given_stderr[model], level)

    def lead(self, model: int, rival: int, level: float) -> tuple[Floats, Floats]:
        """How much better a model is than its rival at each size, and the paired margin of that."""
        leads = self.metric.sign * (self.fold_means[model] - self.fold_means[rival])
        stderr = np.hypot(self.given_stderr[model], self.given_stderr[rival])
        return mean(leads, axis=0), _margin(leads, stderr, level) + TIE * self.unit


def mean(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN; NaN, with no warning, where nothing is left."""
    with np.errstate(invalid="ignore"):
        means: Floats = np.nansum(values, axis) / np.sum(~np.isnan(values), axis)
    return means


def variance(values: Floats) -> Floats:
    """The sample variance down the first axis, skipping NaN; NaN below two values."""
    counts = np.sum(~np.isnan(values), axis=0)
    squares = np.nansum((values - mean(values, axis=0)) ** 2, axis=0)
    return np.where(counts > 1, squares / np.maximum(counts - 1, 1), np.nan)


def _margin(samples: Floats, given_stderr: Floats, level: float) -> Floats:
    counts = np.maximum(np.sum(~np.isnan(samples), axis=0), 1)
    tail = (1 + level) / 2
    spread = special.stdtrit(np.maximum(counts - 1, 1), tail) * np.sqrt(variance(samples) / counts)
    return np.where(counts > 1, spread, special.ndtri(tail) * given_stderr)
