"""A study as one HTML page that needs no other file and runs no script."""

import base64
import html
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from streamsel.curves.answers import (
    MORE,
    answer,
    count_failures,
    labels_in_hand,
    overview,
    readable,
)
from streamsel.curves.grid import Grid
lazy from streamsel.curves.table import Curves

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f24; background: white;
  max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d8dde3 }
.answer { background: #eef5fb; border-left: 4px solid #0072b2; padding: .3rem 1.1rem;
  font-size: 1.1rem; margin: 1rem 0 }
.note { color: #56606b; font-size: .9rem }
.table { overflow-x: auto }
img { max-width: 100% }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #e6e9ed }
th:first-child, td:first-child { text-align: left }
"""
HEADINGS = {
    "alc": "ALC",
    "alc_64": "ALC to 64",
    "worst_drop": "worst drop",
    "final_n": "final size",
    "after": "this model",
    "before": "overtakes",
    "n": "examples",
}
MEASURES = (
    "ALC is the mean height of a curve on the log2 axis; for AUC, 0 is guessing and 1 is perfect. "
    "The criterion is the mean of ALC to 64 and the final score. Variance is between runs, in "
    "squared percentage points. Violations are sizes that score clearly worse than a smaller one."
)


def render(curves: Curves, method: str) -> str:
    """The page. `method` says how the study was run."""
    body = "\n".join(_body(curves, method))
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>Learning curves</title>\n<style>{STYLE}</style>\n"
        f"<body>\n{body}\n</body>\n</html>\n"
    )


def _body(curves: Curves, method: str) -> Iterator[str]:
    grids = curves.grids()
    names = f": {next(iter(grids))}" if len(grids) == 1 else ""
    yield _tag("h1", f"Learning curves{names}")
    yield _answer(overview(curves))
    if len(grids) > 1:
        yield _tag("h2", "All data sets")
        yield from _comparison(curves)
    for dataset, grid in grids.items():
        one = curves.select(datasets=[dataset])
        if len(grids) > 1:
            yield _tag("h2", dataset)
            yield _answer(answer(grid))
        yield _image(one.plot(), f"Learning curves on {dataset}")
        yield _tag("p", "Lines are means over the runs; bands are 95% intervals.", "note")
        yield from _comparison(one) if len(grids) == 1 else [_summary(one)]
        yield from _details(one, grid)
    if len(curves.failures):
        yield _tag("h2", "Points with no score")
        yield _table(count_failures(curves))
    if method:
        yield _tag("h2", "Method")
        yield _tag("p", method)


def _comparison(curves: Curves) -> Iterator[str]:
    yield _summary(curves)
    yield _tag("p", MEASURES, "note")
    yield _image(curves.plot_alc(), "A box plot of each model's ALC")
    if curves.summary()["alc_64"].count() > 1:
        yield _image(curves.plot_tradeoff(), "Each model's early score against its final one")


def _details(curves: Curves, grid: Grid) -> Iterator[str]:
    crossings = curves.crossings().query("clear")
    if len(grid.models) > 1:
        yield _tag("h3", "Where curves cross")
        if crossings.empty:
            yield _tag("p", "No two models clearly change places.")
        else:
            yield _table(crossings[["after", "before", "n", "low", "high"]])
            yield _tag("p", "Clear changes of lead, with 95% intervals.", "note")
    if len(grid.sizes) > 2 and not np.isnan(grid.metric.perfect):
        n = MORE * labels_in_hand(grid, int(grid.sizes[-1]))
        yield _tag("h3", f"Forecast of {grid.metric.title} at {n:,} examples")
        yield _table(curves.forecast(n)[["model", "score", "low", "high"]])
        yield _tag("p", "With 90% intervals.", "note")


def _summary(curves: Curves) -> str:
    return _table(curves.summary().sort_values("rank").reset_index())


def _answer(sentences: list[str]) -> str:
    return f'<div class="answer">{"".join(_tag("p", sentence) for sentence in sentences)}</div>'


def _tag(name: str, text: Any, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{html.escape(str(text))}</{name}>"


def _table(frame: pd.DataFrame) -> str:
    table = readable(frame).rename(columns=HEADINGS).to_html(index=False, border=0)
    return f'<div class="table">{table}</div>'


def _image(figure: Figure, description: str) -> str:
    drawing = io.BytesIO()
    # The browser draws the text, and has letters that Matplotlib's font lacks.
    with pyplot.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    pyplot.close(figure)
    encoded = base64.b64encode(drawing.getvalue()).decode()
    return (
        f'<p><img alt="{html.escape(description)}" src="data:image/svg+xml;base64,{encoded}"></p>'
    )
