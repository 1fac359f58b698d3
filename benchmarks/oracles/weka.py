"""Runs Weka's classifiers on a table. Needs a JDK and Debian's `weka`, or its jar in WEKA_JAR."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import Dataset

CLASSIFIERS = {
    "W-VFI": "misc.VFI",
    "W-VFI-N": "misc.VFI -C",
    "W-NB-NS": "bayes.NaiveBayes",
    "W-NB-S": "bayes.NaiveBayes -D",
    "W-BN": "bayes.BayesNet",
    "W-J48": "trees.J48",
    "W-ADT": "trees.ADTree",
    "W-RF10": "trees.RandomForest -I 10",
}


class Job(NamedTuple):
    """Train on the first `n_train` rows and predict the others, `repeats` times."""

    learner: str
    data: Dataset
    n_train: int
    repeats: int = 1


class Answer(NamedTuple):
    """The quickest repeat, and a column of probabilities per sorted label."""

    seconds: float
    probabilities: np.ndarray


def run(jobs: list[Job]) -> list[Answer]:
    """All jobs share one JVM."""
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for job in jobs:
            path = Path(folder, f"{id(job.data)}.arff")
            if not path.exists():
                path.write_text(_arff(job.data))
            words = f"weka.classifiers.{CLASSIFIERS[job.learner]}".split()
            lines.append("\t".join([str(path), str(job.n_train), str(job.repeats), *words]))
        jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
        command = ["java", "-cp", jar, str(Path(__file__).with_name("RunWeka.java"))]
        output = subprocess.check_output(command, input="\n".join(lines), text=True)
    return [Answer(s, np.array(p)) for s, p in map(json.loads, output.splitlines())]


def as_streamed(data: Dataset, n_train: int) -> Dataset:
    """The table that a stream shows, so that both programs get the same one.

    Weka is told every category in advance, so those that training lacks become missing. Ties go
    to the first column, so the columns take the order in which a learner meets them.
    """
    X, train = data.X.copy(), data.X[:n_train]
    for name in data.nominal:
        X[name] = X[name].where(X[name].isin(train[name]))
    arrivals = train.notna().idxmax()[train.notna().any()]
    order = sorted(arrivals.index, key=lambda name: (arrivals[name], repr(name)))
    return Dataset(data.name, X[order], data.y, [name for name in data.nominal if name in order])


def _arff(data: Dataset) -> str:
    table, lines = data.X.assign(label=data.y), ["@relation data"]
    for position, name in enumerate(table):
        kind = "numeric"
        if name == "label" or name in data.nominal:
            codes, values = table[name].factorize(sort=name == "label")
            table[name] = np.where(codes < 0, None, codes)
            kind = "{" + ",".join(map(str, range(len(values)))) + "}"
        lines.append(f"@attribute a{position} {kind}")
    return "\n".join([*lines, "@data", table.to_csv(header=False, index=False, na_rep="?")])
