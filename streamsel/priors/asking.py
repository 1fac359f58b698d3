"""How each kind of model is asked about rows, so that it keeps no trace of them."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from river import base

from streamsel.learners.base import BaseLearner, Learner
from streamsel.rows import Floats, Row
from streamsel.selection.calls import Calls, Job
lazy from streamsel.priors import asking_sklearn


class Answers(NamedTuple):
    """`values` has a line for each row, and a column for each of the `labels`.

    A regressor's has one column, whatever its `labels`.
    """

    labels: Sequence[Any]
    values: Floats


class Asker(Protocol):
    def labels(self) -> Sequence[Any]:
        """The classes that the model knows now."""

    def answer(self, rows: list[Row], features: Sequence[Hashable]) -> Answers:
        """`features` gives the order of columns to a model that knows them by position."""


def is_regressor(model: Any) -> bool:
    if hasattr(model, "learn_one"):
        return isinstance(getattr(model, "_last_step", model), base.Regressor)
    return hasattr(model, "predict") and asking_sklearn.is_regressor(model)


def asker_for(model: Any) -> Asker:
    """Raises if the model cannot be a prior."""
    if isinstance(model, type):
        raise TypeError(f"prior must be a trained model, not the class {model.__name__}")
    model = getattr(model, "selector_", model)
    # A user's subclass may prepare each row in a method of its own.
    if isinstance(model, BaseLearner) and hasattr(model, "_order") and not _overrides(model):
        return SelectorAsker(model)
    if hasattr(model, "learn_one") and hasattr(model, "predict_one"):
        return RiverAsker(model)
    if hasattr(model, "predict"):
        return asking_sklearn.SklearnAsker(model)
    raise TypeError(
        f"prior must be a trained streamsel, river or scikit-learn model, not {model!r}"
    )


def _overrides(model: Any) -> bool:
    method = model.predict_one if is_regressor(model) else model.predict_proba_one
    return not method.__module__.startswith("streamsel.")


class SelectorAsker:
    """Predicts as the selector would, but without its record of predictions or its last labels.

    Those labels were another tenant's. The calls are kept until the selector learns again.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._bound_at: tuple[Any, ...] = ()

    def labels(self) -> Sequence[Any]:
        return list(self._model._encoder.labels.shown)

    def answer(self, rows: list[Row], features: Sequence[Hashable]) -> Answers:
        with self._model._lock:
            labels = self._model._ready().schema.classes
            values = np.empty((len(rows), len(labels)))
            if labels:
                self._follow_model()
                for i, x in enumerate(rows):
                    values[i] = self._predict(x)
            return Answers(labels, values)

    def _follow_model(self) -> None:
        order = self._model._order
        runner = order.answering()
        moment = runner, runner.n, id(runner.schema), order.history.stored.states.tobytes()
        if moment != self._bound_at:
            self._runner = copy.copy(runner)
            self._runner.pool = copy.deepcopy(runner.pool)
            self._runner.pool.forget_recent_labels()
            self._buffer, self._bound_at = self._model._new_buffer(), moment
            self._bound: tuple[Calls, Job] | None = None

    def _predict(self, x: Row) -> Floats:
        buffer = self._buffer
        buffer.load(x)
        if self._bound is None or self._bound[1].recovered or buffer.calls is None:
            calls = buffer.calls = self._runner.calls(buffer.block, buffer.out, reused=True)
            self._bound = calls, calls.predicting([], remember=False)
        self._runner.run(*self._bound)
        answer: Floats = buffer.out[0]
        return answer


class RiverAsker:
    """For river's models and our single learners, whose predictions change nothing."""

    def __init__(self, model: Any) -> None:
        self._model, self._is_regressor = model, is_regressor(model)

    def labels(self) -> Sequence[Any]:
        """River's models list their classes only in an answer, and they take an empty row."""
        if self._is_regressor:
            return []
        last = getattr(self._model, "_last_step", self._model)
        try:
            return list(last.labels if isinstance(last, Learner) else _probabilities(last, {}))
        except LookupError:
            return []

    def answer(self, rows: list[Row], features: Sequence[Hashable]) -> Answers:
        if self._is_regressor:
            return Answers([], np.array([[self._model.predict_one(x)] for x in rows], np.float64))
        answers = [_probabilities(self._model, x) for x in rows]
        labels = list({label: None for answer in answers for label in answer})
        values = [[answer.get(label, 0.0) for label in labels] for answer in answers]
        return Answers(labels, np.array(values, np.float64))


def _probabilities(model: Any, x: Row) -> dict[Any, float]:
    try:
        probabilities: dict[Any, float] = model.predict_proba_one(x)
    except NotImplementedError:
        label = model.predict_one(x)
        return {} if label is None else {label: 1.0}
    return probabilities
