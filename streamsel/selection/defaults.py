"""The default candidates, which learn classes or numbers."""

from typing import Any

from streamsel.learners import Booster, Forest, KernelRidge, Learner, Network, SparseLinear
from streamsel.learners.ids.statistics import IdStatistics
from streamsel.selection.candidate import DENSE, SPARSE, Candidate


def default_models(seed: int | None = None) -> dict[str, Learner]:
    """The default candidates, from early to late."""
    seed = seed or 0
    return {
        "linear": SparseLinear(),
        "kernel": KernelRidge(window=384, forget=False),
        "recent": Forest(n_trees=8, window=64, seed=3 * seed),
        "forest": Forest(n_trees=16, window=16_384, seed=3 * seed + 1),
        "network": Network(seed=3 * seed + 2),
        "booster": Booster(seed=seed),
    }


def default_candidates(seed: int | None) -> list[Candidate]:
    defaults: dict[str, Any] = default_models(seed)
    defaults["booster"] = IdStatistics(defaults["booster"])
    return [
        Candidate(name, one, needs=SPARSE if name == "linear" else DENSE)
        for name, one in defaults.items()
    ]
