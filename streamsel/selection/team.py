"""The candidates, their pool and their scores: a Selector on encoded rows."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from streamsel.policies import Policy
from streamsel.rows import Block, Floats, Schema
from streamsel.selection import mixing
from streamsel.selection.candidate import Candidate, count_answers
from streamsel.selection.pool import Pool
from streamsel.selection.review import Reviewer
from streamsel.selection.river_metric import RiverMetric, read_metric
from streamsel.selection.scoreboard import Scoreboard


class _Desk:
    """Buffers for one row, and the calls to make for it. Rebuilt when either changes; never saved.

    Attributes
    ----------
    sheet
        The pool's workings for the row that was predicted last.
    errors
        The candidates that failed to predict that row.
    """

    def __init__(self, candidates: list[Candidate], pool: Pool) -> None:
        self.sheet = pool.new_sheet()
        self.answers = np.full((len(candidates), 1, self.sheet.shape[1]), math.nan)
        self.no_answers = self.answers[:0]
        self.arrays = pool.state, pool.terms, pool.curvature, pool.classes
        self.errors: dict[Candidate, Exception] = {}
        self.predictors: list[tuple[Candidate, Callable[..., Any], Floats]] = []
        self.learners: list[tuple[Candidate, Callable[..., Any]]] = []
        for one, out in zip(candidates, self.answers):
            if one.awake:
                self.predictors.append((one, one.predict_call(), out))
                self.learners.append((one, one.learn_call()))


class Team:
    """Runs the awake candidates over each stretch of rows between two reviews."""

    def __init__(
        self, candidates: list[Candidate], policy: Policy, metric: Any, recent_labels: bool
    ) -> None:
        self.candidates = candidates
        scorer = read_metric(metric, len(candidates) + 1)
        # Calibration aims at log loss, and would undo a threshold that suits F1 or recall.
        calibrate = not (isinstance(scorer, RiverMetric) and scorer.judges_thresholds)
        self.pool = Pool(len(candidates), calibrate, scorer == "log_loss", recent_labels)
        self.scoreboard = Scoreboard(len(candidates) + 1, scorer)
        self.reviewer = Reviewer(candidates, policy, self.pool, self.scoreboard)
        self.schema = Schema((), np.zeros(0, np.int64), ())
        self.n = 0
        self.reviewer.review(self.n, self.schema)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "desk"}

    @functools.cached_property
    def desk(self) -> _Desk:
        return _Desk(self.candidates, self.pool)

    def reshape(self, schema: Schema) -> None:
        self.schema = schema
        self.pool.add_classes(len(schema.classes))
        self.scoreboard.make_room(len(schema.classes), self.reviewer.due)
        self._clear_desk()
        errors = {one: error for one in self.candidates if (error := one.reshape(schema))}
        if errors:
            self._bench(errors)

    def predict_block(self, block: Block, out: Floats) -> None:
        desk = self.desk
        if len(out) == 1:
            answers, predictors = desk.answers, desk.predictors
        else:
            answers = np.full((len(self.candidates), *out.shape), math.nan)
            predictors = [(c, f, answers[self.candidates.index(c)]) for c, f, _ in desk.predictors]
        errors = desk.errors = {}
        for candidate, predict, answer in predictors:
            if error := predict(block, answer):
                errors[candidate] = error
        if errors:
            answers = self._stand_in(block, answers.copy(), errors)
        mixing.predict(answers, out, desk.sheet, self.pool.terms, self.pool.classes)

    def learn_block(self, block: Block, out: Floats) -> None:
        start = 0
        while start < len(block):
            stop = min(len(block), start + self.reviewer.due - self.n)
            start += self._learn_stretch(block.slice(start, stop), out[start:stop])

    def learn_answered(self, block: Block, no_out: Floats, served: Floats | None = None) -> None:
        """Learn the row that was predicted last, or one whose sheet was kept when it was served."""
        desk = self.desk
        if served is None and desk.errors:
            return self.learn_block(block, no_out)
        errors = {}
        for candidate, learn in desk.learners:
            if error := learn(block, no_out):
                errors[candidate] = error
        if errors:
            self._bench(errors)
        late = served is not None
        sheet = desk.sheet if served is None else self.pool.widen_sheet(served)
        log = self.scoreboard.log
        mixing.learn(
            desk.no_answers, block.labels, block.weights, no_out, sheet, desk.arrays, log, late
        )
        self.n += 1
        if self.n == self.reviewer.due:
            self._review()

    def _learn_stretch(self, block: Block, out: Floats) -> int:
        """Learn rows that reach no further than the next review, and return how many."""
        desk, count = self.desk, len(block)
        answers = np.full((len(self.candidates), count, out.shape[1]), math.nan)
        errors = {}
        for candidate, learn in desk.learners:
            if error := learn(block, answers[self.candidates.index(candidate)]):
                errors[candidate] = error
        if len(errors) == len(desk.learners):  # Those who take over start where these stopped.
            count = max(map(count_answers, answers))
            count -= 0 if self._reserves(errors) else min(count, 1)
        labels, weights, log = block.labels[:count], block.weights[:count], self.scoreboard.log
        mixing.learn(answers, labels, weights, out, desk.sheet, desk.arrays, log, False)
        self.n += count
        if errors:
            self._bench(errors)
        if self.n == self.reviewer.due:
            self._review()
        return count

    def _review(self) -> None:
        awake = [(one.awake, one.model) for one in self.candidates]
        self.reviewer.review(self.n, self.schema)
        self.scoreboard.make_room(len(self.schema.classes), self.reviewer.due)
        if awake != [(one.awake, one.model) for one in self.candidates]:
            self._clear_desk()

    def _clear_desk(self) -> None:
        vars(self).pop("desk", None)

    def _reserves(self, errors: dict[Candidate, Exception]) -> list[Candidate]:
        """Who is left, awake or asleep, that has not failed."""
        return [
            one
            for one in self.candidates
            if one not in errors and (one.awake or not (one.failed or one.failures))
        ]

    def _bench(self, errors: dict[Candidate, Exception]) -> None:
        """Bench those that failed. If they are the last, raise, and let them try the next row."""
        reserves = self._reserves(errors)
        if not reserves:
            raise _all_failed(errors) from next(iter(errors.values()))
        self._clear_desk()
        if not any(one.awake for one in reserves):
            for one in reserves:
                one.wake(self.schema)
        for one, error in errors.items():
            one.fail(error)

    def _stand_in(
        self, block: Block, answers: Floats, errors: dict[Candidate, Exception]
    ) -> Floats:
        """If every awake candidate failed to predict, ask the sleepers."""
        if len(errors) == len(self.desk.predictors):
            for one in self._reserves(errors):
                if error := one.run(block, answers[self.candidates.index(one)], learn=False):
                    errors[one] = error
            if not self._reserves(errors):
                raise _all_failed(errors) from next(iter(errors.values()))
        for one, error in errors.items():
            one.warn(error)
        return answers


def _all_failed(errors: dict[Candidate, Exception]) -> RuntimeError:
    causes = "; ".join(f"{one.name}: {type(e).__name__}: {e}" for one, e in errors.items())
    return RuntimeError(f"every candidate failed ({causes})")
