"""How a fitted scikit-learn estimator or pipeline is asked about rows."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from streamsel.learners.adapters.sklearn_calls import probabilities
from streamsel.learners.adapters.sklearn_inputs import Columns
from streamsel.priors.asking import Answers
from streamsel.rows import Block, Row


def is_regressor(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__"):
        return bool(get_tags(estimator).estimator_type == "regressor")
    return not hasattr(estimator, "classes_")


class SklearnAsker:
    """A feature that the estimator was fitted on and a row lacks is NaN. Others are left out."""

    def __init__(self, estimator: Any) -> None:
        self._is_regressor = is_regressor(estimator)
        if not (self._is_regressor or hasattr(estimator, "classes_")):
            raise ValueError(f"prior must be a fitted model, and {estimator!r} is not")
        if hasattr(estimator, "__sklearn_tags__"):
            check_is_fitted(estimator, msg="prior must be a fitted model, and this %(name)s is not")
        self._estimator = first = estimator
        while isinstance(first, Pipeline):
            first = first[0]
        self._takes_dicts = hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.dict

    def labels(self) -> Sequence[Any]:
        return list(np.asarray(getattr(self._estimator, "classes_", [])).tolist())

    def answer(self, rows: list[Row], features: Sequence[Hashable]) -> Answers:
        labels, inputs = self.labels(), self._inputs(rows, features)
        if self._is_regressor:
            numbers = np.asarray(self._estimator.predict(inputs), np.float64)
            return Answers(labels, numbers.reshape(len(rows), 1))
        # Without the last bits, which BLAS lets depend on the number of rows.
        return Answers(labels, probabilities(self._estimator, inputs, labels).astype(np.float32))

    def _inputs(self, rows: list[Row], features: Sequence[Hashable]) -> Any:
        if self._takes_dicts or isinstance(rows[0], str):
            return list(rows)
        block = Block(np.empty((len(rows), 0)), np.zeros(len(rows), int), np.ones(len(rows)), rows)
        if hasattr(self._estimator, "feature_names_in_"):
            return Columns(self._estimator.feature_names_in_.tolist())(block, float)
        return Columns.by_position(self._estimator, features)(block, float).to_numpy()
