"""Text on a plot that covers no other text."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

MOST_NAMED_HANDOFFS = 8
# The room for one hand-off's upright name, in points.
NAME_WIDTH = 12
# Heights to try for the name of a point, in points above it.
RISES = [-3, 3, -8, 12, -17, 22, -27, 32, -37]


def escape_math(name: Any) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return str(name).replace("$", r"\$")


def mark_handoffs(ax: Axes, handoffs: Sequence[Any]) -> None:
    """A few hand-offs get a line and a name, and many get ticks on the axis."""
    handoffs = sorted(handoffs, key=lambda handoff: handoff.n)
    sizes = [max(handoff.n, 1) for handoff in handoffs]
    is_named = len(handoffs) <= MOST_NAMED_HANDOFFS
    for n in sizes:
        style: Any = {"linestyle": ":"} if is_named else {"ymax": 0.04}
        ax.axvline(n, color="#555555", linewidth=0.8, **style)
    if not handoffs or not is_named:
        return
    _lay_out(ax)
    points_per_pixel = 72 / ax.figure.dpi
    lines = ax.get_xaxis_transform().transform([(n, 1) for n in sizes])[:, 0] * points_per_pixel
    # Each name moves right until it is clear of the one before, and all move back from the edge.
    steps = NAME_WIDTH * np.arange(len(sizes))
    last_start = ax.bbox.x1 * points_per_pixel - NAME_WIDTH * len(sizes)
    places = np.minimum(np.maximum.accumulate(lines + 2 - steps), last_start) + steps
    for handoff, n, shift in zip(handoffs, sizes, places - lines):
        ax.annotate(
            f"to {escape_math(handoff.target)}",
            (n, 1),
            (shift, -3),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            rotation=90,
            verticalalignment="top",
            fontsize=8,
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5},
        ).set_in_layout(False)


def name_points(ax: Axes, points: pd.DataFrame) -> None:
    """Put each name in the nearest place where it covers no point and no other name."""
    _lay_out(ax)
    centres = ax.transData.transform(points.to_numpy(float))
    taken = [Bbox([centre - 4, centre + 4]) for centre in centres]
    for model, point in zip(points.index, points.itertuples(index=False)):
        name = ax.annotate(
            escape_math(model), point, (0, 0), textcoords="offset points", fontsize=9
        )
        for rise, side in itertools.product(RISES, (6, -6)):
            name.set(position=(side, rise), horizontalalignment="left" if side > 0 else "right")
            box = name.get_window_extent()
            if not box.count_overlaps(taken) and ax.bbox.x0 <= box.x0 and box.x1 <= ax.bbox.x1:
                break
        taken.append(name.get_window_extent())
        if abs(rise) > 8:
            line = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.6}
            ax.annotate("", point, (side, rise + 3), textcoords="offset points", arrowprops=line)


def _lay_out(ax: Axes) -> None:
    """Settle where the axes are, so that distances on the page can be measured."""
    figure: Any = ax.get_figure(root=True)
    figure.draw_without_rendering()
