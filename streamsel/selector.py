"""The selector of classifiers."""

import operator
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamsel.estimator import BaseSelector
from streamsel.learners.base import Learner
from streamsel.learners.windowed import Windowed
from streamsel.policies import Policy
from streamsel.rows import Floats, Integers, Row, Schema, Table, widen
from streamsel.rows.batches import survey
from streamsel.saving import saved
from streamsel.serving import picking
from streamsel.serving.budget import Budget, doubts
from streamsel.serving.costs import Costs, check_costs, costs_of, decide_one, warn_of_mistyped
from streamsel.serving.explaining.explainer import Choice
from streamsel.serving.health import class_scores
from streamsel.serving.late_labels import Wait
from streamsel.serving.latest import LatestLabels
from streamsel.serving.pending import Ticket


@saved(costs=object, _budget=Budget | None)
class Selector(BaseSelector, Learner):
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
        The most served requests that wait for a label; beyond it the oldest expires, or with
        `label_wait` the newest.
    text
        Features that hold free text. Sentences need no declaration.
    prior
        A trained classifier to start from: ours, river's or scikit-learn's. It is shared, and is
        never copied or changed.
    costs
        The cost of missing each label, 1 where none is given. Predictions then minimise the
        expected cost, and probabilities stay as they are.
    label_wait
        How long a served request waits for its label: a timedelta, or a count of later requests.
    default_label
        What it is then learned as. None drops it.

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
        prior: Any = None,
        costs: Costs | None = None,
        label_wait: Wait | None = None,
        default_label: Any = None,
    ) -> None:
        super().__init__(
            models,
            policy,
            metric,
            classes,
            nominal,
            seed,
            recent_labels,
            max_pending,
            text,
            prior,
            label_wait,
            default_label,
        )
        check_costs(costs, self._encoder.labels)
        self.costs = None if costs is None else dict(costs)
        self._budget: Budget | None = None

    def predict_one(self, x: Row, **kwargs: Any) -> Any:
        """Return the likeliest class, weighed by any `costs`; None while no class is known."""
        return decide_one(self.predict_proba_one(x), self.costs)

    def reshape(self, schema: Schema) -> None:
        super().reshape(schema)
        warn_of_mistyped(self.costs, self._encoder.labels)

    def _weighed(self, probabilities: Floats) -> Floats:
        return probabilities * costs_of(self.labels, self.costs) if self.costs else probabilities

    def _ticket(self, id: Hashable, answer: Floats) -> Ticket:
        shares, shown = answer.tolist(), self._encoder.labels.shown
        proba = {label: shares[k] for label, k in shown.items() if k < len(shares)}
        return Ticket(id, proba, decide_one(proba, self.costs))

    def _health_scores(self, latest: LatestLabels) -> dict[str, Any]:
        return class_scores(latest, self._encoder.labels.shown, costs_of(self.labels, self.costs))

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

    def _choose(self, answer: Floats) -> Choice:
        shown = self._encoder.labels.shown
        label = self._ticket(None, answer).prediction
        return Choice(label, shown[label])
