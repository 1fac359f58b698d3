"""river's interface on the block protocol: dicts, frames and the lock."""

import copy
import os
import threading
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from river import base

from streamsel.learners.protocol import BlockModel, RowCalls
from streamsel.rows import Block, Encoder, Floats, Row, Table
from streamsel.rows.dicts import DictReader
from streamsel.rows.encoder import MAX_FEATURES
from streamsel.rows.labels import read_weights
from streamsel.saving import save, saved
from streamsel.saving.size import size_of


class _Scratch:
    """Buffers for a block of one row, and the calls on them. Never saved.

    Attributes
    ----------
    news
        What the encoder found new in the loaded row.
    predicted
        Whether the loaded row has just been predicted.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.schema = schema = encoder.schema
        width, n_classes = len(schema.features), len(schema.classes)
        self.block = Block(np.empty((1, width)), np.zeros(1, np.int64), np.ones(1))
        self.out = np.empty((1, n_classes))
        # Memory views read and write one item several times faster than arrays.
        self.answer: Any = self.out.reshape(-1).data
        self.label: Any = self.block.labels.data
        self.weight: Any = self.block.weights.data
        self.reader = DictReader(encoder, self.block.values[0])
        self.calls: RowCalls | None = None
        self.news: Sequence[tuple[Hashable, Hashable]] = ()
        self.predicted = False


@saved(transient=("_scratch", "_lock"))
class Learner(BlockModel, base.Classifier):
    """A river classifier made from the three methods of `BlockModel`.

    Calls from several threads are safe. A call refused for bad input changes nothing.

    Parameters
    ----------
    classes
        Labels that are known in advance. Others may still come.
    nominal
        Features whose numbers are categories. Text and bools need no declaration.

    Attributes
    ----------
    max_features
        More features than this are refused. Set it on the model to allow more.
    """

    max_features = MAX_FEATURES

    def __init__(
        self, classes: Iterable[Any] | None = None, nominal: Iterable[Hashable] | None = None
    ) -> None:
        self._encoder = Encoder(classes, nominal)
        self.classes = list(self._encoder.labels.index) or None
        self.nominal = list(self._encoder.nominal) or None
        self._started = False  # Whether `reshape` has had a schema from our own encoder.
        self._scratch: _Scratch | None = None
        self._lock = threading.RLock()

    def _restore_transient(self) -> None:
        self._lock = threading.RLock()
        self._scratch = _Scratch(self._encoder) if self._started else None

    def _before_saving(self) -> Learner:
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
    def _multiclass(self) -> bool:
        return True

    @property
    def _raw_memory_usage(self) -> int:
        """River's own count takes every array twice."""
        return size_of(self)

    @property
    def labels(self) -> list[Any]:
        """The classes in the order of the probability columns: as declared, or else sorted."""
        return list(self._encoder.labels.shown)

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """Return the probability of each class; `{}` while no class is known."""
        with self._lock:
            scratch = self._load(x)
            shown = self._encoder.labels.shown
            if not shown:
                return {}
            (scratch.calls or self._bind(scratch)).predict()
            scratch.predicted = True
            answer = scratch.answer
            probabilities: dict[Any, Any] = shown.copy()
            for label in shown:
                probabilities[label] = answer[shown[label]]
            return probabilities

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn one row. A weight of 0 changes nothing."""
        if w.__class__ is not float or w != 1.0:
            w = float(read_weights(w, 1)[0])
        with self._lock:
            loaded = self._scratch
            if not (loaded and loaded.predicted and loaded.reader.holds(x)):
                loaded = self._load(x)
            if not w:
                self._encoder.labels.check([y])
                return
            predicted = loaded.predicted
            scratch = self._label(loaded, x, y, w)
            calls = scratch.calls or self._bind(scratch)
            if calls.learn_predicted() if predicted and scratch is loaded else calls.learn():
                scratch.calls = None
                self.learn_block(scratch.block, scratch.out[:0])

    def predict_proba_many(self, X: Any) -> Any:
        """Return one column of probabilities per class, in the order of `labels`."""
        table = self._read(X)
        with self._lock:
            return table.wrap_probabilities(self._predict_table(table), self.labels)

    def predict_many(self, X: Any) -> Any:
        """Return the likeliest class of each row; None while no class is known."""
        table = self._read(X)
        with self._lock:
            if not self.labels:
                return table.wrap_labels(np.zeros(table.n_rows, np.int64), [None])
            return table.wrap_labels(self._predict_table(table).argmax(axis=1), self.labels)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows in order, exactly as `learn_one` would. `w` is a weight or one per row."""
        table = self._read(X)
        with self._lock:
            self._learn_table(table, y, w, predict=False)

    def predict_then_learn_many(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows in order, and return each one's probabilities from before it was learned.

        A class has probability 0 until it is known, so a first row may be all zeros. A row of
        weight 0 is predicted and not learned, and needs no label.
        """
        table = self._read(X)
        with self._lock:
            pieces = self._learn_table(table, y, w, predict=True)
            return table.wrap_probabilities(self._assemble(table, pieces), self.labels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `streamsel.load`. A crash leaves the old file or the new one."""
        save(self, path)

    def _bind(self, scratch: _Scratch) -> RowCalls:
        scratch.calls = self.bind(scratch.block, scratch.out)
        return scratch.calls

    def _ready(self) -> _Scratch:
        """Bring the model up to the encoder's schema, and forget the last predicted row."""
        scratch, schema = self._scratch, self._encoder.schema
        if scratch is None or scratch.schema is not schema:
            scratch = _Scratch(self._encoder)
            if not schema.classes:
                return scratch
            self.reshape(schema)
            self._scratch, self._started = scratch, True
        scratch.predicted = False
        return scratch

    def _load(self, x: Row) -> _Scratch:
        scratch = self._scratch
        if scratch is None or scratch.schema is not self._encoder.schema:
            scratch = self._ready()
        scratch.predicted = False
        scratch.news = scratch.reader.read(x, self.reads_values)
        if self.reads_originals:
            scratch.block.originals = [dict(x)]
        return scratch

    def _label(self, scratch: _Scratch, x: Row, y: Any, w: float) -> _Scratch:
        """Make the loaded row ready to learn. If it grows the schema, the scratch is a new one."""
        scratch.predicted = False
        try:
            label = self._encoder.labels.index.get(y)
        except TypeError:
            label = None
        if label is None or scratch.news:
            self._encoder.max_features = self.max_features
            self._encoder.register(scratch.news, y)
            label = self._encoder.labels.index[y]
            if self._encoder.schema is not scratch.schema:
                scratch = self._load(x)
        scratch.label[0] = label
        scratch.weight[0] = w
        return scratch

    def _read(self, X: Any) -> Table:
        table = Table(X)
        if self.reads_values:
            table.read(self._encoder.nominal)
        return table

    def _predict_table(self, table: Table) -> Floats:
        pieces = []
        if n_classes := len(self._ready().schema.classes):
            for start, block in self._encoder.queries(table, self.reads_originals):
                out = np.empty((len(block), n_classes))
                self.predict_block(block, out)
                pieces.append((start, out))
        return self._assemble(table, pieces)

    def _learn_table(self, table: Table, y: Any, w: Any, predict: bool) -> list[tuple[int, Floats]]:
        weights = read_weights(w, table.n_rows)
        self._encoder.max_features = self.max_features
        pieces = []
        for start, block, wanted, learn in self._encoder.lessons(
            table, y, weights, self.reads_originals
        ):
            scratch = self._ready()
            scratch.calls, n_classes = None, len(scratch.schema.classes)
            out = np.empty((len(block) if predict and wanted else 0, n_classes))
            if learn:
                self.learn_block(block, out)
            elif out.size:
                self.predict_block(block, out)
            pieces.append((start, out))
        return pieces

    def _assemble(self, table: Table, pieces: list[tuple[int, Floats]]) -> Floats:
        shown = list(self._encoder.labels.shown.values())
        probabilities = np.zeros((table.n_rows, len(shown)))
        places = np.argsort(shown)
        for start, out in pieces:
            probabilities[start : start + len(out), places[: out.shape[1]]] = out
        return probabilities
