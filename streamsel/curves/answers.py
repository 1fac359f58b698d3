"""The sentences in which a study gives its answer."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from streamsel.curves.forecast import Outlook
from streamsel.curves.grid import Grid

# The forecast is for this many times the labels in hand.
MORE = 4
# More labels "help" if they are expected to close this share of the gap to a perfect score, and
# to move a score that has no unit by this much.
NOTABLE_SHARE, NOTABLE_CHANGE = 0.05, 0.002
# They "bring little" only if even the hopeful end of the interval closes less than this share.
LARGE_SHARE = 0.25


class Costs(NamedTuple):
    """The price of a new label and of an error, and the number of predictions to be made."""

    label: float
    error: float
    predictions: float


def labels_in_hand(grid: Grid) -> int:
    """All rows of the table, unless the study stopped far short of them."""
    largest = int(grid.sizes[grid.last])
    return grid.rows if largest < grid.rows <= MORE * largest else largest


def can_forecast(grid: Grid, model: int) -> bool:
    """It takes scores at three sizes, and a metric with a perfect score."""
    n_scores = np.count_nonzero(~np.isnan(grid.means[model]))
    return bool(n_scores > 2 and not np.isnan(grid.metric.perfect))


def best(grid: Grid, winner: int) -> str:
    """The winner's score, and who is too close to tell apart."""
    last = grid.last
    score = f"{grid.metric.title} {grid.metric.spell(grid.means[winner, last])}"
    at = f"{grid.sizes[last]:,} examples"
    if len(grid.models) == 1:
        return f"{grid.models[winner]} reaches {score} at {at}."
    leads = {
        model: grid.lead(winner, k, 0.95) for k, model in enumerate(grid.models) if k != winner
    }
    close = [str(model) for model, (lead, margin) in leads.items() if lead[last] <= margin[last]]
    sentence = f"{grid.models[winner]} is best at {at}, with {score}"
    if not close:
        return sentence + "."
    others = f"{', '.join(close[:-1])} and {close[-1]} are" if close[1:] else f"{close[0]} is"
    return f"{sentence}; {others} within the noise of it."


def best_overall(standings: pd.DataFrame, n_datasets: int) -> str:
    """The winner of several data sets."""
    return (
        f"Over {n_datasets} data sets, {standings.index[0]} is best at the largest sizes, with a "
        f"mean place of {standings['place'].iloc[0]:.1f} among {len(standings)} models."
    )


def fastest(standings: pd.DataFrame) -> Iterator[str]:
    """The model with the best ALC, if there is a choice."""
    if standings["rank"].count() > 1:
        model = standings["rank"].idxmin()
        subject = "It also" if model == standings.index[0] else model
        yield f"{subject} learns fastest: it ranks first by the area under its curve (ALC)."


def use_by_size(schedule: dict[int, Any], winner: Any, grid: Grid) -> str:
    """Which single learner to use at which size."""
    opening = "Without the selector, use" if "selector" in grid.models else "Use"
    last = schedule[max(schedule)]
    if len(schedule) == 1:
        sentence = f"{opening} {last} at every size: no other learner clearly beats it anywhere."
    else:
        steps = [
            f"{schedule[a]} up to about {_round(b):,}" for a, b in itertools.pairwise(schedule)
        ]
        steps[0] += " examples"
        sentence = f"{opening} {', '.join(steps)}, and {last} after that."
    if winner in (last, "selector"):
        return sentence
    return f"{sentence} The lead of {winner} at the end is too small to be worth a hand-off."


def more_labels(grid: Grid, model: int) -> str:
    """What `MORE` times the labels would bring."""
    owned, outlook = labels_in_hand(grid), Outlook(grid, model, 0.9)
    sizes = np.array([owned, MORE * owned])
    before, after = outlook.errors(sizes, luck=False).T
    expected, most, least = before - after
    notable = max(NOTABLE_SHARE * before[0], 0 if grid.metric.has_unit else NOTABLE_CHANGE)
    if expected > notable:
        verdict = "More labels should help" if least > 0 else "More labels may help"
    elif most > max(LARGE_SHARE * before[0], notable):
        verdict = "The curve is too uncertain to say whether more labels help"
    else:
        verdict = "More labels would bring little"
    (now, _, _), (later, low, high) = (map(grid.metric.spell, at) for at in outlook.scores(sizes).T)
    return (
        f"{verdict}: going from {owned:,} to {MORE * owned:,} is expected to take "
        f"{grid.models[model]} from {now} to {later} "
        f"(90% interval {low} to {high})."
    )


def goal(needed: pd.DataFrame, score: float, grid: Grid) -> str:
    """Who reaches a score first. `needed` is the table of `labels_needed`."""
    subject = f"The goal, {grid.metric.title} {score:g},"
    first = needed.loc[needed["n"].idxmin()]
    if first["verdict"] == "out of reach":
        return f"{subject} is out of reach: no model is expected to get there with more labels."
    n, low = _round(int(first["n"])), _round(int(first["low"]))
    if first["verdict"] == "reached":
        return f"{subject} is reached: first by {first['model']}, at about {n:,} examples."
    high = f"{_round(int(first['high'])):,}" if np.isfinite(first["high"]) else "never"
    return (
        f"{subject} is within reach: {first['model']} is expected to get there first, at about "
        f"{n:,} examples (90% interval {low:,} to {high})."
    )


def cheapest(sizes: pd.DataFrame, costs: Costs, grid: Grid) -> str:
    """How many labels to buy, and for which model. `sizes` is the table of `best_size`."""
    error = "a unit of error" if grid.metric.has_unit else "an error"
    prices = (
        f"At {costs.label:,.12g} a label and {costs.error:,.12g} {error} in "
        f"{costs.predictions:,.12g} predictions,"
    )
    if sizes["cost"].isna().all():
        return f"{prices} the curves are too short to say what is cheapest."
    best = sizes.loc[sizes["cost"].idxmin()]
    bought = int(best["n"]) - grid.rows
    labels = f"about {_round(bought):,}" if bought else "no"
    return (
        f"{prices} it is cheapest to buy {labels}{' more' if grid.rows else ''} labels and use "
        f"{best['model']}, at an expected cost of {best['cost']:,.0f}."
    )


def _round(size: int) -> int:
    """To two significant digits."""
    return round(size, min(2 - len(str(size)), 0))
