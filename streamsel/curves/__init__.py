"""Learning curves: their table, offline studies, forecasts, plots and the report."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamsel.curves.table import Curves

__all__ = ["Curves"]


def __getattr__(name: str) -> Any:
    if name == "Curves":  # On first use, because it needs pandas.
        from streamsel.curves.table import Curves

        return Curves
    raise AttributeError(f"module 'streamsel.curves' has no attribute {name!r}")
