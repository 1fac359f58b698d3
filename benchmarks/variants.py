"""The default Selector with one part changed, for ablations."""

from streamsel import Selector, learners, policies
from streamsel.selection.defaults import default_models


class EqualBlend(policies.Policy):
    def review(self, curves):
        return policies.Decision({candidate.name: 1.0 for candidate in curves.candidates})


def ablations(seed: int | None = None) -> dict[str, Selector]:
    """A lone candidate sits in a Selector too, so that it is calibrated the same way."""
    names = [name for name in default_models() if name != "linear"]  # Dormant on plain tables.

    def only(kept):
        return Selector({name: default_models(seed)[name] for name in kept})

    extras = {"vfi": learners.VFI(), "naive_bayes": learners.NaiveBayes()}
    return {
        "default": Selector(seed=seed),
        "no sleep": Selector(policy=policies.Blend(sleep=False), seed=seed),
        "Switch": Selector(policy=policies.Switch(), seed=seed),
        # Under a metric other than log loss, the weights stay at the policy's priors.
        "equal blend": Selector(policy=EqualBlend(), metric="accuracy", seed=seed),
        "no recent labels": Selector(recent_labels=False, seed=seed),
        **{f"only {name}": only([name]) for name in names},
        **{f"without {name}": only(n for n in names if n != name) for name in names},
        "plus VFI and naive Bayes": Selector(only(names).models | extras),
    }
