"""Studies of a numeric target."""

import numpy as np
import pytest
from river import linear_model, preprocessing
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from streamsel import RegressionSelector, learners, learning_curves
from streamsel.curves.findings import Findings
from streamsel.protocols import PowersOfTwo, TimeOrdered

X, Y = make_friedman1(400, noise=0.5, random_state=0)
PROTOCOL = PowersOfTwo(folds=5, draws=1)


def test_scores_are_those_of_scikit_learn():
    protocol = TimeOrdered(starts=1, test_size=100)
    curves = learning_curves(LinearRegression(), X, Y, protocol, ["mae", "rmse"])
    predicted = LinearRegression().fit(X[:128], Y[:128]).predict(X[128:228])
    expected = [
        score(Y[128:228], predicted) for score in (mean_absolute_error, root_mean_squared_error)
    ]
    assert curves.to_frame().query("n == 128")["value"].tolist() == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_every_kind_of_regressor_learns(tmp_path):
    river = preprocessing.StandardScaler() | linear_model.LinearRegression()
    models = {"river": river, "forest": learners.Forest(), "selector": RegressionSelector()}
    curves = learning_curves(models, X, Y, PROTOCOL)
    assert curves.metric == "mae"
    assert (curves.summary()["final"] < 0.75 * np.abs(Y - np.median(Y)).mean()).all()
    curves.report(tmp_path / "page.html", goal=1.5, costs=(1, 1, 1000))
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "mean absolute error" in page and "a unit of error" in page


@pytest.mark.parametrize("scale", [1e-15, 1e9])
def test_findings_do_not_depend_on_the_unit(scale):
    models = {"line": LinearRegression(), "kernel": learners.KernelRidge()}
    plain, scaled = (learning_curves(models, X, Y * k, PROTOCOL) for k in (1, scale))
    columns = ["score", "low", "high"]
    expected = plain.forecast(2048)[columns].to_numpy()
    assert scaled.forecast(2048)[columns].to_numpy() / scale == pytest.approx(expected, rel=1e-2)
    assert scaled.schedule() == plain.schedule()
    for column in "place", "rank", "variance", "violations":
        ours, theirs = (Findings(one).standings[column].tolist() for one in (scaled, plain))
        assert ours == pytest.approx(theirs, rel=1e-2)


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"metric": ["mae", "accuracy"]}, ValueError, "not all for"),
        ({"models": learners.VFI()}, TypeError, "not a regressor"),
        ({"y": np.where(Y > 20, np.nan, Y)}, ValueError, "missing"),
        ({"y": ["many"] * len(Y)}, ValueError, "finite number"),
    ],
)
def test_what_is_not_for_numbers_is_refused(change, error, cause):
    with pytest.raises(error, match=cause):
        learning_curves(**{"models": learners.Forest(), "X": X, "y": Y, "metric": "mae"} | change)
