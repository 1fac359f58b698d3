"""A shorter way through `predict_proba_one` and `learn_one`, which take longer than a tree does."""

from typing import Any

from streamsel.learners.base import Learner, RowCalls
from streamsel.rows import Row
from streamsel.rows.usual import UsualRow


class QuickLearner(Learner):
    """Handles the usual row itself: known features and label, plain values, a weight of 1.

    That row has a block and calls of its own. A subclass calls `_unbind` whenever its arrays may
    be replaced, which ends the life of those calls and of `Learner`'s.
    """

    _usual: UsualRow | None = None
    _usual_calls: RowCalls | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if not k.startswith("_usual")}

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Return the probability of each class; `{}` while no class is known."""
        with self._lock:
            usual = self._usual
            if usual is None or not usual.load(x):
                return super().predict_proba_one(x)
            (self._usual_calls or self._bind_usual(usual)).predict()
            shown, answer = self._encoder.labels.shown, usual.answer
            probabilities = {}
            for label in shown:
                probabilities[label] = answer[shown[label]]
            return probabilities

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row. A weight of 0 changes nothing."""
        with self._lock:
            usual = self._usual
            try:
                label = self._encoder.labels.index.get(y)
            except TypeError:
                label = None
            if (
                usual is None
                or label is None
                or type(w) is not float
                or w != 1.0
                or not usual.load(x)
            ):
                super().learn_one(x, y, w)
                return
            usual.label[0] = label
            if (self._usual_calls or self._bind_usual(usual)).learn():
                self.learn_block(usual.block, usual.out[:0])

    def _bind_usual(self, usual: UsualRow) -> RowCalls:
        self._usual_calls = self.bind(usual.block, usual.out)
        return self._usual_calls

    def _unbind(self) -> None:
        self._usual_calls = None
        if self._scratch is not None:
            self._scratch.calls = None

    def _ready(self) -> Any:
        if self._scratch is None or self._scratch.schema is not self._encoder.schema:
            self._usual = self._usual_calls = None
        return super()._ready()

    def _load(self, x: Row) -> Any:
        scratch = super()._load(x)
        if self._usual is None and self._started and not self.reads_originals:
            self._usual = UsualRow(self._encoder)
        return scratch
