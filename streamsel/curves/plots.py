"""The figures: curves with bands, the ALC box plot, and early against final score."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from streamsel.curves.grid import Grid
from streamsel.curves.metrics import Metric
from streamsel.rows import Floats

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777"]
DASHES = ["-", "--", ":", "-."]
MOST_NAMED_HANDOFFS = 8
# The size from which the points of a live curve rest on enough examples to set the axis.
STEADY = 32
# Heights to try for the name of a point, in points above it.
RISES = [-3, 3, -8, 12, -17, 22, -27, 32, -37]


def draw_curves(
    grids: dict[Any, Grid], metric: Metric, handoffs: Sequence[Any], level: float, ax: Axes | None
) -> Figure:
    """One panel per data set."""
    if ax is not None and len(grids) > 1:
        raise ValueError("one `ax` holds one data set: choose it with `select(datasets=...)`")
    models = list(dict.fromkeys(model for grid in grids.values() for model in grid.models))
    panels = [ax] if ax is not None else _panels(len(grids))
    for panel in panels:
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
        _dress(panel, "training examples", metric.title)
    lines = {}
    for panel, (dataset, grid) in zip(panels, grids.items()):
        for k, model in enumerate(grid.models):
            means, margin = grid.means[k], grid.margin(k, level)
            style = _style(model, models)
            marker = "o" if len(grid.sizes) < 25 else ""
            (lines[model],) = panel.plot(
                grid.sizes, means, marker=marker, markersize=3, label=_plain(model), **style
            )
            band = np.array([means - margin, means + margin])
            band = metric.sign * np.fmin(metric.sign * band, metric.sign * metric.perfect)
            band[:, np.isnan(means) | ~_steady(grid)] = np.nan
            panel.fill_between(grid.sizes, *band, color=style["color"], alpha=0.13, linewidth=0)
        _fit_to_means(panel, grid)
        if len(grids) > 1:
            panel.set_title(_plain(dataset))
    _mark(panels[0], handoffs)
    figure = _figure(panels[0])
    entries = list(lines.values()), [_plain(model) for model in lines]
    if lines and ax is not None:
        ax.legend(*entries, frameon=False)
    elif lines:
        figure.legend(
            *entries, frameon=False, loc="outside right upper", ncols=len(lines) // 19 + 1
        )
    return figure


def draw_areas(areas: dict[Any, Floats], unit: str, ax: Axes | None) -> Figure:
    """A box of ALC values for each model, the first on top."""
    ax = ax or pyplot.subplots(figsize=(7.5, 1.2 + 0.33 * len(areas)), layout="constrained")[1]
    if areas:
        ax.boxplot(
            [values[~np.isnan(values)] for values in areas.values()],
            tick_labels=[_plain(model) for model in areas],
            orientation="horizontal",
            widths=0.55,
            medianprops={"color": COLOURS[1], "linewidth": 2},
            flierprops={"markersize": 3},
        )
    ax.invert_yaxis()
    _dress(ax, f"area under the learning curve (ALC) of each {unit}", "")
    return _figure(ax)


def draw_tradeoff(summary: pd.DataFrame, metric: Metric, ax: Axes | None) -> Figure:
    """Each model's ALC to 64 examples against its final score."""
    ax = ax or _panels(1)[0]
    points = summary[["alc_64", "final"]].dropna()
    ax.margins(0.15)
    colours = [_style(model, list(summary.index))["color"] for model in points.index]
    ax.scatter(points["alc_64"], points["final"], color=colours, zorder=3)
    _dress(ax, "ALC up to 64 examples", f"final {metric.title}")
    _name_points(ax, points)
    return _figure(ax)


def _name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Put each name in the nearest place where it covers no point and no other name."""
    _figure(ax).draw_without_rendering()
    centres = ax.transData.transform(points.to_numpy(float))
    taken = [Bbox([centre - 4, centre + 4]) for centre in centres]
    for model, point in zip(points.index, points.itertuples(index=False)):
        name = ax.annotate(_plain(model), point, (0, 0), textcoords="offset points", fontsize=9)
        for rise, side in itertools.product(RISES, (6, -6)):
            name.set(position=(side, rise), horizontalalignment="left" if side > 0 else "right")
            if not name.get_window_extent().count_overlaps(taken):
                break
        taken.append(name.get_window_extent())
        if abs(rise) > 8:
            line = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.6}
            ax.annotate("", point, (side, rise + 3), textcoords="offset points", arrowprops=line)


def _panels(count: int) -> list[Axes]:
    columns = max(1, min(count, 3))
    rows = max(1, math.ceil(count / columns))
    size = (8, 4.5) if count <= 1 else (4 * columns + 1.5, 3.2 * rows)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(rows, columns, k + 1) for k in range(max(count, 1))]


def _figure(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert isinstance(figure, Figure)
    return figure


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


def _mark(ax: Axes, handoffs: Sequence[Any]) -> None:
    """A few hand-offs get a line and a name, and many get ticks on the axis."""
    for handoff in handoffs:
        n = max(handoff.n, 1)
        if len(handoffs) > MOST_NAMED_HANDOFFS:
            ax.axvline(n, ymax=0.04, color="#555555", linewidth=0.8)
        else:
            ax.axvline(n, color="#555555", linewidth=0.8, linestyle=":")
            ax.annotate(
                f"to {_plain(handoff.target)}",
                (n, 1),
                (2, -3),
                xycoords=("data", "axes fraction"),
                textcoords="offset points",
                rotation=90,
                verticalalignment="top",
                fontsize=8,
            )


def _dress(ax: Axes, x_label: str, y_label: str) -> None:
    ax.set(xlabel=_plain(x_label), ylabel=_plain(y_label), axisbelow=True)
    ax.grid(color="#e8e8e8")
    ax.spines[["top", "right"]].set_visible(False)


def _plain(name: Any) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return str(name).replace("$", r"\$")
