"""What users saved with a release opens whole. `tests.saving.record` wrote the samples."""

import json
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

from streamsel import Selector, cli, learners, load
from streamsel.integrations.sklearn import SelectorClassifier
from tests.saving.record import N_WAITING, describe, stream, write_run

SAVED = Path(__file__).parents[1] / "saved"
SAMPLES = {
    f"{path.parent.name}/{name}": facts
    for path in sorted(SAVED.glob("*/answers.json"))
    for name, facts in json.loads(path.read_text()).items()
}
# These learn only the class shares.
BLIND = ("own-learner",)


def unpack(name, path):
    path.write_bytes(lzma.decompress((SAVED / f"{name}.xz").read_bytes()))
    return path


def opened(name, tmp_path):
    return load(unpack(name, tmp_path / "model"), trusted=True)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_answers_as_it_did(name, tmp_path):
    recorded = SAMPLES[name]
    facts = describe(opened(name, tmp_path), recorded["seen"], recorded["plain"])
    for key in recorded.keys() - {"handoffs", "awake"}:
        # Processors differ in the last digits of single-precision sums.
        assert facts[key] == pytest.approx(recorded[key], abs=1e-4), key
    for key in recorded.keys() & {"handoffs", "awake"}:
        assert facts[key] == recorded[key]


@pytest.mark.filterwarnings("error:candidate")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_goes_on_learning(name, tmp_path):
    model, seen = opened(name, tmp_path), SAMPLES[name]["seen"]
    X, y = stream(300, seen, SAMPLES[name]["plain"])
    if isinstance(model, Selector) and model.pending:
        for i in range(N_WAITING):
            model.feedback(seen + i, y[i])
        assert (model.n_seen, model.pending) == (seen + N_WAITING, 0)
    if isinstance(model, SelectorClassifier):
        hits = model.partial_fit(X[:200], y[:200]).predict(X[200:]) == y[200:]
    else:
        hits = []
        for x, label in zip(X.to_dict("records"), y):
            hits.append(model.predict_one(x) == label)
            model.learn_one(x, label)
    assert np.mean(hits[-100:]) > (0.3 if name.endswith(BLIND) else 0.75)


def test_pickle_itself_says_how_to_open_an_old_pickle(tmp_path):
    with pytest.raises(ValueError, match=r"0\.1\.0.*load\(path, trusted=True\)"):
        pickle.loads(unpack("0.1.0/forest.pickle", tmp_path / "model").read_bytes())


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith("/run")])
def test_a_saved_run_resumes(name, tmp_path, capsys):
    unpack(name, tmp_path / "model")
    assert cli.main([*write_run(tmp_path, 400), "--resume", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["rows"] == load(tmp_path / "model").n_seen == 400 and result["accuracy"] > 0.8


def test_a_compressed_joblib_file_opens_with_all_that_it_holds():
    """0.1.0 wrote it with `joblib.dump(..., compress=3)`."""
    held = load(SAVED / "0.1.0" / "pipeline.joblib", trusted=True)
    assert held["pipeline"].predict_proba(held["rows"]) == pytest.approx(held["answers"], abs=1e-4)
    assert held["class"] is learners.C45 and held["ticket"].id == "a"
