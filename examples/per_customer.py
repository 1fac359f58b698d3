"""One model per customer, each started from a model of the earlier customers' rows."""

import tempfile
from pathlib import Path

from river import datasets, evaluate, metrics

import streamsel
from streamsel import Selector

rows = list(datasets.Phishing())
parent = Selector()
for x, y in rows[:950]:
    parent.learn_one(x, y)

customers = {
    "typical": rows[950:1050],
    # This one says "safe" and "block", and has its own idea of which sites to block.
    "strict": [(x, "block" if y or not x["https"] else "safe") for x, y in rows[1050:1150]],
    "contrary": [(x, not y) for x, y in rows[1150:]],
}
template, models = Selector(prior=parent), {}
for name, own_rows in customers.items():
    models[name] = model = template.clone()
    warm = evaluate.progressive_val_score(own_rows, model, metrics.Accuracy())
    cold = evaluate.progressive_val_score(own_rows, Selector(), metrics.Accuracy())
    print(f"{name}: {warm.get():.0%} right, {cold.get():.0%} from nothing; led by {model.leader}")

with tempfile.TemporaryDirectory() as folder:
    parent.save(Path(folder, "parent"))
    for name, model in models.items():
        model.save(Path(folder, name), with_prior=False)

    parent = streamsel.load(Path(folder, "parent"))
    models = {name: streamsel.load(Path(folder, name), prior=parent) for name in customers}
    print({path.name: f"{path.stat().st_size // 1000} kB" for path in Path(folder).iterdir()})
