"""Useful answers from the first few labels, and the hand-off as more arrive."""

from river import datasets, metrics

from streamsel import Selector

model = Selector(classes=[False, True])
accuracy = metrics.Accuracy()
for n, (x, y) in enumerate(datasets.Bananas(), start=1):
    accuracy.update(y, model.predict_one(x))
    model.learn_one(x, y)
    if n in (16, 64, 256, 1024, 4096):
        print(f"{n:>5} labels: accuracy so far {accuracy.get():.1%}, leader {model.leader}")

for handoff in model.handoffs:
    print(f"At {handoff.n}, {handoff.source} -> {handoff.target}: {handoff.reason}")
