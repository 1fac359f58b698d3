"""The selector of regressors."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from river import base

from streamsel.estimator import BaseSelector
from streamsel.policies import Policy
from streamsel.rows import Block, Floats, Row, Table
from streamsel.saving import saved
from streamsel.selection.river_metric import numeric_loss
from streamsel.serving.explaining.explainer import Choice
from streamsel.serving.health import number_scores
from streamsel.serving.late_labels import Wait
from streamsel.serving.latest import LatestLabels
from streamsel.serving.pending import Ticket


@saved()
class RegressionSelector(BaseSelector, base.Regressor):
    """A regressor that hands off from early learners to late ones, by their learning curves.

    Every awake candidate predicts each row before it learns it. Their answers are scored and
    mixed; at each review the policy reads the scores and decides who stays awake. The target
    needs no scaling, and may be text that spells a number.

    Parameters
    ----------
    models
        A dict or list of regressors, from early to late: ours, river's or scikit-learn's. They
        are copied with what they know, and never trained in place. None is the tuned default.
    policy
        `Blend()` by default; `Switch()`, `Schedule(...)` or your own.
    metric
        What it optimises: "mae", which aims at the median; "rmse", which aims at the mean; or a
        river metric.
    nominal
        Features whose numbers are categories. Text and bools need no declaration.
    seed
        For the default candidates. None is the same as 0.
    recent_labels
        Whether the last few targets may count as evidence, as they do in a time series.
    max_pending
        The most served requests that wait for a target; beyond it the oldest expires.
    text
        Features that hold free text. Sentences need no declaration.
    prior
        A trained regressor to start from: ours, river's or scikit-learn's. It is shared, and is
        never copied or changed.
    label_wait, default_label
        How long a served request waits, and the target that it then gets, as for `Selector`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = RegressionSelector()
    >>> score = evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE())
    >>> round(score.get(), 1)
    0.2
    """

    def __init__(
        self,
        models: Any = None,
        policy: Policy | None = None,
        metric: Any = "mae",
        nominal: Iterable[Hashable] | None = None,
        seed: int | None = None,
        recent_labels: bool = True,
        max_pending: int = 100_000,
        text: Iterable[Hashable] | None = None,
        prior: Any = None,
        label_wait: Wait | None = None,
        default_label: float | None = None,
    ) -> None:
        super().__init__(
            models,
            policy,
            metric,
            None,
            nominal,
            seed,
            recent_labels,
            max_pending,
            text,
            prior,
            label_wait,
            default_label,
            loss=numeric_loss(metric),
        )

    def predict_one(self, x: Row, **kwargs: Any) -> float:
        """Return the predicted target; 0.0 before the first is learned, if there is no prior."""
        with self._lock:
            buffer = self._load(x)
            (buffer.calls or self._bind(buffer)).predict()
            buffer.predicted = True
            prediction: float = buffer.answer[0]
            return prediction

    def predict_many(self, X: Any) -> Any:
        """Return the predicted target of each row."""
        table = Table(X)
        with self._lock:
            return table.wrap_numbers(self._predict_table(table)[:, 0])

    def predict_then_learn_many(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows in order, and return each one's prediction from before it was learned.

        A row of weight 0 is predicted and not learned, and needs no target.
        """
        table = Table(X)
        with self._lock:
            pieces = self._learn_table(table, y, w, predict=True)
            return table.wrap_numbers(self._assemble(table, pieces)[:, 0])

    def predict_interval_one(self, x: Row, level: float = 0.9) -> tuple[float, float]:
        """Return (low, high) around the prediction, wider where rows like it were harder.

        Over a stream, a `level` share of these intervals hold their target. Until three targets
        are learned, they are infinite.
        """
        _check_level(level)
        with self._lock:
            self.predict_one(x)
            buffer: Any = self._row_buffer
            low, high = self._order.runner.bounds(buffer.block, buffer.out, level)[0].tolist()
            return low, high

    def predict_interval_many(self, X: Any, level: float = 0.9) -> tuple[Any, Any]:
        """Return (lows, highs): `predict_interval_one` for each row."""
        _check_level(level)
        table, pieces = Table(X), [np.empty((0, 2))]

        def predict_block(block: Block, out: Floats) -> None:
            self.predict_block(block, out)
            pieces.append(self._order.runner.bounds(block, out, level))

        with self._lock:
            self._predict_table(table, predict_block)
        lows, highs = np.concatenate(pieces).T.copy()
        return table.wrap_numbers(lows), table.wrap_numbers(highs)

    def _choose(self, answer: Floats) -> Choice:
        return Choice(float(answer[0]), column=0, is_probability=False)

    def _ticket(self, id: Hashable, answer: Floats) -> Ticket:
        return Ticket(id, {}, float(answer[0]))

    def _health_scores(self, latest: LatestLabels) -> dict[str, Any]:
        return number_scores(latest)


def _check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level is a share of the targets, between 0 and 1, not {level!r}")
