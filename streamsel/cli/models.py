"""Candidates by name."""

import inspect
import re
from collections.abc import Sequence
from typing import Any

from streamsel import learners
from streamsel.selection.defaults import default_models
from streamsel.tree import HoeffdingTreeClassifier


def by_names(names: Sequence[str]) -> dict[str, Any]:
    """New models, in this order: our learners ("naive_bayes") and the paper's ("W-RF40")."""
    known = _ours()
    if any(name.casefold() not in known for name in names):
        known |= learners.paper()  # Only now, since it imports scikit-learn.
    spellings = {name.casefold(): name for name in known}
    chosen = {}
    for given in names:
        name = spellings.get(given.casefold())
        if name is None:
            raise ValueError(f"no model is called {given!r}; choose from {', '.join(known)}")
        if name in chosen:
            raise ValueError(f"the model {name!r} is listed twice")
        chosen[name] = known[name]
    return chosen


def _ours() -> dict[str, Any]:
    models: dict[str, Any] = {**default_models(), "tree": HoeffdingTreeClassifier()}
    for name in learners.__all__:
        member = getattr(learners, name)
        if inspect.isclass(member) and not inspect.isabstract(member):
            models[re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()] = member()
    return models
