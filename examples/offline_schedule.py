"""Study labelled history offline, and let it set the hand-offs of a live Selector."""

import pandas as pd
from river import datasets

from streamsel import Selector, learners, learning_curves, policies, protocols

rows, labels = zip(*datasets.ImageSegments())
X, y = pd.DataFrame(rows), pd.Series(labels)
history, live = slice(None, 1200), slice(1200, None)

models = {"vfi": learners.VFI(), "forest": learners.Forest(seed=0)}
protocol = protocols.PowersOfTwo(folds=5, draws=4)
curves = learning_curves(models, X[history], y[history], protocol)
print(curves.summary()[["alc", "alc_64", "final"]].round(3))
print(curves.crossings())

selector = Selector(models, policy=policies.Schedule.from_curves(curves))
probabilities = selector.predict_then_learn_many(X[live], y[live])
print(f"live accuracy: {(probabilities.idxmax(axis=1) == y[live]).mean():.3f}")
for handoff in selector.handoffs:
    print(f"at {handoff.n} examples, {handoff.source} handed off to {handoff.target}")
