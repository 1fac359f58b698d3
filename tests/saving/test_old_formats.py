"""Files in each released format, which every later release must open.

Each holds a Selector with waiting requests. Its notes hold other models, and all their answers.
If this fails after a change to a model's state, write the upgrade in `streamsel/saving/upgrades`.
"""

from pathlib import Path

import numpy as np
import pytest

from streamsel.saving import files
from tests.streams import accuracy, one_by_one

FOLDER = Path(__file__).parents[1] / "saved"
LEARNED, WAITING = 300, 10


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.streamsel")), ids=lambda path: path.name)
def test_the_frozen_samples_open(path):
    serving, notes = files.unpack(path.read_bytes(), trusted=False)
    rows, labels = notes["rows"], notes["labels"]
    for name, model in notes["models"].items():
        for x, expected in zip(rows, notes["answers"][name]):
            # Processors differ in the last digits of single-precision sums.
            assert model.predict_proba_one(x) == pytest.approx(expected, abs=1e-4), name
    for id in range(WAITING):
        serving.feedback(id, labels[id])
    assert (serving.n_seen, serving.pending) == (LEARNED + WAITING, 0)
    assert np.isfinite(serving.curves.to_frame()["value"]).all()
    for name, model in notes["models"].items():
        assert accuracy(one_by_one(model, rows, labels), labels) > 0.7, name
