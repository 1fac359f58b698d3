"""The draws of each protocol."""

import numpy as np
import pytest

from streamsel.protocols import PercentSteps, PowersOfTwo, TimeOrdered

LABELS = np.repeat([0, 1, 2], [200, 83, 20])


def draws(protocol, seed=0):
    return list(protocol.generate(LABELS, seed, range(len(protocol))))


def test_the_first_papers_sizes():
    for n in range(10, 3000):
        assert PowersOfTwo().sizes(n)[-1] == 2 ** int(np.log2(9 * n / 10 - 1))
    assert PowersOfTwo(largest=100).sizes(3000) == [2, 4, 8, 16, 32, 64]


def test_the_second_papers_sizes():
    assert PercentSteps().sizes(1000) == list(range(18, 901, 18))
    assert PercentSteps(split=0.75).sizes(1000) == list(range(15, 751, 15))


@pytest.mark.parametrize(
    "protocol", [PowersOfTwo(), PercentSteps(runs=2), PercentSteps(split=0.75), TimeOrdered()]
)
def test_draws_keep_test_rows_apart_and_depend_only_on_their_number(protocol):
    for number, draw in enumerate(draws(protocol)):
        assert len(set(draw.rows)) == len(draw.rows)
        for size, test in zip(protocol.sizes(len(LABELS)), draw.tests, strict=True):
            assert test.start >= size and len(draw.rows[test])
        (alone,) = protocol.generate(LABELS, 0, [number])
        assert alone.rows.tolist() == draw.rows.tolist()


@pytest.mark.parametrize("protocol", [PowersOfTwo(draws=1), PercentSteps(runs=1)])
def test_folds_cover_the_table_evenly(protocol):
    tests = [draw.rows[draw.tests[0]] for draw in draws(protocol)]
    assert sorted(np.concatenate(tests)) == list(range(len(LABELS)))
    assert np.ptp([np.bincount(LABELS[test]) for test in tests], axis=0).max() <= 1
    assert draws(protocol, seed=1)[0].rows.tolist() != draws(protocol)[0].rows.tolist()


def test_a_thinned_fold_keeps_its_classes_and_is_the_same_in_each_draw():
    first, second, *_ = draws(PowersOfTwo(folds=2, draws=2, test_size=30))
    test = first.rows[first.tests[0]]
    assert test.tolist() == second.rows[second.tests[0]].tolist()
    assert np.bincount(LABELS[test]).tolist() == [20, 8, 2]


def test_time_order_never_trains_on_the_future():
    for draw in draws(TimeOrdered()):
        for size, test in zip(TimeOrdered().sizes(len(LABELS)), draw.tests):
            assert draw.rows[:size].max() < draw.rows[test].min()
    assert draw.rows[-1] == len(LABELS) - 1


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: PowersOfTwo(folds=1), "folds"),
        (lambda: PowersOfTwo(draws=2.5), "draws"),
        (lambda: PercentSteps(split=75), "split"),
        (lambda: PercentSteps(step=0.02), "percentage"),
        (lambda: TimeOrdered(test_size=500).sizes(300), "at least 512"),
        (lambda: PowersOfTwo().sizes(7), "at least 10"),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
