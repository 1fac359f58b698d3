"""Running totals: accuracy and log loss, or the errors of numbers."""

import abc
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from streamsel.cli.options import CLASSIFICATION, REGRESSION
from streamsel.rows import Floats
from streamsel.scoring import predicted_classes, spell_amount, total_log_loss


@dataclass
class Scores(abc.ABC):
    """Sums over the labelled rows."""

    rows: int = 0
    labelled: int = 0

    def add(self, answers: Floats, model: Any, y: Any) -> None:
        """Count a batch. The answers are the model's, and `y` is as in `Batch`."""
        labelled = pd.notna(y)
        self.rows += len(y)
        self.labelled += int(labelled.sum())
        self._add_labelled(answers[labelled], model, y[labelled])

    def to_dict(self) -> dict[str, Any]:
        means = self._means(self.labelled or 1)
        counts = {"rows": self.rows, "unlabelled": self.rows - self.labelled}
        return counts | (means if self.labelled else dict.fromkeys(means))

    def __str__(self) -> str:
        parts, n = [f"{self.rows:,} rows"], self.labelled
        if n < self.rows:
            parts.append(f"{self.rows - n:,} with no label")
        return ", ".join([*parts, self._spell(**self._means(n))] if n else parts)

    @abc.abstractmethod
    def _add_labelled(self, answers: Floats, model: Any, y: Any) -> None: ...

    @abc.abstractmethod
    def _means(self, n: int) -> dict[str, float]:
        """Without the last digits, which depend on the batches."""

    @abc.abstractmethod
    def _spell(self, **means: float) -> str: ...


@dataclass
class ClassScores(Scores):
    """A row with no answer, such as the first, is an error."""

    hits: int = 0
    loss: float = 0.0

    def _add_labelled(self, answers: Floats, model: Any, y: Any) -> None:
        places = {label: k for k, label in enumerate(model.labels)}
        truth = np.array([*(places.get(label, -1) for label in y.categories), -1])[y.codes]
        self.hits += int((predicted_classes(model._weighed(answers)) == truth)[truth >= 0].sum())
        self.loss += total_log_loss(answers, truth)

    def _means(self, n: int) -> dict[str, float]:
        return {"accuracy": self.hits / n, "log_loss": round(self.loss / n, 10)}

    def _spell(self, **means: float) -> str:
        return f"accuracy {means['accuracy']:.2%}, log loss {means['log_loss']:.4f}"


@dataclass
class NumberScores(Scores):
    """`root` is that of the sum of squared errors, which might itself overflow."""

    absolute: float = 0.0
    root: float = 0.0

    def _add_labelled(self, answers: Floats, model: Any, y: Any) -> None:
        errors = np.abs(answers[:, 0] - y)
        self.absolute += float(errors.sum())
        self.root = float(np.hypot.reduce(errors, initial=self.root))

    def _means(self, n: int) -> dict[str, float]:
        means = {"mae": self.absolute / n, "rmse": self.root / math.sqrt(n)}
        return {name: float(f"{mean:.10g}") for name, mean in means.items()}

    def _spell(self, **means: float) -> str:
        return f"MAE {spell_amount(means['mae'])}, RMSE {spell_amount(means['rmse'])}"


SCORES: dict[str, type[Scores]] = {CLASSIFICATION: ClassScores, REGRESSION: NumberScores}
