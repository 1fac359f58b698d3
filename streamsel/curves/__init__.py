"""Learning curves: their table, offline studies, forecasts, plots and the report."""

lazy from streamsel.curves.table import Curves

__all__ = ["Curves"]
