"""How a model in service is doing."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamsel.compiling import Floats
from streamsel.scoring import FLOOR
from streamsel.selection.target import Classes
from streamsel.serving.costs import decide
from streamsel.serving.latest import LatestLabels

# Printing shows the shares of at most so many classes, the commonest.
MOST_SHOWN = 10
_SCORES = {"log_loss": "log loss", "accuracy": "accuracy", "roc_auc": "ROC AUC"}
_SCORES |= {"mae": "MAE", "rmse": "RMSE"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Health:
    """Scores over the latest labels, and the state of the queue. What is not known is None.

    Attributes
    ----------
    n_labels
        The number of labels that the scores are over: the latest, at most 1,000.
    log_loss, accuracy, roc_auc, mae, rmse
        Of the answers as served. A label that was never predicted is scored just before it is
        learned. With more than two classes, `roc_auc` is the mean of each against the rest.
    baseline_log_loss, baseline_accuracy, baseline_mae, baseline_rmse
        Of the best constant answer to the same labels: their class shares, median or mean.
    predicted_shares, observed_shares
        For each class, its mean probability and its share of the labels.
    median_delay, longest_delay
        How many later requests were served before a label came, for the latest 1,000.
    since_label
        The rows predicted since the last real label.
    pending, expired, defaulted, too_late
        Requests that wait; that were dropped; that were learned as `default_label`; and labels
        that came for the last two kinds.
    n_alerts
        All alerts so far, including those that `alerts` no longer lists.
    """

    n_labels: int = 0
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    roc_auc: float | None = None
    mae: float | None = None
    baseline_mae: float | None = None
    rmse: float | None = None
    baseline_rmse: float | None = None
    predicted_shares: dict[Any, float] = dataclasses.field(default_factory=dict)
    observed_shares: dict[Any, float] = dataclasses.field(default_factory=dict)
    median_delay: float | None = None
    longest_delay: int | None = None
    since_label: int = 0
    pending: int = 0
    expired: int = 0
    defaulted: int = 0
    too_late: int = 0
    n_alerts: int = 0

    def to_dict(self) -> dict[str, float]:
        """Names and plain numbers, for a metrics system. What is not known is left out."""
        flat: dict[str, float] = {}
        for name, value in vars(self).items():
            if isinstance(value, dict):
                flat |= {f"{name[:-1]}.{label}": share for label, share in value.items()}
            elif value is not None:
                flat[name] = value
        return flat

    def scores(self) -> list[tuple[str, float, float]]:
        """Each known score, as (title, the model's, the baseline's)."""
        return [
            (title, getattr(self, name), getattr(self, f"baseline_{name}", 0.5))
            for name, title in _SCORES.items()
            if getattr(self, name) is not None
        ]

    def shares(self) -> list[tuple[Any, float, float]]:
        """The commonest classes, as (label, predicted share, observed share)."""
        observed = self.observed_shares
        labels = sorted(observed, key=observed.__getitem__, reverse=True)[:MOST_SHOWN]
        return [(label, self.predicted_shares[label], observed[label]) for label in labels]

    def queue_lines(self) -> list[str]:
        """The state of the requests, in words."""
        lines = [
            f"Requests: {self.pending:,} pending, {self.expired:,} expired, "
            f"{self.defaulted:,} defaulted; {self.since_label:,} since the last label"
        ]
        if self.median_delay is not None:
            lines.append(
                f"Labels come {self.median_delay:,.0f} requests late, at most "
                f"{self.longest_delay:,}; {self.too_late:,} came too late"
            )
        return lines

    def __repr__(self) -> str:
        lines = self._table() if self.n_labels else ["No label has been scored yet"]
        return "\n".join([*lines, *self.queue_lines(), f"Alerts: {self.n_alerts:,}"])

    def _table(self) -> list[str]:
        table = [(f"Latest {self.n_labels:,} labels", "model", "baseline")]
        for title, score, baseline in self.scores():
            digits = ",.3f" if 0.01 <= baseline < 1000 else ".4g"
            table.append((f"  {title}", format(score, digits), format(baseline, digits)))
        if shares := self.shares():
            table.append(("Class shares", "predicted", "observed"))
            table += [
                (f"  {label}", f"{mean:.1%}", f"{share:.1%}") for label, mean, share in shares
            ]
        width = max(len(title) for title, _, _ in table)
        return [f"{title:<{width}}{left:>11}{right:>11}" for title, left, right in table]


def class_scores(latest: LatestLabels, shown: dict[Any, int], costs: Floats) -> dict[str, Any]:
    """Fields of `Health`. `shown` gives each class's index, in the order of `costs`."""
    order, weights = list(shown.values()), latest.weights / latest.weights.sum()
    answers = np.zeros((len(weights), len(order)))
    answers[:, : latest.answers.shape[1]] = latest.answers
    answers, labels = answers[:, order], np.argsort(order)[latest.labels.astype(np.int64)]
    shares = np.bincount(labels, weights, len(order))
    aucs = [_auc(answers[:, c], labels == c, weights) for c in np.unique(labels)]
    return {
        "log_loss": float(weights @ Classes().served_losses(answers, labels)),
        "baseline_log_loss": float(shares @ -np.log(shares.clip(FLOOR, 1))),
        "accuracy": float(np.average(decide(answers, costs) == labels, weights=latest.weights)),
        "baseline_accuracy": float(shares.max()),
        "roc_auc": float(np.mean(aucs)) if len(aucs) > 1 else None,
        "predicted_shares": dict(zip(shown, (weights @ answers).tolist())),
        "observed_shares": dict(zip(shown, shares.tolist())),
    }


def number_scores(latest: LatestLabels) -> dict[str, Any]:
    """Fields of `Health`."""
    labels, weights = latest.labels, latest.weights / latest.weights.sum()
    errors = latest.answers[:, 0] - labels
    median = np.quantile(labels, 0.5, weights=weights, method="inverted_cdf")
    return {
        "mae": float(weights @ abs(errors)),
        "baseline_mae": float(weights @ abs(labels - median)),
        "rmse": float(np.sqrt(weights @ errors**2)),
        "baseline_rmse": float(np.sqrt(weights @ (labels - weights @ labels) ** 2)),
    }


def _auc(scores: Floats, is_positive: Any, weights: Floats) -> float:
    values, ranks = np.unique(scores, return_inverse=True)
    positives = np.bincount(ranks, weights * is_positive, len(values))
    negatives = np.bincount(ranks, weights * ~is_positive, len(values))
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else 0.5
