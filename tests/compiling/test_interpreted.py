"""With the JIT off, kernels mean what they mean compiled."""

import os
import pickle
import subprocess
import sys
import warnings

import numpy as np

from streamsel import Selector
from streamsel.compiling import lean_kernel
from streamsel.compiling.interpreted import interpreted
from streamsel.tree import HoeffdingTreeClassifier
from tests.streams import messy, one_by_one, records

RECORD = np.dtype([("mean", "f8"), ("bits", "u8"), ("small", "u2"), ("pair", "i2", 2)])


def awkward(arrays, zero):
    table, narrow = arrays
    record = table[1]
    record.mean += 1.5
    record.bits = (record.bits - np.uint64(1)) * np.uint64(3)
    record.small = narrow[0] - 2
    record.pair[1] = ~narrow[0]
    narrow[1] = 70_000 + record.pair[1]
    return narrow[0] - 2, 1 / zero, table.bits[1] > 0


def test_records_narrow_integers_and_arithmetic_behave_as_when_compiled():
    outcomes = []
    for run in lean_kernel(awkward), interpreted(awkward):
        table, narrow = np.zeros(2, RECORD), np.ones(2, np.uint16)
        with warnings.catch_warnings(action="error"):
            result = run((table, narrow), 0.0)
        outcomes.append((repr(result), table.tobytes(), narrow.tolist()))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0] == "(-1, inf, True)"


def test_the_selector_and_the_tree_run_as_plain_python():
    script = """
import pickle, sys
from tests.compiling.test_interpreted import answers
pickle.dump(answers(), sys.stdout.buffer)
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    plain = subprocess.check_output([sys.executable, "-W", "error", "-c", script], env=environment)
    np.testing.assert_allclose(pickle.loads(plain), answers(), atol=1e-3)


def answers():
    X, y = messy(60)
    tree = HoeffdingTreeClassifier(grace_period=10, delta=0.5, tau=1)
    return [one_by_one(model, records(X), y) for model in (Selector(), tree)]
