"""Answer now, learn when the label comes, and restart in between."""

import random
import tempfile
from pathlib import Path

from river import datasets, metrics

from streamsel import Selector, load

model, accuracy = Selector(classes=[False, True]), metrics.Accuracy()
rng, on_their_way = random.Random(0), []
for request, (x, y) in enumerate(datasets.Phishing()):
    ticket = model.serve(x, id=request)
    accuracy.update(y, ticket.prediction)
    on_their_way.append((ticket.id, y))
    if len(on_their_way) > 50:  # Labels come about 50 requests late, in any order.
        model.feedback(*on_their_way.pop(rng.randrange(len(on_their_way))))

    if request == 600:
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.streamsel"))
            model = load(Path(folder, "model.streamsel"))
        print(f"Restarted with {model.pending} requests waiting for their labels")

print(f"{accuracy}, from {model.n_seen} labels")
