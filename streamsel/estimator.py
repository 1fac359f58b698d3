"""What the selectors of classifiers and of regressors share."""

import abc
import copy
import os
import zlib
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Self, cast

import numpy as np
lazy import pandas as pd

from streamsel.learners.adapters import adapt
from streamsel.learners.guard import Uninterrupted
from streamsel.learners.protocol import RowCalls
from streamsel.policies import Blend, Policy
from streamsel.priors.advice import Advice
from streamsel.priors.candidates import with_prior
from streamsel.priors.tenant import Tenant
from streamsel.rows import Block, Floats, Row, Schema, Table, copy_row
from streamsel.rows.labels import read_weights
from streamsel.saving import saved
from streamsel.selection.candidate import Candidate, name_models
from streamsel.selection.defaults import default_candidates
from streamsel.selection.evidence import Evidence
from streamsel.selection.order.one_row import OneRow
from streamsel.selection.order.stage import LabelOrder
from streamsel.selection.review import Handoff
from streamsel.selection.runner import Runner
from streamsel.selection.target import TARGETS
from streamsel.serving.explaining.examples import Examples
from streamsel.serving.explaining.explainer import Choice, Explainer, Importances
from streamsel.serving.explaining.explanation import Explanation
from streamsel.serving.late_labels import LateLabels
from streamsel.serving.pending import Ticket
lazy from streamsel.curves import Curves
lazy from streamsel.serving import report


def _new_runner(
    schema: Schema,
    models: Any,
    policy: Policy | None,
    metric: Any,
    seed: int | None,
    recent_labels: bool,
    advice: Advice | None,
) -> Runner:
    if models is None:
        candidates = default_candidates(seed)
    else:
        named = name_models(models).items()
        candidates = [Candidate(name, adapt(one, schema.is_numeric), one) for name, one in named]
    if advice:
        candidates = with_prior(advice, candidates)
    own_policy = Blend() if policy is None else copy.deepcopy(policy)
    return Runner(TARGETS[schema.loss], candidates, own_policy, metric, recent_labels)


@saved(
    models=object,
    policy=Policy | None,
    metric=object,
    seed=object,
    recent_labels=object,
    max_pending=object,
    reads_values=bool,
    reads_originals=bool,
    _order=LabelOrder,
    _examples=Examples,
    _late_labels=LateLabels,
)
class BaseSelector(Tenant):
    """Delegates learning to the stage that orders labels, and late labels to their queue."""

    def __init__(
        self,
        models: Any,
        policy: Policy | None,
        metric: Any,
        classes: Iterable[Any] | None,
        nominal: Iterable[Hashable] | None,
        seed: int | None,
        recent_labels: bool,
        max_pending: int,
        text: Iterable[Hashable] | None,
        prior: Any,
        loss: str = "log_loss",
    ) -> None:
        super().__init__(classes, nominal, text)
        if loss != self._encoder.schema.loss:
            self._encoder.expect_numbers(loss)
        if policy is not None and not isinstance(policy, Policy):
            raise TypeError(f"policy must be a policies.Policy, such as Blend(), not {policy!r}")
        self.models = copy.deepcopy(models)
        self.policy, self.metric, self.seed = policy, metric, seed
        self.recent_labels, self.max_pending = recent_labels, max_pending
        self._start_from(prior)
        self._order = LabelOrder(self._runner_maker())
        self._examples = Examples()
        candidates = self._order.runner.candidates
        self.reads_values = any(one.model.reads_values for one in candidates)
        self.reads_originals = any(one.model.reads_originals for one in candidates)
        self._late_labels = LateLabels(max_pending)

    @abc.abstractmethod
    def _answer(self, x: Row) -> tuple[dict[Any, float], Any]:
        """Predict a row. Return its probabilities, if there are any, and its prediction."""

    def _runner_maker(self) -> partial[Runner]:
        settings = self.models, self.policy, self.metric, self.seed, self.recent_labels
        return partial(_new_runner, self._encoder.schema, *settings, self._advice)

    def _restore_transient(self) -> None:
        super()._restore_transient()
        self._order.new_runner = self._runner_maker()

    def _before_saving(self) -> Self:
        self._order.settle()
        return self

    @property
    def n_seen(self) -> int:
        """The number of labels given, including any that wait for their turn to be learned."""
        return self._order.n_given + len(self._late_labels.fair_order.held)

    @property
    def leader(self) -> str:
        """The name of the candidate with the most weight."""
        with self._lock:
            return self._order.inspect().reviewer.leader

    @property
    def weights(self) -> dict[str, float]:
        """Each candidate's share of the answer at the last review; they sum to 1."""
        with self._lock:
            return dict(self._order.inspect().reviewer.weights)

    @property
    def awake(self) -> list[str]:
        """The candidates that are learning."""
        with self._lock:
            return [one.name for one in self._order.inspect().awake]

    @property
    def handoffs(self) -> list[Handoff]:
        """Each change of leader: `n`, `source`, `target` and `reason`."""
        with self._lock:
            return list(self._order.inspect().reviewer.handoffs)

    @property
    def curves(self) -> Curves:
        """Each candidate's and the selector's scores at 2, 4, 8, ... examples.

        The point at n is the test-then-train score on the examples after n / 2.
        """
        with self._lock:
            board, names = self._order.inspect().scoreboard, [*self.weights, "selector"]
            rows = [("stream", names[model], 0, *score) for model, *score in board.records()]
            columns = ["dataset", "model", "run", "n", "metric", "value", "stderr"]
            frame = pd.DataFrame(rows, columns=columns)
            return Curves(frame, self.handoffs, board.metric, board.sign < 0)

    @property
    def pending(self) -> int:
        """The number of served requests that wait for a label."""
        return len(self._late_labels.pending.waiting)

    @property
    def expired(self) -> int:
        """The number of served requests that were dropped because too many waited."""
        return self._late_labels.pending.expired

    def serve(self, x: Row, id: Hashable = None) -> Ticket:
        """Predict a row and keep it until `feedback` brings its label."""
        with self._lock, Uninterrupted():
            self._late_labels.pending.check_new(id)
            proba, prediction = self._answer(x)
            buffer = self._row_buffer
            evidence = self._one_row(buffer).evidence() if self._started else Evidence.none()
            if id is None:
                # A count alone would name another row after a restart from an older save.
                values = buffer.block.values.tobytes() + buffer.answer if buffer else b""
                id = f"{self._late_labels.pending.served}-{zlib.crc32(values):08x}"
            self._late_labels.add_request(id, copy_row(x), evidence)
            self._release_labels()
        return Ticket(id, proba, prediction)

    def feedback(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Learn a served row. Curves and weights score the prediction that was served."""
        weight = 1.0 if w == 1 else float(read_weights(w, 1)[0])
        with self._lock, Uninterrupted():
            x, group = self._late_labels.pending.get(id).x, None
            if weight:
                label = self._label(self._load(x), x, y, weight).label[0]
                y, pool = self._encoder.labels.label_of(label), self._order.runner.pool
                group = pool.target.group_of(pool.fits.labels, label)
            self._late_labels.add_label(id, y, weight, group)
            self._release_labels()

    def _release_labels(self) -> None:
        for held in self._late_labels.release():
            buffer = self._label(self._load(held.x), held.x, held.y, held.weight)
            self._one_row(buffer).learn_served(held.evidence)

    def explain_one(self, x: Row) -> Explanation:
        """Return the row's `prediction`, and the `contributions` of its features and words to it.

        They are estimates of Shapley values against typical learned rows. Nothing changes.
        """
        with self._lock:
            return self._explainer().explain(x)

    def debug_one(self, x: Row) -> str:
        """Return `explain_one` as a table. A river pipeline prints it as its last step."""
        return str(self.explain_one(x))

    @property
    def importances(self) -> dict[Hashable, float]:
        """Each feature's share in the answers to learned rows; each word's, if a text is all.

        They sum to 1, and the largest is first. Each reading computes them anew.
        """
        features, words = self._importances()
        return words if words and len(features) == 1 else features

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page: the state in words, health, alerts, importances and curves."""
        report.write(self, path)

    def _repr_html_(self) -> str:
        return report.summary(self)

    @abc.abstractmethod
    def _choose(self, answer: Floats) -> Choice:
        """The prediction that an answer gives."""

    def _explainer(self) -> Explainer:
        self._ready()
        reads = self.reads_values, self.reads_originals
        return Explainer(self._order, self._encoder, self._choose, *reads)

    def _importances(self) -> Importances:
        with self._lock:
            return self._explainer().importances([*self._examples.rows.values()])

    def _note_hashed_row(self, x: Row) -> None:
        self._examples.offer(1, lambda _: [copy_row(x)])

    def _learn_table(self, table: Table, y: Any, w: Any, predict: bool) -> list[tuple[int, Floats]]:
        pieces = super()._learn_table(table, y, w, predict)
        if self._encoder.schema.summary:
            rows = np.flatnonzero(read_weights(w, table.n_rows))
            self._examples.offer(len(rows), lambda kept: table.originals_at(rows[kept].tolist()))
        return pieces

    def reshape(self, schema: Schema) -> None:
        self._order.reshape(schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        self._order.predict_block(block, out)

    def learn_block(self, block: Block, out: Floats) -> None:
        self._order.learn_block(block, out)

    def bind(self, block: Block, out: Floats) -> RowCalls:
        return OneRow(self._order, block, out)

    def _one_row(self, buffer: Any) -> OneRow:
        return cast(OneRow, buffer.calls or self._bind(buffer))
