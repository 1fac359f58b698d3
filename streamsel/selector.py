"""The public estimator."""

import copy
import operator
import zlib
from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any, cast

import numpy as np
lazy import pandas as pd

from streamsel.learners import Booster, Forest, KernelRidge, Network, SparseLinear
from streamsel.learners.adapters import adapt
from streamsel.learners.base import Learner
from streamsel.learners.guard import Uninterrupted
from streamsel.learners.ids.statistics import IdStatistics
from streamsel.learners.protocol import RowCalls
from streamsel.learners.windowed import Windowed
from streamsel.policies import Blend, Policy
from streamsel.rows import Block, Floats, Integers, Row, Schema, Table, copy_row, widen
from streamsel.rows.batches import survey
from streamsel.rows.labels import read_weights
from streamsel.saving import saved
from streamsel.selection.candidate import DENSE, SPARSE, Candidate, name_models
from streamsel.selection.evidence import Evidence
from streamsel.selection.order.one_row import OneRow
from streamsel.selection.order.stage import LabelOrder
from streamsel.selection.review import Handoff
from streamsel.selection.runner import Runner
from streamsel.serving import picking
from streamsel.serving.budget import Budget, doubts
from streamsel.serving.fair_order import FairOrder, Labelled
from streamsel.serving.pending import Pending, Ticket
lazy from streamsel.curves import Curves

# A request or a label lets this many held labels be learned, and one more for each label since
# the last request. More catches up sooner, in longer pauses.
RELEASED = 2


def default_models(seed: int | None = None) -> dict[str, Learner]:
    """The default candidates, from early to late."""
    seed = seed or 0
    return {
        "linear": SparseLinear(),
        "kernel": KernelRidge(window=384, forget=False),
        "recent": Forest(n_trees=8, window=64, seed=3 * seed),
        "forest": Forest(n_trees=16, window=16_384, seed=3 * seed + 1),
        "network": Network(seed=3 * seed + 2),
        "booster": Booster(seed=seed),
    }


def _new_runner(
    models: Any, policy: Policy | None, metric: Any, seed: int | None, recent_labels: bool
) -> Runner:
    if models is None:
        defaults: dict[str, Any] = default_models(seed)
        defaults["booster"] = IdStatistics(defaults["booster"])
        candidates = [
            Candidate(name, one, needs=SPARSE if name == "linear" else DENSE)
            for name, one in defaults.items()
        ]
    else:
        candidates = [Candidate(name, adapt(one), one) for name, one in name_models(models).items()]
    own_policy = Blend() if policy is None else copy.deepcopy(policy)
    return Runner(candidates, own_policy, metric, recent_labels)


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
    _pending=Pending,
    _fair_order=FairOrder,
    _burst=int,
    _budget=Budget | None,
)
class Selector(Learner):
    """A classifier that hands off from early learners to late ones, by their learning curves.

    Every awake candidate predicts each row before it learns it. Their answers are calibrated,
    scored and pooled; at each review the policy reads the scores and decides who stays awake.

    Parameters
    ----------
    models
        A dict or list of classifiers, from early to late: ours, river's or scikit-learn's. They
        are copied with what they know, and never trained in place. None is the tuned default.
    policy
        `Blend()` by default; `Switch()`, `Schedule(...)` or your own.
    metric
        What the policy optimises: "log_loss" (the default), "accuracy", "roc_auc" or a river
        metric.
    classes
        Labels that are known in advance. Others may still come.
    nominal
        Features whose numbers are categories. Text and bools need no declaration.
    seed
        For the default candidates. None is the same as 0.
    recent_labels
        Whether the last few labels may count as evidence, where labels come in runs.
    max_pending
        The most served requests that wait for a label; beyond it the oldest expires.
    text
        Features that hold free text. Sentences need no declaration.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = Selector()
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
    >>> round(score.get(), 1)
    0.9
    >>> model.handoffs[0].source
    'kernel'
    """

    def __init__(
        self,
        models: Any = None,
        policy: Policy | None = None,
        metric: Any = None,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        seed: int | None = None,
        recent_labels: bool = True,
        max_pending: int = 100_000,
        text: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(classes, nominal, text)
        if policy is not None and not isinstance(policy, Policy):
            raise TypeError(f"policy must be a policies.Policy, such as Blend(), not {policy!r}")
        self.models = copy.deepcopy(models)
        self.policy, self.metric, self.seed = policy, metric, seed
        self.recent_labels, self.max_pending = recent_labels, max_pending
        self._order = LabelOrder(self._runner_maker())
        candidates = self._order.runner.candidates
        self.reads_values = any(one.model.reads_values for one in candidates)
        self.reads_originals = any(one.model.reads_originals for one in candidates)
        self._pending, self._fair_order, self._burst = Pending(max_pending), FairOrder(), 0
        self._budget: Budget | None = None

    def _runner_maker(self) -> partial[Runner]:
        settings = self.models, self.policy, self.metric, self.seed, self.recent_labels
        return partial(_new_runner, *settings)

    def _restore_transient(self) -> None:
        super()._restore_transient()
        self._order.new_runner = self._runner_maker()

    def _before_saving(self) -> Selector:
        self._order.settle()
        return self

    @property
    def n_seen(self) -> int:
        """The number of labels given, including any that wait for their turn to be learned."""
        return self._order.n_given + len(self._fair_order.held)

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
        return len(self._pending.waiting)

    @property
    def expired(self) -> int:
        """The number of served requests that were dropped because too many waited."""
        return self._pending.expired

    def serve(self, x: Row, id: Hashable = None) -> Ticket:
        """Predict a row and keep it until `feedback` brings its label."""
        with self._lock, Uninterrupted():
            self._pending.check_new(id)
            proba = self.predict_proba_one(x)
            buffer = self._row_buffer
            evidence = self._one_row(buffer).evidence() if proba else Evidence.none()
            if id is None:
                # A count alone would name another row after a restart from an older save.
                values = buffer.block.values.tobytes() + buffer.answer if buffer else b""
                id = f"{self._pending.served}-{zlib.crc32(values):08x}"
            self._pending.add(id, copy_row(x), evidence)
            self._burst = 0
            self._release_labels()
        return Ticket(id, proba, max(proba, key=proba.__getitem__, default=None))

    def feedback(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Learn a served row. Curves and weights score the prediction that was served."""
        weight = 1.0 if w == 1 else float(read_weights(w, 1)[0])
        with self._lock, Uninterrupted():
            served_at, x, evidence = self._pending.get(id)
            if weight:
                label = self._label(self._load(x), x, y, weight).label[0]
                labelled = Labelled(
                    served_at, x, self._encoder.schema.classes[label], weight, evidence
                )
                self._fair_order.add(labelled, label, self._pending.events)
            self._pending.close(id, answered=True)
            self._burst += 1
            self._release_labels()

    def _release_labels(self) -> None:
        pending, queue = self._pending, self._fair_order
        for _ in range(RELEASED + self._burst if pending.waiting else len(queue.held)):
            if not (held := queue.release(pending.events, pending.oldest, pending.limit)):
                break
            buffer = self._label(self._load(held.x), held.x, held.y, held.weight)
            self._one_row(buffer).learn_served(held.evidence)

    def wants_label(self, x: Row, budget: float) -> bool:
        """Whether this row of a stream is worth a label, when a `budget` share of rows can be.

        Call it once for each row. It says yes to the first, and after n rows has said yes at
        most `ceil(budget * n)` times.
        """
        if not 0 <= budget <= 1:
            raise ValueError(f"budget is a share of the rows, from 0 to 1, not {budget!r}")
        with self._lock:
            doubt = doubts(np.array([[*self.predict_proba_one(x).values()]]))
            self._budget = self._budget or Budget()
            return self._budget.wants(doubt.item(), float(budget))

    def pick(self, X: Any, k: int = 1) -> Integers:
        """Return the positions of the `k` unlabelled rows of `X` that are most worth a label.

        They are in doubt, typical of `X`, and unlike each other and the rows already learned.
        It works before the first label, and changes nothing.
        """
        if operator.index(k) < 0:
            raise ValueError(f"k must be 0 or more, not {k}")
        table = Table(X)
        if not table.n_rows:
            return np.zeros(0, np.int64)
        with self._lock:
            doubt = doubts(self._predict_table(table, self._order.peek_block))
            block, schema = survey(table, self._encoder)
            pool, levels = block.values, schema.levels
            models = [one.model for one in self._order.runner.candidates]
            kept = [model.kept_rows() for model in models if isinstance(model, Windowed)]
            history = self._order.history  # On text alone, no candidate keeps rows.
            kept.append(history.take_dense(np.arange(len(history))[-picking.KNOWN_ROWS :]).values)
            known = widen(max(kept, key=len), (0, len(levels)), np.nan)
            known, seed = known[:, : len(levels)].copy(), [abs(self.seed or 0), self.n_seen]
        return picking.pick(pool, doubt, known, levels, min(k, len(pool)), seed)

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
