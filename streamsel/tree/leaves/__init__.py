"""The kinds of leaf. Each is a `Store` with a kernel that predicts and learns a row in a leaf."""

from streamsel.tree.leaves.bayes import BayesLeaves
from streamsel.tree.leaves.linear import LinearLeaves
from streamsel.tree.leaves.majority import MajorityLeaves
from streamsel.tree.leaves.plug_in import PlugInLeaves

__all__ = ["BayesLeaves", "LinearLeaves", "MajorityLeaves", "PlugInLeaves"]
