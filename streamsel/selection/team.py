"""The candidates, their pool and their scores: a Selector on encoded rows."""

import math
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

    def reshape(self, schema: Schema) -> None:
        self.schema = schema
        self.pool.add_classes(len(schema.classes))
        self.scoreboard.make_room(len(schema.classes), self.reviewer.due)
        errors = {one: error for one in self.candidates if (error := one.reshape(schema))}
        if errors:
            self.bench(errors)

    @property
    def awake(self) -> list[Candidate]:
        return [one for one in self.candidates if one.awake]

    def predict_block(self, block: Block, out: Floats, sheet: Floats) -> None:
        answers = np.full((len(self.candidates), *out.shape), math.nan)
        errors = self._run(self.awake, block, answers, learn=False)
        if len(errors) == len(self.awake):
            errors |= self._run(self._reserves(errors), block, answers, learn=False)
            if not self._reserves(errors):
                raise _all_failed(errors) from next(iter(errors.values()))
        for one, error in errors.items():
            one.warn(error)
        mixing.predict(answers, out, sheet, self.pool.terms, self.pool.classes, 0)

    def learn_block(self, block: Block, out: Floats) -> None:
        start = 0
        while start < len(block):
            stop = min(len(block), start + max(self.reviewer.due - self.n, 1))
            start += self._learn_stretch(block.slice(start, stop), out[start:stop])

    def review(self) -> None:
        self.reviewer.review(self.n, self.schema)
        self.scoreboard.make_room(len(self.schema.classes), self.reviewer.due)

    def _learn_stretch(self, block: Block, out: Floats) -> int:
        """Learn rows that reach no further than the next review, and return how many."""
        awake, count = self.awake, len(block)
        answers = np.full((len(self.candidates), count, out.shape[1]), math.nan)
        errors = self._run(awake, block, answers, learn=True)
        if len(errors) == len(awake):  # Those who take over start where these stopped.
            count = max(map(count_answers, answers))
            count -= 0 if self._reserves(errors) else min(count, 1)
        labels, weights, log = block.labels[:count], block.weights[:count], self.scoreboard.log
        mixing.learn(
            answers, labels, weights, out, self.pool.new_sheet(), self.pool.arrays, log, False
        )
        self.n += count
        if errors:
            self.bench(errors)
        if self.n >= self.reviewer.due:
            self.review()
        return count

    def _run(
        self, some: list[Candidate], block: Block, answers: Floats, learn: bool
    ) -> dict[Candidate, Exception]:
        return {
            one: error
            for one, answer in zip(self.candidates, answers)
            if one in some and (error := one.run(block, answer, learn))
        }

    def _reserves(self, errors: dict[Candidate, Exception]) -> list[Candidate]:
        """Who is left, awake or asleep, that has not failed."""
        return [
            one
            for one in self.candidates
            if one not in errors and (one.awake or not (one.failed or one.failures))
        ]

    def bench(self, errors: dict[Candidate, Exception]) -> None:
        """Bench those that failed. If they are the last, raise, and let them try the next row."""
        reserves = self._reserves(errors)
        if not reserves:
            raise _all_failed(errors) from next(iter(errors.values()))
        if not any(one.awake for one in reserves):
            for one in reserves:
                one.wake(self.schema)
        for one, error in errors.items():
            one.fail(error)


def _all_failed(errors: dict[Candidate, Exception]) -> RuntimeError:
    causes = "; ".join(f"{one.name}: {type(e).__name__}: {e}" for one, e in errors.items())
    return RuntimeError(f"every candidate failed ({causes})")
