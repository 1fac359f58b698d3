"""The one driver of the candidates: it runs them on a block, pools them, and handles failures."""

import dataclasses
import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamsel.learners.guard import Uninterrupted
from streamsel.learners.ids.finding import find_ids, is_time_to_look
from streamsel.learners.ids.statistics import IdStatistics
from streamsel.policies import Policy
from streamsel.rows import Block, Floats, Schema
from streamsel.saving import list_of, saved
from streamsel.selection.calls import Calls, Job, Parts
from streamsel.selection.candidate import Candidate
from streamsel.selection.evidence import Evidence
from streamsel.selection.intervals import Intervals
from streamsel.selection.observer import Observer
from streamsel.selection.pool import Pool
from streamsel.selection.recall import RecentPredictions
from streamsel.selection.review import Reviewer
from streamsel.selection.river_metric import RiverMetric, read_metric
from streamsel.selection.scoreboard import Scoreboard
from streamsel.selection.target import Target

type Failures = dict[Candidate, Exception]


@saved(
    candidates=list_of(Candidate),
    pool=Pool,
    scoreboard=Scoreboard,
    reviewer=Reviewer,
    predictions=RecentPredictions,
    intervals=Intervals | None,
    schema=Schema,
    transient=("row_calls", "observer", "_seen", "_looked_at"),
)
class Runner:
    """Runs the awake candidates over each stretch of rows between two reviews.

    Attributes
    ----------
    row_calls
        The calls for a reused block of one row, until the candidates or their arrays change.
    """

    def __init__(
        self,
        target: Target,
        candidates: list[Candidate],
        policy: Policy,
        metric: Any,
        recent_labels: bool,
    ) -> None:
        self.candidates = candidates
        scorer = read_metric(metric, target, len(candidates) + 1)
        # Calibration aims at log loss, and would undo a threshold that suits F1 or recall.
        calibrate = not (isinstance(scorer, RiverMetric) and scorer.judges_thresholds)
        self.pool = Pool(target, len(candidates), calibrate, scorer == target.loss, recent_labels)
        self.scoreboard = Scoreboard(target, len(candidates) + 1, scorer)
        self.reviewer = Reviewer(candidates, policy, self.pool, self.scoreboard)
        self.predictions = RecentPredictions(len(candidates), target.answer_type)
        self.intervals = Intervals() if target.has_intervals else None
        self.schema = Schema((), np.zeros(0, np.int64), (), loss=target.loss)
        self._restore_transient()
        self.reviewer.review(0, self.schema)

    def _restore_transient(self) -> None:
        self.row_calls: Calls | None = None
        self.observer: Observer | None = None
        self._looked_at = 0
        self._seen: Any = self.pool.fits.states["seen"].data  # Read faster than an array.

    @property
    def n(self) -> int:
        """The number of examples scored."""
        return int(self._seen[0])

    @property
    def target(self) -> Target:
        return self.pool.target

    @property
    def awake(self) -> list[Candidate]:
        return [one for one in self.candidates if one.awake]

    def condense(self, block: Block) -> Block:
        """The block, with no more of the user's own rows than the candidates need."""
        first: Any = self.candidates[0].model
        condensed: Block = first.advice.condense(block) if first.is_borrowed else block
        return condensed

    def reshape(self, schema: Schema) -> None:
        schema = dataclasses.replace(schema, ids=schema.ids or self.schema.ids)
        self.schema, self.row_calls = schema, None
        self.pool.add_classes(len(schema.classes))
        self.predictions.reshape(len(schema.classes))
        self._make_room()
        suited = [one for one in self.candidates if one.suits(schema)]
        if failures := {one: error for one in suited if (error := one.reshape(schema))}:
            self._bench(failures)
        if any(one.dormant == (one in suited) for one in self.candidates):
            for one in self.candidates:
                one.dormant = one not in suited
            self.reviewer.due = self.n
            self.reviewer.alert_until = max(self.reviewer.alert_until, self.n)
            self._review()

    def predict_block(self, block: Block, out: Floats, remember: bool = True) -> None:
        if len(block):
            calls = self.calls(self.condense(block), out)
            self.run(calls, calls.predicting([], remember))

    def learn_block(
        self,
        block: Block,
        out: Floats,
        timing: int | None = None,
        served: Mapping[int, Evidence] = frozendict(),
    ) -> None:
        """`timing` is one of `mixing`'s for all rows. `served` is by position in the block."""
        self.row_calls, start = None, 0
        while start < len(block):
            stop = min(len(block), start + max(self.reviewer.due - self.n, 1))
            calls = self.calls(block.slice(start, stop), out[start:stop])
            for i in served.keys() & range(start, stop) if served else ():
                calls.give_evidence(i - start, served[i])
            self.run(calls, calls.learning([], timing))
            start = stop

    def calls(self, block: Block, out: Floats, reused: bool = False) -> Calls:
        parts = Parts(self.candidates, self.pool, self.scoreboard, self.predictions, self.intervals)
        return Calls(parts, block, out, reused)

    def bounds(self, block: Block, out: Floats, level: float) -> Floats:
        """Shape (rows, 2): the intervals around the numbers just predicted into `out`."""
        assert self.intervals
        with Uninterrupted():
            half = self.intervals.half_widths(self.n, self.schema, block.values, out[:, 0], level)
        return out + half[:, None] * (-1, 1)

    def last_evidence(self) -> Evidence:
        """What to keep of the last row that was predicted."""
        return Evidence.of(self.n, self.predictions.last_evidence())

    def run(self, calls: Calls, job: Job) -> Any:
        """Do a job. If its gate refuses the block, return what the gate did, and otherwise 0."""
        in_turn = job.in_turn
        try:
            trouble = in_turn.run()
            if not trouble:
                if self._seen[0] >= self.reviewer.due:
                    self._review()
                return 0
            if in_turn.reached < len(job.gates):
                return trouble
            self._recover(calls, job, trouble)
        except BaseException as error:
            if job.recovered or not self._is_unfinished(job, error):
                self._review()
                raise
            # An interrupt that came during packed calls is raised where they stop.
            self._recover(calls, job, error if isinstance(error, Exception) else True)
            if not isinstance(error, Exception):
                raise
        return 0

    @staticmethod
    def _is_unfinished(job: Job, error: BaseException) -> bool:
        """Whether the job stopped at a candidate's step, by its failure or by its own choice."""
        at_a_step = 0 <= job.in_turn.reached - len(job.gates) < len(job.steps)
        return at_a_step and (isinstance(error, Exception) or job.in_turn.packed)

    def _review(self) -> None:
        with Uninterrupted():
            if self.n < self.reviewer.due:
                return
            if self.observer:
                self.observer.before_review()
            models = [one.model for one in self.awake]
            arrays = self._arrays()
            self.reviewer.review(self.n, self.schema)
            self._make_room()
            self.predictions.review()
            if [*map(id, models)] != [id(one.model) for one in self.awake]:
                self.row_calls = None
            elif self.row_calls and any(map(operator.is_not, arrays, self._arrays())):
                self.row_calls.jobs.clear()
            if self.n != self._looked_at and is_time_to_look(self.n, self.schema):
                self._look_for_ids()

    def _make_room(self) -> None:
        self.scoreboard.make_room(len(self.schema.classes), self.reviewer.due)
        if self.intervals:
            self.intervals.make_room(self.n, self.reviewer.due, len(self.schema.features))

    def _arrays(self) -> tuple[Any, ...]:
        """Those that a review may replace."""
        errors = self.intervals and self.intervals.errors.rows
        return self.scoreboard.log, self.predictions.slots, errors

    def _look_for_ids(self) -> None:
        """Among the rows that a candidate with id statistics keeps. Newcomers learn those first."""
        self._looked_at, known = self.n, self.schema.ids
        models = (one.model for one in self.candidates if not one.dormant)
        statistics = next((one for one in models if isinstance(one, IdStatistics)), None)
        if statistics is None:
            return
        rows = statistics.recent_rows()
        if (ids := find_ids(rows, self.schema, self.n)) != known:
            schema = dataclasses.replace(self.schema, ids=ids)
            for newcomer in (one.model for one in self.candidates if one.dormant):
                newcomer.reshape(schema)
                newcomer.learn_block(rows, np.empty((0, len(schema.classes))))
            self.reshape(schema)
            statistics.catch_up(rows, len(known))

    def _recover(self, calls: Calls, job: Job, trouble: Any) -> None:
        """Go on from the step that declined, raised `trouble`, or left a gap in the answers."""
        with Uninterrupted():
            job.recovered = True
            calls.jobs.clear()
            failures = self._finish_steps(calls, job, trouble)
            if not failures:
                for call in job.pooling:
                    call()
            elif job.learns:
                self._learn_despite(calls, failures)
            else:
                self._predict_despite(calls, job, failures)
            self._review()

    def _finish_steps(self, calls: Calls, job: Job, trouble: Any) -> Failures:
        """Return who failed. Their answers are NaN from the first row that they got wrong."""
        failures: Failures = {}
        first = job.in_turn.reached - len(job.gates)
        for position, (one, call, predicts) in enumerate(job.steps[first:]):
            try:
                if position == 0 and isinstance(trouble, Exception):
                    raise trouble
                if one not in failures and (position == 0 or call()):
                    one.model.learn_block(calls.block, calls.out[:0])
                    calls.rebind(one)
            except Exception as error:
                failures[one] = error
                if predicts and calls.reused:
                    calls.answer_of(one).fill(math.nan)
        for one, _, _ in job.steps:
            answer = calls.answer_of(one)
            if (n_good := _count_answers(answer)) < len(answer):
                answer[n_good:] = math.nan
                failures.setdefault(one, ValueError("its answer is not finite"))
        return failures

    def _predict_despite(self, calls: Calls, job: Job, failures: Failures) -> None:
        """Only a failure to learn benches a candidate. Sleepers stand in if all others fail."""
        self.row_calls = None
        if len(failures) == len(self.awake):
            for one in self._reserves(failures):
                if error := one.predict(calls.block, calls.answer_of(one)):
                    failures[one] = error
            if not self._reserves(failures):
                raise _all_failed(failures) from next(iter(failures.values()))
        for one, error in failures.items():
            one.warn(error)
        for call in job.pooling:
            call()

    def _learn_despite(self, calls: Calls, failures: Failures) -> None:
        n_rows = n_done = len(calls.block)
        if len(failures) == len(self.awake):  # Those who take over start where these stopped.
            n_done = max(map(_count_answers, calls.answers))
            n_done -= 0 if self._reserves(failures) else min(n_done, 1)
        for call in calls.pooling(n_done):
            call()
        self._bench(failures)
        self._review()
        out = calls.out[:0] if calls.reused else calls.out[n_done:]
        self.learn_block(calls.block.slice(n_done, n_rows), out, calls.timing)

    def _reserves(self, failures: Failures) -> list[Candidate]:
        """Who is left, awake or asleep, that has not failed."""
        return [
            one
            for one in self.candidates
            if one not in failures
            and (one.awake or not (one.dormant or one.failed or one.failures))
        ]

    def _bench(self, failures: Failures) -> None:
        """Bench those that failed. If they are the last, raise, and let them try the next row."""
        self.row_calls = None
        reserves = self._reserves(failures)
        if not reserves:
            raise _all_failed(failures) from next(iter(failures.values()))
        if not any(one.awake for one in reserves):
            for one in reserves:
                one.wake(self.schema)
        for one, error in failures.items():
            one.fail(error)


def _count_answers(answer: Floats) -> int:
    """How many rows come before the first that is not finite."""
    return int(np.append(np.isfinite(answer).all(axis=1), False).argmin())


def _all_failed(failures: Failures) -> RuntimeError:
    causes = "; ".join(f"{one.name}: {type(e).__name__}: {e}" for one, e in failures.items())
    return RuntimeError(f"every candidate failed ({causes})")
