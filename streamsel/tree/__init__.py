"""Hoeffding trees with plug-in leaf models."""

import importlib
from typing import TYPE_CHECKING, Any

from streamsel.tree.classifier import HoeffdingTreeClassifier

if TYPE_CHECKING:
    from streamsel.tree.on_river import RiverHoeffdingTreeClassifier

__all__ = ["HoeffdingTreeClassifier", "RiverHoeffdingTreeClassifier"]


def __getattr__(name: str) -> Any:
    if name == "RiverHoeffdingTreeClassifier":  # river's trees are slow to import.
        return getattr(importlib.import_module("streamsel.tree.on_river"), name)
    raise AttributeError(f"module 'streamsel.tree' has no attribute {name!r}")
