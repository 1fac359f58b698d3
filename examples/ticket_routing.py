"""Route support tickets to queues, from their text and whatever else they come with."""

import random

from river import metrics

from streamsel import Selector

PHRASES = {
    "billing": ["I was charged twice", "the invoice is wrong", "refund my last payment"],
    "delivery": ["my parcel has not arrived", "the courier came late", "tracking shows nothing"],
    "account": ["I cannot log in", "the reset link has expired", "change my email address"],
}
OPENINGS = ["Hello,", "Hi team,", "Urgent:", "Sorry to bother you, but", ""]
CLOSINGS = ["Thanks!", "Please help.", "This is the second time.", ""]


def tickets(count):
    """Made-up tickets. Those of large customers go to their own queue, whatever they say."""
    rng = random.Random(0)
    for _ in range(count):
        queue, plan = rng.choice(list(PHRASES)), rng.choices(["free", "enterprise"], [9, 1])[0]
        parts = rng.choice(OPENINGS), rng.choice(PHRASES[queue]) + ".", rng.choice(CLOSINGS)
        ticket = {
            "message": " ".join(parts),
            "sent": f"2026-03-{rng.randint(1, 31):02}T{rng.randrange(24):02}:15:00+01:00",
            "tags": rng.sample(["mobile", "web", "newsletter"], 2),
            "customer": {"plan": plan, "orders": rng.randrange(20)},
        }
        yield ticket, "key accounts" if plan == "enterprise" else queue


model, accuracy = Selector(), metrics.Accuracy()
for n, (ticket, queue) in enumerate(tickets(1000), start=1):
    routed = model.serve(ticket)
    accuracy.update(queue, routed.prediction)
    model.feedback(routed.id, queue)  # An agent confirms the queue, or corrects it.
    if n in (30, 100, 300, 1000):
        print(f"{n:>5} tickets: {accuracy.get():.0%} routed correctly so far")

print(
    model.predict_one({"message": "Why were two payments charged?", "customer": {"plan": "free"}})
)
