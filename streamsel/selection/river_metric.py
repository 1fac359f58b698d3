"""Scores under a river metric that the user passed."""

import math
import numbers
import statistics
from collections import UserList
from collections.abc import Sequence
from typing import Any

from streamsel.saving import list_of, saved
from streamsel.selection.target import TARGETS, Target

# A score's standard error comes from its spread over this many interleaved parts of the rows.
PARTS = 4


def numeric_loss(metric: Any) -> str:
    """The loss under which a regressor learns, to do well by this metric."""
    return "rmse" if read_metric(metric, TARGETS["mae"], 0) == "rmse" else "mae"


def read_metric(metric: Any, target: Target, n_models: int) -> str | RiverMetric:
    """The name of a compiled metric, or else a scorer for the user's."""
    if metric is None:
        return target.loss
    if isinstance(metric, str) and metric in target.metrics:
        return metric
    if isinstance(metric, UserList):  # As river's `Metrics` is.
        names = " + ".join(type(part).__name__ for part in metric)
        raise ValueError(
            f"metric must give one score to rank the candidates by, and {names} gives "
            f"{len(metric)}: pass one of them, and give the sum to `progressive_val_score`"
        )
    if isinstance(metric, type) or _kind_of(metric) != target.kind:
        names = ", ".join(f'"{name}"' for name in target.metrics)
        raise ValueError(f"metric must be {names} or a river {target.kind} metric, not {metric!r}")
    if not _is_one_score(metric):
        raise ValueError(
            f"metric must give one score to rank the candidates by, and {type(metric).__name__} "
            "does not"
        )
    return target.compiled.get(type(metric).__name__) or RiverMetric(metric, n_models)


@saved(metric=object, name=str, bigger_is_better=bool, judges_thresholds=bool, _spans=list_of(list))
class RiverMetric:
    """Feeds logged predictions to copies of the metric."""

    def __init__(self, metric: Any, n_models: int) -> None:
        self.metric = metric
        self.name = type(metric).__name__
        self.bigger_is_better = bool(metric.bigger_is_better)
        self.judges_thresholds = (
            getattr(metric, "requires_labels", False) and self.name != "Accuracy"
        )
        self._spans = [self._fresh(1 + PARTS) for _ in range(n_models)]

    def tally(self, log: Any, start: int, stop: int, classes: Sequence[Any], pairs: Any) -> None:
        """Add these rows to each model's point, and to the recent form in `pairs`."""
        probabilities, outcomes = log
        labels, size, forms = self._labels(classes), stop - start, {}
        for model, (whole, *parts) in enumerate(self._spans):
            [recent] = self._fresh(1)
            for row in range(start, stop):
                shares = probabilities[model, : len(labels), row % len(outcomes)].tolist()
                if math.isnan(shares[0]):
                    break
                label, weight = outcomes[row % len(outcomes)].item()
                truth, answer = self._as_river(labels, label, shares)
                weighted = (weight,) if weight != 1 and self.metric.works_with_weights else ()
                for metric in (recent, whole, parts[row % PARTS]):
                    metric.update(truth, answer, *weighted)
            else:
                span_rows = stop - (1 << ((stop - 1).bit_length() - 1))
                variance = _stderr(parts) ** 2 * span_rows
                forms[model] = recent.get() * (-1 if self.bigger_is_better else 1), variance
        for j, (loss, variance) in forms.items():
            for k, (other, other_variance) in forms.items():
                gap = loss - other if k < j else loss
                spread = (variance + other_variance) / 2 + gap * gap
                if k <= j and math.isfinite(spread):
                    added = size, size, size * gap, size * spread
                    pairs[j, k] = tuple(a + b for a, b in zip(pairs[j, k].item(), added))

    def close_point(self, model: int) -> tuple[float, float]:
        whole, *parts = self._spans[model]
        self._spans[model] = self._fresh(1 + PARTS)
        return float(whole.get()), _stderr(parts)

    def _as_river(self, labels: list[Any], label: Any, shares: list[float]) -> tuple[Any, Any]:
        """A row's label and answer, as the metric takes them."""
        if isinstance(label, float):
            return label, shares[0]
        if self.metric.requires_labels:
            return labels[label], labels[shares.index(max(shares))]
        answer = dict.fromkeys(labels, 0.0)
        for name, share in zip(labels, shares):
            answer[name] += share
        return labels[label], answer

    def _fresh(self, count: int) -> list[Any]:
        shared = {"cm": None} if "cm" in self.metric._get_params() else {}
        return [self.metric.clone(shared) for _ in range(count)]

    def _labels(self, classes: Sequence[Any]) -> list[Any]:
        """A binary metric's positive class is its `pos_val`, or else the last as text."""
        if not hasattr(self.metric, "pos_val"):
            return list(classes)
        wanted = self.metric.pos_val
        positive = wanted if wanted in classes else max(classes, key=str)
        return [wanted if label == positive else not wanted for label in classes]


def _kind_of(metric: Any) -> str | None:
    if hasattr(metric, "requires_labels"):
        return "classification"
    return "regression" if hasattr(metric, "bigger_is_better") else None


def _is_one_score(metric: Any) -> bool:
    """Not so a confusion matrix or a report."""
    try:
        return isinstance(metric.get(), numbers.Real) and metric.bigger_is_better in (True, False)
    except NotImplementedError:
        return False


def _stderr(parts: list[Any]) -> float:
    return statistics.stdev(float(part.get()) for part in parts) / math.sqrt(PARTS)
