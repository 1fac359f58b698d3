"""Whether a target holds classes or numbers: by the options, a model, or its first labels."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from streamsel.cli.options import CLASSIFICATION, NUMERIC_METRICS, REGRESSION
from streamsel.cli.reading.numbers import readings

# A file is judged by so many labels, and a pipe by at most so many. More would tell better, and
# keep the first rows waiting for longer.
FIRST_LABELS, PIPED_LABELS = 1000, 200
# The most distinct numbers that are taken for classes: with fractions, such as ratings, and whole.
MOST_FRACTIONS, MOST_WHOLE = 20, 100
# Labels are nearly all distinct, or nearly fill a range, at this share.
NEARLY_ALL = 0.9


def given_task(options: Namespace, saved: str | None) -> str | None:
    """The task that a saved model or the options settle, if they do."""
    claims = {
        "the saved model": saved,
        "--task": getattr(options, "task", None),
        "--classes": CLASSIFICATION if getattr(options, "classes", None) else None,
        "--class-costs": CLASSIFICATION if getattr(options, "class_costs", None) else None,
        "--metric": REGRESSION if getattr(options, "metric", None) in NUMERIC_METRICS else None,
    }
    sources = {task: source for source, task in claims.items() if task}
    if len(sources) > 1:
        raise ValueError(" and ".join(f"{by} is for {task}" for task, by in sources.items()))
    return next(iter(sources), None)


def is_in_doubt(labels: Sequence[Any], is_pipe: bool) -> bool:
    """Whether to wait for more labels. A pipe's rows wait only if theirs look like measurements."""
    if not (numbers := _numbers(labels)):
        return not labels
    if not is_pipe:
        return len(labels) < FIRST_LABELS
    are_small_codes = all(number % 1 == 0 and abs(number) <= MOST_FRACTIONS for number in numbers)
    are_varied = len(numbers) > min(len(labels) / 2, MOST_FRACTIONS)
    return len(labels) < PIPED_LABELS and are_varied and not are_small_codes


def is_continuous(labels: Sequence[Any]) -> bool:
    """Whether these labels are too many distinct numbers to be classes."""
    if not (numbers := _numbers(labels)):
        return False
    n_distinct, hardly_repeat = len(numbers), len(numbers) > NEARLY_ALL * len(labels)
    if any(number % 1 for number in numbers):
        return n_distinct > MOST_FRACTIONS or (hardly_repeat and n_distinct > 2)
    if hardly_repeat:
        return n_distinct > MOST_FRACTIONS
    are_class_codes = min(numbers) in (0, 1) and n_distinct > NEARLY_ALL * max(numbers)
    return n_distinct > MOST_WHOLE and not are_class_codes


def _numbers(labels: Sequence[Any]) -> set[float]:
    """The distinct numbers that the labels spell; none, unless most distinct labels do."""
    spelled = [readings(str(label).strip()) for label in set(labels)]
    numbers = [min(each.values(), key=abs) for each in spelled if each]
    return set(numbers) if len(numbers) > len(spelled) / 2 else set()
