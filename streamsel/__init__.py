"""A stream classifier that is good from the first label to the millionth."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamsel import learners, policies, protocols
    from streamsel.curves.study import learning_curves
    from streamsel.curves.table import Curves
    from streamsel.saving import load
    from streamsel.selector import Selector

__all__ = ["Curves", "Selector", "learners", "learning_curves", "load", "policies", "protocols"]

# Names load on first use, so that the command line and small programs start fast.
_HOMES: dict[str, str] = {
    "Curves": "streamsel.curves.table",
    "Selector": "streamsel.selector",
    "learning_curves": "streamsel.curves.study",
    "load": "streamsel.saving",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name in __all__:
        return importlib.import_module(f"streamsel.{name}")
    raise AttributeError(f"module 'streamsel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
