"""Salperwyck and Lemaire, "Learning with few examples": Tables III to VI and figures 4 to 7."""

from pathlib import Path

import pandas as pd
from matplotlib import pyplot
from sklearn.base import clone

from benchmarks import datasets
from benchmarks.papers.shared import Study, batch_learners, beside, parser
from streamsel import Selector, policies, protocols
from streamsel.curves import Curves, plots
from streamsel.curves.metrics import METRICS
from streamsel.curves.summary import EARLY

PUBLISHED = Path(__file__).with_name("published")
FIGURE_4_SETS = ["adult", "mushroom", "crx", "tictactoe"]
FIGURE_4_LEARNERS = ["W-RF40", "NB-EF-BG", "W-VFI-N", "W-BN", "W-RegLog"]
HARD_LABELS = ["W-IB1", "W-SVM-Lin", "W-SVM-RBF"]
HANDOFF = "VFI to 256, then SNB"
CLOSE = 3  # Points of ALC.


def published(table: int) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"table-{table}.csv", index_col=0)


def per_dataset(curves: Curves, measure: str) -> pd.DataFrame:
    """Learners by data sets, x 100."""
    return 100 * curves.summary(by_dataset=True)[measure].unstack("dataset", sort=False)


def averages(areas: pd.DataFrame, scores: pd.Series) -> pd.DataFrame:
    """As Tables V and VI. The 26 rank among themselves, and the Selector among all 27."""
    ranks = areas.drop("selector", errors="ignore").rank(ascending=False)
    ranks = ranks.combine_first(areas.rank(ascending=False))
    table = pd.DataFrame({"rank": ranks.mean(axis=1), "alc": areas.mean(axis=1), "auc": scores})
    return table.sort_values("rank")


def agreement(ours: pd.Series, theirs: pd.Series) -> str:
    gaps = (ours - theirs).dropna().sort_values()
    misses = ", ".join(f"{name} {gap:+.1f}" for name, gap in gaps[gaps.abs() > CLOSE].items())
    return (
        f"Spearman correlation with the published ALCs: {ours.corr(theirs, 'spearman'):.3f}. "
        f"Within {CLOSE} points: {(gaps.abs() <= CLOSE).sum()} of {len(gaps)}. "
        f"Misses: {misses or 'none'}."
    )


def tables(curves: Curves) -> dict[str, pd.DataFrame | str]:
    areas, early = per_dataset(curves, "alc"), per_dataset(curves, "alc_64")
    at_64 = curves.to_frame().query(f"n == {EARLY}").groupby("model")["value"].mean()
    fifth = averages(areas, per_dataset(curves, "final").mean(axis=1))
    return {
        "Table III: ALC, ours (published)": beside(areas.loc[fifth.index], published(3), 1),
        "Table IV: ALC to 64": beside(early.loc[fifth.index], published(4), 1),
        "Table V: mean rank, ALC and final AUC": beside(fifth, published(5), 2),
        "Table VI: the same up to 64": beside(averages(early, 100 * at_64), published(6), 2),
        "Agreement": agreement(fifth["alc"], published(5)["alc"]),
    }


def draw_figures(curves: Curves, handoff: Curves, folder: Path) -> None:
    names = curves.summary().index
    figure, panels = pyplot.subplots(2, 2, figsize=(11, 8), layout="constrained")
    for panel, name in zip(panels.flat, FIGURE_4_SETS):
        curves.select(names.intersection([*FIGURE_4_LEARNERS, "selector"]), name).plot(ax=panel)
        panel.set_title(name)
    figure.savefig(folder / "figure-4.png")

    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(13, 9), sharex=True, layout="constrained"
    )
    curves.plot_alc(ax=left)
    plots.draw_areas(
        dict(zip(published(3).index, published(3).to_numpy() / 100)), "data set", right
    )
    left.set_title("ours")
    right.set_title("published")
    figure.savefig(folder / "figure-5.png")

    figure, panels = pyplot.subplots(1, 2, figsize=(15, 8), sharex=True, sharey=True)
    theirs = pd.DataFrame({"alc_64": published(6)["alc"], "final": published(5)["auc"]}) / 100
    for panel, (title, points) in zip(
        panels, {"ours": curves.summary(), "published": theirs}.items()
    ):
        plots.draw_tradeoff(points, METRICS["roc_auc"], panel)
        panel.set_title(title)
    figure.savefig(folder / "figure-6.png", bbox_inches="tight")

    handoff.plot().savefig(folder / "figure-7.png")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=10, help="in each of the 10 folds")
    arguments = options.parse_args()
    study = Study(arguments, arguments.out / "first-paper", "roc_auc")
    once = protocols.PowersOfTwo(folds=10, draws=1)
    protocol = once if arguments.quick else protocols.PowersOfTwo(10, arguments.draws)
    sets = datasets.load("paper17", arguments.data)
    models = batch_learners() | {"selector": Selector()}
    curves = study.curves(models, [(data, protocol) for data in sets])

    pair = {"W-VFI-N": models["W-VFI-N"], "SNB-M-M": models["SNB-M-M"]}
    scheduled = Selector(pair, policies.Schedule({0: "W-VFI-N", 256: "SNB-M-M"}))
    adult = [(data, protocol) for data in sets if data.name == "adult"]
    handoff = study.curves(pair | {HANDOFF: scheduled, "selector": models["selector"]}, adult)

    sections = {"Protocol": f"{protocol}"} | tables(curves)
    sections["Figure 7: Adult"] = (100 * handoff.summary()[["alc", "alc_64", "final"]]).round(2)
    if not arguments.quick:
        graded = {f"{n} graded": clone(models[n]).set_params(graded=True) for n in HARD_LABELS}
        summary = study.curves(graded, [(data, once) for data in sets]).summary()
        title = "Scores in place of hard labels, one draw per fold"
        sections[title] = (100 * summary[["alc", "alc_64", "final"]]).round(2)
    draw_figures(curves, handoff, study.folder)
    study.write("tables.md", sections)


if __name__ == "__main__":
    main()
