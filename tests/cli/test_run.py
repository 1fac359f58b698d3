"""`run`, `predict` and `demo` against the library, and their saves, signals and outputs."""

import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streamsel
from streamsel import Selector, learners, load
from streamsel.cli.replay import Replay
from tests.cli.command_line import call, payments, refusal, run
from tests.streams import one_by_one, records

TABLE = payments(400)
X, Y = TABLE.drop(columns="outcome"), TABLE["outcome"]
RUN = ["run", "table.csv", "--target", "outcome"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


def probabilities(path):
    return pd.read_csv(path)[["p_fine", "p_fraud"]].to_numpy()


def assert_scores(results, expected):
    truth = (Y == "fraud").to_numpy(int)
    hits = expected.any(axis=1) & (expected.argmax(axis=1) == truth)
    assert results["accuracy"] == hits.mean()
    losses = -np.log(np.maximum(expected[np.arange(len(Y)), truth], 1e-3))
    assert results["log_loss"] == pytest.approx(losses.mean())


def test_run_is_the_library_row_by_row():
    model = Selector()
    expected = one_by_one(model, records(X), Y)
    results = run("table.csv", "--predictions", "p.csv")
    assert_scores(results, expected)
    assert (results["rows"], results["leader"]) == (400, model.leader)
    assert results["handoffs"] == [handoff._asdict() for handoff in model.handoffs]
    np.testing.assert_array_equal(probabilities("p.csv"), expected)
    assert run("table.csv", "--batch-rows", 37) == results
    TABLE.to_parquet("table.parquet")
    assert run("table.parquet") == results


def test_delay_is_serve_and_feedback():
    model, tickets = Selector(), []
    for i, x in enumerate(records(X)):
        tickets.append(model.serve(x))
        if i >= 25:
            model.feedback(tickets[i - 25].id, Y[i - 25])
    expected = np.array([[t.proba.get(k, 0.0) for k in ("fine", "fraud")] for t in tickets])
    assert_scores(run("table.csv", "--delay", 25, "--save", "m", "--batch-rows", 10), expected)
    assert (load("m").n_seen, load("m").pending) == (400, 0)


@pytest.mark.parametrize("delay", [0, 3])
def test_rows_with_no_label_are_predicted_and_counted(delay):
    TABLE.assign(outcome=Y.mask(Y.index % 4 == 0)).to_csv("table.csv", index=False)
    results = run("table.csv", "--predictions", "p.csv", "--save", "m", "--delay", delay)
    assert (results["rows"], results["unlabelled"], load("m").n_seen) == (400, 100, 300)
    written = pd.read_csv("p.csv")
    assert written["prediction"][8:].notna().all()
    labelled = written.dropna(subset="label")
    assert results["accuracy"] == (labelled["label"] == labelled["prediction"]).mean()


def test_the_table_the_plot_and_the_choice_of_models():
    result = call(*RUN, "--schedule", "0:VFI,32:forest", "--plot", "c.png", "--seed", 3)
    assert "32  VFI -> forest" in result.out and "leader forest" in result.out
    assert ["examples", "VFI", "forest", "selector", "accuracy"] in map(
        str.split, result.out.splitlines()
    )
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    options = "--models", "naive_bayes,tree", "--policy", "switch", "--metric", "roc_auc"
    results = run("table.csv", *options, "--classes", "fraud,fine,other")
    assert sorted(results["weights"].values()) == [0, 1]
    assert results["classes"] == ["fraud", "fine", "other"]


def test_a_sorted_file_gets_a_warning_and_shuffle_cures_it():
    assert call(*RUN).err == ""
    TABLE.sort_values("outcome").to_csv("table.csv", index=False)
    assert "--shuffle" in call(*RUN).err
    assert call(*RUN, "--shuffle", "--predictions", "p.csv").err == ""
    written = pd.read_csv("p.csv").sort_values("row")
    assert written["label"].tolist() == sorted(Y) and not written.index.is_monotonic_increasing


def test_late_classes_get_a_column_and_formulas_stay_text():
    labels = ["-1"] * 20 + ["=1+1", "@x", "-1"] * 5
    pd.DataFrame({"a": range(35), "outcome": labels}).to_csv("table.csv", index=False)
    run("table.csv", "--predictions", "p.csv", "--batch-rows", 7)
    written = pd.read_csv("p.csv")
    assert set(written["label"]) == {"-1", "'=1+1", "'@x"} >= set(written["prediction"][1:])
    np.testing.assert_allclose(written[["p_-1", "p_=1+1", "p_@x"]].sum(axis=1)[1:], 1)


@pytest.mark.parametrize("extra", [[], ["--delay", 30], ["--shuffle"]])
@pytest.mark.parametrize("how", ["crash", signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_resumes_to_the_same_end(monkeypatch, extra, how):
    monkeypatch.setattr("streamsel.cli.run.SHUFFLED_ROWS", 45)
    expected = run("table.csv", *extra, "--predictions", "whole.csv")
    options = [*extra, "--save", "m", "--save-every", 100, "--resume", "--predictions", "p.csv"]
    step = Replay.step

    def stopping_step(replay, batch):
        answer = step(replay, batch)
        if replay.trace.rows == 270:
            if how == "crash":
                raise ValueError("power cut")
            signal.raise_signal(how)
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(Replay, "step", stopping_step)
        status = call(*RUN, *options, "--batch-rows", 45).status
    assert status == (1 if how == "crash" else 128 + how)
    assert load("m").n_seen + load("m").pending == (200 if how == "crash" else 270)
    for _ in range(2):  # The second time there is nothing left to learn.
        assert run("table.csv", *options) == expected
        assert load("m").n_seen == 400
        pd.testing.assert_frame_equal(pd.read_csv("p.csv"), pd.read_csv("whole.csv"))


def test_sigterm_while_standard_input_is_idle_saves_every_row():
    command = [sys.executable, "-m", "streamsel", "run", "-", "--target", "outcome", "--json"]
    command += ["--models", "vfi", "--save", "m"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        # Blank lines beyond any pipe's room: once they are written, all rows have been read.
        process.stdin.write(TABLE.to_csv(index=False).encode() + (b" " * 999 + b"\n") * 300)
        process.stdin.flush()
        time.sleep(0.2)
        process.terminate()
        assert process.wait(100) == 128 + signal.SIGTERM
        assert json.load(process.stdout)["rows"] == load("m").n_seen == 400


def test_bad_input_keeps_what_was_learned():
    with open("table.csv", "a") as file:
        file.write("2024-01-01,1,2,3,4,5,6,7\n")
    assert "line 402" in refusal(*RUN, "--save", "m", "--batch-rows", 100)
    assert load("m").n_seen == 400


def test_resume_takes_a_grown_file_and_load_takes_new_rows():
    TABLE[:150].to_csv("first.csv", index=False)
    TABLE[150:].to_csv("rest.csv", index=False)
    expected = run("table.csv")
    run("first.csv", "--save", "m")
    assert "--resume" in refusal(*RUN, "--save", "m")
    assert "--delay" in refusal(*RUN, "--save", "m", "--resume", "--delay", 2)
    assert "--models" in refusal(*RUN, "--load", "m", "--models", "vfi")
    assert "--load" in refusal("run", "rest.csv", *RUN[2:], "--save", "m", "--resume")
    assert run("rest.csv", "--load", "m")["curves"] == expected["curves"]
    assert run("table.csv", "--save", "m", "--resume") == expected
    assert "--load" in refusal("run", "first.csv", *RUN[2:], "--save", "m", "--resume")


def test_predict_matches_a_model_trained_in_python():
    table = X.assign(region=np.where(Y == "fraud", "NA", "true"))
    model = learners.NaiveBayes(nominal=["count"])
    model.learn_many(table, (Y == "fraud").astype(int))
    model.save("m")
    written = table.rename(columns=str.upper).assign(unused="1,250", y=(Y == "fraud") * 1.0)
    written.to_csv("new.csv", index=False)
    result = call("predict", "m", "new.csv")
    got = pd.read_csv(io.StringIO(result.out))
    assert list(got) == ["row", "prediction", "p_0", "p_1"] and result.err == ""
    np.testing.assert_array_equal(got[["p_0", "p_1"]], model.predict_proba_many(table))
    assert got["prediction"].tolist() == model.predict_many(table).tolist()
    accuracy = (got["prediction"] == written["y"]).mean()
    result = call("predict", "m", "new.csv", "--target", "y", "--output", "p.csv")
    assert f"accuracy {accuracy:.2%}" in result.err and len(pd.read_csv("p.csv")) == 400
    assert "lacks the model's region" in call("predict", "m", "table.csv").err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "absent.csv", "--target", "y"], "absent.csv: No such file"),
        (["run", "table.csv"], "--target"),
        ([*RUN, "--models", "oak"], "choose from"),
        ([*RUN, "--drop", "cty"], "no column 'cty'"),
        ([*RUN, "--encoding", "klingon"], "klingon"),
        ([*RUN, "--delay", "-1"], "at least 0"),
        ([*RUN, "--schedule", "5:vfi"], "start at 0"),
        ([*RUN, "--resume"], "--save"),
        ([*RUN, "--predictions", "./table.csv"], "overwrite"),
        ([*RUN, "--save", "absent/m"], "folder"),
        (["predict", "table.csv", "table.csv"], "not a saved"),
    ],
)
def test_errors_are_one_line(arguments, words):
    assert words in refusal(*arguments)


def test_demo():
    out = call("demo", "phishing").out
    assert "1,250 rows" in out and "1,024" in out and "selector" in out
    assert json.loads(call("demo", "segments", "--json").out)["accuracy"] > 0.9


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "streamsel", "run", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in result.stdout and "numpy" not in result.stderr


def test_version():
    assert call("--version").out == f"streamsel {streamsel.__version__}\n"


def test_a_late_class_keeps_the_permissions_of_the_predictions():
    TABLE.sort_values("outcome").to_csv("table.csv", index=False)
    Path("p.csv").touch(0o600)
    run("table.csv", "--predictions", "p.csv", "--batch-rows", 100)
    assert Path("p.csv").stat().st_mode & 0o777 == 0o600
