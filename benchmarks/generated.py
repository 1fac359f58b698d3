"""Streams from river's generators, kept on disk because making them is slow."""

from pathlib import Path

import pandas as pd
from river.datasets import synth

from benchmarks.datasets import Dataset, from_river

GENERATORS = {
    "agrawal": lambda seed: synth.Agrawal(classification_function=3, seed=seed),
    "rbf": lambda seed: synth.RandomRBF(seed_model=seed, seed_sample=seed),
    "randomtree": lambda seed: synth.RandomTree(
        seed_tree=seed, seed_sample=seed, n_num_features=5, n_cat_features=5, max_tree_depth=7
    ),
    "hyperplane": lambda seed: synth.Hyperplane(seed=seed, n_drift_features=0),
}


def generate(name: str, rows: int, folder: Path, seed: int = 7) -> Dataset:
    path = folder / "generated" / f"{name} {rows} {seed}.pkl"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        data = from_river(name, GENERATORS[name](seed).take(rows))
        data.X.assign(label=data.y).to_pickle(path)
    X = pd.read_pickle(path)
    return Dataset(f"{name}-{rows}-{seed}", X.drop(columns="label"), X["label"], [])
