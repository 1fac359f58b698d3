"""How long explanations take, and how often they put the true causes first."""

import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from streamsel import Selector

N_LEARNED, N_EXPLAINED = 4000, 50
# Each depends on the features 3 and 7 alone, and both speak for the class of an explained row.
RULES: dict[str, Callable[[Any], Any]] = {
    "sum": lambda X: X[:, 3] + X[:, 7] > 0,
    "exclusive or": lambda X: X[:, 3] * X[:, 7] > 0,
    "either": lambda X: (X[:, 3] > 1) | (X[:, 7] > 1),
}


def show(name: str, model: Selector, rows: list[Any], causes: set[Any]) -> None:
    found = [model.explain_one(x).reasons(len(causes)).keys() == causes for x in rows]
    seconds = [timeit.timeit(partial(model.explain_one, x), number=1) for x in rows]
    started, importances = time.perf_counter(), model.importances
    print(
        f"{name:<26} causes first {np.mean(found):4.0%}, {1000 * np.median(seconds):.1f} ms a row; "
        f"importance of the causes {sum(importances.get(cause, 0) for cause in causes):4.0%}, "
        f"in {time.perf_counter() - started:.2f} s"
    )


def main() -> None:
    random = np.random.default_rng(0)
    for rule, n_features in [*((rule, 20) for rule in RULES), ("sum", 500)]:
        X, model = random.normal(size=(N_LEARNED + N_EXPLAINED, n_features)), Selector()
        model.predict_then_learn_many(X[:N_LEARNED], RULES[rule](X[:N_LEARNED]))
        X[N_LEARNED:, [3, 7]] = random.uniform(1.2, 2, (N_EXPLAINED, 2))
        rows = [dict(enumerate(row)) for row in X[N_LEARNED:].tolist()]
        show(f"{rule}, {n_features} features", model, rows, {3, 7})

    def text(n_words: int, last: str) -> str:
        return " ".join([*(f"w{word}" for word in random.integers(2000, size=n_words - 1)), last])

    labels, model = random.random(N_LEARNED) < 0.3, Selector()
    model.learn_many([text(20, "refund" if label else "hello") for label in labels], labels)
    show("a text of 20 words", model, [text(20, "refund") for _ in range(N_EXPLAINED)], {"refund"})
    seconds = timeit.timeit(partial(model.explain_one, text(2000, "refund")), number=3) / 3
    print(f"a text of 2,000 words: {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
