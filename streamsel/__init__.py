"""A stream classifier that is good from the first label to the millionth."""

# Names load on first use, so that the command line and small programs start fast.
lazy from streamsel import learners, policies, protocols
lazy from streamsel.curves.curves import Curves
lazy from streamsel.curves.study import learning_curves
lazy from streamsel.regression import RegressionSelector
lazy from streamsel.saving import load
lazy from streamsel.selector import Selector
lazy from streamsel.warming import warm_up

__version__ = "0.2.0"

__all__ = [
    "Curves",
    "RegressionSelector",
    "Selector",
    "learners",
    "learning_curves",
    "load",
    "policies",
    "protocols",
    "warm_up",
]
