"""Fit on 4,096 rows and predict as many: ours beside Weka's, each warm and at its quickest.

Weka is timed on data that it has already read, so "blocks" times ours on encoded rows. "frames"
starts from a pandas frame and ends with one.
"""

import timeit
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.oracles import weka
from benchmarks.oracles.agreement import fit_and_predict
from streamsel import learners
from streamsel.curves.encoded import Encoded
from streamsel.learners.refitted import Refitted

ROWS = 4096
SETS = ["adult", "mushroom", "spam"]
REPEATS = {"W-VFI-N": 100, "W-VFI": 100, "W-NB-NS": 30, "W-NB-S": 30, "W-J48": 5, "W-ADT": 3}


def seconds(job: weka.Job, model) -> tuple[float, float]:
    """Through blocks, and through frames."""
    encoded = Encoded.read(job.data.X, job.data.nominal)
    labels, classes = job.data.y.factorize()
    schema = replace(encoded.schema, classes=tuple(classes))
    whole = replace(encoded.take(np.arange(2 * ROWS)), labels=labels)
    train, test, out = whole.slice(0, ROWS), whole.slice(ROWS, 2 * ROWS), np.empty((ROWS, 2))

    def through_blocks() -> None:
        fresh = model.clone()
        fresh.reshape(schema)
        fresh.refit(train) if isinstance(fresh, Refitted) else fresh.learn_block(train, out[:0])
        fresh.predict_block(test, out)

    ways = through_blocks, lambda: fit_and_predict(job, model)
    return tuple(min(timeit.repeat(way, number=1, repeat=job.repeats)) for way in ways)


def main() -> None:
    arguments = datasets.parser(__doc__).parse_args()
    jobs, models = [], learners.paper()
    for data in datasets.load("paper17", arguments.data, SETS):
        # Spam has too few rows, so some of its test rows repeat training rows.
        table = weka.as_streamed(data.shuffled(0).take(np.arange(2 * ROWS) % len(data)), ROWS)
        jobs += [weka.Job(name, table, ROWS, repeats) for name, repeats in REPEATS.items()]
    rows = [
        (job.learner, job.data.name, answer.seconds, *seconds(job, models[job.learner]))
        for job, answer in zip(jobs, weka.run(jobs))
    ]
    table = pd.DataFrame(rows, columns=["learner", "dataset", "weka", "blocks", "frames"])
    table = 1000 * table.set_index(["learner", "dataset"]).sort_index()
    ratios = table[["blocks", "frames"]].rdiv(table["weka"], axis=0).add_suffix(" speed-up")
    print(table.add_suffix(" ms").join(ratios).round(2).to_string())


if __name__ == "__main__":
    main()
