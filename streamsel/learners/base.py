"""river's interface on the block protocol: dicts, frames and the lock."""

import copy
import os
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from river import base

from streamsel.learners.guard import new_lock
from streamsel.learners.protocol import BlockModel, RowCalls
from streamsel.learners.row_buffer import RowBuffer
from streamsel.rows import Encoder, Floats, Row, Table
from streamsel.rows.batches import Batch
from streamsel.rows.encoder import MAX_FEATURES
from streamsel.rows.labels import read_weights
from streamsel.saving import save, saved, unset_or
from streamsel.saving.size import size_of


@saved(
    classes=object,
    nominal=object,
    text=object,
    max_features=unset_or(float),
    _encoder=Encoder,
    _started=bool,
    transient=("_row_buffer", "_lock"),
)
class BaseLearner(BlockModel, base.Estimator):
    """What classifiers and regressors share: all but the form of their answers."""

    max_features = MAX_FEATURES

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        nominal: Iterable[Hashable] | None = None,
        text: Iterable[Hashable] | None = None,
    ) -> None:
        self._encoder = Encoder(classes, nominal, text)
        self.classes = list(self._encoder.labels.index) or None
        self.nominal = list(self._encoder.nominal) or None
        self.text = list(self._encoder.text) or None
        self._started = False  # Whether `reshape` has had a schema from our own encoder.
        self._row_buffer: RowBuffer | None = None
        self._lock = new_lock()

    def _restore_transient(self) -> None:
        self._lock = new_lock()
        self._row_buffer = self._new_buffer() if self._started else None

    def _before_saving(self) -> BaseLearner:
        """The model that `save` and `to_bytes` write. They call this under the lock."""
        return self

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Any:
        """Return a model with the same settings that has learned nothing."""
        clone = super().clone(new_params)
        if include_attributes:
            kept = copy.deepcopy(self).__getstate__()
            clone.__setstate__(kept | {name: getattr(clone, name) for name in new_params or ()})
        elif "max_features" in vars(self):
            clone.max_features = self.max_features
        return clone

    @property
    def _raw_memory_usage(self) -> int:
        """River's own count takes every array twice."""
        return size_of(self)

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row. A weight of 0 changes nothing."""
        if w.__class__ is not float or w != 1.0:
            w = float(read_weights(w, 1)[0])
        with self._lock:
            buffer = self._row_buffer
            if buffer is None or not buffer.has_predicted(x):
                buffer = self._load(x)
            if not w:
                self._encoder.labels.check([y])
                return
            buffer = self._label(buffer, x, y, w)
            predicted, buffer.predicted = buffer.predicted, False
            calls = buffer.calls or self._bind(buffer)
            if calls.learn_predicted() if predicted else calls.learn():
                buffer.calls = None
                self.learn_block(buffer.block, buffer.out[:0])

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows in order, exactly as `learn_one` would. `w` is a weight or one per row."""
        table = Table(X)
        with self._lock:
            self._learn_table(table, y, w, predict=False)

    def save(self, path: str | os.PathLike[str], with_prior: bool = True) -> None:
        """Write the model for `streamsel.load`. A crash leaves the old file or the new one.

        Without `with_prior`, the file lacks the model's `prior`, which `load` must be given.
        """
        save(self, path, with_prior=with_prior)

    def _bind(self, buffer: RowBuffer) -> RowCalls:
        buffer.calls = self.bind(buffer.block, buffer.out)
        return buffer.calls

    def _new_buffer(self) -> RowBuffer:
        return RowBuffer(self._encoder, self.reads_values, self.reads_originals)

    def _ready(self) -> RowBuffer:
        """Bring the model up to the encoder's schema, and forget the last predicted row."""
        buffer, schema = self._row_buffer, self._encoder.schema
        if buffer is None or buffer.schema is not schema:
            buffer = self._new_buffer()
            if not schema.classes:
                return buffer
            self.reshape(schema)
            self._row_buffer, self._started = buffer, True
        buffer.predicted = False
        return buffer

    def _load(self, x: Row) -> RowBuffer:
        """Encode a row."""
        buffer = self._row_buffer
        if buffer is None or buffer.schema is not self._encoder.schema:
            buffer = self._ready()
        buffer.load(x)
        return buffer

    def _label(self, buffer: RowBuffer, x: Row, y: Any, w: float) -> RowBuffer:
        """Make the loaded row ready to learn. If that changes its encoding, it is loaded again."""
        encoder, unseen = self._encoder, buffer.writer.unseen
        label = encoder.labels.find(y)
        if label is None or unseen:
            new_classes, changed = encoder.labels.check([y]), encoder.changes_encoding(unseen)
            encoder.max_features = self.max_features
            buffer.writer.register()
            encoder.add_classes(new_classes)
            label = encoder.labels.index_of(y)
            if changed or encoder.schema is not buffer.schema:
                buffer = self._load(x)
        buffer.label[0], buffer.weight[0] = label, w
        if buffer.schema.summary:
            self._note_hashed_row(x)
        return buffer

    def _note_hashed_row(self, x: Row) -> None:
        """Told of each single row to learn, once rows hold words or other terms."""

    def _batch(self, table: Table) -> Batch:
        return Batch(table, self._encoder, self.reads_values, self.reads_originals)

    def _predict_table(self, table: Table, predict_block: Any = None) -> Floats:
        self._encoder.check_overlap(table)
        pieces = []
        n_classes = len(self._ready().schema.classes)
        for step in self._batch(table).to_predict():
            out = np.empty((len(step.block), n_classes))
            if n_classes:
                (predict_block or self.predict_block)(step.block, out)
            pieces.append((step.start, out))
        return self._assemble(table, pieces)

    def _learn_table(self, table: Table, y: Any, w: Any, predict: bool) -> list[tuple[int, Floats]]:
        weights = read_weights(w, table.n_rows)
        self._encoder.max_features = self.max_features
        pieces = []
        for step in self._batch(table).to_learn(y, weights):
            buffer = self._ready()
            buffer.calls, n_classes = None, len(buffer.schema.classes)
            out = np.empty((len(step.block) if predict and step.predict else 0, n_classes))
            if step.learn:
                self.learn_block(step.block, out)
            elif out.size:
                self.predict_block(step.block, out)
            pieces.append((step.start, out))
        return pieces

    def _assemble(self, table: Table, pieces: list[tuple[int, Floats]]) -> Floats:
        shown = list(self._encoder.labels.shown.values())
        probabilities = np.zeros((table.n_rows, len(shown)))
        places = np.argsort(shown)
        for start, out in pieces:
            probabilities[start : start + len(out), places[: out.shape[1]]] = out
        return probabilities


class Learner(BaseLearner, base.Classifier):
    """A river classifier made from the three methods of `BlockModel`.

    Calls from several threads are safe. A call refused for bad input changes nothing.

    Parameters
    ----------
    classes
        Labels that are known in advance. Others may still come.
    nominal
        Features whose numbers are categories. Text and bools need no declaration.
    text
        Features that hold free text. Sentences need no declaration.

    Attributes
    ----------
    max_features
        The most dense columns. Features beyond them go to the sparse part.
    """

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def labels(self) -> list[Any]:
        """The classes in the order of the probability columns: as declared, or else sorted."""
        return list(self._encoder.labels.shown)

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Return the probability of each class; `{}` while no class is known."""
        with self._lock:
            buffer = self._load(x)
            shown = self._encoder.labels.shown
            if not shown:
                return {}
            (buffer.calls or self._bind(buffer)).predict()
            buffer.predicted = True
            answer = buffer.answer
            probabilities: dict[Any, Any] = shown.copy()
            for label in shown:
                probabilities[label] = answer[shown[label]]
            return probabilities

    def predict_proba_many(self, X: Any) -> Any:
        """Return one column of probabilities per class, in the order of `labels`."""
        table = Table(X)
        with self._lock:
            return table.wrap_probabilities(self._predict_table(table), self.labels)

    def _weighed(self, probabilities: Floats) -> Floats:
        """What a prediction maximises, for probabilities in the order of `labels`."""
        return probabilities

    def predict_many(self, X: Any) -> Any:
        """Return the likeliest class of each row; None while no class is known."""
        table = Table(X)
        with self._lock:
            if not self.labels:
                return table.wrap_labels(np.zeros(table.n_rows, np.int64), [None])
            return table.wrap_labels(
                self._weighed(self._predict_table(table)).argmax(axis=1), self.labels
            )

    def predict_then_learn_many(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows in order, and return each one's probabilities from before it was learned.

        A class has probability 0 until it is known, so a first row may be all zeros. A row of
        weight 0 is predicted and not learned, and needs no label.
        """
        table = Table(X)
        with self._lock:
            pieces = self._learn_table(table, y, w, predict=True)
            return table.wrap_probabilities(self._assemble(table, pieces), self.labels)
