"""What a Spark worker does with one key's rows and state. Nothing here needs Spark."""

import copy
import functools
import json
import logging
from collections.abc import Iterable, Iterator
from compression import zstd
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from streamsel.integrations.spark_values import SparkType, decoder, encode, read_column, sort_order
from streamsel.learners.base import BaseLearner
from streamsel.rows.numbers import is_missing
from streamsel.saving import from_bytes, to_bytes

# Higher levels shrink a model by a few percent more, and every micro-batch pays their time.
COMPRESSION_LEVEL = 1
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

logger = logging.getLogger("streamsel")


def compress(model: BaseLearner, with_prior: bool = True) -> bytes:
    """A model as a key's state."""
    return zstd.compress(to_bytes(model, with_prior=with_prior), COMPRESSION_LEVEL)


def decompress(state: bytes, trusted: bool, prior: Any = None) -> BaseLearner:
    """The model in a key's state. Checkpoints from 0.1.0 hold it uncompressed."""
    saved = zstd.decompress(state) if state.startswith(_ZSTD_MAGIC) else state
    model: BaseLearner = from_bytes(saved, trusted, prior)
    return model


@dataclass(frozen=True)
class KeyUpdater:
    """Predicts and learns one key's rows of a micro-batch.

    Attributes
    ----------
    types
        The type of each of the stream's columns.
    initial_state
        The model that a new key starts from, compressed. It holds the one copy of any prior.
    idle_milliseconds
        How long a key without rows keeps its model; None is for ever.
    """

    types: dict[str, SparkType]
    features: list[str]
    target: str
    order_by: str
    initial_state: bytes
    trusted: bool = False
    idle_milliseconds: int | None = None

    def update(self, key: Any, frames: Iterable[Any], state: Any) -> Iterator[pd.DataFrame]:
        """Yield each `row` of JSON with its `answer`. `state` is Spark's `GroupState`."""
        if state.hasTimedOut:
            state.remove()
            return
        texts = [text for frame in frames for text in frame["row"]]
        rows = [json.loads(text, parse_float=str) for text in texts]
        order = sort_order([row.get(self.order_by) for row in rows], self.types[self.order_by])
        X, labels = self._examples([rows[i] for i in order])
        model = self._model(state)
        answers = _answers(model, X, labels, key)
        if any(label is not None for label in labels):
            state.update((compress(model, with_prior=False),))
        if self.idle_milliseconds and state.exists:
            state.setTimeoutDuration(self.idle_milliseconds)
        yield pd.DataFrame({"row": [texts[i] for i in order], "answer": answers}, dtype=object)

    @functools.cached_property
    def _template(self) -> BaseLearner:
        """Opened once for all the keys of a task."""
        return decompress(self.initial_state, self.trusted)

    def _model(self, state: Any) -> BaseLearner:
        if not state.exists:
            return copy.deepcopy(self._template)
        model = decompress(state.get[0], self.trusted, getattr(self._template, "prior", None))
        if model._encoder.schema.is_numeric != self._template._encoder.schema.is_numeric:
            raise ValueError(
                "a checkpoint cannot change between classes and numbers; give the query a new one"
            )
        return model

    def _examples(self, rows: list[dict[str, Any]]) -> tuple[pd.DataFrame, list[Any]]:
        columns = {
            name: read_column([row.get(name) for row in rows], self.types[name])
            for name in self.features
        }
        labels = map(decoder(self.types[self.target]), (row.get(self.target) for row in rows))
        X = pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))
        return X, [None if is_missing(label) else label for label in labels]


def _answers(model: Any, X: pd.DataFrame, labels: list[Any], key: Any) -> list[str | None]:
    """Each row's answer as JSON.

    Spark replays a failed micro-batch, so one refused row would stop the query for good. A refusal
    changes nothing, so the rows are halved until that one is alone.
    """
    labelled = np.array([label is not None for label in labels])
    try:
        answers = model.predict_then_learn_many(X, labels, labelled)
    except (TypeError, ValueError) as refusal:
        if half := len(labels) // 2:
            first = _answers(model, X.iloc[:half], labels[:half], key)
            return first + _answers(model, X.iloc[half:], labels[half:], key)
        skipped = "learned" if labelled[0] else "predicted"
        logger.error("a row of the key %s was not %s: %s", key, skipped, refusal)
        return _answers(model, X, [None], key) if labelled[0] else [None]
    if model._encoder.schema.is_numeric:
        return [json.dumps({"prediction": number}) for number in answers.tolist()]
    classes = model.labels
    return [_answer(classes, row) for row in answers.to_numpy().tolist()]


def _answer(classes: list[Any], probabilities: list[float]) -> str:
    # Classes that the model met later in this micro-batch are left out.
    known = {label: share for label, share in zip(classes, probabilities) if share}
    answer = {
        "prediction": max(known, key=known.__getitem__, default=None),
        "probabilities": {str(label): share for label, share in known.items()},
    }
    return json.dumps(answer, default=encode)
