"""What both studies need: their options, results that outlast a run, and tables."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import datasets
from streamsel import learners, learning_curves, protocols
from streamsel.curves import Curves

# Both papers fit in batch, so VFI and naive Bayes get a window that holds every row.
WINDOW = 1 << 15


def parser(description: str | None) -> argparse.ArgumentParser:
    options = datasets.parser(description)
    options.add_argument("--quick", action="store_true", help="fewer draws, for a first look")
    options.add_argument("--jobs", type=int, default=-1, help="workers; all cores by default")
    options.add_argument("--redo", nargs="+", default=[], help="learners to run again")
    options.add_argument("--skip", nargs="+", default=[], help="learners to leave out")
    return options


def batch_learners() -> dict[str, Any]:
    """The first paper's learners, for labels 0 and 1."""
    models = learners.paper()
    for name, model in models.items():
        if isinstance(model, learners.VFI | learners.NaiveBayes):
            # A Weka file declares its classes, and Weka's Bayes ranks rows from one of them.
            declared = name in ("W-NB-NS", "W-NB-S", "W-BN")
            models[name] = model.clone({"window": WINDOW, "classes": [0, 1] if declared else None})
    return models


@dataclass
class Study:
    """Runs one learner on one data set at a time, and keeps each result as a file.

    A file is found by the learner's name, the data and the protocol. After a change to a
    learner's code, name it in `--redo`.
    """

    arguments: argparse.Namespace
    folder: Path
    metric: str

    def curves(
        self, models: dict[str, Any], sets: list[tuple[datasets.Dataset, protocols.Protocol]]
    ) -> Curves:
        names = [name for name in models if name not in self.arguments.skip]
        pieces = [self._piece(name, models[name], *one) for name in names for one in sets]
        return Curves(pd.concat(pieces))

    def write(self, name: str, sections: dict[str, pd.DataFrame | str]) -> None:
        """Print a report, and save it as Markdown."""
        texts = [f"## {title}\n\n{_markdown(content)}\n" for title, content in sections.items()]
        (self.folder / name).write_text("\n".join(texts))
        print(*texts, f"Tables and figures are in {self.folder}", sep="\n")

    def _piece(
        self, name: str, model: Any, data: datasets.Dataset, protocol: protocols.Protocol
    ) -> pd.DataFrame:
        # A copy joins a wide table's columns, without which pandas warns at `assign`.
        digest = pd.util.hash_pandas_object(data.X.copy().assign(label=data.y)).sum()
        path = self.folder / "scores" / f"{name}, {data.name} {digest:x}, {protocol}.csv"
        if name in self.arguments.redo or not path.exists():
            print(f"{name} on {data.name}", flush=True)
            table = {data.name: (data.X, data.y.factorize(sort=True)[0])}
            curves = learning_curves(
                {name: model}, table, protocol=protocol, metric=self.metric,
                n_jobs=self.arguments.jobs, nominal=data.nominal,
            )  # fmt: skip
            path.parent.mkdir(parents=True, exist_ok=True)
            curves.to_csv(draft := path.with_suffix(".part"))
            draft.replace(path)
        return pd.read_csv(path)


def beside(ours: pd.DataFrame, published: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Each of our figures, then the published one in brackets."""
    published = published.reindex_like(ours)
    brackets = published.map(lambda value: "" if pd.isna(value) else f" ({value:.{digits}f})")
    return ours.map(lambda value: f"{value:.{digits}f}") + brackets


def _markdown(content: pd.DataFrame | str) -> str:
    if isinstance(content, str):
        return content
    rows = [["", *content.columns], ["---"] * (content.shape[1] + 1), *content.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
