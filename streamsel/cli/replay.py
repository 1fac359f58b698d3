"""Test-then-train over batches, with all that a stopped run needs to go on."""

import zlib
from collections import Counter, deque
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from streamsel.cli.scores import Scores
from streamsel.cli.spellings import spell
from streamsel.cli.tables import Batch
from streamsel.rows import Floats
from streamsel.selector import Selector


@dataclass
class Trace:
    """What the rows so far looked like: enough to know them again, and to see if they are sorted.

    Attributes
    ----------
    checksum
        Of all their labels.
    last_row
        The last one's values, as text.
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
        labels, codes = batch.y.categories.tolist(), batch.y.codes
        hashes = np.array([*(zlib.crc32(ascii(label).encode()) for label in labels), 0], "<u4")
        self.checksum = zlib.crc32(hashes[codes].tobytes(), self.checksum)
        self.last_row = sorted(map(spell, batch.X.iloc[-1:].astype(object).iloc[0].dropna()))
        codes = codes[codes >= 0]
        if len(codes):
            self.runs += int(np.count_nonzero(np.diff(codes)))
            self.runs += labels[codes[0]] != self.last_label
            self.last_label = labels[codes[-1]]
            counts = Counter(dict(zip(labels, np.bincount(codes).tolist())))
            self.counts = dict(Counter(self.counts) + counts)

    def looks_sorted(self) -> bool:
        """Whether each class comes in about one run, where chance would give many more."""
        n = sum(self.counts.values())
        by_chance = n - sum(count * count for count in self.counts.values()) / max(n, 1)
        return self.runs <= 2 * len(self.counts) and by_chance > 4 * self.runs


class Replay:
    """Predicts each row and then learns it, at once or `delay` rows later.

    `state` is that of an earlier run, to go on from.
    """

    def __init__(self, model: Selector, delay: int, state: dict[str, Any] | None = None) -> None:
        self.model, self.delay = model, delay
        self.scores = Scores(**state["scores"]) if state else Scores()
        self.trace = Trace(**state["trace"]) if state else Trace()
        # The row, request id and label of each request whose label is still held back.
        self._held: deque[tuple[int, Any, Any]] = deque(state["held"] if state else ())

    def state(self) -> dict[str, Any]:
        """Plain values, to save beside the model."""
        held = list(self._held)
        return {"scores": asdict(self.scores), "trace": asdict(self.trace), "held": held}

    def step(self, batch: Batch) -> Floats:
        """Return the rows' probabilities, in the order of the model's labels."""
        if self.delay:
            probabilities = self._serve(batch)
        else:
            answers = self.model.predict_then_learn_many(
                batch.X, pd.Series(batch.y), batch.y.notna()
            )
            probabilities = answers.to_numpy(np.float64)
        self.scores.add(probabilities, self.model.labels, batch.y)
        self.trace.add(batch)
        return probabilities

    def finish(self) -> None:
        """Deliver the labels that are still held back."""
        while self._held:
            self.model.feedback(*self._held.popleft()[1:])

    def _serve(self, batch: Batch) -> Floats:
        model, held, answers = self.model, self._held, []
        features, rows = list(batch.X.columns), batch.X.to_numpy(object).tolist()
        for row, (values, label) in enumerate(zip(rows, batch.y), self.trace.rows):
            x = dict(zip(features, values))
            if label != label:
                answers.append(model.predict_proba_one(x))
            else:
                ticket = model.serve(x)
                answers.append(ticket.proba)
                held.append((row, ticket.id, label))
            if held and held[0][0] + self.delay <= row:
                model.feedback(*held.popleft()[1:])
        labels = model.labels
        return np.array([[answer.get(label, 0.0) for label in labels] for answer in answers])
