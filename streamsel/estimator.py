"""What the selectors of classifiers and of regressors share."""

import abc
import copy
import datetime
import os
import zlib
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, Self, cast

import numpy as np
lazy import pandas as pd

from streamsel.compiling import second_core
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
from streamsel.selection.order.stage import LabelOrder
from streamsel.selection.review import Handoff
from streamsel.selection.runner import Runner
from streamsel.selection.target import TARGETS
from streamsel.serving.alerts import Alert
from streamsel.serving.clock import read_time
from streamsel.serving.explaining.examples import Examples
from streamsel.serving.explaining.explainer import Choice, Explainer, Importances
from streamsel.serving.explaining.explanation import Explanation
from streamsel.serving.health import Health
from streamsel.serving.late_labels import LateLabels, Wait
from streamsel.serving.latest import LatestLabels
from streamsel.serving.pending import Ticket
from streamsel.serving.watch import Watch, WatchedRow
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
    label_wait=object,
    default_label=object,
    reads_values=bool,
    reads_originals=bool,
    _order=LabelOrder,
    _examples=Examples,
    _late_labels=LateLabels,
    _watch=Watch | None,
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
        label_wait: Wait | None,
        default_label: Any,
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
        self.label_wait, self.default_label = label_wait, default_label
        self._late_labels = LateLabels(max_pending, label_wait, default_label)
        self._watch = Watch(self._order, self._encoder, self._late_labels)
        if default_label is not None:
            self._encoder.add_classes(
                self._encoder.labels.check_declared([default_label], "default_label")
            )

    @abc.abstractmethod
    def _ticket(self, id: Hashable, answer: Floats) -> Ticket:
        """From an answer as it was served; an empty one if there was none."""

    @abc.abstractmethod
    def _health_scores(self, latest: LatestLabels) -> dict[str, Any]:
        """The fields of `Health` that depend on the kind of target."""

    def _runner_maker(self) -> partial[Runner]:
        if self.models is None:
            job = "streamsel.late_kernels", self._encoder.schema.loss
            second_core.offer(job, package="streamsel.selection")
        settings = self.models, self.policy, self.metric, self.seed, self.recent_labels
        return partial(_new_runner, self._encoder.schema, *settings, self._advice)

    def _restore_transient(self) -> None:
        super()._restore_transient()
        self._order.new_runner = self._runner_maker()
        watched = self._order, self._encoder, self._late_labels
        # Neither a prior nor a model of release 0.1.0 was saved with one.
        self._watch = getattr(self, "_watch", None) or Watch(*watched)
        self._watch.attach(*watched)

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
        """The number of served requests that were dropped with no label."""
        return self._late_labels.pending.expired

    @property
    def health(self) -> Health:
        """Scores over the latest labels, as served, and the state of the waiting requests."""
        with self._lock:
            return self._watch.health(self._health_scores)

    @property
    def alerts(self) -> list[Alert]:
        """The latest 100 signs of trouble: `n`, `kind`, `feature` and `message`. Also logged."""
        with self._lock:
            self._watch.catch_up()
            return list(self._watch.alerts.latest)

    def serve(self, x: Row, id: Hashable = None, at: datetime.datetime | None = None) -> Ticket:
        """Predict a row and keep it until `feedback` brings its label.

        `at` is the time of the event, for a `label_wait` in time; by default, now. While a request
        waits, the same `id` and row get the same ticket again.
        """
        time = read_time(at)
        with self._lock, Uninterrupted():
            late_labels = self._late_labels
            if retried := late_labels.find_retried(id, x):
                return self._ticket(id, retried.answer)
            buffer, answer, evidence = self._load(x), np.zeros(0), Evidence.none()
            if buffer.schema.classes:
                (row := self._one_row(buffer)).predict()
                answer, evidence = buffer.out[0].copy(), row.evidence()
            if id is None:
                # A count alone would name another row after a restart from an older save.
                values = buffer.block.values.tobytes() + answer.tobytes()
                id = f"{late_labels.pending.served}-{zlib.crc32(values):08x}"
            late_labels.add_request(id, copy_row(x), time, answer, evidence)
            self._watch.end_waits()
            self._release_labels()
            late_labels.drop_if_full(id)
            return self._ticket(id, answer)

    def feedback(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Learn a served row. Curves and weights score the prediction that was served.

        A label that comes after its `label_wait` is counted in `health`, and not learned.
        """
        weight = 1.0 if w == 1 else float(read_weights(w, 1)[0])
        with self._lock, Uninterrupted():
            if not self._late_labels.take_too_late(id):
                x, group = self._late_labels.pending.get(id).x, None
                if weight:
                    label = self._label(self._load(x), x, y, weight).label[0]
                    y, pool = self._encoder.labels.label_of(label), self._order.runner.pool
                    group = pool.target.group_of(pool.fits.labels, label)
                self._late_labels.add_label(id, y, weight, group)
            self._watch.hear_label()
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
        self._watch.reshape(schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        self._watch.predict_block(block, out)

    def learn_block(self, block: Block, out: Floats) -> None:
        self._watch.learn_block(block, out)

    def bind(self, block: Block, out: Floats) -> RowCalls:
        return self._watch.bind(block, out)

    def _one_row(self, buffer: Any) -> WatchedRow:
        return cast(WatchedRow, buffer.calls or self._bind(buffer))
