"""What a study found, in plain words and readable tables."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from streamsel.curves.crossings import find_schedule
from streamsel.curves.forecast import Outlook
from streamsel.curves.grid import Grid
lazy from streamsel.curves.table import Curves

# The forecast is for this many times the labels in hand.
MORE = 4
# More labels "help" if they are expected to close this share of the gap to a perfect score, and
# to move the score by this much.
NOTABLE_SHARE, NOTABLE_CHANGE = 0.05, 0.002
# They "bring little" only if even the hopeful end of the interval closes less than this share.
LARGE_SHARE = 0.25


def overview(curves: Curves) -> list[str]:
    """The answer for a whole study, with a word on any failures."""
    grids, summary = curves.grids(), curves.summary().dropna(subset="alc")
    if summary.empty:
        sentences = ["No model has a score."]
    elif len(grids) == 1:
        sentences = answer(*grids.values())
    else:
        metric, first = next(iter(grids.values())).metric, summary["rank"].idxmin()
        sentences = [
            f"Over {len(grids)} data sets, {first} learns best, with a mean rank of "
            f"{summary['rank'].min():.1f} among {len(summary)} models."
        ]
        for column, phrase in ("alc_64", "Up to 64 examples"), ("final", "At the largest sizes"):
            if summary[column].notna().any():
                sentences.append(f"{phrase}, {(metric.sign * summary[column]).idxmax()} is best.")
    if count := len(curves.failures):
        sentences.append(f"{count:,} points have no score; the reasons follow.")
    return sentences


def count_failures(curves: Curves) -> pd.DataFrame:
    """One row per model and data set, with its first reason."""
    groups = curves.failures.groupby(["dataset", "model"], sort=False, as_index=False)
    return groups.agg(points=("n", "size"), reason=("reason", "first"))


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """The same table as text."""
    sizes = ["n", "final_n", *(["low", "high"] if "score" not in frame else [])]
    digits = dict.fromkeys([*sizes, "cost"], 0) | {"rank": 1, "variance": 1}

    def spell(value: Any, column: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if not isinstance(value, float):
            return f"{value:,}" if isinstance(value, int) else str(value)
        return f"{value:,.{digits.get(column, 3)}f}" if np.isfinite(value) else "-"

    return pd.DataFrame({c: [spell(value, c) for value in frame[c].tolist()] for c in frame})


def answer(grid: Grid) -> list[str]:
    """Which model ends best, which to use at which size, and what more labels would bring."""
    scored = np.flatnonzero(~np.isnan(grid.means).all(axis=0))
    if not len(scored):
        return ["No model has a score."]
    last = int(scored[-1])
    best = int(np.nanargmax(grid.metric.sign * grid.means[:, last]))
    sentences = [_best(grid, best, last)]
    if len(grid.models) > 1:
        # In a study of a table, a Selector is a rival like any other.
        sentences.append(_use_by_size(find_schedule(grid, None if grid.rows else "selector")))
    if np.count_nonzero(~np.isnan(grid.means[best])) > 2 and not np.isnan(grid.metric.perfect):
        sentences.append(_more_labels(grid, best, int(grid.sizes[last])))
    return sentences


def labels_in_hand(grid: Grid, largest: int) -> int:
    """All rows of the table, unless the study stopped far short of them."""
    return grid.rows if largest < grid.rows <= MORE * largest else largest


def _use_by_size(schedule: dict[int, Any]) -> str:
    if len(schedule) == 1:
        return f"Use {schedule[0]} at every size: no other model clearly beats it anywhere."
    steps = [f"{schedule[a]} up to about {_round(b):,}" for a, b in itertools.pairwise(schedule)]
    steps[0] += " examples"
    return f"Use {', '.join(steps)}, and {schedule[max(schedule)]} after that."


def _best(grid: Grid, best: int, last: int) -> str:
    score = f"{grid.metric.title} {grid.means[best, last]:.3f}"
    at = f"{grid.sizes[last]:,} examples"
    if len(grid.models) == 1:
        return f"{grid.models[best]} reaches {score} at {at}."
    leads = {model: grid.lead(best, k, 0.95) for k, model in enumerate(grid.models) if k != best}
    close = [str(model) for model, (lead, margin) in leads.items() if lead[last] <= margin[last]]
    sentence = f"{grid.models[best]} is best at {at}, with {score}"
    if not close:
        return sentence + "."
    others = f"{', '.join(close[:-1])} and {close[-1]} are" if close[1:] else f"{close[0]} is"
    return f"{sentence}; {others} within the noise of it."


def _more_labels(grid: Grid, best: int, largest: int) -> str:
    owned, outlook = labels_in_hand(grid, largest), Outlook(grid, best, 0.9)
    sizes = np.array([owned, MORE * owned])
    before, after = outlook.errors(sizes, luck=False).T
    expected, most, least = before - after
    notable = max(NOTABLE_SHARE * before[0], NOTABLE_CHANGE)
    if expected > notable:
        verdict = "More labels should help" if least > 0 else "More labels may help"
    elif most > max(LARGE_SHARE * before[0], notable):
        verdict = "The curve is too uncertain to say whether more labels help"
    else:
        verdict = "More labels would bring little"
    (now, _, _), (later, low, high) = outlook.scores(sizes).T
    return (
        f"{verdict}: going from {owned:,} to {MORE * owned:,} is expected to take "
        f"{grid.models[best]} from {now:.3f} to {later:.3f} (90% interval {low:.3f} to {high:.3f})."
    )


def _round(size: int) -> int:
    """To two significant digits."""
    return round(size, min(2 - len(str(size)), 0))
