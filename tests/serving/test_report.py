import pytest

from streamsel import Selector, learners
from tests.cli.command_line import call, payments, predict, refusal, run
from tests.serving.test_explanations import messages, table, trained


def page_of(model, tmp_path):
    model.report(tmp_path / "page.html")
    return (tmp_path / "page.html").read_text("utf-8")


def test_the_page_opens_with_the_answer_and_keeps_names_as_text(tmp_path):
    X = table(600, 4).rename(columns={"x3": "<script>"})
    model = trained(X, X["<script>"] > 0, models={"<i>": learners.Forest()})
    page = page_of(model, tmp_path)
    opening = page.partition("<h2>")[0]
    assert "depend most on: &lt;script&gt;" in opening and "600" in opening
    assert "<script>" not in page and "<i>" not in page + model._repr_html_()
    assert "data:image/svg+xml" in page and "<h2>Health" in page
    assert model.leader == "<i>" and "&lt;i&gt;" in model._repr_html_()


def test_the_page_names_words(tmp_path):
    assert "<span>refund</span>" in page_of(trained(*messages(60)), tmp_path)


@pytest.mark.parametrize("n_labels", [0, 1, 2])
def test_a_young_model_has_a_page(n_labels, tmp_path):
    model = Selector()
    for k in range(n_labels):
        model.learn_one({"a": k}, k)
    expected = f"Labels so far: {n_labels}" if n_labels else "not been given a label"
    assert expected in page_of(model, tmp_path)
    assert expected in model._repr_html_()


def test_the_commands_report_and_explain(tmp_path):
    path, saved, page = tmp_path / "table.csv", tmp_path / "model", tmp_path / "page.html"
    rows = payments(400).rename(columns={"amount": "=amount"})
    rows["outcome"] = rows["=amount"] > 2000
    rows.to_csv(path, index=False)
    run(path, "--save", saved, "--report", page)
    assert "depend most on: =amount" in page.read_text("utf-8")
    explained = predict(saved, path, "--explain")
    assert (explained["reason_1"] == "'=amount").mean() > 0.9
    assert (explained["push_1"].astype(float) > 0).all()
    assert explained.iloc[:, :-6].equals(predict(saved, path))
    assert "overwrite" in refusal("run", path, "--target", "outcome", "--report", path)


def test_a_lone_learner_is_not_explained(tmp_path):
    model = learners.Forest()
    model.learn_one({"a": 1}, "x")
    model.save(tmp_path / "model")
    assert "needs a Selector" in call("predict", tmp_path / "model", "-", "--explain").err


def test_the_opening_says_when_the_model_fails_and_what_broke(tmp_path):
    X = table(3000, 4)
    model = trained(X, X.x3 > 0)
    assert "does better than the class shares" in model._repr_html_()
    assert "No alert" in model._repr_html_()
    model.predict_then_learn_many(X[:1200].drop(columns="x3"), X.x3[:1200] > 0)
    opening, _, rest = page_of(model, tmp_path).partition("<h2>Alerts")
    assert "does no better" in opening and "been raised. The latest" in opening
    assert "x3" in rest.partition("<h2>")[0]
