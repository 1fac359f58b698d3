"""How an offline study draws its training and test rows."""

import abc
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamsel.rows import Integers

__all__ = ["Draw", "PercentSteps", "PowersOfTwo", "Protocol", "TimeOrdered"]

# Separate streams of random numbers.
_FOLDS, _SHUFFLES, _TESTS = range(3)


class Draw(NamedTuple):
    """At each size n, a model learns `rows[:n]` and is scored on `rows[test]`.

    Attributes
    ----------
    run
        The draws of one run are averaged.
    fold
        Runs of one fold share their test rows.
    rows
        Positions in the table.
    tests
        One slice of `rows` for each size.
    """

    run: int
    fold: int
    rows: Integers
    tests: list[slice]


class Protocol(abc.ABC):
    """A numbered set of draws. Each depends only on its number, the labels and the seed."""

    @abc.abstractmethod
    def __len__(self) -> int:
        """The number of draws."""

    @abc.abstractmethod
    def sizes(self, n_rows: int) -> list[int]:
        """The training sizes for a table of this many rows, rising."""

    @abc.abstractmethod
    def generate(self, labels: Integers, seed: int, numbers: Iterable[int]) -> Iterator[Draw]:
        """Yield the draws with these numbers. `labels` holds each row's class index or decile."""


@dataclass(frozen=True)
class PowersOfTwo(Protocol):
    """Salperwyck and Lemaire's protocol: random draws of 2, 4, 8, ... rows in each fold.

    The folds are stratified and the draws are not, so a small draw may hold one class.

    Parameters
    ----------
    folds, draws
        There are `folds * draws` runs.
    largest
        Leave out the sizes above this.
    test_size
        Score on at most this many rows of each fold.

    Examples
    --------
    >>> PowersOfTwo().sizes(300)
    [2, 4, 8, 16, 32, 64, 128, 256]
    """

    folds: int = 10
    draws: int = 10
    largest: int | None = None
    test_size: int | None = None

    def __post_init__(self) -> None:
        _check_counts(self, folds=2, draws=1, largest=2, test_size=2)

    def __len__(self) -> int:
        return self.folds * self.draws

    def sizes(self, n_rows: int) -> list[int]:
        _check_rows(self, n_rows, max(self.folds, 6))
        return _powers(n_rows * (self.folds - 1) // self.folds - 1, self.largest)

    def generate(self, labels: Integers, seed: int, numbers: Iterable[int]) -> Iterator[Draw]:
        sizes, folds = self.sizes(len(labels)), _stratify(labels, self.folds, seed, 0)
        for number in numbers:
            fold = number // self.draws
            test = np.flatnonzero(folds == fold)
            if self.test_size and len(test) > self.test_size:
                test = _thin(test, labels, self.test_size, _random(seed, _TESTS, fold))
            yield Draw(number, fold, *_shuffle(folds != fold, test, sizes, seed, number))


@dataclass(frozen=True)
class PercentSteps(Protocol):
    """Weiss and Battistin's protocol: even steps up to all of the training rows.

    Parameters
    ----------
    runs
        How often the cross-validation or the split is repeated.
    folds
        A run's score is the mean over this many stratified folds.
    split
        Instead of folds, train on this share of the rows, drawn at random. The paper's is 0.75.
    step
        In percent of the training rows.

    Examples
    --------
    >>> PercentSteps(split=0.75, step=20).sizes(1000)
    [150, 300, 450, 600, 750]
    """

    runs: int = 10
    folds: int = 10
    split: float | None = None
    step: float = 2

    def __post_init__(self) -> None:
        _check_counts(self, runs=1, folds=2)
        if self.split is not None and not 0 < self.split < 1:
            raise ValueError(f"split must lie between 0 and 1, not {self.split}")
        if not 0.1 <= self.step <= 100:
            raise ValueError(f"step is a percentage from 0.1 to 100, not {self.step}")

    def __len__(self) -> int:
        return self.runs if self.split else self.runs * self.folds

    def sizes(self, n_rows: int) -> list[int]:
        _check_rows(self, n_rows, 4 if self.split else max(self.folds, 4))
        most = int(n_rows * self.split) if self.split else n_rows * (self.folds - 1) // self.folds
        percents = np.append(np.arange(self.step, 100, self.step), 100)
        sizes: list[int] = np.unique((most * percents / 100).round().clip(1).astype(int)).tolist()
        return sizes

    def generate(self, labels: Integers, seed: int, numbers: Iterable[int]) -> Iterator[Draw]:
        sizes = self.sizes(len(labels))
        for number in numbers:
            run, fold = (number, 0) if self.split else divmod(number, self.folds)
            if self.split:
                tested = _random(seed, _FOLDS, run).permutation(len(labels)) >= sizes[-1]
            else:
                tested = _stratify(labels, self.folds, seed, run) == fold
            yield Draw(run, run, *_shuffle(~tested, np.flatnonzero(tested), sizes, seed, number))


@dataclass(frozen=True)
class TimeOrdered(Protocol):
    """For rows in order of time: learn 2, 4, 8, ... of them, and predict those that come next.

    Parameters
    ----------
    starts
        The number of runs. Their first rows are spread evenly over the table.
    test_size
        The rows predicted at each size. By default a tenth of the table, and at most 1,000.
    largest
        The sizes go up to this, if the table allows. By default, to half of the table.

    Examples
    --------
    >>> (draw,) = TimeOrdered(starts=1, test_size=3).generate(np.zeros(10, int), 0, [0])
    >>> [draw.rows[test].tolist() for test in draw.tests]
    [[2, 3, 4], [4, 5, 6]]
    """

    starts: int = 10
    test_size: int | None = None
    largest: int | None = None

    def __post_init__(self) -> None:
        _check_counts(self, starts=1, test_size=1, largest=2)

    def __len__(self) -> int:
        return self.starts

    def sizes(self, n_rows: int) -> list[int]:
        _check_rows(self, n_rows, self._test_size(n_rows) + self.starts + 2)
        room = n_rows - self._test_size(n_rows) - (self.starts - 1)
        return _powers(room, self.largest or n_rows // 2)

    def generate(self, labels: Integers, seed: int, numbers: Iterable[int]) -> Iterator[Draw]:
        sizes, test_size = self.sizes(len(labels)), self._test_size(len(labels))
        length = sizes[-1] + test_size
        tests = [slice(size, size + test_size) for size in sizes]
        for number in numbers:
            start = (len(labels) - length) * number // max(self.starts - 1, 1)
            yield Draw(number, number, np.arange(start, start + length), tests)

    def _test_size(self, n_rows: int) -> int:
        return self.test_size or max(1, min(n_rows // 10, 1000))


def _random(*key: int) -> np.random.Generator:
    return np.random.default_rng(key)


def _stratify(labels: Integers, folds: int, seed: int, run: int) -> Integers:
    """Each row's fold: the shuffled rows of one class after another are dealt out like cards."""
    order = _by_class(_random(seed, _FOLDS, run).permutation(len(labels)), labels)
    assigned = np.empty(len(labels), np.int64)
    assigned[order] = np.arange(len(labels)) % folds
    return assigned


def _thin(rows: Integers, labels: Integers, count: int, random: np.random.Generator) -> Integers:
    """Some of these rows, with the classes in the same shares."""
    return _by_class(random.permutation(rows), labels)[
        np.linspace(0, len(rows) - 1, count, dtype=int)
    ]


def _by_class(rows: Integers, labels: Integers) -> Integers:
    return rows[np.argsort(labels[rows].astype(np.int16), kind="stable")]  # Short keys sort faster.


def _shuffle(
    trainable: np.ndarray, test: Integers, sizes: list[int], seed: int, number: int
) -> tuple[Integers, list[slice]]:
    train = _random(seed, _SHUFFLES, number).permutation(np.flatnonzero(trainable))[: sizes[-1]]
    return np.concatenate([train, test]), [slice(sizes[-1], None)] * len(sizes)


def _powers(room: int, largest: int | None) -> list[int]:
    return [1 << k for k in range(1, int(min(room, largest or room)).bit_length())]


def _check_counts(protocol: Protocol, **lowest: int) -> None:
    for name, low in lowest.items():
        value = getattr(protocol, name)
        optional = value is None and getattr(type(protocol), name) is None
        if not optional and not (isinstance(value, numbers.Integral) and int(value) >= low):
            raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}")


def _check_rows(protocol: Protocol, n_rows: int, fewest: int) -> None:
    if n_rows < fewest:
        raise ValueError(f"{protocol} needs at least {fewest} labelled rows, and got {n_rows}")
