"""The calls that take one block through the candidates and the pool, in order."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import Floats, InTurn, direct, lean_kernel
from streamsel.learners.protocol import RowCalls
from streamsel.learners.window import Rows
from streamsel.rows import Block
from streamsel.selection import mixing, recall
from streamsel.selection.candidate import Candidate
from streamsel.selection.evidence import Evidence
from streamsel.selection.intervals import Intervals, keep_errors
from streamsel.selection.pool import Pool
from streamsel.selection.scoreboard import Scoreboard

type Call = Callable[[], Any]


class Parts(NamedTuple):
    """What a block goes through."""

    candidates: list[Candidate]
    pool: Pool
    scoreboard: Scoreboard
    predictions: recall.RecentPredictions
    intervals: Intervals | None


class Step(NamedTuple):
    """A candidate's call. It may raise, and one that learns may decline."""

    candidate: Candidate
    call: Call
    predicts: bool


class Job:
    """A gate that may refuse the block, the candidates' steps, their check, and the pool's calls.

    Attributes
    ----------
    in_turn
        All of those, to be made in one go. The runner goes on by hand from where they stop.
    """

    __slots__ = "gates", "in_turn", "learns", "pooling", "recovered", "steps"

    def __init__(
        self, gates: list[Call], steps: list[Step], check: Call, pooling: list[Call], learns: bool
    ) -> None:
        self.gates, self.steps, self.pooling, self.learns = gates, steps, pooling, learns
        self.in_turn = InTurn([*gates, *(step.call for step in steps), check, *pooling])
        self.recovered = False


class Calls:
    """Makes the jobs for one block. Those of a reused block of one row are packed, and kept.

    Attributes
    ----------
    answers
        Shape (candidates, rows, width); NaN where a candidate gave none.
    """

    def __init__(self, parts: Parts, block: Block, out: Floats, reused: bool) -> None:
        self._parts, self.block, self.out, self.reused = parts, block, out, reused
        self._awake = [one for one in parts.candidates if one.awake]
        self.answers = np.full((len(parts.candidates), len(block), out.shape[1]), math.nan)
        self.served = parts.predictions.new_served(len(block))
        self.timing: int | None = None
        self._features = recall.Features.of(block)
        self._pack: Callable[[partial[Any]], Call] = direct if reused else _as_it_is
        self._row_calls: dict[Candidate, RowCalls] = {}
        self.jobs: dict[str, Job] = {}

    def predicting(self, gates: list[Call], remember: bool = True) -> Job:
        """Without `remember`, the job changes nothing."""
        fits, slots = self._parts.pool.fits, self._parts.predictions.slots
        if not remember:
            fits = fits._replace(signals=fits.signals.copy(), results=fits.results.copy())
        pooling = [partial(mixing.predict, self.answers, self.out, fits)]
        if remember:
            arguments = self._features, self.answers, self.out, fits, slots
            pooling.append(partial(recall.remember, *arguments))
        steps = [Step(one, self._predict(one), True) for one in self._awake]
        return Job(gates, steps, self._check(), [*map(self._pack, pooling)], False)

    def learning(self, gates: list[Call], timing: int | None, predicted: bool = False) -> Job:
        """`predicted`: the one row was predicted by the last job. `timing` is as in `pooling`."""
        awake = self._awake
        if not self.reused:
            learn = (
                partial(one.model.learn_block, self.block, self.answer_of(one)) for one in awake
            )
            steps = [Step(one, call, False) for one, call in zip(awake, learn)]
        else:
            steps = [] if predicted else [Step(one, self._predict(one), True) for one in awake]
            steps += [Step(one, self._bound(one).learn_predicted, False) for one in awake]
        self.timing = timing
        pooling = [*map(self._pack, self.pooling(len(self.block), predicted))]
        return Job(gates, steps, self._check(), pooling, True)

    def pooling(self, n_rows: int, predicted: bool = False) -> list[partial[Any]]:
        """The pool's calls that learn the first rows, with one timing or else each row's own."""
        parts, fits = self._parts, self._parts.pool.fits
        block, features, served = self.block, self._features, self.served
        if n_rows < len(block):
            block = block.slice(0, n_rows)
            features = recall.Features.of(block)
        out = self.out[:0] if self.reused else self.out
        arguments = self.answers, Rows.of(block), served, out, fits, parts.scoreboard.log
        learn = [partial(mixing.learn, *arguments, predicted)]
        if parts.intervals:
            log, errors = parts.scoreboard.log, parts.intervals.errors.rows
            learn.append(partial(keep_errors, Rows.of(block), served, fits.states, log, errors))
        if self.timing is not None:
            served.rows["timing"] = self.timing
            return learn
        slots = parts.predictions.slots
        return [partial(recall.recall, features, served, fits, slots, len(out) > 0), *learn]

    def give_evidence(self, row: int, evidence: Evidence) -> None:
        """Say what was served for a row that the next job learns."""
        self.served.rows["asked_at"][row] = evidence.asked_at
        evidence.restore(self.served.evidence[row])

    def withdraw_evidence(self) -> None:
        self.served.rows["asked_at"] = recall.NOT_ASKED

    def rebind(self, candidate: Candidate) -> None:
        """Forget the calls of a candidate whose arrays may have changed."""
        self._row_calls.pop(candidate, None)
        self.jobs.clear()

    def answer_of(self, candidate: Candidate) -> Floats:
        answer: Floats = self.answers[self._parts.candidates.index(candidate)]
        return answer

    def _bound(self, candidate: Candidate) -> RowCalls:
        if candidate not in self._row_calls:
            self._row_calls[candidate] = candidate.model.bind(self.block, self.answer_of(candidate))
        return self._row_calls[candidate]

    def _predict(self, candidate: Candidate) -> Call:
        if self.reused:
            return self._bound(candidate).predict
        return partial(candidate.model.predict_block, self.block, self.answer_of(candidate))

    def _check(self) -> Call:
        return self._pack(partial(_lacks_answers, self.answers, len(self._awake)))


def _as_it_is(call: Call) -> Call:
    return call


@lean_kernel
def _lacks_answers(answers: Floats, n_expected: int) -> bool:
    n_complete = 0
    for k in range(len(answers)):
        total = 0.0
        for i in range(answers.shape[1] if not math.isnan(answers[k, 0, 0]) else 0):
            for c in range(answers.shape[2]):
                total += answers[k, i, c]
        n_complete += math.isfinite(total + answers[k, 0, 0])
    return n_complete < n_expected
