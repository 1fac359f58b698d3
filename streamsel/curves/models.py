"""Untrained, seeded copies of a study's models."""

import copy
from collections.abc import Iterator
from typing import Any

from river import base
lazy from sklearn.base import clone

from streamsel.learners.adapters import adapt
from streamsel.learners.protocol import BlockModel
lazy from streamsel.learners.adapters.from_sklearn import FromSklearn

SEEDS = ("seed", "random_state")
SIGNS = ("clone", "get_params", "get_n_splits")
# Steps that address the user's columns, and so would misread one-hot ones.
PICKERS = {"ColumnTransformer", "Discard", "FrozenEstimator", "FuncTransformer", "Select"}


class Template:
    """Makes copies of a model that have learned nothing: what it knows may be the test rows.

    A seed that the user left open is filled in, or else no study could be repeated.

    Attributes
    ----------
    could_use_one_hot
        It is given the user's own values, and one-hot ones would mean the same to it.
    """

    def __init__(self, model: Any, numeric: bool = False) -> None:
        adapt(model, numeric)  # Refuses a model for the other task.
        self._numeric = numeric
        self._model = copy.deepcopy(_clone(model))
        parts = list(_parts(self._model, set()))
        self._open_seeds = [
            (p, name) for p in parts for name in SEEDS if vars(p).get(name, 0) is None
        ]
        picks = any(type(part).__name__ in PICKERS for part in parts)
        self.could_use_one_hot = not (
            picks or isinstance(model, BlockModel) or self.make(0).reads_values
        )

    def settings(self, seed: int) -> Any:
        """A copy of the user's model."""
        model = self._model
        if self._open_seeds:
            model, seeds = copy.deepcopy((model, self._open_seeds))
            for owner, name in seeds:
                setattr(owner, name, seed)
        return _clone(model)

    def make(self, seed: int, one_hot: bool = False, sparse: bool = False) -> BlockModel:
        """The same as a `BlockModel`. `one_hot` and `sparse` are as in `FromSklearn`."""
        model = self.settings(seed)
        if isinstance(model, BlockModel):
            return model
        if not _is_sklearn(model):
            return adapt(model, self._numeric)
        return FromSklearn(model, one_hot, streaming=False, sparse=sparse)


def is_regressor(model: Any) -> bool:
    if hasattr(model, "__sklearn_tags__") and not isinstance(model, type):
        return bool(model.__sklearn_tags__().estimator_type == "regressor")
    return isinstance(model, base.Regressor)


def _is_sklearn(model: Any) -> bool:
    return not isinstance(model, BlockModel) and not hasattr(model, "learn_one")


def _clone(model: Any) -> Any:
    if _is_sklearn(model):
        return clone(model, safe=False)
    return model.clone() if hasattr(model, "clone") else copy.deepcopy(model)


def _parts(part: Any, visited: set[int]) -> Iterator[Any]:
    """A model, and the models and splitters inside it."""
    if id(part) in visited or isinstance(part, type):
        return
    visited.add(id(part))
    if isinstance(part, dict | list | tuple):
        inner = part.values() if isinstance(part, dict) else part
    elif hasattr(part, "__dict__") and any(hasattr(type(part), sign) for sign in SIGNS):
        yield part
        inner = vars(part).values()
    else:
        return
    for child in inner:
        yield from _parts(child, visited)
