"""Route support tickets to queues, from their text and whatever else they come with."""

import random

from river import metrics

from streamsel import Selector

PHRASES = {
    "billing": ["I was charged twice for", "the invoice is wrong for", "refund my payment for"],
    "delivery": ["no parcel came with", "the courier has lost", "tracking shows nothing for"],
    "account": ["I cannot log in to see", "my password fails, so I miss", "my profile hides"],
}
THINGS = ["the lamp", "my order", "two chairs", "a gift", "the blue kettle", "last week's books"]
OPENINGS = ["Hello,", "Hi team,", "Urgent:", "Sorry to bother you, but", ""]
CLOSINGS = ["Thanks!", "Please help.", "This is the second time.", ""]


def tickets(count):
    """Made-up tickets, each with its queue."""
    rng = random.Random(0)
    for _ in range(count):
        queue = rng.choice(list(PHRASES))
        opening, phrase, thing = map(rng.choice, [OPENINGS, PHRASES[queue], THINGS])
        ticket = {
            "message": f"{opening} {phrase} {thing} #{rng.randrange(9999)}. {rng.choice(CLOSINGS)}",
            "sent": f"2026-03-{rng.randint(1, 31):02}T{rng.randrange(24):02}:15:00+01:00",
            "tags": rng.sample(["mobile", "web", "newsletter"], 2),
            "customer": {"plan": rng.choice(["free", "paid"]), "orders": rng.randrange(20)},
        }
        yield ticket, queue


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
