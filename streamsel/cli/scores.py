"""Running accuracy and log loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamsel.rows import Floats
from streamsel.scoring import predicted_classes, total_log_loss


@dataclass
class Scores:
    """Sums over the labelled rows. A row with no answer, such as the first, is an error."""

    rows: int = 0
    labelled: int = 0
    hits: int = 0
    loss: float = 0.0

    def add(self, probabilities: Floats, classes: list[Any], y: Any) -> None:
        """Count a batch. `y` is a `pd.Categorical`."""
        labelled, places = y.notna(), {label: k for k, label in enumerate(classes)}
        truth = np.array([*(places.get(label, -1) for label in y.categories), -1])[y.codes]
        self.rows += len(y)
        self.labelled += int(labelled.sum())
        self.hits += int((predicted_classes(probabilities) == truth)[truth >= 0].sum())
        self.loss += total_log_loss(probabilities[labelled], truth[labelled])

    def to_dict(self) -> dict[str, Any]:
        n = self.labelled
        return {
            "rows": self.rows,
            "unlabelled": self.rows - n,
            "accuracy": self.hits / n if n else None,
            "log_loss": round(self.loss / n, 10) if n else None,  # The rest depends on batches.
        }

    def __str__(self) -> str:
        parts, n = [f"{self.rows:,} rows"], self.labelled
        if n < self.rows:
            parts.append(f"{self.rows - n:,} with no label")
        if n:
            parts += [f"accuracy {self.hits / n:.2%}", f"log loss {self.loss / n:.4f}"]
        return ", ".join(parts)
