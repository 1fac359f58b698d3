"""A fraud service through its life: warm start, nightly labels, a broken feature, a restart."""

import logging
import random
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from streamsel import Selector, load

PAYMENTS_A_DAY = 500
rng = random.Random(0)
logging.basicConfig(stream=sys.stdout, format="%(levelname)s %(message)s")


def payment():
    amount, abroad = rng.lognormvariate(3.5, 1), rng.random() < 0.2
    risk = 0.005 + 0.3 * (amount > 150) + 0.4 * (abroad and amount > 60)
    x = {"amount": amount, "abroad": abroad, "shop": rng.choice(["food", "fuel", "travel"])}
    return x, "fraud" if rng.random() < risk else "fine"


# Only frauds are ever reported. A payment with no report after three days was fine.
model = Selector(costs={"fraud": 10}, label_wait=timedelta(days=3), default_label="fine")
past_payments, past_labels = zip(*(payment() for _ in range(3000)))
model.learn_many(list(past_payments), list(past_labels))

for day in range(14):
    frauds, flagged = [], 0
    for k in range(PAYMENTS_A_DAY):
        x, label = payment()
        if day == 7:  # For one day, a release upstream sends cents.
            x["amount"] *= 100
        at = datetime(2026, 3, 1) + timedelta(days=day + k / PAYMENTS_A_DAY)
        ticket = model.serve(x, id=f"{day}-{k}", at=at)
        flagged += ticket.prediction == "fraud"
        if label == "fraud":
            frauds.append(ticket.id)
    if day == 8:
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.streamsel"))
            model = load(Path(folder, "model.streamsel"))
        print(f"Restarted with {model.pending:,} requests waiting")
    for id in frauds:
        model.feedback(id, "fraud")
    print(f"Day {day}: {flagged} flagged, {len(frauds)} frauds, AUC {model.health.roc_auc:.2f}")

print(model.health)
