"""The public type: a table of curves that can also draw itself and write its report."""

import os

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamsel.curves import page
from streamsel.curves.answers import Costs
from streamsel.curves.findings import Findings
from streamsel.curves.table import CurveTable
from streamsel.saving.atomic import atomic_write
lazy from streamsel.curves import plots
lazy from streamsel.curves.report import render


class Curves(CurveTable):
    """Scores of several models at several training sizes.

    Parameters
    ----------
    frame
        One row per score, with the columns dataset, model, run, n, metric and value. It may also
        have `stderr` (for curves of one run), `failure` (why a value is NaN), `fold` (runs of
        one fold share their test rows) and `rows` (the size of the data set).
    handoffs
        Records with `n`, `source`, `target` and `reason`, which `plot` marks.
    metric
        The metric that the methods read. By default, the first in the frame.
    bigger_is_better
        The direction of a metric whose name streamsel does not know.

    Examples
    --------
    >>> import pandas as pd
    >>> scores = {"early": [0.7, 0.8, 0.8], "late": [0.5, 0.7, 0.9]}
    >>> rows = [
    ...     ("toy", model, 0, n, "roc_auc", value)
    ...     for model in scores
    ...     for n, value in zip([4, 16, 64], scores[model])
    ... ]
    >>> columns = ["dataset", "model", "run", "n", "metric", "value"]
    >>> curves = Curves(pd.DataFrame(rows, columns=columns))
    >>> curves.summary()[["alc", "final"]]  # doctest: +NORMALIZE_WHITESPACE
            alc  final
    model
    early  0.55    0.8
    late   0.40    0.9
    >>> curves.schedule()
    {0: 'early', 32: 'late'}
    """

    def _repr_html_(self) -> str:
        findings = Findings(self)
        summary = findings.section("summary")
        table = page.table(summary.cells, summary.meanings) if summary else ""
        return page.answer(findings.answer) + table

    def plot(
        self, metric: str | None = None, level: float = 0.95, ax: Axes | None = None
    ) -> Figure:
        """Mean curves with confidence bands on a log2 axis, one panel per data set."""
        return plots.plot_curves(self.select(metric=metric), level, ax)

    def plot_alc(self, metric: str | None = None, ax: Axes | None = None) -> Figure:
        """A box plot of each model's ALC: over data sets, or over runs if there is one set."""
        return plots.plot_alc(self.select(metric=metric), ax)

    def plot_tradeoff(self, metric: str | None = None, ax: Axes | None = None) -> Figure:
        """Each model's ALC up to 64 examples against its final score."""
        return plots.plot_tradeoff(self.select(metric=metric), ax)

    def report(
        self,
        path: str | os.PathLike[str],
        method: str = "",
        goal: float | None = None,
        costs: tuple[float, float, float] | None = None,
    ) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path
            The file.
        method
            A note on how the study was run.
        goal
            A score: the page says how many labels it needs.
        costs
            The price of a new label, the price of an error and the number of predictions: the page
            says which size is cheapest. The table's own labels are free.
        """
        text = render(Findings(self, goal, None if costs is None else Costs(*costs)), method)
        with atomic_write(path, "w", encoding="utf-8") as file:
            file.write(text)
