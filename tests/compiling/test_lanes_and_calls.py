"""Lanes beside their NumPy meaning, and packed calls beside plain ones."""

import copy
import gc
from functools import partial
from typing import NamedTuple

import numba
import numpy as np
import pytest
from scipy import special

from streamsel.compiling import InTurn, direct, lanes
from streamsel.learners import numerics
from streamsel.learners.numerics import LANES

compiled = partial(numba.njit, _nrt=False, boundscheck=True)


def every_operation(values, indices, start, out):
    x = lanes.load(values, start, 8, 0.5)
    chosen = lanes.gather(values, lanes.load(indices, 0, 8, 0))
    y = lanes.where((x > 0) & (chosen <= x), lanes.sqrt(abs(x)), 2 - chosen / 4)
    y *= lanes.convert(lanes.positions(8), values) + lanes.full(8, values[0])
    lanes.prefetch(values, 10**9)
    lanes.store(out, start, y)
    return lanes.total(y), lanes.highest(y), lanes.lowest_bit(lanes.bits(x < chosen) + 256)


every_operation_compiled = compiled(every_operation)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_do_what_their_bodies_say_and_stay_in_their_arrays(dtype):
    rng = np.random.default_rng(0)
    for size in range(1, 20):
        values, indices = rng.normal(size=size).astype(dtype), rng.integers(size, size=8)
        for start in range(size + 1):
            fast, slow = np.full((2, size + 16), 7, dtype)
            got = every_operation_compiled(values, indices, start, fast[8:-8])
            expected = every_operation(values, indices, start, slow[8:-8])
            np.testing.assert_allclose(got, expected, atol=1e-4)
            np.testing.assert_allclose(fast, slow, atol=1e-4)


@pytest.mark.parametrize(("index", "start"), [(3, 0), (-1, 0), (0, 4), (0, -1)])
def test_lanes_refuse_an_index_outside_the_array(index, start):
    with pytest.raises(IndexError):
        every_operation_compiled(np.ones(3), np.full(8, index), start, np.ones(3))


@compiled
def exp_and_log(values, exps, logs):
    for i in range(0, len(values), LANES):
        x = lanes.load(values, i, LANES, 0)
        lanes.store(exps, i, numerics.exp(0 - x))
        lanes.store(logs, i, numerics.log(x))


def test_exp_and_log_have_twelve_digits_and_keep_nan():
    values = np.append([np.nan, np.inf, 1000, 0], np.geomspace(1e-30, 690, 5000))
    exps, logs = np.empty((2, len(values)))
    exp_and_log(values, exps, logs)
    np.testing.assert_allclose(exps, np.exp(-values), rtol=1e-12)
    np.testing.assert_allclose(logs[4:], np.log(values[4:]), rtol=1e-12)
    assert np.isnan(logs[[0, 1, 3]]).all()


def test_softmax_of_any_number_of_classes():
    softmax, rng = compiled(lambda scores: numerics.softmax(scores)), np.random.default_rng(0)
    for size in range(1, 30):
        scores = rng.normal(size=size) * rng.choice([1, 1000])
        expected = special.softmax(scores)
        softmax(scores)
        np.testing.assert_allclose(scores, expected, atol=1e-12)


@compiled
def add(arrays, position, amount, stop):
    arrays[0][position] += amount * arrays[1][0, 1]
    return stop


def adding(total, position=0, amount=1.0, stop=False):
    return partial(add, (total, np.array([[0, 1]], np.int32)), position, amount, stop)


def test_a_direct_call_keeps_its_arrays_and_passes_on_results_and_errors():
    total = np.zeros(1)
    calls = [direct(adding(total, amount=k + 0.5, stop=k)) for k in range(50)]
    gc.collect()
    assert [call() for call in calls] == list(range(50))
    assert total[0] == 50 * 50 / 2
    with pytest.raises(IndexError):
        direct(adding(total, position=1))()
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(calls)


@pytest.mark.parametrize("prepare", [direct, lambda call: call], ids=["packed", "plain"])
def test_calls_in_turn_stop_at_a_true_result_or_an_error(prepare):
    total = np.zeros(1)
    usual = direct(adding(total))
    assert (InTurn([usual, prepare(adding(total))]).run(), total[0]) == (0, 2)
    stopping = InTurn([usual, prepare(adding(total, stop=True)), usual])
    assert (stopping.run(), stopping.reached, total[0]) == (True, 1, 4)
    failing = InTurn([usual, usual, prepare(adding(total, position=5)), usual])
    with pytest.raises(IndexError):
        failing.run()
    assert (failing.reached, total[0]) == (2, 6)


def test_a_kernel_whose_result_would_be_misread_is_refused():
    with pytest.raises(TypeError, match="must return"):
        direct(adding(np.zeros(1), stop=0.5))


class Amounts(NamedTuple):
    total: np.ndarray
    amount: np.float32


class Twins(NamedTuple):
    first: Amounts
    second: Amounts


@compiled
def add_both(twins):
    twins.first.total[0] += twins.first.amount
    twins.second.total[1] += twins.second.amount


def test_a_direct_call_takes_named_tuples():
    total = np.zeros(2)
    direct(partial(add_both, Twins(*(Amounts(total, np.float32(k)) for k in (2, 3)))))()
    assert total.tolist() == [2, 3]
