"""A user's own learner and policy. The frozen samples pickle them under this module's name."""

import numpy as np

from streamsel import learners, policies
from streamsel.learners.refitted import Refitted
from streamsel.rows import widen


class ClassShares(learners.Learner):
    def __init__(self, classes=None, nominal=None):
        super().__init__(classes, nominal)
        self._counts = np.zeros(0)

    def reshape(self, schema):
        self._counts = widen(self._counts, (len(schema.classes),), fill=1)

    def predict_block(self, block, out):
        counts = self._counts[: out.shape[1]]
        out[:] = counts / counts.sum()

    def learn_block(self, block, out):
        for i in range(len(block)):
            if len(out):
                self.predict_block(block.slice(i, i + 1), out[i : i + 1])
            self._counts[block.labels[i]] += block.weights[i]


class RefittedShares(Refitted):
    def fit(self, block, schema):
        self.counts = np.bincount(block.labels, block.weights, len(schema.classes)) + 1

    def predict_fitted(self, block, out):
        out[:] = self.counts / self.counts.sum()


class BestLately(policies.Policy):
    def review(self, curves):
        best = min(curves.candidates, key=lambda one: one.recent.value)
        return policies.Decision({one.name: float(one is best) for one in curves.candidates})
