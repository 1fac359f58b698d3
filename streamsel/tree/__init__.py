"""Hoeffding trees with plug-in leaf models."""

from streamsel.tree.classifier import HoeffdingTreeClassifier
lazy from streamsel.tree.on_river import RiverHoeffdingTreeClassifier

__all__ = ["HoeffdingTreeClassifier", "RiverHoeffdingTreeClassifier"]
