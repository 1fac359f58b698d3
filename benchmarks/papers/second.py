"""Weiss and Battistin, "Generating well-behaved learning curves": Tables II to IV, and curves."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot

from benchmarks import datasets
from benchmarks.oracles import weka
from benchmarks.papers.shared import Study, batch_learners, beside, parser
from streamsel import Selector
from streamsel.curves import Curves
from streamsel.protocols import PercentSteps

LEARNERS = ["W-J48", "W-RF10", "W-NB-NS"]
SETS = ["adult", "kr-vs-kp", "credit-g", "arrhythmia"]
ADULT_ROWS = 32_561  # The paper uses UCI's training file alone.
CLOSE = 2  # Points of accuracy.

# The paper's Tables II and III, and the random sampling columns of its Table IV.
ACCURACY = [[86.3, 84.3, 83.4], [99.4, 98.7, 87.8], [71.1, 74.1, 75.2], [65.4, 65.2, 62.0]]
VARIANCE = [[0.51, 0.32, 0.01], [3.54, 12.08, 4.34], [4.38, 1.97, 3.48], [41.46, 15.87, 9.90]]
SPLIT_VARIANCE = [[0.53, 15.81], [5.36, 15.49], [4.51, 3.05], [51.37, 0.19]]


def published(rows: list[list[float]]) -> pd.DataFrame:
    return pd.DataFrame(rows, SETS, LEARNERS[: len(rows[0])])


def per_dataset(curves: Curves, measure: str) -> pd.DataFrame:
    return curves.summary(by_dataset=True)[measure].unstack("model", sort=False)


def dips(curves: Curves) -> pd.DataFrame:
    """The points of accuracy that each mean curve loses, summed over the steps where it falls."""
    means = curves.to_frame().groupby(["dataset", "model", "n"], sort=False)["value"].mean()
    falls = -means.groupby(level=[0, 1], sort=False).diff().clip(upper=0)
    return 100 * falls.groupby(level=[0, 1], sort=False).sum().unstack(sort=False)


def side_by_side(folded: pd.DataFrame, split: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([folded.add_suffix(" CV"), split.add_suffix(" RS")], axis=1)
    return both[[f"{name} {method}" for name in folded for method in ("CV", "RS")]]


def tables(folded: Curves, split: Curves) -> dict[str, pd.DataFrame | str]:
    accuracy = 100 * per_dataset(folded, "final")
    gaps = (accuracy - published(ACCURACY)).drop("arrhythmia").stack().dropna().abs()
    variance = beside(per_dataset(folded, "variance"), published(VARIANCE), 2)
    split_variance = beside(per_dataset(split, "variance"), published(SPLIT_VARIANCE), 2)
    return {
        "Table II: final accuracy, ours (published)": beside(accuracy, published(ACCURACY), 1),
        "Agreement": f"Within {CLOSE} points: {(gaps <= CLOSE).sum()} of {len(gaps)} cells.",
        "Table III: variance under cross-validation": variance,
        "Table IV: beside random sampling": side_by_side(variance, split_variance),
        "Points lost in dips": side_by_side(dips(folded), dips(split)).round(1),
    }


def wekas_accuracy(data: datasets.Dataset, protocol: PercentSteps) -> pd.DataFrame:
    """Weka's own final accuracy, on the draws that our learners get."""
    labels, size = data.y.factorize(sort=True)[0], protocol.sizes(len(data))[-1]
    draws = protocol.generate(labels, 0, range(len(protocol)))
    streamed = [weka.as_streamed(data.take(draw.rows), size) for draw in draws]
    jobs = [weka.Job(name, table, size) for table in streamed for name in LEARNERS]
    hits = [
        np.mean(np.unique(data.y)[answer.probabilities.argmax(axis=1)] == job.data.y[size:])
        for job, answer in zip(jobs, weka.run(jobs))
    ]
    means = 100 * np.reshape(hits, (-1, len(LEARNERS))).mean(axis=0)
    return pd.DataFrame([means], [data.name], LEARNERS).round(1)


def draw_figure(folded: Curves, split: Curves, path: Path) -> None:
    figure, panels = pyplot.subplots(4, 2, figsize=(12, 14), sharey="row", layout="constrained")
    methods = {"cross-validation": folded, "random sampling": split}
    for name, row in zip(SETS, panels):
        for (method, curves), panel in zip(methods.items(), row):
            curves.select(datasets=name).plot(ax=panel)
            panel.set(xscale="linear", title=f"{name}, {method}")
    figure.savefig(path)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=10, help="of each method")
    options.add_argument("--adult-step", type=int, default=2, help="in percent; Adult is slow")
    options.add_argument("--weka", action="store_true", help="also run Weka on Arrhythmia")
    arguments = options.parse_args()
    study = Study(arguments, arguments.out / "second-paper", "accuracy")
    (adult,) = datasets.load("paper17", arguments.data, ["adult"])
    sets = [adult.take(slice(ADULT_ROWS)), *datasets.load("curves", arguments.data, SETS[1:])]
    models = {name: batch_learners()[name] for name in LEARNERS} | {"selector": Selector()}

    runs = 3 if arguments.quick else arguments.runs
    steps = [10] * len(sets) if arguments.quick else [arguments.adult_step, 2, 2, 2]
    folds = [PercentSteps(runs, step=step) for step in steps]
    splits = [PercentSteps(runs, split=0.75, step=step) for step in steps]
    folded, split = (study.curves(models, list(zip(sets, each))) for each in (folds, splits))

    sections = {"Protocol": f"{runs} runs; steps in percent: {dict(zip(SETS, steps))}."}
    sections |= tables(folded, split)
    if arguments.weka:
        sections["Weka on the same file and folds"] = wekas_accuracy(sets[-1], folds[-1])
    draw_figure(folded, split, study.folder / "curves.png")
    study.write("tables.md", sections)


if __name__ == "__main__":
    main()
