"""A river classifier, regressor or pipeline behind the block protocol."""

import inspect
import itertools
import math
import struct
from typing import Any

from river import base
from river.base.estimator import unwrap_estimator

from streamsel.learners.protocol import BlockModel, Bound, RowCalls
from streamsel.rows import Block, Floats, Row, Schema
from streamsel.saving import optional, saved, unset_or

_ZEROS = itertools.repeat(0.0)


@saved(
    model=object,
    _takes_weight=bool,
    _binary=bool,
    _has_probabilities=bool,
    _labels=unset_or(optional(list)),
)
class FromRiver(BlockModel):
    """Gives the model the user's own rows and labels, one row at a time."""

    reads_values = False
    reads_originals = True

    def __init__(self, model: Any) -> None:
        self.model = model
        final: Any = unwrap_estimator(model)
        self._takes_weight = "w" in inspect.signature(final.learn_one).parameters
        self._binary = not _is_multiclass(model)
        self._has_probabilities = hasattr(model, "predict_proba_one")

    def reshape(self, schema: Schema) -> None:
        # river's binary classifiers know only False and True, whatever the user's labels are.
        self._labels: Any = None if schema.is_numeric else list(schema.classes)
        if (
            self._labels
            and self._binary
            and not all(label in (False, True) for label in self._labels[:2])
        ):
            self._labels[:2] = [False, True][: len(self._labels)]

    def predict_block(self, block: Block, out: Floats) -> None:
        assert block.originals is not None
        for i, x in enumerate(block.originals):
            out[i] = self._predict(x)

    def learn_block(self, block: Block, out: Floats) -> None:
        assert block.originals is not None
        for i, x in enumerate(block.originals):
            if len(out):
                out[i] = self._predict(x)
            self._learn(x, block.labels.item(i), block.weights.item(i))

    def bind(self, block: Block, out: Floats) -> RowCalls:
        row: Any = block
        answer, label, weight = out.reshape(-1).data, block.labels.data, block.weights.data
        pack = struct.Struct(f"{len(answer)}d").pack_into

        def learn() -> None:
            self._learn(row.originals[0], label[0], weight[0])

        return Bound(lambda: pack(answer, 0, *self._predict(row.originals[0])), learn, learn)

    def _learn(self, x: Row, label: Any, weight: float) -> None:
        if self._labels is not None:
            if self._binary and label > 1:
                raise ValueError(f"{self.model} is binary, and there are more than two classes")
            label = self._labels[label]
        if weight != 1 and self._takes_weight:
            self.model.learn_one(x, label, w=weight)
        else:
            self.model.learn_one(x, label)

    def _predict(self, x: Row) -> list[float]:
        if self._labels is None:
            number = self.model.predict_one(x)
            return [0.0 if number is None else float(number)]
        if self._has_probabilities:
            try:
                answer = self.model.predict_proba_one(x)
            except NotImplementedError:
                self._has_probabilities = False
        if not self._has_probabilities:
            answer = {self.model.predict_one(x): 1.0}
        scores = [*map(answer.get, self._labels, _ZEROS)]
        total = math.fsum(scores)
        if abs(total - 1) < 1e-12:
            return scores
        if not 0 <= total < math.inf:
            raise ValueError(f"{self.model} answered {answer}")
        if total == 0:
            return [1 / len(scores)] * len(scores)
        return [score / total for score in scores]


def _is_multiclass(model: Any) -> bool:
    """river's bandit says that it is binary whatever it chooses among, and so do its wrappers."""
    final: Any = unwrap_estimator(model)
    if getattr(final, "_multiclass", True):
        return True
    if isinstance(final, base.Wrapper):
        return _is_multiclass(final._wrapped_model)
    chooses = isinstance(final, base.Ensemble) and not hasattr(final, "meta_classifier")
    return chooses and all(map(_is_multiclass, final.models))
