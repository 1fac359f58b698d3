"""Online learners: the Selector's candidates, each also usable alone."""

from streamsel.learners.base import BlockModel, Learner
from streamsel.learners.bayes import NaiveBayes
from streamsel.learners.vfi import VFI

__all__ = ["VFI", "BlockModel", "Learner", "NaiveBayes"]
