"""The benchmark data: from `--data DIR`, or else from OpenML and river."""

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
lazy from river import datasets
lazy from sklearn.datasets import fetch_openml

# OpenML ids. Some copies differ from the papers' files: see docs/benchmarks.md.
OPENML = {
    "paper17": {
        "adult": 1590, "australian": 40981, "breast": 15, "crx": 29, "german": 31, "heart": 53,
        "hepatitis": 55, "horsecolic": 27, "hypothyroid": 1000, "ionosphere": 59, "mushroom": 24,
        "pima": 37, "sickeuthyroid": 38, "sonar": 40, "spam": 44, "tictactoe": 50,
    },
    "curves": {"arrhythmia": 1017, "credit-g": 31, "kr-vs-kp": 3},
    "streams": {"elec2": 151, "segment": 36, "letter": 6, "nursery": 26, "covertype": 1596},
}  # fmt: skip
RIVER_STREAMS = ["phishing", "bananas", "shuttle"]
COVERTYPE_ROWS = 20_000


@dataclass(frozen=True)
class Dataset:
    """A labelled table. The columns in `nominal` hold text, even where it spells a number."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    nominal: list[str]

    def __len__(self) -> int:
        return len(self.y)

    def rows(self) -> list[dict]:
        """One dict per row, without the missing values."""
        return [{k: v for k, v in x.items() if v == v} for x in self.X.to_dict("records")]

    def take(self, positions) -> Dataset:
        X, y = self.X.iloc[positions], self.y.iloc[positions]
        return replace(self, X=X.reset_index(drop=True), y=y.reset_index(drop=True))

    def shuffled(self, seed: int) -> Dataset:
        return self.take(np.random.default_rng(seed).permutation(len(self)))


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every benchmark takes."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="folder with paper17/, curves/ and streams/")
    options.add_argument("--out", type=Path, default=Path("benchmarks/out"), help="for results")
    return options


def load(group: str, data: Path | None, names: list[str] | None = None) -> list[Dataset]:
    """The sets of "paper17", "curves" or "streams": all of them, or those named."""
    if data is None:
        known = [*OPENML[group], *(RIVER_STREAMS if group == "streams" else [])]
        return [_fetch(group, name) for name in names or known]
    manifest = json.loads((data / group / "manifest.json").read_text())
    return [_read(name, data / group, manifest[name]) for name in names or manifest]


def from_river(name: str, stream) -> Dataset:
    """A table of river's (x, y) pairs."""
    rows, labels = zip(*stream)
    return Dataset(name, pd.DataFrame(rows).rename(columns=str), pd.Series(labels), [])


def _read(name: str, folder: Path, entry: dict) -> Dataset:
    types = dict.fromkeys([*entry["nominal"], "class"], str)
    X = pd.read_csv(folder / entry["file"], dtype=types, keep_default_na=False, na_values=[""])
    return Dataset(name, X.drop(columns="class"), X["class"], entry["nominal"])


def _fetch(group: str, name: str) -> Dataset:
    if name in RIVER_STREAMS:
        return from_river(name, getattr(datasets, name.title())())
    X, y = fetch_openml(data_id=OPENML[group][name], return_X_y=True, as_frame=True)
    nominal = list(X.select_dtypes(exclude="number"))
    table = Dataset(name, X.astype(dict.fromkeys(nominal, "str")), y.astype("str"), nominal)
    return table.take(slice(COVERTYPE_ROWS)) if name == "covertype" else table
