"""Online learners: the Selector's candidates, each also usable alone."""

from streamsel.learners.base import BlockModel, Learner

__all__ = ["BlockModel", "Learner"]
