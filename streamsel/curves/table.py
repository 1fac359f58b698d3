"""The table of scores that both offline studies and a live Selector produce."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from streamsel.curves import files, summary
from streamsel.curves.crossings import Crossing, find_crossings, find_schedule
from streamsel.curves.forecast import REACH, Outlook
from streamsel.curves.grid import Grid
from streamsel.curves.metrics import METRICS, Metric

KEYS = ["dataset", "model", "run", "n", "metric"]
OPTIONAL = ["stderr", "failure", "fold", "rows"]


class CurveTable:
    """The scores and their measures. `Curves` adds plots and the report, and has the parameters."""

    def __init__(
        self,
        frame: pd.DataFrame,
        handoffs: Iterable[Any] = (),
        metric: str | None = None,
        bigger_is_better: bool = True,
    ) -> None:
        columns = [*KEYS, "value"]
        if len(frame) and (absent := [name for name in columns if name not in frame]):
            raise ValueError(f"the table of curves lacks the columns {absent}")
        columns += [name for name in OPTIONAL if name in frame]
        frame = frame.reindex(columns=columns).reset_index(drop=True)
        self._frame = frame.astype({"n": "int64", "value": "float64"})
        if (self._frame["n"] < 1).any():
            raise ValueError("a training size `n` must be at least 1")
        if frame.duplicated(KEYS).any():
            raise ValueError(f"two rows of the table of curves have the same {', '.join(KEYS)}")
        self.handoffs = tuple(handoffs)
        self.metric = metric or next(iter(self._names("metric")), "roc_auc")
        self.bigger_is_better = bigger_is_better

    def __repr__(self) -> str:
        models, datasets = self._names("model"), self._names("dataset")
        return f"<Curves of {self.metric}: models {models}, data sets {datasets}>"

    @property
    def failures(self) -> pd.DataFrame:
        """The points that have no score: dataset, model, run, n and reason."""
        frame = self._frame.reindex(columns=[*KEYS[:4], "failure"]).dropna(subset="failure")
        frame = frame.drop_duplicates(ignore_index=True).astype({"failure": "str"})
        return frame.rename(columns={"failure": "reason"})

    def to_frame(self) -> pd.DataFrame:
        """One row per score: dataset, model, run, n, metric, value, and any stderr or failure."""
        return self._frame.drop(columns=["fold", "rows"], errors="ignore")

    def to_csv(self, path: Any) -> None:
        """Write all that `read_csv` needs to make these curves again."""
        frame = self._frame.sort_values("metric", key=lambda m: m != self.metric, kind="stable")
        if not self.bigger_is_better and not set(self._names("metric")) <= set(METRICS):
            frame = frame.assign(bigger_is_better=False)
        files.write_csv(frame, self.handoffs, path)

    @classmethod
    def read_csv(cls, path: Any) -> Self:
        """Read what `to_csv` wrote. Names come back as text."""
        frame, handoffs = files.read_csv(path)
        bigger_is_better = "bigger_is_better" not in frame or frame["bigger_is_better"].all()
        return cls(frame, handoffs, bigger_is_better=bool(bigger_is_better))

    def select(
        self, models: Any = None, datasets: Any = None, metric: Any = None, largest: Any = None
    ) -> Self:
        """Some models and data sets (a name or a list), another main metric, or smaller sizes."""
        frame = self._frame if largest is None else self._frame[self._frame["n"] <= largest]
        for column, wanted in (("model", models), ("dataset", datasets), ("metric", metric)):
            if wanted is not None:
                names = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
                known = self._names(column)
                if known and (unknown := [name for name in names if name not in known]):
                    raise ValueError(f"there is no {column} {unknown[0]!r}; there are {known}")
                frame = frame if column == "metric" else frame[frame[column].isin(names)]
        return type(self)(frame, self.handoffs, metric or self.metric, self.bigger_is_better)

    def summary(self, metric: str | None = None, by_dataset: bool = False) -> pd.DataFrame:
        """One row per model, averaged over data sets unless `by_dataset`.

        - `alc`, `alc_64`: the curve's mean height over log2 n, in all and up to 64 examples. For
          AUC it is rescaled so that guessing is 0 and perfection is 1.
        - `final`, `final_n`: the model's last score, and the size that it was taken at.
        - `criterion`: (alc_64 + final) / 2.
        - `rank`: by `alc`; 1 is best.
        - `variance`: between runs, in squared percentage points, averaged over sizes.
        - `worst_drop`: the most that the mean curve worsens from one size to a larger one.
        - `violations`: sizes that are significantly worse than a smaller one.
        - `failures`: points that have no score. The areas count them as guesses.
        """
        tables = {name: summary.measure(grid) for name, grid in self.grids(metric).items()}
        return summary.combine(tables, by_dataset)

    def crossings(self, metric: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Where `after` overtakes `before`: at about `n` examples, between `low` and `high`.

        `clear` says that each of the two leads beyond the noise on its side of the crossing.
        """
        check_level(level)
        rows = [
            (dataset, *crossing)
            for dataset, grid in self.grids(metric).items()
            for crossing in sorted(find_crossings(grid, level), key=lambda found: found.n)
        ]
        return pd.DataFrame(rows, columns=["dataset", *Crossing._fields])

    def schedule(self, metric: str | None = None) -> dict[int, Any]:
        """Which model to use from which size on, starting at 0.

        It hands off only where staying would be clearly worse. A curve named "selector" is the
        outcome of a schedule and takes no part in one.
        """
        grids = list(self.grids(metric).values())
        if not grids:
            raise ValueError("there are no scores to make a schedule from")
        return find_schedule(Grid.pooled(grids), leave_out="selector")

    def forecast(self, n: Any, metric: str | None = None, level: float = 0.9) -> pd.DataFrame:
        """Each model's expected `score` at one size or several, between `low` and `high`.

        It is NaN for a model with scores at fewer than three sizes.
        """
        sizes, largest = np.atleast_1d(n), self._frame["n"].max()
        if (
            sizes.dtype.kind not in "iuf"
            or not (sizes >= 1).all()
            or (sizes > REACH * largest).any()
        ):
            raise ValueError(f"n must be from 1 to {REACH:,} times the largest size, not {n!r}")
        rows = [
            (*names, *row)
            for *names, outlook in self._outlooks(metric, level)
            for row in zip(sizes, *outlook.scores(sizes))
        ]
        return pd.DataFrame(rows, columns=["dataset", "model", "n", "score", "low", "high"])

    def labels_needed(
        self, target: float, metric: str | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """The size `n`, between `low` and `high`, at which each model reaches a score.

        The `verdict` is "reached", "within reach" or "out of reach". A size is infinite if 1,024
        times the largest one would not do.
        """
        about = self.describe_metric(metric)
        if not about.allows(target):
            raise ValueError(f"{target} is not a possible {about.title}")
        rows = []
        for *names, outlook in self._outlooks(metric, level):
            n, low, high = outlook.labels_needed(target)
            reached = n <= outlook.sizes.max(initial=0)
            verdict = "reached" if reached else "within reach" if n < np.inf else "out of reach"
            rows.append((*names, n, low, high, verdict))
        return pd.DataFrame(rows, columns=["dataset", "model", "n", "low", "high", "verdict"])

    def best_size(
        self,
        label_cost: float,
        error_cost: float,
        predictions: float,
        owned: int = 0,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """The size `n`, between `low` and `high`, with the least `cost` of labels and errors.

        The cost is `label_cost` for each label beyond those `owned`, plus `error_cost` for each
        error in this many `predictions`. It needs curves of accuracy. For a numeric target it
        needs MAE, and `error_cost` is the price of being wrong by one unit.
        """
        if not all(0 <= number < np.inf for number in (label_cost, error_cost, predictions, owned)):
            raise ValueError("costs and counts must be finite and not negative")
        if (priced := self.describe_metric().priced) not in self._names("metric"):
            raise ValueError(
                f'counting errors needs {priced}: add "{priced}" to the study\'s metric'
            )
        rows = [
            (*names, *outlook.best_size(label_cost, error_cost * predictions, owned))
            for *names, outlook in self._outlooks(priced, level)
        ]
        return pd.DataFrame(rows, columns=["dataset", "model", "n", "low", "high", "cost"])

    def grids(self, metric: str | None = None) -> dict[Any, Grid]:
        """Each data set's scores as arrays."""
        rows = self._frame[self._frame["metric"] == (metric or self.metric)]
        if rows.empty and metric not in (None, self.metric) and len(self._frame):
            raise ValueError(f"there is no metric {metric!r}; there are {self._names('metric')}")
        groups = rows.groupby("dataset", sort=False, observed=True)
        return {
            name: Grid.from_frame(group, self.describe_metric(metric)) for name, group in groups
        }

    def _outlooks(self, metric: str | None, level: float) -> Iterator[tuple[Any, Any, Outlook]]:
        check_level(level)
        for dataset, grid in self.grids(metric).items():
            for k, model in enumerate(grid.models):
                yield dataset, model, Outlook(grid, k, level)

    def _names(self, column: str) -> list[Any]:
        return self._frame[column].unique().tolist()

    def describe_metric(self, metric: str | None = None) -> Metric:
        """How to read a metric; by default, the main one."""
        name = metric or self.metric
        return METRICS.get(name, Metric(name, 1 if self.bigger_is_better else -1))


def check_level(level: float) -> None:
    """Refuse what is not a level of confidence."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level}")
