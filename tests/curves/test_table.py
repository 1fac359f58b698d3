"""The measures of `Curves`, on tables whose answers are known."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

from streamsel.curves import Curves

SIZES = 2 ** np.arange(1, 11)
COLUMNS = ["dataset", "model", "run", "n", "metric", "value"]


def table(means, noise=0.0, runs=1, seed=0, metric="roc_auc", dataset="d", sizes=SIZES):
    rng = np.random.default_rng(seed)
    rows = [
        (dataset, model, run, n, metric, value + noise * rng.normal())
        for model, curve in means.items()
        for run in range(runs)
        for n, value in zip(sizes, curve)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def crossing_at(n):
    x = np.log2(SIZES / n)
    return {"early": 0.75 + 0.005 * x, "late": 0.75 + 0.03 * x}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_summary_against_the_definitions():
    frames = [table(crossing_at(n), 0.02, 8, seed=n, dataset=f"d{n}") for n in (8, 100, 500)]
    frame = pd.concat(frames)
    means = frame.groupby(["dataset", "model", "n"])["value"].mean().unstack()
    alc = pd.Series(2 * np.trapezoid(means, axis=1) / 9 - 1, means.index)
    early = pd.Series(2 * np.trapezoid(means.iloc[:, :6], axis=1) / 5 - 1, means.index)
    expected = {
        "alc": alc,
        "alc_64": early,
        "final": means[1024],
        "criterion": (early + means[1024]) / 2,
        "rank": alc.groupby("dataset").rank(ascending=False),
        "variance": 1e4 * frame.groupby(["dataset", "model", "n"])["value"].var(),
    }
    summary = Curves(frame).summary()
    for column, values in expected.items():
        np.testing.assert_allclose(summary[column], values.groupby("model").mean())
    assert len(Curves(frame).summary(by_dataset=True)) == 6


def test_alc_to_64_between_two_sizes():
    curves = Curves(table({"m": [0.5, 0.9]}, sizes=[16, 256], metric="accuracy"))
    assert curves.summary().loc["m", "alc_64"] == pytest.approx(0.6)


@pytest.mark.parametrize("dip", [0.0, 0.03, 0.1])
def test_violations_against_scipy(dip):
    curve = np.linspace(0.7, 0.75, 10) - dip * np.isin(SIZES, [64, 512])
    frame = table({"m": curve}, 0.02, 20)
    wide = frame.pivot(index="run", columns="n", values="value")
    pairs = list(itertools.combinations(SIZES, 2))
    tests = {(a, b): stats.ttest_rel(wide[a], wide[b], alternative="greater") for a, b in pairs}
    row = Curves(frame).summary().loc["m"]
    assert row["violations"] == len({b for (_, b), t in tests.items() if t.pvalue < 0.05 / 45})
    assert row["worst_drop"] == pytest.approx(max((wide[a] - wide[b]).mean() for a, b in pairs))


def test_the_interval_of_a_crossing_holds_the_truth():
    found = pd.concat(Curves(table(crossing_at(50), 0.03, 10, s)).crossings() for s in range(60))
    assert len(found) == 60
    assert found["clear"].all()
    assert set(zip(found["before"], found["after"])) == {("early", "late")}
    assert ((found["low"] < 50) & (found["high"] > 50)).mean() > 0.85
    assert (found["high"] / found["low"]).median() < 8


def test_runs_of_one_fold_count_once():
    frame = table(crossing_at(50), 0.03, 10)
    copies = pd.concat(frame.assign(fold=frame["run"], run=frame["run"] + 10 * k) for k in range(9))
    pd.testing.assert_frame_equal(Curves(copies).crossings(), Curves(frame).crossings())


def test_a_schedule_follows_real_crossings_and_not_noise():
    assert Curves(table(crossing_at(50))).schedule() == {0: "early", 50: "late"}
    assert Curves(table(crossing_at(50), metric="log_loss")).schedule() == {0: "late", 50: "early"}
    twins = dict.fromkeys("ab", np.linspace(0.6, 0.9, 10))
    assert sum(len(Curves(table(twins, 0.03, 10, s)).schedule()) > 1 for s in range(40)) <= 2
    noisy = Curves(table(crossing_at(50), 0.03, 10)).schedule()
    assert list(noisy.values()) == ["early", "late"]


def test_a_schedule_over_data_sets_of_different_sizes():
    frames = [
        table(crossing_at(50), 0.001, 2, k, dataset=k, sizes=SIZES[: 7 + k]) for k in range(4)
    ]
    (_, first), (size, second) = Curves(pd.concat(frames)).schedule().items()
    assert (first, second) == ("early", "late")
    assert 45 < size < 55


def test_an_unknown_metric_takes_its_direction():
    frame = table(crossing_at(2), metric="Cost")
    assert Curves(frame).summary()["rank"].idxmin() == "late"
    assert Curves(frame, bigger_is_better=False).summary()["rank"].idxmin() == "early"


def online():
    means = crossing_at(50) | {"selector": np.full(10, 0.99)}
    frame = pd.concat(table(means, metric=m, dataset="stream") for m in ("accuracy", "Gain"))
    frame = frame[(frame["model"] != "early") | ~frame["n"].isin([128, 256, 1024])]
    handoff = SimpleNamespace(n=64, source="early", target="late", reason="overtaken")
    return Curves(frame.assign(stderr=0.005), [handoff], metric="Gain")


def test_online_curves_with_gaps():
    curves = online()
    assert list(curves.to_frame()) == [*COLUMNS, "stderr"]
    assert curves.summary()["final_n"].tolist() == [512, 1024, 1024]
    assert curves.schedule() == {0: "early", 50: "late"}
    (ax,) = curves.plot().axes
    assert np.isnan(ax.lines[0].get_ydata()).sum() == 3
    assert [text.get_text() for text in ax.texts] == ["to late"]
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame(columns=[*COLUMNS, "stderr"])])
def test_empty_curves(frame):
    curves = Curves(frame, metric="log_loss")
    assert curves.summary().empty and curves.crossings().empty and curves.failures.empty
    assert list(curves.to_frame())[:6] == COLUMNS
    for plot in (curves.plot, curves.plot_alc, curves.plot_tradeoff):
        plot().canvas.draw()
    with pytest.raises(ValueError, match="no scores"):
        curves.schedule()


def test_plots_of_many_data_sets_and_odd_names():
    means = dict(zip(["_hidden", r"$\oops$"], crossing_at(50).values()))
    curves = Curves(pd.concat(table(means, 0.01, 3, dataset=name) for name in "abcd"))
    assert [ax.get_title() for ax in curves.plot().axes] == list("abcd")
    assert len(curves.plot().legends[0].texts) == 2
    for shown in (curves, curves.select(datasets="a")):
        shown.plot_alc().canvas.draw()
        assert len(shown.plot_tradeoff().axes[0].texts) == 2


def test_bad_tables_and_names_are_explained():
    frame = table(crossing_at(50))
    with pytest.raises(ValueError, match="lacks"):
        Curves(frame.drop(columns="run"))
    with pytest.raises(ValueError, match="two rows"):
        Curves(pd.concat([frame, frame]))
    with pytest.raises(ValueError, match="no metric 'auc'"):
        Curves(frame).summary("auc")
    with pytest.raises(ValueError, match="no model 'x'"):
        Curves(frame).select("x")


@pytest.mark.parametrize("sizes", [[64, 64, 65, 70, 300], [1000, 1010, 1020, 1024]])
def test_the_names_of_close_handoffs_are_apart_and_inside_the_axes(sizes):
    handoffs = [SimpleNamespace(n=n, target="late") for n in sizes]
    figure = Curves(table(crossing_at(50)), handoffs).plot()
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == len(sizes) and boxes[-1].x1 <= figure.axes[0].bbox.x1
    assert all(left.x1 <= right.x0 for left, right in itertools.pairwise(boxes))


@pytest.mark.parametrize(("backend", "stays_open"), [("inline", False), ("widget", True)])
def test_a_figure_that_a_notebook_has_shown_is_not_shown_again(backend, stays_open, monkeypatch):
    figure = Curves(table(crossing_at(50))).plot()
    assert pyplot.fignum_exists(figure.number)
    monkeypatch.setattr(pyplot, "get_backend", lambda: backend)
    figure._repr_mimebundle_(include=None, exclude=None)
    assert pyplot.fignum_exists(figure.number) == stays_open
