"""Any classifier or regressor as a private copy that speaks the block protocol."""

import copy
from typing import Any

from river import base

from streamsel.learners.adapters.from_river import FromRiver
from streamsel.learners.base import BaseLearner
from streamsel.learners.protocol import BlockModel
lazy from streamsel.learners.adapters.from_sklearn import adapt_estimator


def adapt(model: Any, numeric: bool = False) -> BlockModel:
    """Return a copy of one of our, river's or scikit-learn's models, with what it knows."""
    kind = "regressor" if numeric else "classifier"
    if isinstance(model, type):
        raise TypeError(f"pass a model, not its class: {model.__name__}()")
    has_columns = isinstance(model, BaseLearner) and (model._started or model.nominal or model.text)
    is_other_kind = isinstance(model, base.Classifier if numeric else base.Regressor)
    if is_other_kind and (has_columns or not getattr(model, "learns_numbers", False)):
        raise TypeError(f"{type(model).__name__} is not a {kind}")
    if has_columns:
        return FromRiver(copy.deepcopy(model))  # It has its own idea of the columns.
    if isinstance(model, BlockModel):
        return copy.deepcopy(model)
    if hasattr(model, "learn_one") and hasattr(model, "predict_one"):
        return FromRiver(copy.deepcopy(model))
    if hasattr(model, "fit") and hasattr(model, "predict"):
        return adapt_estimator(model, kind)
    raise TypeError(f"{model!r} is not a streamsel, river or scikit-learn {kind}")
