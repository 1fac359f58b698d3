"""The measures of a curve: areas, final score, rank, variance and monotonicity."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from streamsel.curves.grid import TIE, Grid, mean, variance
from streamsel.rows import Floats, Integers

EARLY = 64
SIGNIFICANCE = 0.05
MEANS = ["alc", "alc_64", "final", "criterion", "rank", "variance", "worst_drop"]
COUNTS = ["violations", "failures"]


def measure(grid: Grid) -> pd.DataFrame:
    """One row of measures per model."""
    table = pd.DataFrame([_measure(grid, model) for model in range(len(grid.models))])
    table.index = pd.Index(grid.models, name="model")
    table["criterion"] = (table["alc_64"] + table["final"]) / 2
    table["rank"] = (grid.metric.sign * table["alc"] / grid.unit).round(12).rank(ascending=False)
    return table[[*MEANS, *COUNTS, "final_n"]]


def combine(tables: dict[Any, pd.DataFrame], by_dataset: bool) -> pd.DataFrame:
    """The data sets' measures one under another, or else as one row per model."""
    if not tables:
        return pd.DataFrame(columns=[*MEANS, *COUNTS], index=pd.Index([], name="model"))
    stacked = pd.concat(tables, names=["dataset"])
    if by_dataset:
        return stacked
    rules = dict.fromkeys(MEANS, "mean") | dict.fromkeys(COUNTS, "sum") | {"final_n": "max"}
    return stacked.groupby("model", sort=False).agg(rules)


def areas(grid: Grid, model: int, largest: float = np.inf) -> Floats:
    """The ALC of each run of a model."""
    return np.array([_alc(grid, run, largest) for run in _failures_as_guesses(grid, model)])


def _measure(grid: Grid, model: int) -> dict[str, float]:
    scored = np.flatnonzero(~np.isnan(grid.means[model]))
    curve = mean(_failures_as_guesses(grid, model), axis=0)
    worst_drop, violations = _drops(grid, model)
    whole = np.fmax(grid.means[model], grid.unit) if grid.metric.has_unit else 1
    return {
        "alc": _alc(grid, curve, np.inf),
        "alc_64": _alc(grid, curve, EARLY),
        "final": grid.means[model, scored[-1]] if len(scored) else np.nan,
        "final_n": grid.sizes[scored[-1]] if len(scored) else 0,
        "variance": float(mean(variance(100 * grid.values[model] / whole), axis=0)),
        "worst_drop": worst_drop,
        "violations": violations,
        "failures": int(grid.failed[model].sum()),
    }


def _failures_as_guesses(grid: Grid, model: int) -> Floats:
    """Leaving failures out of an area would reward a model for failing where all do badly."""
    values, failed, metric = grid.values[model], grid.failed[model], grid.metric
    if not failed.any() or failed.all():
        return values
    worst = metric.sign * np.fmin.reduce(metric.sign * grid.means, axis=0)
    return np.where(failed, worst if np.isnan(metric.chance) else metric.chance, values)


def _alc(grid: Grid, curve: Floats, largest: float) -> float:
    height = _mean_height(grid.sizes, curve, largest)
    chance, perfect = grid.metric.chance, grid.metric.perfect
    return height if np.isnan(chance) else (height - chance) / (perfect - chance)


def _mean_height(sizes: Integers, curve: Floats, largest: float) -> float:
    """The trapezoid mean over log2 n, up to the largest size given."""
    scored = ~np.isnan(curve)
    x, y = np.log2(sizes[scored]), curve[scored]
    if not len(x) or x[0] > np.log2(largest):
        return np.nan
    knots = np.unique(np.minimum(x, np.log2(largest)))
    heights = np.interp(knots, x, y)
    return float(np.trapezoid(heights, knots) / np.ptp(knots) if len(knots) > 1 else heights[0])


def _drops(grid: Grid, model: int) -> tuple[float, int]:
    """The largest fall of the mean curve, and how many sizes are clearly worse than a smaller one.

    As in LCDB 1.1: one-sided paired t-tests over all pairs of sizes, with Bonferroni's correction.
    """
    earlier, later = np.triu_indices(len(grid.sizes), 1)
    scores = grid.metric.sign * grid.values[model]
    falls = scores[:, earlier] - scores[:, later]
    runs = np.maximum(np.sum(~np.isnan(falls), axis=0), 1)
    tail = 1 - SIGNIFICANCE / max(len(later), 1)
    stderr = grid.given_stderr[model]
    given = np.hypot(stderr[earlier], stderr[later])
    margin = np.where(
        runs > 1,
        special.stdtrit(np.maximum(runs - 1, 1), tail) * np.sqrt(variance(falls) / runs),
        np.where(given > 0, special.ndtri(tail) * given, np.inf),
    )
    fall = mean(falls, axis=0)
    return float(np.fmax.reduce(fall, initial=0)), len(set(later[fall > margin + TIE * grid.unit]))
