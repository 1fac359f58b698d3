"""Boullé's selective naive Bayes: feature weights from an average over feature subsets.

k of K features cost ln(K + 1) + ln C(K + k - 1, k) - sum ln P(y | x).
"""

import math

import numpy as np

from streamsel.compiling import lean_kernel
from streamsel.rows import Floats

# Searches from the empty subset, and the most forward and backward passes in each. More of either
# try more subsets and make the pause of a redraw longer.
STARTS, PASSES = 8, 5


def weigh_features(prior: Floats, evidence: Floats, weights: Floats) -> Floats:
    """Return each feature's share of the subsets tried, which count by how well they compress.

    Parameters
    ----------
    prior
        Shape (rows, classes). The log odds of each class against the row's own.
    evidence
        Shape (features, rows, classes). What each feature adds to them.
    weights
        Shape (rows,).
    """
    n_features = len(evidence)
    null_cost = _penalty(0, n_features) + _log_loss(prior, 0.0, prior, weights)
    costs = {0: null_cost}  # By subset, which has a bit for each feature.
    random = np.random.default_rng(0)
    for _ in range(STARTS):
        subset, odds = 0, prior.copy()
        for _ in range(PASSES):
            before = subset
            for sign in (1.0, -1.0):
                for j in random.permutation(n_features).tolist():
                    trial = subset ^ 1 << j
                    if (trial > subset) != (sign > 0):
                        continue
                    if trial not in costs:
                        loss = _log_loss(odds, sign, evidence[j], weights)
                        costs[trial] = _penalty(trial.bit_count(), n_features) + loss
                    if costs[trial] < costs[subset]:
                        subset = trial
                        odds += sign * evidence[j]
            if subset == before:
                break
    gains = {subset: 1 - cost / null_cost for subset, cost in costs.items() if cost < null_cost}
    shares, total = np.zeros(n_features), sum(gains.values())
    for subset, gain in gains.items():
        bits = np.frombuffer(subset.to_bytes(n_features // 8 + 1, "little"), np.uint8)
        shares += gain / total * np.unpackbits(bits, count=n_features, bitorder="little")
    shares[shares < 1 / (weights.sum() + 1)] = 0
    return shares


def _penalty(size: int, n_features: int) -> float:
    choices = math.lgamma(n_features + size) - math.lgamma(size + 1) - math.lgamma(n_features)
    return math.log(n_features + 1) + choices


@lean_kernel
def _log_loss(odds: Floats, sign: float, evidence: Floats, weights: Floats) -> float:
    """The loss under the log odds `odds + sign * evidence`."""
    loss = 0.0
    for i in range(len(odds)):
        highest = total = 0.0
        for label in range(odds.shape[1]):
            highest = max(highest, odds[i, label] + sign * evidence[i, label])
        for label in range(odds.shape[1]):
            total += math.exp(odds[i, label] + sign * evidence[i, label] - highest)
        loss += weights[i] * (highest + math.log(total))
    return loss
