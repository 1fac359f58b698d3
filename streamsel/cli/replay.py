"""Test-then-train over batches, with all that a stopped run needs to go on."""

import zlib
from collections import Counter, deque
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from streamsel.cli.reading import Batch
from streamsel.cli.reading.known import classes_of, task_of
from streamsel.cli.reading.numbers import LONG
from streamsel.cli.reading.spelling import canonical
from streamsel.cli.scores import SCORES
from streamsel.rows import Floats


@dataclass
class Trace:
    """What the rows so far looked like: enough to know them again, and to see if they are sorted.

    Attributes
    ----------
    checksum
        Of all their labels.
    last_row
        The last one's texts and numbers.
    runs
        The number of runs of one label.
    """

    rows: int = 0
    checksum: int = 0
    last_row: list[str] = field(default_factory=list)
    last_label: Any = None
    runs: int = 0
    counts: dict[Any, int] = field(default_factory=dict)

    def add(self, batch: Batch) -> None:
        self.rows += len(batch.y)
        (last,) = batch.take(slice(-1, None)).dicts()
        self.last_row = sorted(map(canonical, filter(_is_plain, last.values())))
        if batch.is_numeric:
            numbers = np.nan_to_num(batch.y, nan=np.inf).astype("<f8")
            self.checksum = zlib.crc32(numbers.tobytes(), self.checksum)
        else:
            self._add_classes(batch.y.categories.tolist(), batch.y.codes)

    def _add_classes(self, labels: list[Any], codes: Any) -> None:
        hashes = np.array([*(zlib.crc32(ascii(label).encode()) for label in labels), 0], "<u4")
        self.checksum = zlib.crc32(hashes[codes].tobytes(), self.checksum)
        codes = codes[codes >= 0]
        if len(codes):
            self.runs += int(np.count_nonzero(np.diff(codes)))
            self.runs += labels[codes[0]] != self.last_label
            self.last_label = labels[codes[-1]]
            counts = Counter(dict(zip(labels, np.bincount(codes).tolist())))
            self.counts = dict(Counter(self.counts) + counts)

    def matches(self, saved: Trace) -> bool:
        """Whether these are the rows of a saved run. In 0.1.0, `last_row` held dates too."""
        same_labels = replace(self, last_row=saved.last_row) == saved
        return same_labels and Counter(self.last_row) <= Counter(saved.last_row)

    def looks_sorted(self) -> bool:
        """Whether each class comes in about one run, where chance would give many more."""
        n = sum(self.counts.values())
        by_chance = n - sum(count * count for count in self.counts.values()) / max(n, 1)
        return self.runs <= 2 * len(self.counts) and by_chance > 4 * self.runs


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, int | float) and abs(value) < LONG)


class Replay:
    """Predicts each row and then learns it, at once or `delay` rows later.

    `state` is that of an earlier run, to go on from.
    """

    def __init__(self, model: Any, delay: int, state: dict[str, Any] | None = None) -> None:
        self.model, self.delay = model, delay
        self.scores = SCORES[task_of(model)](**state["scores"] if state else {})
        self.trace = Trace(**state["trace"]) if state else Trace()
        # The row, and then the arguments of `feedback`, for each label that is still held back.
        self._held: deque[tuple[Any, ...]] = deque(state["held"] if state else ())

    def state(self) -> dict[str, Any]:
        """Plain values, to save beside the model."""
        held = list(self._held)
        return {"scores": asdict(self.scores), "trace": asdict(self.trace), "held": held}

    def step(self, batch: Batch) -> Floats:
        """Return the rows' answers: a column for each of the model's labels, or one of numbers."""
        if self.delay:
            answers = self._serve(batch)
        else:
            given = batch.features(), pd.Series(batch.y), batch.learning_weights()
            answers = np.column_stack([self.model.predict_then_learn_many(*given)]).astype(float)
        self.scores.add(answers, self.model, batch.y)
        self.trace.add(batch)
        return answers

    def finish(self) -> None:
        """Deliver the labels that are still held back."""
        while self._held:
            self.model.feedback(*self._held.popleft()[1:])

    def _serve(self, batch: Batch) -> Floats:
        model, held, answers = self.model, self._held, []
        predict = model.predict_one if batch.is_numeric else model.predict_proba_one
        examples = zip(batch.dicts(), batch.y.tolist(), batch.learning_weights().tolist())
        for row, (x, label, weight) in enumerate(examples, self.trace.rows):
            if label != label:
                answers.append(predict(x))
            else:
                ticket = model.serve(x)
                answers.append(ticket.prediction if batch.is_numeric else ticket.proba)
                held.append((row, ticket.id, label, weight))
            if held and held[0][0] + self.delay <= row:
                model.feedback(*held.popleft()[1:])
        if (labels := classes_of(model)) is None:
            return np.column_stack([answers])
        return np.array([[answer.get(label, 0.0) for label in labels] for answer in answers])
