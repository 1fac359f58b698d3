"""Online learners: the Selector's candidates, each also usable alone."""

from streamsel.learners.base import Learner
from streamsel.learners.bayes import NaiveBayes
from streamsel.learners.booster import Booster
from streamsel.learners.forest import Forest
from streamsel.learners.kernel_ridge import KernelRidge
from streamsel.learners.network import Network
from streamsel.learners.paper import C45, ADTree, paper
from streamsel.learners.protocol import BlockModel
from streamsel.learners.sparse_linear import SparseLinear
from streamsel.learners.vfi import VFI

__all__ = [
    "C45",
    "VFI",
    "ADTree",
    "BlockModel",
    "Booster",
    "Forest",
    "KernelRidge",
    "Learner",
    "NaiveBayes",
    "Network",
    "SparseLinear",
    "paper",
]
