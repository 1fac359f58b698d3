"""A file that every later release must open. `python -m tests.test_frozen_sample` wrote it.

If this fails after a change to a model's attributes, convert the old ones in that class's
`__setstate__`. Never write the file again: a new format version gets a new file beside it.
"""

from pathlib import Path

import numpy as np
import pytest

from streamsel import Selector
from streamsel.saving import files
from tests.streams import accuracy, messy, one_by_one, records
from tests.test_saving import PLAIN

FOLDER = Path(__file__).parent / "saved"
LEARNED, WAITING = 300, 10


def write_sample(path):
    """A Selector with waiting requests; its notes hold the other models, and all their answers."""
    X, y = messy(LEARNED + 300)
    rows, labels = records(X[LEARNED:]), y[LEARNED:].tolist()
    models = {name: make() for name, make in PLAIN.items()} | {"serving": Selector()}
    for model in models.values():
        model.learn_many(X[:LEARNED], y[:LEARNED])
    for id in range(WAITING):
        models["serving"].serve(rows[id], id)
    answers = {name: list(map(one.predict_proba_one, rows[:20])) for name, one in models.items()}
    notes = {"models": models, "answers": answers, "rows": rows, "labels": labels}
    files.save(models["serving"], path, notes)


def check_sample(path):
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


def test_a_sample_of_this_release_opens(tmp_path):
    write_sample(tmp_path / "sample")
    check_sample(tmp_path / "sample")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.streamsel")), ids=lambda path: path.name)
def test_the_frozen_samples_open(path):
    check_sample(path)


if __name__ == "__main__":
    sample = FOLDER / f"version-{files.VERSION}.streamsel"
    if sample.exists():
        raise SystemExit(f"{sample} is frozen")
    FOLDER.mkdir(exist_ok=True)
    write_sample(sample)
    print(f"wrote {sample}, {sample.stat().st_size:,} bytes")
