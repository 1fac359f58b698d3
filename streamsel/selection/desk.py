"""A team's calls for one row at a time, prepared once for the buffers that hold it."""

import math
from functools import partial

import numpy as np

from streamsel.compiling import direct
from streamsel.learners.base import RowCalls
from streamsel.rows import Block, Floats
from streamsel.selection import mixing
from streamsel.selection.candidate import Candidate
from streamsel.selection.team import Team


class Desk:
    """Runs the same kernels as the team's block methods, and leaves failures to those.

    Attributes
    ----------
    sheet
        The pool's workings for the row that was predicted last.
    """

    def __init__(self, team: Team, block: Block, out: Floats) -> None:
        self.team, self.block, self.out = team, block, out
        self.sheet = team.pool.new_sheet()
        self._answers = np.empty((len(team.candidates), *out.shape))
        self._failed = False
        self._bind()

    def predict(self) -> None:
        try:
            for call in self._predictors:
                call()
            self._failed = self._mix() < len(self._predictors)
        except Exception:
            self._failed = True
        if self._failed:
            self.team.predict_block(self.block, self.out, self.sheet)

    def learn(self) -> None:
        self.predict()
        self.learn_predicted()

    def learn_predicted(self, late: bool = False) -> None:
        team = self.team
        if self._failed and not late:
            team.learn_block(self.block, self.out[:0])
            return self._bind()
        errors: dict[Candidate, Exception] = {}
        for k, (candidate, calls) in enumerate(self._calls):
            try:
                if calls.learn() if late else calls.learn_predicted():
                    candidate.model.learn_block(self.block, self.out[:0])
                    self._calls[k] = candidate, calls = self._bind_one(candidate)
                    self._predictors[k] = calls.predict
            except Exception as error:
                errors[candidate] = error
        if errors:
            team.bench(errors)
            self._bind()
        self._update[late]()
        team.n += 1
        if team.n >= team.reviewer.due:
            before = self._cast()
            team.review()
            if before != self._cast():
                self._bind()

    def learn_served(self, served: Floats) -> None:
        """Learn the loaded row, scoring the sheet that was kept when it was served."""
        self.team.pool.restore_sheet(served, self.sheet)
        self.learn_predicted(late=True)

    def _cast(self) -> list[int]:
        """Changes whenever the calls would."""
        return [id(self.team.scoreboard.log), *(id(one.model) for one in self.team.awake)]

    def _bind_one(self, candidate: Candidate) -> tuple[Candidate, RowCalls]:
        answer = self._answers[self.team.candidates.index(candidate)]
        return candidate, candidate.model.bind(self.block, answer)

    def _bind(self) -> None:
        team, pool, block, answers = self.team, self.team.pool, self.block, self._answers
        answers.fill(math.nan)
        self._calls = list(map(self._bind_one, team.awake))
        self._predictors = [calls.predict for _, calls in self._calls]
        self._mix = direct(
            partial(mixing.predict, answers, self.out, self.sheet, pool.terms, pool.classes)
        )
        row = answers[:0], block.labels, block.weights, self.out[:0], self.sheet
        self._update = [
            direct(partial(mixing.learn, *row, pool.arrays, team.scoreboard.log, late))
            for late in (False, True)
        ]
