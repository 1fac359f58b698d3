"""The figures: curves, their forecast, the ALC box plot, and early against final score."""

import functools
import math
from typing import Any

import numpy as np
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamsel.curves import summary
from streamsel.curves.annotations import escape_math, mark_handoffs, name_points
from streamsel.curves.forecast import Outlook
from streamsel.curves.grid import Grid
from streamsel.curves.table import CurveTable, check_level

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777"]
DASHES = ["-", "--", ":", "-."]
# In inches. A figure narrower than `LEGEND_BESIDE` has its legend under it.
WIDTH, LEGEND_BESIDE = 8.0, 6.0
# A forecast shows the measured sizes from this many times below the largest.
FORECAST_HISTORY = 16
# The size from which the points of a live curve rest on enough examples to set the axis.
STEADY = 32


def plot_curves(
    curves: CurveTable, level: float = 0.95, ax: Axes | None = None, width: float = WIDTH
) -> Figure:
    """One panel per data set."""
    check_level(level)
    grids, metric = curves.grids(), curves.describe_metric()
    if ax is not None and len(grids) > 1:
        raise ValueError("one `ax` holds one data set: choose it with `select(datasets=...)`")
    models = list(dict.fromkeys(model for grid in grids.values() for model in grid.models))
    panels = [ax] if ax is not None else _panels(len(grids), width)
    for panel in panels:
        _label_size_axes(panel, metric.title)
    lines = {}
    for panel, (dataset, grid) in zip(panels, grids.items()):
        for k, model in enumerate(grid.models):
            means, margin = grid.means[k], grid.margin(k, level)
            style = _style(model, models)
            marker = "o" if len(grid.sizes) < 25 else ""
            (lines[model],) = panel.plot(
                grid.sizes, means, marker=marker, markersize=3, label=escape_math(model), **style
            )
            band = np.array([means - margin, means + margin])
            band = metric.sign * np.fmin(metric.sign * band, metric.sign * metric.perfect)
            band[:, np.isnan(means) | ~_steady(grid)] = np.nan
            panel.fill_between(grid.sizes, *band, color=style["color"], alpha=0.13, linewidth=0)
        _fit_to_means(panel, grid)
        if len(grids) > 1:
            panel.set_title(escape_math(dataset))
    _add_legend(panels[0], lines, inside=ax is not None)
    mark_handoffs(panels[0], curves.handoffs)
    return _figure(panels[0])


def plot_forecast(
    grid: Grid, winner: int, owned: int, largest: int, goal: float | None, width: float = WIDTH
) -> Figure:
    """The end of each curve and its expected course to `largest`, with the winner's interval."""
    [ax], lines = _panels(1, width), {}
    _label_size_axes(ax, grid.metric.title)
    shown = grid.sizes >= min(grid.sizes[grid.last] / FORECAST_HISTORY, grid.sizes[-3])
    for k, model in enumerate(grid.models):
        outlook, style = Outlook(grid, k, 0.9), _style(model, grid.models)
        style["linestyle"] = "-"
        (lines[model],) = ax.plot(grid.sizes[shown], grid.means[k, shown], **style)
        if len(outlook.sizes) > 2:
            sizes = np.geomspace(outlook.sizes[-1], largest)
            expected, low, high = outlook.scores(sizes)
            ax.plot(sizes, expected, **style)[0].set_linestyle("--")
            if k == winner:
                ax.fill_between(sizes, low, high, color=style["color"], alpha=0.15, linewidth=0)
    lines[f"{owned:,} labels"] = ax.axvline(owned, color="#555555", linewidth=1, linestyle=":")
    if goal is not None:
        lines["the goal"] = ax.axhline(goal, color="#555555", linewidth=1, linestyle="-.")
    _add_legend(ax, lines, inside=False)
    return _figure(ax)


def plot_alc(curves: CurveTable, ax: Axes | None = None, width: float = WIDTH) -> Figure:
    """A box of ALC values for each model, the best on top."""
    grids, order = list(curves.grids().values()), curves.summary().sort_values("rank").index
    if len(grids) == 1:
        areas = [summary.areas(grids[0], grids[0].models.index(model)) for model in order]
    else:
        table = curves.summary(by_dataset=True)
        areas = [table.xs(model, level="model")["alc"].to_numpy() for model in order]
    ax = ax or pyplot.subplots(figsize=(width, 1.2 + 0.33 * len(areas)), layout="constrained")[1]
    if areas:
        ax.boxplot(
            [values[~np.isnan(values)] for values in areas],
            tick_labels=[escape_math(model) for model in order],
            orientation="horizontal",
            widths=0.55,
            medianprops={"color": COLOURS[1], "linewidth": 2},
            flierprops={"markersize": 3},
        )
    ax.invert_yaxis()
    _label_axes(ax, f"ALC of each {'run' if len(grids) == 1 else 'data set'}", "")
    return _figure(ax)


def plot_tradeoff(curves: CurveTable, ax: Axes | None = None, width: float = WIDTH) -> Figure:
    """Each model's ALC to 64 examples against its final score."""
    ax, table = ax or _panels(1, width)[0], curves.summary()
    points = table[["alc_64", "final"]].dropna()
    ax.margins(0.15)
    colours = [_style(model, list(table.index))["color"] for model in points.index]
    ax.scatter(points["alc_64"], points["final"], color=colours, zorder=3)
    _label_axes(ax, "ALC up to 64 examples", f"final {curves.describe_metric().title}")
    name_points(ax, points)
    return _figure(ax)


def _panels(count: int, width: float) -> list[Axes]:
    columns = max(1, min(count, 3))
    rows = max(1, math.ceil(count / columns))
    size = (width, 4.5) if count <= 1 else (4 * columns + 1.5, 3.2 * rows)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, k + 1) for k in range(max(count, 1))]


def _add_legend(ax: Axes, lines: dict[Any, Any], inside: bool) -> None:
    if not lines:
        return
    figure, entries = _figure(ax), (list(lines.values()), list(map(escape_math, lines)))
    if inside:
        ax.legend(*entries, frameon=False)
    elif figure.get_figwidth() < LEGEND_BESIDE:
        figure.set_figheight(3.3 + 0.22 * math.ceil(len(lines) / 2))
        figure.legend(*entries, frameon=False, loc="outside lower center", ncols=2)
    else:
        figure.legend(
            *entries, frameon=False, loc="outside right upper", ncols=len(lines) // 19 + 1
        )


def _figure(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert isinstance(figure, Figure)
    vars(figure)["_repr_mimebundle_"] = functools.partial(_show_once, figure)
    return figure


def _show_once(figure: Figure, **_: Any) -> None:
    """A notebook calls this as it shows a figure, and would show an open one again later."""
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)


def _style(model: Any, models: list[Any]) -> dict[str, Any]:
    if model == "selector":
        return {"color": "black", "linewidth": 2.4, "zorder": 3}
    turn, colour = divmod(
        [name for name in models if name != "selector"].index(model), len(COLOURS)
    )
    return {"color": COLOURS[colour], "linestyle": DASHES[turn % len(DASHES)], "linewidth": 1.6}


def _steady(grid: Grid) -> Any:
    """Which sizes to trust: not a long stream's first few, whose bands would hide every curve."""
    long_stream = grid.given_stderr.any() and grid.sizes[-1] >= 8 * STEADY
    return grid.sizes >= (STEADY if long_stream else 0)


def _fit_to_means(ax: Axes, grid: Grid) -> None:
    """Wide bands, or a stream's scores on its first few examples, would flatten every curve."""
    means = grid.means[:, _steady(grid)]
    scores = means[np.isfinite(means)]
    if len(scores) and (room := 0.15 * np.ptp(scores)):
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, scores.min() - room), min(high, scores.max() + room))


def _label_size_axes(ax: Axes, metric: str) -> None:
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    if _figure(ax).get_figwidth() < LEGEND_BESIDE:
        ax.xaxis.set_major_locator(ticker.LogLocator(base=2, numticks=6))
    _label_axes(ax, "training examples", metric)


def _label_axes(ax: Axes, x_label: str, y_label: str) -> None:
    ax.set(xlabel=escape_math(x_label), ylabel=escape_math(y_label), axisbelow=True)
    ax.grid(color="#e8e8e8")
    ax.spines[["top", "right"]].set_visible(False)
