"""A study as one HTML page."""

import functools
from collections.abc import Iterator

from streamsel.curves import page, plots
from streamsel.curves.answers import MORE, can_forecast, labels_in_hand
from streamsel.curves.findings import Findings


def render(findings: Findings, method: str) -> str:
    """The page. `method` says how the study was run."""
    name = f": {next(iter(findings.grids))}" if len(findings.grids) == 1 else ""
    return page.document(f"Learning curves{name}", _body(findings, method))


def _body(findings: Findings, method: str) -> Iterator[str]:
    yield page.answer(findings.answer)
    if len(findings.grids) == 1:
        yield from _dataset(findings, "h2")
        yield from _comparison(findings)
    elif findings.grids:
        yield from _section(findings, "summary", "h2")
        yield from _comparison(findings)
        for name, one in findings.by_dataset.items():
            yield page.tag("h2", name)
            yield page.answer(one.answer)
            yield from _dataset(one, "h3")
    if method:
        yield page.tag("h2", "Method")
        yield page.tag("p", method)


def _dataset(findings: Findings, heading: str) -> Iterator[str]:
    [grid] = findings.grids.values()
    yield page.figure(
        lambda width: plots.plot_curves(findings.curves, width=width),
        f"Each model's {grid.metric.title} by the number of examples that it has learned. "
        f"Lines are means over the runs; bands are 95% intervals. {grid.metric.meaning}",
    )
    for name in ("summary", "labels_needed", "best_size"):
        yield from _section(findings, name, heading)
    if forecast := findings.section("forecast"):
        yield page.tag(heading, forecast.title)
        if can_forecast(grid, winner := grid.models.index(findings.winner)):
            owned = labels_in_hand(grid)
            yield page.figure(
                functools.partial(
                    plots.plot_forecast, grid, winner, owned, MORE * owned, findings.goal
                ),
                "Solid lines were measured, and dashed ones are expected. "
                f"The band is the 90% interval of {findings.winner}.",
            )
        yield page.table(forecast.cells, forecast.meanings)
    for name in ("crossings", "failures"):
        yield from _section(findings, name, heading)


def _comparison(findings: Findings) -> Iterator[str]:
    if findings.winner is None:
        return
    yield page.tag("h2", "How fast they learn")
    yield page.figure(
        lambda width: plots.plot_alc(findings.curves, width=width),
        "The area under each model's curve. A box holds the middle half, around the median.",
    )
    if findings.standings["alc_64"].count() > 1:
        yield page.figure(
            lambda width: plots.plot_tradeoff(findings.curves, width=width),
            "Each model's score on its first 64 examples, against its last score.",
        )


def _section(findings: Findings, name: str, heading: str) -> Iterator[str]:
    if section := findings.section(name):
        yield page.tag(heading, section.title)
        yield page.table(section.cells, section.meanings)
