"""A scikit-learn classifier, regressor or pipeline behind the block protocol."""

import abc
import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from streamsel.learners.adapters.sklearn_calls import (
    answers,
    fit_weighted,
    has_pipeline,
    label_totals,
    partial_fit_weighted,
    round_off,
    targets,
    usual_answer,
)
from streamsel.learners.adapters.sklearn_inputs import Columns, OneHot
from streamsel.learners.protocol import BlockModel
from streamsel.learners.refitted import WINDOW, Refitted
from streamsel.learners.window import Window, affordable_rows
from streamsel.rows import Block, Floats, Schema
from streamsel.saving import array, list_of, saved, unset_or

# Below these, a fit that fails is taken to need more rows: k neighbours, or a few rows of each
# class in every fold. Larger values report a broken estimator later.
FEW_ROWS, FEW_OF_A_CLASS = 128, 10
# Rows per call of `partial_fit`, which costs as much for one row as for a hundred.
STEP = 32
# How often `Incremental` looks for new features, and the share of rows in which one must appear
# to be worth starting again from the window.
REVIEW, WORTH_A_RESTART = 1024, 0.01


def adapt_estimator(estimator: Any, wanted: str = "classifier") -> BlockModel:
    """Return a private copy of the estimator in the wrapper that suits it."""
    if hasattr(estimator, "__sklearn_tags__"):
        kind = get_tags(estimator).estimator_type
        if kind not in (wanted, None):
            raise TypeError(f"{estimator!r} is a {kind}, not a {wanted}")
    if _is_fitted(estimator):
        return Pretrained(estimator)
    if hasattr(estimator, "partial_fit") and not has_pipeline(estimator):
        return Incremental(estimator)
    return FromSklearn(estimator)


@saved(
    estimator=object,
    streaming=bool,
    reads_values=bool,
    reads_originals=bool,
    _model=unset_or(object),
    _frequencies=unset_or(array(np.float64, None)),
    _inputs=unset_or(OneHot | Columns),
    _targets=unset_or(list),
)
class FromSklearn(Refitted):
    """Refits a copy of the estimator. A pipeline gets the user's columns, and others `OneHot`.

    Parameters
    ----------
    estimator
        An unfitted classifier or regressor.
    one_hot
        Give `OneHot` arrays to a pipeline too.
    streaming
        Predict the class frequencies while there are too few rows to fit, and round off what
        depends on the size of a block. Otherwise errors and probabilities pass as they are.
    sparse
        The user's rows are a sparse matrix, which an estimator gets as it is if it takes one.

    Attributes
    ----------
    takes_frames
        `refit` and `predict_block` also take the user's frame or array as `Block.originals`.
    """

    takes_frames = True

    def __init__(
        self, estimator: Any, one_hot: bool = False, streaming: bool = True, sparse: bool = False
    ) -> None:
        self.estimator = clone(estimator, safe=False)
        self.streaming = streaming
        frozen = _is_fitted(self.estimator)
        takes_matrix = (
            sparse
            and hasattr(estimator, "__sklearn_tags__")
            and get_tags(estimator).input_tags.sparse
        )
        self.reads_values = one_hot or not (has_pipeline(estimator) or frozen or takes_matrix)
        self.reads_originals = not self.reads_values

    def fit(self, block: Block, schema: Schema) -> None:
        self._model = None
        self._frequencies = label_totals(block, schema)
        if not self.streaming:
            self._fit(block, schema)
        elif _varies(block):
            with _tolerating_few_rows(block, schema):
                self._fit(block, schema)

    def predict_fitted(self, block: Block, out: Floats) -> None:
        if self._model is None:
            out[:] = usual_answer(self._frequencies, self._schema)
        elif len(block):
            answer = answers(self._model, self._inputs(block), self._targets, self._schema)
            out[:] = round_off(answer, self._schema) if self.streaming else answer

    def _fit(self, block: Block, schema: Schema) -> None:
        self._inputs = OneHot(block, schema) if self.reads_values else Columns.of(block)
        given = self._inputs
        inputs = given(block) if isinstance(given, OneHot) else given(block, empty_dtype=float)
        labels, model = targets(schema.classes), clone(self.estimator, safe=False)
        fit_weighted(model, inputs, _as_targets(block, labels, schema), block.weights)
        self._targets = labels.tolist()
        if self.streaming:
            _check_predicts(model, inputs, self._targets, schema)
        self._model = model


@saved(_seen=int, _waiting=list_of(Block), _schema=unset_or(Schema))
class _Stepwise(BlockModel):
    """Learns at 1, 2, 4, ... rows and then every `STEP`, however the rows were cut into blocks."""

    def __init__(self) -> None:
        self._seen = 0
        self._waiting: list[Block] = []

    def reshape(self, schema: Schema) -> None:
        self._schema = schema

    def learn_block(self, block: Block, out: Floats) -> None:
        start = 0
        while start < len(block):
            due = min(1 << self._seen.bit_length(), (self._seen // STEP + 1) * STEP)
            stop = min(len(block), start + due - self._seen)
            piece = block.take(np.arange(start, stop))
            if len(out):
                self.predict_block(piece, out[start:stop])
            self._waiting.append(piece)
            self._seen += stop - start
            if self._seen == due:
                waiting, self._waiting = self._waiting, []
                self._step(Block.concatenate(waiting))
            start = stop

    @abc.abstractmethod
    def _step(self, block: Block) -> None:
        """Learn the rows since the last step."""


@saved(
    estimator=object,
    _model=object,
    _recent=Window,
    _frequencies=array(np.float64, None),
    _inputs=unset_or(OneHot),
    _targets=unset_or(np.ndarray),
)
class Incremental(_Stepwise):
    """Calls `partial_fit` on `OneHot` arrays.

    An estimator cannot take a class or a column after its first call, so when one arrives, a new
    copy starts from the window of recent rows.
    """

    def __init__(self, estimator: Any) -> None:
        super().__init__()
        self.estimator = clone(estimator, safe=False)
        self._model: Any = None
        self._recent = Window(WINDOW)
        self._frequencies: Any = np.ones(0)

    def predict_block(self, block: Block, out: Floats) -> None:
        answer = np.zeros(out.shape)
        if self._model is None:
            answer[:, : len(self._frequencies)] = usual_answer(self._frequencies, self._schema)
        elif len(block):
            with np.errstate(divide="ignore"):  # A declared class may have a prior of 0.
                known = answers(
                    self._model, self._inputs(block), self._targets.tolist(), self._schema
                )
            answer[:, : len(self._targets)] = known
        out[:] = round_off(answer, self._schema)

    def _step(self, block: Block) -> None:
        width = block.values.shape[1]
        self._recent.shrink(affordable_rows(WINDOW, width))
        self._recent.rows = self._recent.rows.for_labels(self._schema)
        self._recent.append(block)
        if self._model is None or len(self._targets) < len(self._schema.classes):
            self._restart(self._recent.to_block(width))
            return
        if self._seen.bit_count() == 1 or self._seen % REVIEW == 0:
            window = self._recent.to_block(width)
            newer = OneHot(window, self._schema)
            if self._inputs.misses(newer, window, WORTH_A_RESTART):
                self._restart(window)
                return
            if np.array_equal(newer.numeric, self._inputs.numeric):
                self._inputs.medians = newer.medians
        self._learn(self._model, block)

    def _restart(self, window: Block) -> None:
        self._model = None
        self._frequencies = label_totals(window, self._schema)
        if _varies(window):
            self._inputs = OneHot(window, self._schema)
            self._targets = targets(self._schema.classes)
            with _tolerating_few_rows(window, self._schema):
                model = clone(self.estimator, safe=False)
                self._learn(model, window)
                with np.errstate(divide="ignore"):
                    _check_predicts(
                        model, self._inputs(window), self._targets.tolist(), self._schema
                    )
                self._model = model

    def _learn(self, model: Any, block: Block) -> None:
        inputs, labels = self._inputs(block), _as_targets(block, self._targets, self._schema)
        with np.errstate(divide="ignore"):
            options = {} if self._schema.is_numeric else {"classes": np.sort(self._targets)}
            partial_fit_weighted(model, inputs, labels, block.weights, **options)


@saved(estimator=object, _named=bool, _columns=Columns | None)
class Pretrained(_Stepwise):
    """An estimator that came fitted, on the user's own columns. It is never refitted.

    With `partial_fit` it goes on learning, from the rows of the classes that it knows.
    """

    reads_values = False
    reads_originals = True

    def __init__(self, estimator: Any) -> None:
        super().__init__()
        self.estimator = copy.deepcopy(estimator)
        self._named = hasattr(estimator, "feature_names_in_")
        self._columns = Columns(estimator.feature_names_in_.tolist()) if self._named else None

    def predict_block(self, block: Block, out: Floats) -> None:
        if len(block):
            answer = answers(
                self.estimator, self._inputs(block), self._schema.classes, self._schema
            )
            out[:] = round_off(answer, self._schema)

    def learn_block(self, block: Block, out: Floats) -> None:
        theirs, ours = (
            np.ravel(getattr(self.estimator, "classes_", ())).tolist(),
            self._schema.classes,
        )
        if 0 < len(theirs) <= len(ours) and set(theirs).isdisjoint(ours):
            raise ValueError(f"the estimator was fitted on the classes {theirs}, not {list(ours)}")
        if self._columns is None and len(block):
            self._columns = self._positions(block)
        if hasattr(self.estimator, "partial_fit"):
            super().learn_block(block, out)
        elif len(out):
            self.predict_block(block, out)

    def _step(self, block: Block) -> None:
        if self._schema.is_numeric:
            partial_fit_weighted(self.estimator, self._inputs(block), block.labels, block.weights)
            return
        theirs = {label: label for label in self.estimator.classes_.tolist()}
        labels = [theirs.get(self._schema.classes[k]) for k in block.labels.tolist()]
        block = block.take(np.flatnonzero([label is not None for label in labels]))
        if len(block):
            known = np.array([label for label in labels if label is not None])
            partial_fit_weighted(self.estimator, self._inputs(block), known, block.weights)

    def _inputs(self, block: Block) -> Any:
        frame = (self._columns or self._positions(block))(block)
        return frame if self._named or isinstance(frame, list) else frame.to_numpy()

    def _positions(self, block: Block) -> Columns:
        return Columns.by_position(self.estimator, Columns.of(block.slice(0, 1)).names)


def _is_fitted(estimator: Any) -> bool:
    if not hasattr(estimator, "__sklearn_tags__") or not is_regressor(estimator):
        return hasattr(estimator, "classes_")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _varies(block: Block) -> bool:
    return bool((block.labels != block.labels[0]).any())


def _as_targets(block: Block, targets: Any, schema: Schema) -> Any:
    return block.labels if schema.is_numeric else targets[block.labels]


@contextmanager
def _tolerating_few_rows(block: Block, schema: Schema) -> Iterator[None]:
    """Silences what an estimator has to say about too few rows."""
    counts = np.unique_counts(block.labels).counts
    rare = counts.min() < FEW_OF_A_CLASS and len(block) < WINDOW
    has_classes = not rare and np.sort(counts)[-2] >= FEW_OF_A_CLASS
    if len(block) >= FEW_ROWS and (schema.is_numeric or has_classes):
        yield
        return
    with warnings.catch_warnings(action="ignore"):
        try:
            yield
        except (ValueError, IndexError) as error:
            if isinstance(error, TypeError):  # A bad setting is both.
                raise


def _check_predicts(model: Any, inputs: Any, known: list[Any], schema: Schema) -> None:
    """Some estimators, such as k-NN, find out only here that they had too few rows."""
    if not np.isfinite(answers(model, inputs[:1], known, schema)).all():
        raise ValueError(f"{model!r} predicts NaN")
