"""One model on one draw: its score at every size, or why there is none."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamsel.curves.data import Dataset, take_rows
from streamsel.curves.encoded import Encoded
from streamsel.curves.metrics import UNDEFINED
from streamsel.curves.models import Template
from streamsel.curves.scores import NumberScorer, Scorer
from streamsel.learners.adapters.from_river import FromRiver
from streamsel.learners.adapters.sklearn_inputs import OneHot
from streamsel.learners.base import BaseLearner
from streamsel.learners.protocol import BlockModel
from streamsel.learners.refitted import Refitted
from streamsel.protocols import Draw
from streamsel.rows import Block, Floats, Schema

LONGEST_REASON = 300


class Point(NamedTuple):
    """One score per metric, and the reason if any is NaN."""

    scores: list[float]
    failure: str | None = None


def run_trial(
    template: Template,
    data: Dataset,
    encoded: Encoded,
    draw: Draw,
    sizes: list[int],
    metrics: list[str],
    seed: int,
) -> list[Point]:
    """Another library's model gets the user's values, or one-hot ones if it cannot take those."""
    points = _Trial(template, data, encoded, draw, seed, one_hot=False).run(sizes, metrics)
    if points[-1].failure not in (None, UNDEFINED) and template.could_use_one_hot:
        retried = _Trial(template, data, encoded, draw, seed, one_hot=True).run(sizes, metrics)
        if sum(bool(p.failure) for p in retried) < sum(bool(p.failure) for p in points):
            message = f"it got imputed one-hot values, since yours raised {points[-1].failure}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return retried
    return points


class _Trial:
    """Feeds a model as a stream would: it hears of a class at the first row of that class."""

    def __init__(
        self,
        template: Template,
        data: Dataset,
        encoded: Encoded,
        draw: Draw,
        seed: int,
        one_hot: bool,
    ) -> None:
        self._template, self._data, self._draw = template, data, draw
        self._seed, self._one_hot = seed, one_hot
        self._restart()
        model = self._model
        self._truth = data.labels[draw.rows]
        if data.is_numeric:
            self._classes, self._arrivals, self._index = data.classes, [0], np.zeros(1, np.int64)
        else:
            self._order_classes(getattr(model, "classes", None) or ())
        n_rows = len(draw.rows)
        if model.reads_values or one_hot:
            self._rows, self._columns = encoded.take(draw.rows), encoded.schema
        else:
            self._rows = Block(np.empty((n_rows, 0)), self._truth, np.ones(n_rows))
            self._columns = Schema((), np.zeros(0, np.int64), ())
        self._rows.labels = self._truth if data.is_numeric else self._index[self._truth]
        if model.reads_originals and not one_hot:
            takes_frames = getattr(model, "takes_frames", False)
            self._rows.originals = (
                take_rows(data.X, draw.rows) if takes_frames else data.river_rows(draw.rows)
            )

    def run(self, sizes: list[int], metrics: list[str]) -> list[Point]:
        points, scored, n_classes = [], None, len(self._data.classes)
        is_numeric = self._data.is_numeric
        if is_numeric:
            self._columns = replace(self._columns, loss=_own_loss(self._model) or metrics[0])
        for size, test in zip(sizes, self._draw.tests):
            if test != scored:
                truth, scored = self._truth[test], test
                scorer = NumberScorer(truth) if is_numeric else Scorer(truth, n_classes)
            try:
                answers = self._learn_and_predict(size, test)
            except Exception as error:
                self._restart()
                if np.ptp(self._truth[:size]):
                    points.append(Point([np.nan] * len(metrics), _reason(error)))
                    continue
                guess = self._truth[0] if is_numeric else 1 / n_classes
                answers = np.full((len(truth), n_classes), guess)
            scores = [getattr(scorer, metric)(answers) for metric in metrics]
            points.append(Point(scores, UNDEFINED if np.isnan(sum(scores)) else None))
        return points

    def _restart(self) -> None:
        self._model: BlockModel = self._template.make(
            self._seed, self._one_hot, self._data.is_sparse_matrix
        )
        self._learned = 0
        self._schema: Schema | None = None

    def _order_classes(self, declared: Sequence[Any]) -> None:
        """Number the classes for the model: those it declared, then in order of appearance."""
        firsts = np.full(len(self._data.classes), len(self._truth))
        np.minimum.at(firsts, self._truth, np.arange(len(self._truth)))
        arrivals = dict.fromkeys(declared, 0)
        for k in np.argsort(firsts).tolist():
            arrivals.setdefault(self._data.classes[k], int(firsts[k]))
        self._classes, self._arrivals = tuple(arrivals), list(arrivals.values())
        index = {label: k for k, label in enumerate(arrivals)}
        self._index = np.array([index[label] for label in self._data.classes])

    def _learn_and_predict(self, size: int, test: slice) -> Floats:
        model = self._model
        if self._one_hot and isinstance(model, FromRiver):
            self._coder = OneHot(self._rows.slice(0, size), self._columns)
        if isinstance(model, Refitted):
            n_known = self._announce(size)
            model.refit(self._block(0, size))
        else:
            cuts = sorted({row for row in self._arrivals if self._learned < row < size})
            for start, stop in zip([self._learned, *cuts], [*cuts, size]):
                n_known = self._announce(stop)
                model.learn_block(self._block(start, stop), np.empty((0, n_known)))
            self._learned = size
        block = self._block(*test.indices(len(self._rows))[:2])
        block.labels = np.zeros_like(block.labels)
        out = np.empty((len(block), n_known))
        model.predict_block(block, out)
        if not np.isfinite(out.sum()):
            raise ValueError("it predicted NaN")
        answers = out.take(self._index, axis=1, mode="clip")
        if n_known < len(self._classes):
            answers[:, self._index >= n_known] = 0
        return answers

    def _announce(self, stop: int) -> int:
        """Tell the model of the classes in the rows before `stop`, and return their number."""
        n_known = sum(row < stop for row in self._arrivals)
        if self._schema is None or len(self._schema.classes) < n_known:
            self._schema = replace(self._columns, classes=self._classes[:n_known])
            self._model.reshape(self._schema)
        return n_known

    def _block(self, start: int, stop: int) -> Block:
        block = self._rows.slice(start, stop)
        if block.originals is None and self._model.reads_originals:
            block.originals = self._coder.dicts(block, self._columns.features)
        return block


def _own_loss(model: BlockModel) -> str | None:
    """A selector of regressors keeps to the metric that it was given."""
    if isinstance(model, BaseLearner) and model._encoder.schema.is_numeric:
        return model._encoder.schema.loss
    return None


def _reason(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:LONGEST_REASON]
