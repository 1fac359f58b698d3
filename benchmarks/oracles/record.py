"""Writes tests/oracles/: three small made-up tables, and what Weka and Khiops make of them."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import Dataset
from benchmarks.oracles import khiops, weka

FOLDER = Path(__file__).parents[2] / "tests" / "oracles"
# Classes and training rows, by name.
TABLES = {"few": (2, 24), "binary": (2, 256), "three": (3, 200)}
TEST_ROWS = 100


def make_table(name: str, n_classes: int, n_train: int) -> Dataset:
    """Numbers with ties and outliers, categories, an interaction, noise and missing values."""
    random, n = np.random.default_rng(n_train), n_train + TEST_ROWS
    y = random.integers(n_classes, size=n)
    side = random.integers(2, size=n)
    X = pd.DataFrame(
        {
            "shift": (y + random.normal(size=n)).round(2),
            "spread": (random.normal(size=n) * (1 + 3 * y)).round(2),
            "count": random.poisson(1 + 2 * y),
            "skewed": random.lognormal(y, 1.5).round(1),
            "crossed": ((side + y) % 2 + random.normal(size=n) / 3).round(2),
            "noise": random.random(n).round(3),
            "side": np.array(["left", "right"])[side],
            "shop": [f"s{k}" for k in (2 * y + random.geometric(0.4, n)) % 7],
        }
    )
    X = X.mask(random.random(X.shape) < [0.1, 0, 0.05, 0, 0.05, 0, 0, 0.1])
    X["spread"] = X["spread"].mask((y == 0) & (random.random(n) < 0.3))
    labels = pd.Series(np.array(list("abc"))[y])
    return weka.as_streamed(Dataset(name, X, labels, ["side", "shop"]), n_train)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--khiops", type=Path, required=True, help="an environment with khiops")
    environment = options.parse_args().khiops
    for name, (n_classes, n_train) in TABLES.items():
        data = make_table(name, n_classes, n_train)
        data.X.assign(label=data.y).to_csv(FOLDER / f"{name}.csv", index=False)
        skipped = {"W-RF10", "W-ADT" if n_classes > 2 else None}
        jobs = [weka.Job(one, data, n_train) for one in weka.CLASSIFIERS if one not in skipped]
        answers = zip(jobs, weka.run(jobs))
        expected = {
            "command": "python -m benchmarks.oracles.record --khiops ENVIRONMENT",
            "n_train": n_train,
            "weka": {job.learner: a.probabilities[:, 1:].round(9).tolist() for job, a in answers},
            "khiops": khiops.partitions([data.take(slice(n_train))], environment)[0],
        }
        (FOLDER / f"{name}.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
