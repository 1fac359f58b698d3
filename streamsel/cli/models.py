"""Candidates by name."""

import inspect
import re
from collections.abc import Sequence
from typing import Any

from streamsel import learners
from streamsel.cli.options import NUMERIC_METRICS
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


def check_numeric(metric: str | None, models: dict[str, Any]) -> None:
    """Refuse a metric or a model that is only for classes."""
    unfit = [name for name, model in models.items() if not getattr(model, "learns_numbers", False)]
    if metric not in (None, *NUMERIC_METRICS):
        unfit.insert(0, f"--metric {metric}")
    if unfit:
        raise ValueError(
            f"the target is read as numbers, and {unfit[0]} is for classes: choose another, or "
            "pass --task classification"
        )


def _ours() -> dict[str, Any]:
    models: dict[str, Any] = {**default_models(), "tree": HoeffdingTreeClassifier()}
    for name in learners.__all__:
        member = getattr(learners, name)
        if inspect.isclass(member) and not inspect.isabstract(member):
            models[re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()] = member()
    return models
