"""Where a curve goes next, how many labels a score needs, and how many are worth their price."""

import numpy as np
from scipy import special

from streamsel.curves.grid import Grid, mean, variance
from streamsel.rows import Floats

# Forecasts stop this many times beyond the last size.
REACH = 1024
# Added to an error before its logarithm, so that a perfect score has one. In `Grid.unit`.
FLOOR = 1e-3
# The constants below were chosen on the tuning sets of `benchmarks.forecasts`.
# What is left of a doubling's gain at the next doubling, for an improving and a worsening curve,
# and how much a curve's own bend changes that.
DECAY, DECAY_OF_A_LOSS, BEND = 0.82, 0.6, 0.24
# How far a true gain strays from the decayed one before it. A noisier gain leans on that one.
STRAY = 0.25
# The doubt about later gains: for any curve, per unit of gain, of change in gain, and of noise.
DOUBTS = np.array([0.015, 0.25, 0.3, 1.0])
# Doubt fades more slowly than gains do, and its tails are those of a t distribution.
DECAY_OF_DOUBT, FREEDOM = 0.9, 4
# A table's luck moves the slope of its curve as well as its level.
LUCK = 1.5


class Outlook:
    """One model's error, which is its distance from a perfect score, at any size.

    Among the measured sizes it is the mean curve. Beyond them, the fall of log error in the last
    doubling goes on, shrinking by a constant factor at each doubling. Like a + b n^-c this levels
    off, but it needs only the end of the curve, and it cannot pass a perfect score.
    """

    def __init__(self, grid: Grid, model: int, level: float) -> None:
        self._metric, self._rows = grid.metric, grid.rows
        self._floor = FLOOR * grid.unit
        if np.isnan(grid.metric.perfect):
            raise ValueError(f"{grid.metric.title} has no known best score to forecast towards")
        scored = ~np.isnan(grid.means[model])
        self.sizes = grid.sizes[scored]
        self._runs = np.abs(grid.values[model][:, scored] - grid.metric.perfect)
        self._errors = mean(self._runs, axis=0)
        self._given_stderr = grid.given_stderr[model, scored]
        self._fold_margins = grid.margin(model, level)[scored]
        self._tail = (1 + level) / 2

    def errors(self, n: Floats, luck: bool = True) -> Floats:
        """Shape (3, len(n)): the expected, lowest and highest error. NaN below the first size.

        Without `luck`, the interval doubts only the shape of the curve, and not its level.
        """
        if not len(self.sizes):
            return np.full((3, len(n)), np.nan)
        x, known = np.log2(n), np.log2(self.sizes)
        middle = np.interp(x, known, self._errors, left=np.nan, right=np.nan)
        noise = np.sqrt(variance(self._runs - self._runs[:, -1:]) / len(self._runs))
        margins = special.ndtri(self._tail) * np.fmax(noise, luck * self._given_stderr)
        errors = middle + np.outer([0, -1, 1], np.interp(x, known, margins))
        beyond = n > self.sizes[-1]
        if beyond.any() and len(self.sizes) > 2:
            errors[:, beyond] = self._extend(n[beyond], luck)
        return errors.clip(0, 1 if self._metric.sign > 0 else np.inf)

    def scores(self, n: Floats) -> Floats:
        """Shape (3, len(n)): the expected, lowest and highest score."""
        scores = self._metric.perfect - self._metric.sign * self.errors(n)
        return scores[[0, 2, 1]] if self._metric.sign > 0 else scores

    def labels_needed(self, target: float) -> list[float]:
        """The expected, fewest and most labels that reach a score; infinity is out of reach."""
        n = self._candidates(0)
        allowed = self._metric.sign * (self._metric.perfect - target)
        return [n[row.argmax()] if row.any() else np.inf for row in self.errors(n) <= allowed]

    def best_size(self, label_cost: float, error_cost: float, owned: int) -> list[float]:
        """The cheapest size, the least and greatest that it could be, and its cost."""
        n = self._candidates(owned)
        costs = label_cost * (n - owned) + error_cost * self.errors(n, luck=False)
        if np.isnan(costs).all():
            return [np.nan] * 4
        best = n[np.nanargmin(costs, axis=1)]
        return [best[0], best.min(), best.max(), np.nanmin(costs[0])]

    def _candidates(self, owned: int) -> Floats:
        """Whole sizes about 1% apart, from those owned up."""
        first, last = self.sizes[[0, -1]] if len(self.sizes) else (1, 1)
        steps = np.geomspace(first, last * REACH, int(100 * np.log(last * REACH / first)))
        return np.unique(np.maximum([*steps.round(), *self.sizes], owned)).astype(float)

    def _extend(self, n: Floats, luck: bool) -> Floats:
        x = np.log2(self.sizes)
        middle = max(np.searchsorted(x, x[-1] - 1, "right") - 1, 1)
        first = max(np.searchsorted(x, x[middle] - 1, "right") - 1, 0)
        start, gain, noise = self._line(slice(middle, None))
        _, earlier, _ = self._line(slice(first, middle + 1))
        gain += (DECAY * earlier - gain) * noise**2 / (noise**2 + STRAY**2)
        bend = (gain - earlier) / (abs(gain) + abs(earlier) + 2 * noise + 1e-12)
        decay = DECAY + BEND * bend if gain > 0 else DECAY_OF_A_LOSS - BEND * bend
        doublings = np.log2(n) - x[-1]
        expected = start - gain * _sum_of_powers(min(decay, DECAY_OF_DOUBT), doublings)
        doubt = np.linalg.norm(DOUBTS * [1, gain, gain - earlier, noise])
        spread = doubt * _sum_of_powers(DECAY_OF_DOUBT, doublings)
        margin = special.stdtrit(FREEDOM, self._tail) * spread
        sides = np.array([[0], [-1], [1]])
        errors = np.exp(expected + sides * margin) - self._floor
        widened: Floats = errors[0] + sides * np.hypot(errors - errors[0], luck * self._luck(n))
        return widened

    def _line(self, span: slice) -> tuple[float, float, float]:
        """Log error at the end of these sizes, its fall per doubling, and that fall's noise."""
        x, errors = np.log2(self.sizes[span]), self._errors[span] + self._floor
        weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
        slope = weights @ np.log(errors)
        slopes = self._runs[:, span] @ (weights / errors)
        noise = float(np.sqrt(variance(slopes) / len(slopes)))
        if np.isnan(noise):
            noise = float(np.linalg.norm(self._given_stderr[span] * weights / errors))
        return np.log(errors).mean() + slope * (x[-1] - x.mean()), -slope, noise

    def _luck(self, n: Floats) -> Floats:
        """How far this table's error may lie from that of the new rows which a size needs."""
        quantile = special.ndtri(self._tail)
        if not self._rows:
            return np.full(len(n), quantile * self._given_stderr[-1])
        # One row's loss varies as a coin does; the error of a number, by about its own size.
        error = self._errors[-1]
        of_a_row = error**2 if self._metric.has_unit else error + 1 / self._rows
        sampling = quantile * np.sqrt(of_a_row / self._rows)
        new_share = (1 - self._rows / n).clip(0)
        luck: Floats = LUCK * max(self._fold_margins[-1], sampling) * np.sqrt(new_share)
        return luck


def _sum_of_powers(ratio: float, count: Floats) -> Floats:
    """ratio + ratio^2 + ... + ratio^count."""
    return ratio * (1 - ratio**count) / (1 - ratio)
