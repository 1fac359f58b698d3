"""Runs Vowpal Wabbit, in a Python that has it. It imports nothing of ours.

Standard input: JSON with `options`, `features` (a line for each row) and `labels` (from 0).
Standard output: JSON with `answers` (each row's, from before it was learned) and `seconds`.
"""

import json
import sys
import time

import vowpalwabbit


def main() -> None:
    job = json.load(sys.stdin)
    n_classes = max(job["labels"]) + 1
    binary = n_classes == 2
    task = "--link logistic" if binary else f"--oaa {n_classes} --probabilities"
    model = vowpalwabbit.Workspace(
        f"--quiet -b 24 --loss_function logistic {task} {job['options']}"
    )
    answers, start = [], time.perf_counter()
    for features, label in zip(job["features"], job["labels"]):
        answer = model.predict(features)
        model.learn(f"{2 * label - 1 if binary else label + 1} {features}")
        answers.append([1 - answer, answer] if binary else answer)
    json.dump({"answers": answers, "seconds": time.perf_counter() - start}, sys.stdout)


if __name__ == "__main__":
    main()
