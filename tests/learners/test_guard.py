"""Interrupts, copies and forks during learning leave a whole model."""

import copy
import os
import signal
import threading

import numpy as np
import pytest

from streamsel import Selector, learners
from streamsel.learners.guard import Uninterrupted
from tests.streams import blobs, records

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs timers and fork")
X, y = blobs(6000)


def is_whole(model):
    twin, n = Selector(), model.n_seen
    twin.predict_then_learn_many(X[:n], y[:n])
    answers = (one.predict_then_learn_many(X[:200], y[:200]) for one in (model, twin))
    return next(answers).equals(next(answers))


@pytest.fixture
def interrupt():
    """Ctrl-C after so many seconds of work."""
    is_whole(Selector())  # Nothing compiles under the timer.
    by_row(Selector(), 300)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield lambda seconds: signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


ROWS = list(zip(records(X), y))


def by_row(model, n=None):
    for x, label in ROWS[:n]:
        model.predict_one(x)
        model.learn_one(x, label)


@pytest.mark.parametrize("learn", [by_row, lambda model: model.predict_then_learn_many(X, y)])
def test_ctrl_c(interrupt, learn):
    for seconds in np.random.default_rng(0).uniform(0.004, 0.02, 8):
        model = Selector()
        with pytest.raises(KeyboardInterrupt):
            interrupt(seconds)
            learn(model)
            while True:
                pass
        assert is_whole(model)


def test_a_signal_waits_for_the_end_of_a_step_unless_it_comes_twice(interrupt):
    reached = []
    for n_signals in (1, 2):
        with pytest.raises(KeyboardInterrupt), Uninterrupted():
            for _ in range(n_signals):
                signal.raise_signal(signal.SIGVTALRM)
            reached.append(n_signals)
    assert reached == [1] and signal.getsignal(signal.SIGVTALRM) is signal.default_int_handler


@pytest.mark.filterwarnings("ignore:This process")
def test_copies_and_forks_while_another_thread_learns():
    model, done = Selector(), threading.Event()
    by_row(Selector(), 300)

    def learn():
        for start in range(0, len(y), 100):
            model.predict_then_learn_many(X[start : start + 100], y[start : start + 100])
            done.set()

    thread = threading.Thread(target=learn)
    thread.start()
    done.wait()
    copied = copy.deepcopy(model)
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(model.n_seen % 100 != 0 or model.predict_one({"a": 4.0}) != 1)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0 and is_whole(copied)


@pytest.mark.parametrize("make", [Selector, learners.Network])
def test_one_very_heavy_row_harms_nothing_later(make):
    model = make()
    answers = model.predict_then_learn_many(X, y, np.where(X.index == 4200, 1e12, 1.0))
    assert (answers.idxmax(axis=1) == y)[-500:].mean() > 0.95
