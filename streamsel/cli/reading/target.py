"""Whether a target is continuous, judged by its first labels."""

from collections.abc import Sequence
from typing import Any

from streamsel.cli.reading.numbers import readings

# More labels would tell better, and keep a pipe's reader in doubt for longer.
FIRST_LABELS = 1000
# The most distinct numbers that are taken for classes: with fractions, such as ratings, and whole.
MOST_FRACTIONS, MOST_WHOLE = 20, 100
# Labels are nearly all distinct, or nearly fill a range, at this share.
NEARLY_ALL = 0.9


def is_continuous(labels: Sequence[Any]) -> bool:
    """Whether these labels are too many distinct numbers to be classes."""
    spelled = [readings(str(label)) for label in set(labels)]
    numbers = {min(each.values(), key=abs) for each in spelled if each}
    n_distinct, hardly_repeat = len(numbers), len(numbers) > NEARLY_ALL * len(labels)
    if n_distinct <= len(spelled) / 2:
        return False
    if any(number % 1 for number in numbers):
        return n_distinct > MOST_FRACTIONS or (hardly_repeat and n_distinct > 2)
    if hardly_repeat:
        return n_distinct > MOST_FRACTIONS
    are_class_codes = min(numbers) in (0, 1) and n_distinct > NEARLY_ALL * max(numbers)
    return n_distinct > MOST_WHOLE and not are_class_codes
