"""Write a leaf model: any object with river's `learn_one` and `predict_one` will do."""

import collections
import math

from river import base, datasets, evaluate, metrics

from streamsel.tree import HoeffdingTreeClassifier


class NearestRecent(base.Classifier):
    """Votes among the nearest of the last rows: slow alone, but a leaf needs few rows."""

    def __init__(self, memory=50, voters=5):
        self.memory, self.voters = memory, voters
        self.rows = collections.deque(maxlen=memory)

    def learn_one(self, x, y):
        self.rows.append((x, y))

    def predict_proba_one(self, x):
        def distance(row):
            return math.hypot(*(x[name] - row[0][name] for name in x))

        nearest = sorted(self.rows, key=distance)[: self.voters]
        votes = collections.Counter(y for _, y in nearest)
        return {y: count / len(nearest) for y, count in votes.items()}


for name, model in {
    "alone": NearestRecent(),
    "majority leaves": HoeffdingTreeClassifier(leaf_prediction="mc", tau=0.1),
    "as leaves": HoeffdingTreeClassifier(NearestRecent(), tau=0.1),
}.items():
    print(name, evaluate.progressive_val_score(datasets.Bananas(), model, metrics.Accuracy()))
