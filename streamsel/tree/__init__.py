"""Hoeffding trees with plug-in leaf models."""

from streamsel.tree.classifier import HoeffdingTreeClassifier

__all__ = ["HoeffdingTreeClassifier"]
