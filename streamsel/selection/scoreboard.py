"""Test-then-train scores: the curve points, and each candidate's recent form."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from streamsel.policies import Estimate, Point
from streamsel.rows import Floats, widen
from streamsel.saving import array, list_of, record, saved
from streamsel.selection import score_sums
from streamsel.selection.river_metric import RiverMetric
from streamsel.selection.score_sums import DOUBT, SUMS, Log, estimate
from streamsel.selection.target import TARGETS, Target

# Rows between reviews on a long stream. Fewer react sooner, and cost more time.
REVIEW_EVERY = score_sums.ROWS_COMPARED
# The same while the stream is calm. Rows are still scored REVIEW_EVERY at a time.
LONGEST_STRETCH = 2 * REVIEW_EVERY
# A young model's log is shorter. Fewer sizes take more memory, and less time to change.
LOG_ROOMS = 64, 128
# Recent form remembers a quarter of the rows so far, up to this many.
RECENT_ROWS = 1024
# Each review adds the loss's deviations above its usual level, less SLACK, to a sum that stays
# above 0 (Page's CUSUM). At JUMP, the loss has jumped. Lower finds smaller changes, and false ones.
SLACK, JUMP = 1.0, 3.0
# As `_make`, which takes three times as long.
_as_estimate, _as_point = partial(tuple.__new__, Estimate), partial(tuple.__new__, Point)


@saved(
    loss=str,
    unit=float,
    custom=RiverMetric | None,
    metric=str,
    sign=int,
    log=record(
        Log,
        answers=array((np.float32, np.float64), "models", None, "rows"),
        outcomes=array((score_sums.OUTCOME, score_sums.NUMERIC_OUTCOME), "rows"),
    ),
    closed=list_of(array(np.float64, "models", None, 2)),
    jumped=bool,
    _scored=int,
    _sums=array(SUMS, "models", None),
    _pairs=array(SUMS, "models", "models"),
    _usual_loss=float,
    _loss_variance=float,
    _n_levels=int,
    _excess=float,
    transient=("_curves", "_curves_of"),
)
class Scoreboard:
    """Scores the candidates and, last, the selector.

    Attributes
    ----------
    closed
        The curves: for 2, 4, 8, ... examples, (value, stderr) by model and metric; NaN in gaps.
    unit
        The size of a typical loss at the last review. Policies see compiled metrics in this unit.
    """

    def __init__(self, target: Target, n_models: int, metric: str | RiverMetric) -> None:
        self.loss, self.unit = target.loss, 1.0
        self.custom = metric if isinstance(metric, RiverMetric) else None
        self.metric = metric.name if isinstance(metric, RiverMetric) else metric
        bigger_is_better = self.custom.bigger_is_better if self.custom else metric not in TARGETS
        self.sign = -1 if bigger_is_better else 1
        self.log = Log(np.zeros((n_models, 0, 0), target.answer_type), np.zeros(0, target.outcome))
        self.closed: list[Floats] = []
        self.jumped = False
        self._scored = 1  # The first row is predicted from nothing, and not scored.
        self._sums = np.zeros((n_models, score_sums.AUC), SUMS)
        self._pairs = np.zeros((n_models, n_models), SUMS)
        self._usual_loss, self._loss_variance, self._n_levels = 0.0, 0.0, 0
        self._excess = 0.0
        self._restore_transient()

    def _restore_transient(self) -> None:
        self._curves: list[list[Point]] = [[] for _ in range(len(self._sums))]
        self._curves_of = 0, self.shown_unit  # So many closed points, in this unit.

    @property
    def target(self) -> Target:
        return TARGETS[self.loss]

    @property
    def shown_unit(self) -> float:
        """What a policy's losses must be multiplied by to give the metric."""
        return self.sign * (1.0 if self.custom else self.unit)

    def make_room(self, n_classes: int, until: int) -> None:
        """Make room to log these classes up to row `until`."""
        probabilities, outcomes = self.log
        rows = next((size for size in LOG_ROOMS if size >= until), REVIEW_EVERY)
        if until - self._scored > REVIEW_EVERY == len(outcomes):
            # Twice over, so that each of the last rows is still in its slot.
            self.log = Log(np.tile(probabilities, 2), np.tile(outcomes, 2))
            probabilities, outcomes = self.log
        if rows > len(outcomes) or n_classes > probabilities.shape[1]:
            self.log = Log(widen(probabilities, (0, n_classes, rows)), widen(outcomes, (rows,)))
            self._sums = widen(self._sums, (0, score_sums.AUC + self.log.answers.shape[1]))

    def score(self, n: int, classes: Sequence[Any], unit: float) -> None:
        """Score the rows up to the nth, and close a point of the curves if n is a power of two."""
        has_jumped = False
        for stop in range(self._scored // REVIEW_EVERY * REVIEW_EVERY, n, REVIEW_EVERY):
            self._score_until(min(stop + REVIEW_EVERY, n), classes, unit)
            self.jumped = has_jumped = has_jumped or self.jumped

    def _score_until(self, n: int, classes: Sequence[Any], unit: float) -> None:
        start, self._scored = self._scored, max(n, 1)
        if n <= start:
            return
        span = 1 << ((n - 1).bit_length() - 1)
        fade = math.exp(-(n - start) / min(max(n / 4, 16), RECENT_ROWS))
        score_sums.fade(self._pairs, fade)
        before = self._sums[-1, score_sums.LOSS].item()
        pairs = self._pairs[:0] if self.custom else self._pairs
        # The unit from before these rows lets a jump show. The first few rows have none.
        earlier, self.unit = self.unit if n > REVIEW_EVERY else unit, unit
        column = self.target.metrics.get(self.metric, 0)
        self.target.add_rows(self.log, span, start, n, self._sums, pairs, column, earlier)
        if self.custom:
            self.custom.tally(self.log, start, n, classes, self._pairs)
        self._watch_for_jump(n - start, before, self._sums[-1, score_sums.LOSS].item())
        if n == 2 * span:
            self._close_point()

    def forget(self, model: int) -> None:
        """Drop a model's recent form: it wakes, and old rows say little about it."""
        self._pairs[model, :] = self._pairs[:, model] = 0

    def recent(self) -> list[list[Estimate]]:
        """Entry [j][k] is model j's recent loss minus model k's, and [j][j] its own."""
        table = np.empty((*self._pairs.shape, 2))
        score_sums.compare(self._pairs, table)
        return [[*map(_as_estimate, line)] for line in table.tolist()]

    def curves(self) -> list[list[Point]]:
        """Each model's curve under the policy's metric, as losses."""
        if self._curves_of[1] != self.shown_unit:
            self._restore_transient()
        metric, (n_listed, unit) = self._columns()[self.metric], self._curves_of
        for k, scores in enumerate(self.closed[n_listed:], n_listed):
            for curve, (value, stderr) in zip(self._curves, scores[:, metric].tolist()):
                if value == value:
                    curve.append(_as_point((2 << k, value / unit, stderr / abs(unit))))
        self._curves_of = len(self.closed), unit
        return [*map(list, self._curves)]

    def records(self) -> Iterator[tuple[int, int, str, float, float]]:
        """The curves, as (model, n, metric, value, stderr)."""
        for model in range(len(self._sums)):
            for k, scores in enumerate(self.closed):
                for metric, column in self._columns().items():
                    value, stderr = scores[model, column].tolist()
                    if not math.isnan(value):
                        yield model, 2 << k, metric, value, stderr

    def _columns(self) -> dict[str, int]:
        """Each metric's place in a closed point."""
        return {**self.target.metrics, **({self.metric: score_sums.AUC + 1} if self.custom else {})}

    def _watch_for_jump(self, n_rows: int, before: Any, after: Any) -> None:
        self.jumped = False
        if n_rows < REVIEW_EVERY // 2:
            return
        weight, weight2, total, total2 = (b - a for a, b in zip(before, after))
        if weight <= 0 or weight2 <= 0:  # Beside one very heavy row, these were lost in rounding.
            return
        loss, stderr = estimate(weight, weight2, total, total2, DOUBT)
        change = loss - self._usual_loss if self._n_levels else 0.0
        deviation = max(math.sqrt(self._loss_variance), stderr)
        if self._n_levels >= 4:
            self._excess = max(self._excess + change / deviation - SLACK, 0.0)
        self.jumped = self._excess > JUMP
        self._n_levels += 1
        rate = 1 / min(self._n_levels, 16)
        self._usual_loss += rate * (loss - self._usual_loss)
        self._loss_variance += rate * (change * change - self._loss_variance)
        if self.jumped:
            self._excess = 0.0
            score_sums.fade(self._pairs, 0.25)

    def _close_point(self) -> None:
        closed = np.full((len(self._sums), max(self._columns().values()) + 1, 2), math.nan)
        score_sums.close(self._sums, closed, self.target.doubt)
        self.target.finish_point(closed)
        if self.custom:
            for model in np.flatnonzero(self._sums["weight"][:, score_sums.LOSS]).tolist():
                closed[model, -1] = self.custom.close_point(model)
        self.closed.append(closed)
        self._sums = np.zeros(self._sums.shape, SUMS)
