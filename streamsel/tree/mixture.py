"""How a leaf mixes its model's probabilities with a fallback's, by their record there."""

import math

from streamsel.compiling import Floats, Reals, Record, lean_kernel

# A longer step turns to the better of the two sooner, and is noisier.
STEP = 0.1
# The bound on a leaf's trust: a higher one mixes in less of the worse of the two, and turns later.
MOST_TRUST = 6.0
# Keeps a row that both got badly wrong from swinging the trust.
LEAST_PROBABILITY = 0.01


@lean_kernel
def model_share(node: Record) -> float:
    """The model's share of the mixture."""
    return 1 / (1 + math.exp(-node["trust"]))


@lean_kernel
def mix(own: Reals, fallback: Reals, share: float, out: Floats) -> None:
    """Fill `out`, which may be `fallback` itself, with the mixture."""
    total = 0.0
    for k in range(len(out)):
        out[k] = share * own[k] + (1 - share) * fallback[k]
        total += out[k]
    for k in range(len(out)):
        out[k] /= total


@lean_kernel
def update_trust(node: Record, share: float, own: float, fallback: float, weight: float) -> None:
    """An exponentiated-gradient step, given the probability that each gave the true class."""
    gradient = (own - fallback) / (share * own + (1 - share) * fallback + LEAST_PROBABILITY)
    trust = node["trust"] + STEP * gradient * (weight if weight < 1 else 1.0)
    node["trust"] = trust if abs(trust) < MOST_TRUST else math.copysign(MOST_TRUST, trust)
