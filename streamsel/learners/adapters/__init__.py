"""Any classifier as a private copy that speaks the block protocol."""

import copy
from typing import Any

from streamsel.learners.adapters.from_river import FromRiver
from streamsel.learners.base import Learner
from streamsel.learners.protocol import BlockModel
lazy from streamsel.learners.adapters.from_sklearn import adapt_estimator


def adapt(model: Any) -> BlockModel:
    """Return a copy of one of our, river's or scikit-learn's classifiers, with what it knows."""
    if isinstance(model, type):
        raise TypeError(f"pass a model, not its class: {model.__name__}()")
    if isinstance(model, Learner) and (model._started or model.nominal or model.text):
        return FromRiver(copy.deepcopy(model))  # It has its own idea of the columns.
    if isinstance(model, BlockModel):
        return copy.deepcopy(model)
    if hasattr(model, "learn_one") and hasattr(model, "predict_one"):
        return FromRiver(copy.deepcopy(model))
    if hasattr(model, "fit") and hasattr(model, "predict"):
        return adapt_estimator(model)
    raise TypeError(f"{model!r} is not a streamsel, river or scikit-learn classifier")
