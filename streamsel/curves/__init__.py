"""Learning curves: their table, offline studies, forecasts, plots and the report."""

lazy from streamsel.curves.curves import Curves

__all__ = ["Curves"]
