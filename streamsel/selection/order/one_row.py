"""The Selector's calls for one reused block of one row."""

from functools import partial
from typing import Any

from streamsel.compiling import Floats, direct
from streamsel.learners.guard import Uninterrupted
from streamsel.learners.window import Rows
from streamsel.rows import Block
from streamsel.selection.calls import Calls, Job
from streamsel.selection.evidence import Evidence
from streamsel.selection.order import history
from streamsel.selection.order.stage import LabelOrder

PREDICT, LEARN, LEARN_PREDICTED = "predict", "learn", "learn predicted"


class OneRow:
    """Each call is one job of the runner, behind a gate that keeps the history."""

    __slots__ = "_block", "_order", "_out", "_predicted_by"

    def __init__(self, order: LabelOrder, block: Block, out: Floats) -> None:
        self._order, self._block, self._out = order, block, out
        self._predicted_by: Calls | None = None
        order.runner.row_calls = None

    def predict(self) -> None:
        while self._run(PREDICT):
            self._order.end_stretch()
        self._predicted_by = self._order.runner.row_calls

    def learn(self) -> None:
        self._learn(LEARN)

    def learn_predicted(self) -> None:
        self._learn(
            LEARN_PREDICTED
            if self._order.runner.row_calls is self._predicted_by is not None
            else LEARN
        )

    def evidence(self) -> Evidence:
        """What to keep of the prediction that was just made."""
        return self._order.runner.last_evidence()

    def learn_served(self, evidence: Evidence) -> None:
        """Learn the row, and judge the candidates by what they answered when it was served."""
        order = self._order
        with Uninterrupted():
            calls = self._calls()
            calls.give_evidence(0, evidence)
            try:
                while (outcome := self._run(LEARN)) == history.NO_ROOM:
                    self._make_room()
                    (calls := self._calls()).give_evidence(0, evidence)
                if outcome == history.HELD:
                    order.hold_evidence(evidence)
            finally:
                calls.withdraw_evidence()

    def _learn(self, kind: str) -> None:
        while self._run(kind) == history.NO_ROOM:
            self._make_room()

    def _make_room(self) -> None:
        order = self._order
        stored = order.history.stored
        with Uninterrupted():
            order.make_room(self._block)
            if stored is not order.history.stored and order.runner.row_calls:
                order.runner.row_calls.jobs.clear()

    def _run(self, kind: str) -> Any:
        runner = self._order.runner
        calls = runner.row_calls or self._calls()
        job = calls.jobs.get(kind) or self._plan(calls, kind)
        if job.in_turn.packed:
            return runner.run(calls, job)
        with Uninterrupted():
            return runner.run(calls, job)

    def _calls(self) -> Calls:
        runner = self._order.runner
        runner.row_calls = runner.row_calls or runner.calls(self._block, self._out, reused=True)
        return runner.row_calls

    def _plan(self, calls: Calls, kind: str) -> Job:
        block, kept = self._block, self._order.history
        if kind == PREDICT:
            job = calls.predicting([direct(partial(history.end_stretch, kept.stored.states))])
        else:
            arguments = Rows.of(block), block.sparse_rows(), kept.stored, False
            admit = direct(partial(history.admit, *arguments))
            gate = admit if block.originals is None else partial(self._admit_original, admit)
            job = calls.learning([gate], None, predicted=kind == LEARN_PREDICTED)
        return calls.jobs.setdefault(kind, job)

    def _admit_original(self, admit: Any) -> Any:
        if (outcome := admit()) != history.NO_ROOM:
            self._order.history.keep_originals(self._order.runner.condense(self._block))
        return outcome
