"""Promise a delivery time with an interval, and keep the promise when roadworks begin."""

import random

from streamsel import RegressionSelector

rng, model = random.Random(0), RegressionSelector()
errors, n_kept = [], 0
for order in range(1, 6001):
    x = {
        "km": rng.uniform(1, 12),
        "vehicle": rng.choice(["bike", "van"]),
        "rain": rng.random() < 0.3,
    }
    pace = {"bike": 3.5, "van": 3.0 if order > 3000 else 2.0}[x["vehicle"]]
    minutes = 10 + pace * x["km"] * rng.lognormvariate(0, 0.3 if x["rain"] else 0.08)

    low, high = model.predict_interval_one(x, level=0.9)
    errors.append(abs(model.predict_one(x) - minutes))
    n_kept += low <= minutes <= high
    model.learn_one(x, minutes)

    if order % 1000 == 0:
        print(f"{order}: off by {sum(errors) / 1000:.1f} minutes; {n_kept / 1000:.0%} inside")
        errors, n_kept = [], 0

for rain in (False, True):
    low, high = model.predict_interval_one({"km": 8, "vehicle": "bike", "rain": rain})
    print(f"8 km by bike, {'rain' if rain else 'dry'}: {low:.0f} to {high:.0f} minutes")
