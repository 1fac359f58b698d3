"""What a study found: the one source for the terminal, JSON, the report and a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from streamsel.curves import answers
from streamsel.curves.answers import MORE, Costs
from streamsel.curves.grid import Grid
from streamsel.curves.headings import COLUMNS, TITLES
from streamsel.curves.table import CurveTable


class Section(NamedTuple):
    """One table of findings as text, with the meaning of its headings."""

    title: str
    cells: pd.DataFrame
    meanings: dict[str, str]


@dataclass(frozen=True)
class Findings:
    """The answer in words, and the tables behind it.

    The winner is the model that is best at the largest size. Of equals, it is the one that learns
    fastest. It heads `standings`, and all else takes it from there.
    """

    curves: CurveTable
    goal: float | None = None
    costs: Costs | None = None

    @cached_property
    def grids(self) -> dict[Any, Grid]:
        return self.curves.grids()

    @cached_property
    def by_dataset(self) -> dict[Any, Findings]:
        return {n: replace(self, curves=self.curves.select(datasets=[n])) for n in self.grids}

    @cached_property
    def standings(self) -> pd.DataFrame:
        """The summary with each model's `place`, from the winner down."""
        summary = self.curves.summary()
        places = pd.DataFrame([_places(grid) for grid in self.grids.values()], dtype=float)
        summary.insert(0, "place", places.mean())
        return summary.sort_values(["place", "rank"], kind="stable")

    @property
    def winner(self) -> Any:
        """None if no model has a score."""
        return next(iter(self.standings.dropna(subset="final").index), None)

    @cached_property
    def answer(self) -> list[str]:
        """Sentences, of which the first names the winner."""
        if self.winner is None:
            sentences = ["No model has a score."]
        elif len(self.grids) == 1:
            sentences = list(self._answer_for_one(*self.grids.values()))
        else:
            sentences = [answers.best_overall(self.standings, len(self.grids))]
            sentences += answers.fastest(self.standings)
        if count := len(self.curves.failures):
            sentences.append(f"{count:,} points have no score; the reasons follow.")
        return sentences

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By their names in JSON. Models are in the order of the standings."""
        tables = {"summary": self.standings.reset_index()}
        if self.goal is not None:
            tables["labels_needed"] = self._in_order(self.curves.labels_needed(self.goal))
        if self.costs and self.grids:
            tables["best_size"] = self._in_order(pd.concat(self._best_sizes(self.costs)))
        if forecasts := list(self._forecasts()):
            tables["forecast"] = self._in_order(pd.concat(forecasts))
        failures = self.curves.failures.groupby(["dataset", "model"], sort=False, as_index=False)
        return tables | {
            "crossings": self.curves.crossings().query("clear").drop(columns="clear"),
            "failures": failures.agg(points=("n", "size"), reason=("reason", "first")),
        }

    def section(self, name: str) -> Section | None:
        """One of `tables` for people to read; None if it has no rows."""
        table = self.standings.reset_index() if name == "summary" else self.tables.get(name)
        if table is None or table.empty:
            return None
        if len(self.grids) == 1:
            table = table.drop(columns="dataset", errors="ignore")
        if "low" in table:
            table = table.assign(interval=list(zip(table["low"], table["high"])))
        metric = self.curves.describe_metric()
        words = {"metric": metric.title, "goal": self.goal}
        cells, meanings = {}, {}
        for key, column in COLUMNS[name].items():
            if key in table and not (key == "failures" and not table[key].any()):
                heading = column.heading.format_map(words)
                cells[heading] = [column.spell(value, metric) for value in table[key].tolist()]
                if column.meaning:
                    meanings[heading] = column.meaning.format_map(words)
        return Section(TITLES[name].format_map(words), pd.DataFrame(cells), meanings)

    def _answer_for_one(self, grid: Grid) -> Iterator[str]:
        winner = grid.models.index(self.winner)
        yield answers.best(grid, winner)
        yield from answers.fastest(self.standings)
        if len(set(grid.models) - {"selector"}) > 1:
            yield answers.use_by_size(self.curves.schedule(), self.winner, grid)
        if answers.can_forecast(grid, winner):
            yield answers.more_labels(grid, winner)
        if self.goal is not None:
            yield answers.goal(self.tables["labels_needed"], self.goal, grid)
        if self.costs:
            yield answers.cheapest(self.tables["best_size"], self.costs, grid)

    def _best_sizes(self, costs: Costs) -> Iterator[pd.DataFrame]:
        for name, grid in self.grids.items():
            yield self.curves.select(datasets=[name]).best_size(*costs, owned=grid.rows)

    def _forecasts(self) -> Iterator[pd.DataFrame]:
        for name, grid in self.grids.items():
            if any(answers.can_forecast(grid, model) for model in range(len(grid.models))):
                n = MORE * answers.labels_in_hand(grid)
                yield self.curves.select(datasets=[name]).forecast(n)

    def _in_order(self, table: pd.DataFrame) -> pd.DataFrame:
        places = table["model"].map(self.standings.index.get_loc)
        datasets = table["dataset"].map(list(self.grids).index)
        return table.iloc[np.lexsort([places, datasets])].reset_index(drop=True)


def _places(grid: Grid) -> dict[Any, float]:
    """By the score at the largest size. Models that have none there come last."""
    scores = pd.Series(grid.metric.sign * grid.means[:, grid.last] / grid.unit).round(12)
    return dict(zip(grid.models, scores.rank(method="min", ascending=False, na_option="bottom")))
