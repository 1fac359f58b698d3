"""A team's calls for one row at a time, prepared once for the buffers that hold it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import InTurn, direct
from streamsel.learners.protocol import RowCalls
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
            self._failed = self._prediction.run()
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
        lesson = self._lessons.get(late) or self._plan_lesson(late)
        try:
            trouble = lesson.run()
        except Exception as error:
            trouble = error
        if trouble != 0:
            self._finish(lesson, trouble)
        (self._updates.get(late) or self._plan_update(late))()
        team.n += 1
        if team.n >= team.reviewer.due:
            before = self._cast()
            team.review()
            self._updates.clear()  # The log may have grown.
            if before != self._cast():
                self._bind()

    def learn_served(self, served: Floats) -> None:
        """Learn the loaded row, scoring the sheet that was kept when it was served."""
        self.team.pool.restore_sheet(served, self.sheet)
        self.learn_predicted(late=True)

    def _finish(self, lesson: InTurn, trouble: Any) -> None:
        """Go on from the candidate that declined the row, or raised the exception `trouble`."""
        errors: dict[Candidate, Exception] = {}
        first, awake = lesson.reached, [*self._calls]
        if isinstance(trouble, Exception):
            errors[awake[first]] = trouble
        for k in range(first + len(errors), len(awake)):
            try:
                if k == first or lesson.calls[k]():
                    awake[k].model.learn_block(self.block, self.out[:0])
                    self._calls[awake[k]] = self._bind_one(awake[k])
            except Exception as error:
                errors[awake[k]] = error
        self._line_up()
        if errors:
            self.team.bench(errors)
            self._bind()

    def _cast(self) -> list[int]:
        """Changes whenever the calls would."""
        return [id(one.model) for one in self.team.awake]

    def _bind_one(self, candidate: Candidate) -> RowCalls:
        answer = self._answers[self.team.candidates.index(candidate)]
        return candidate.model.bind(self.block, answer)

    def _line_up(self) -> None:
        self._prediction = InTurn([*(one.predict for one in self._calls.values()), self._mix])
        self._lessons: dict[bool, InTurn] = {}

    def _bind(self) -> None:
        team, pool, answers = self.team, self.team.pool, self._answers
        answers.fill(math.nan)
        self._calls = {one: self._bind_one(one) for one in team.awake}
        arguments = answers, self.out, self.sheet, pool.terms, pool.classes, len(self._calls)
        self._mix = direct(partial(mixing.predict, *arguments))
        self._updates: dict[bool, Callable[[], Any]] = {}
        self._line_up()

    def _plan_lesson(self, late: bool) -> InTurn:
        calls = [one.learn if late else one.learn_predicted for one in self._calls.values()]
        return self._lessons.setdefault(late, InTurn(calls))

    def _plan_update(self, late: bool) -> Callable[[], Any]:
        team, block = self.team, self.block
        row = self._answers[:0], block.labels, block.weights, self.out[:0], self.sheet
        update = partial(mixing.learn, *row, team.pool.arrays, team.scoreboard.log, late)
        return self._updates.setdefault(late, direct(update))
