"""Metrics of probabilities and numbers, fast enough to call at every size of every draw."""

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.rows import Floats, Integers
from streamsel.scoring import NO_ANSWER, predicted_classes, total_log_loss


class Scorer:
    """The labels of some test rows. Each method scores probabilities of shape (rows, classes)."""

    def __init__(self, labels: Integers, n_classes: int) -> None:
        self.labels = labels
        self.counts = np.bincount(labels, minlength=n_classes)
        present = np.flatnonzero(self.counts).tolist()
        ranked = [] if len(present) < 2 else [1] if n_classes == 2 else present
        self._one_against_rest = {k: (labels == k, labels != k) for k in ranked}

    def roc_auc(self, probabilities: Floats) -> float:
        """Each class against the rest, averaged; NaN if the test rows hold one class."""
        total = 0.0
        for k, (positive, negative) in self._one_against_rest.items():
            positives, negatives = probabilities[:, k][positive], probabilities[:, k][negative]
            positives.sort()
            negatives.sort()
            total += _share_in_order(positives, negatives)
        return total / len(self._one_against_rest) if self._one_against_rest else np.nan

    def log_loss(self, probabilities: Floats) -> float:
        return total_log_loss(probabilities, self.labels) / len(self.labels)

    def accuracy(self, probabilities: Floats) -> float:
        hits, _ = self._count_hits(probabilities)
        return float(hits.sum() / len(self.labels))

    def balanced_accuracy(self, probabilities: Floats) -> float:
        hits, _ = self._count_hits(probabilities)
        present = self.counts > 0
        return float(np.mean(hits[present] / self.counts[present]))

    def f1_macro(self, probabilities: Floats) -> float:
        hits, predicted = self._count_hits(probabilities)
        totals = self.counts + predicted
        return float(np.mean(2 * hits[totals > 0] / totals[totals > 0]))

    def _count_hits(self, probabilities: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Hits and predictions by class. With no preference anywhere, those of a fair guess."""
        n_classes = len(self.counts)
        if probabilities.min() == probabilities.max():
            return self.counts / n_classes, np.full(n_classes, len(self.labels) / n_classes)
        predicted = predicted_classes(probabilities)
        hits = np.bincount(predicted[predicted == self.labels], minlength=n_classes)
        return hits, np.bincount(predicted[predicted != NO_ANSWER], minlength=n_classes)


class NumberScorer:
    """The numbers of some test rows. Each method scores answers of shape (rows, 1)."""

    def __init__(self, labels: Floats) -> None:
        self.labels = labels

    def mae(self, answers: Floats) -> float:
        return float(np.abs(answers[:, 0] - self.labels).mean())

    def rmse(self, answers: Floats) -> float:
        return float(np.sqrt(np.square(answers[:, 0] - self.labels).mean()))


@lean_kernel
def _share_in_order(positives: Floats, negatives: Floats) -> float:
    """The share of pairs whose positive scores higher, a tie counting half. Both are sorted."""
    below = not_above = total = 0
    for score in positives:
        while below < len(negatives) and negatives[below] < score:
            below += 1
        while not_above < len(negatives) and negatives[not_above] <= score:
            not_above += 1
        total += below + not_above
    return total / (2 * len(positives) * len(negatives))
