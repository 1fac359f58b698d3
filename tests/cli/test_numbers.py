"""The commands on a numeric target."""

import json

import numpy as np
import pandas as pd
import pytest

from streamsel import RegressionSelector, load
from streamsel.cli.reading.target import is_in_doubt
from tests.cli.command_line import call, predict, read, refusal, run


def houses(n_rows=300):
    random = np.random.default_rng(0)
    area, town = random.integers(30, 200, n_rows), random.choice(["Ely", "Rye"], n_rows)
    price = 2000 * area + 50_000 * (town == "Rye") + random.normal(0, 5000, n_rows)
    return pd.DataFrame({"area": area, "town": town, "outcome": price.round(2)})


@pytest.fixture
def path(write):
    return write(houses().to_csv(index=False))


def test_a_run_scores_what_the_library_predicts(path, tmp_path):
    rows, output, page = houses(), tmp_path / "out.csv", tmp_path / "page.html"
    expected = RegressionSelector().predict_then_learn_many(rows[["area", "town"]], rows.outcome)
    results = run(path, "--predictions", output, "--report", page)
    assert (results["task"], results["rows"]) == ("regression", 300)
    assert results["mae"] == pytest.approx((expected - rows.outcome).abs().mean())
    assert results["rmse"] == pytest.approx(((expected - rows.outcome) ** 2).mean() ** 0.5)
    assert results["leader"] in results["weights"]
    assert pd.read_csv(output)["prediction"].tolist() == pytest.approx(expected.tolist())
    assert "depend most on: area" in page.read_text("utf-8")
    assert run(path, "--batch-rows", 7) == results
    printed = call("run", path, "--target", "outcome", "--metric", "rmse").out
    assert "Task: regression" in printed and "RMSE since" in printed


def test_a_saved_model_decides_the_task_and_explains(path, write, tmp_path):
    saved, few = tmp_path / "model", write("area,town,outcome\n190,Rye,1\n40,Ely,\n", "few.csv")
    run(path, "--save", saved)
    table = predict(saved, few, "--explain")
    assert table["prediction"].tolist() == pytest.approx([430_000, 80_000], rel=0.15)
    assert table["reason_1"].tolist() == ["area", "area"]
    assert table["push_1"][0] > 0 > table["push_1"][1]
    assert (
        "regression: 2 rows, 1 with no label, MAE"
        in call("predict", saved, few, "--target", "outcome").err
    )
    assert run(few, "--load", saved)["task"] == "regression"
    options = "--target", "outcome", "--load", saved, "--task", "classification"
    assert "the saved model is for regression" in refusal("run", few, *options)


@pytest.mark.parametrize("delay", [0, 5])
def test_a_run_resumes_after_a_bad_target(write, tmp_path, delay):
    rows, saved = houses().astype({"outcome": object}), tmp_path / "model"
    rows.loc[3, "outcome"] = None
    good = write(rows.to_csv(index=False), "good.csv")
    rows.loc[250, "outcome"] = "ask"
    options = "--batch-rows", 100, "--delay", delay
    bad = write(rows.to_csv(index=False))
    assert "'ask' in row 251" in refusal(
        "run", bad, "--target", "outcome", "--save", saved, *options
    )
    assert load(saved).n_seen == 199 - delay
    assert run(good, "--save", saved, "--resume", *options) == run(good, *options)


@pytest.mark.parametrize("option", [["--task", "regression"], ["--metric", "mae"]])
def test_small_counts_are_numbers_only_when_told(write, option):
    counts = write("a,outcome\n" + "".join(f"{k % 4},{k % 4}\n" for k in range(40)))
    assert run(counts)["task"] == "classification"
    assert run(counts, *option)["task"] == "regression"


def test_numbers_are_read_as_people_write_them(write):
    text = "a;outcome\n1,5;1.250\n2,5;3,5 €\n1;NA\n2;(2)\n"
    numbers = read(write(text), "--task", "regression", "--decimal", "comma").y
    assert numbers.tolist() == pytest.approx([1250, 3.5, np.nan, -2], nan_ok=True)
    for bad in "inf", "2024-01-01":
        path = write(f"a,outcome\n1,{bad}\n")
        assert "not a finite" in refusal("run", path, "--target", "outcome", "--task", "regression")


def test_a_pipe_of_classes_never_waits():
    assert not any(is_in_doubt(labels, is_pipe=True) for labels in (["0"], ["spam"], ["404"] * 3))
    assert is_in_doubt(["2.5"], is_pipe=True) and is_in_doubt(["0"], is_pipe=False)


def test_curves_study_regressors(path, write, tmp_path):
    counts = write(houses().assign(outcome=lambda rows: rows.area // 20).to_csv(), "counts.csv")
    options = "--target", "outcome", "--draws", 1, "--folds", 3, "--json"
    result = call("curves", path, *options, "--goal", 9000, "--costs", 1, 0.01, 1000)
    found = json.loads(result.out)
    assert found["task"] == "regression" and "MAE" in found["answer"][0]
    assert len(found["summary"]) == 5 and not found["failures"]
    assert found["summary"][0]["final"] < 15_000
    assert found["labels_needed"] and found["best_size"] and found["forecast"]
    both = json.loads(call("curves", counts, path, *options, "--models", "forest").out)
    assert both["task"] == "regression" and "2 data sets" in both["answer"][0]
    assert "for classes" in refusal("curves", path, *options, "--metric", "accuracy")
