"""The parts of an HTML page that needs no other file and runs no script.

Each function takes plain text, which stays text, and returns HTML.
"""

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
lazy from matplotlib import pyplot
lazy from matplotlib.figure import Figure

# A figure's width in inches, on a computer and on a phone. Scaling would shrink its text.
WIDE, NARROW = 8.0, 4.0
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f24; background: white;
  max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { line-height: 1.2 }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d8dde3 }
h3 { margin-top: 2rem }
.answer { background: #eef5fb; border-left: 4px solid #0072b2; padding: .3rem 1.1rem;
  font-size: 1.05rem; margin: 1rem 0 }
.answer p:first-child { font-weight: 600 }
figcaption, .terms { color: #56606b; font-size: .9rem }
.terms { list-style: none; padding: 0 }
.terms strong { color: #1b1f24; font-weight: 600 }
figure { margin: 1.5rem 0 }
.bars { display: grid; grid-template-columns: fit-content(45%) 1fr auto; gap: .2rem .7rem;
  align-items: center; margin-bottom: .7rem; font-variant-numeric: tabular-nums }
.bars span { overflow-wrap: anywhere }
.bars div { height: .9rem; background: #0072b2 }
.bars small { text-align: right }
dt { font-weight: 600; margin-top: .7rem }
dd { margin: 0 }
img { width: 100% }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: right; border-bottom: 1px solid #e6e9ed }
th { vertical-align: bottom }
th:first-child, td:first-child { text-align: left; position: sticky; left: 0; background: white }
@media (max-width: 36rem) { th, td { padding: .25rem .35rem; font-size: .8rem } }
"""


def document(title: str, parts: Iterable[str]) -> str:
    """A whole page, from a title and parts that are HTML already."""
    body = "\n".join([tag("h1", title), *parts])
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{tag('title', title)}\n<style>{STYLE}</style>\n<body>\n{body}\n</body>\n</html>\n"
    )


def tag(name: str, text: Any) -> str:
    """An element such as "h2" or "p"."""
    return f"<{name}>{html.escape(str(text))}</{name}>"


def answer(sentences: Iterable[str]) -> str:
    """The box that a page opens with."""
    return f'<div class="answer">{"".join(tag("p", sentence) for sentence in sentences)}</div>'


def table(frame: pd.DataFrame, meanings: Mapping[str, str]) -> str:
    """A table of text, and under it what some of its headings mean."""
    with pd.option_context("display.max_colwidth", None):
        cells = frame.to_html(index=False, border=0)
    terms = "".join(
        f"<li>{tag('strong', heading)}: {html.escape(meaning)}</li>"
        for heading, meaning in meanings.items()
    )
    return f'<div style="overflow-x: auto">{cells}</div><ul class="terms">{terms}</ul>'


def bars(shares: Sequence[tuple[str, float]], caption: str) -> str:
    """A bar for each name. The longest fills the width."""
    largest = max(share for _, share in shares) or 1
    lines = "".join(
        f'{tag("span", name)}<div style="width: {share / largest:.1%}"></div>'
        + tag("small", f"{share:.1%}")
        for name, share in shares
    )
    return f'<figure><div class="bars">{lines}</div>{tag("figcaption", caption)}</figure>'


def entries(items: Iterable[tuple[str, str]]) -> str:
    """A list of headings, each with its sentence."""
    return f"<dl>{''.join(tag('dt', head) + tag('dd', sentence) for head, sentence in items)}</dl>"


def figure(draw: Callable[[float], Figure], caption: str) -> str:
    """A picture that suits the screen. `draw` makes it at a width in inches."""
    return (
        f'<figure><picture><source media="(max-width: 36rem)" srcset="{_svg(draw(NARROW))}">'
        f'<img alt="{html.escape(caption)}" src="{_svg(draw(WIDE))}"></picture>'
        f"{tag('figcaption', caption)}</figure>"
    )


def _svg(drawn: Figure) -> str:
    drawing = io.BytesIO()
    # The browser draws the text, and has letters that Matplotlib's font lacks.
    with pyplot.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        drawn.savefig(drawing, format="svg", metadata={"Date": None})
    pyplot.close(drawn)
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
