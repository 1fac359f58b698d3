"""How closely our learners agree with Weka and Khiops on the first paper's data sets."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.oracles import khiops, weka
from streamsel import learners
from tests.modl_costs import excess_cost

MOST_ROWS = 4096


def fit_and_predict(job: weka.Job, model) -> np.ndarray:
    """Our answer to one of Weka's jobs."""
    data, model = job.data, model.clone({"nominal": job.data.nominal})
    model.learn_many(data.X[: job.n_train], data.y[: job.n_train])
    if job.n_train.bit_count() > 1:  # At a power of two it has just done so.
        model.refresh()
    return model.predict_proba_many(data.X[job.n_train :]).to_numpy()


def with_weka(sets: list[datasets.Dataset]) -> pd.DataFrame:
    """Trained on two thirds of each set, and tested on the rest."""
    models, jobs = learners.paper(), []
    for data in sets:
        n_train = 2 * len(data) // 3
        streamed = weka.as_streamed(data, n_train)
        jobs += [weka.Job(name, streamed, n_train) for name in weka.CLASSIFIERS if name != "W-RF10"]
    rows = []
    for job, (_, theirs) in zip(jobs, weka.run(jobs)):
        ours = fit_and_predict(job, models[job.learner])
        gaps = np.abs(ours - theirs).max(axis=1)
        same = ours.round(9).argmax(axis=1) == theirs.round(9).argmax(axis=1)
        rows.append((job.learner, job.data.name, gaps.max(), (gaps < 1e-6).mean(), same.mean()))
    return pd.DataFrame(rows, columns=["learner", "dataset", "gap", "within_1e-6", "same_label"])


def with_khiops(sets: list[datasets.Dataset], environment: Path) -> pd.DataFrame:
    """By how many nats our partition of each feature costs more than Khiops's."""
    rows = [
        (data.name, name, name in data.nominal, excess_cost(data.X[name], data.y, theirs, nominal))
        for data, partitions in zip(sets, khiops.partitions(sets, environment))
        for name, theirs in partitions.items()
        for nominal in [name in data.nominal]
    ]
    return pd.DataFrame(rows, columns=["dataset", "feature", "nominal", "excess"])


def main() -> None:
    options = datasets.parser(__doc__)
    options.add_argument("--khiops", type=Path, help="an environment with khiops")
    arguments = options.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    whole = datasets.load("paper17", arguments.data)
    sets = [data.shuffled(0).take(slice(MOST_ROWS)) for data in whole]
    table = with_weka(sets)
    table.to_csv(arguments.out / "weka-agreement.csv", index=False)
    measures = {"gap": "max", "within_1e-6": ["mean", "min"], "same_label": ["mean", "min"]}
    print(table.groupby("learner").agg(measures).to_string())
    if arguments.khiops:
        table = with_khiops(sets, arguments.khiops)
        table.to_csv(arguments.out / "khiops-agreement.csv", index=False)
        verdicts = pd.cut(table["excess"], [-np.inf, -1e-6, 1e-6, np.inf])
        verdicts = verdicts.cat.rename_categories(["ours cheaper", "equal", "ours dearer"])
        print(pd.crosstab(table["nominal"], verdicts), f"worst: {table['excess'].max():.2g} nats")


if __name__ == "__main__":
    main()
