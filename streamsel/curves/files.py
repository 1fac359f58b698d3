"""Curves as CSV that is safe to open in a spreadsheet."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import pandas as pd

TEXTS = ["dataset", "model", "metric", "failure", "source", "reason"]
# A hand-off is a row with this for its metric, and its target for its model.
HANDOFF = "handoff"
# A spreadsheet takes text that starts like this for a formula, unless an apostrophe comes first.
FORMULA = r"^(?=[=+\-@\t\r'])"


def write_csv(frame: pd.DataFrame, handoffs: Sequence[Any], path: Any) -> None:
    events = [
        {"model": h.target, "n": h.n, "metric": HANDOFF, "source": h.source, "reason": h.reason}
        for h in handoffs
    ]
    frame = pd.concat([frame.astype({"run": object}), pd.DataFrame(events)]) if events else frame
    safe = {
        name: frame[name].astype("str").replace(FORMULA, "'", regex=True)
        for name in TEXTS
        if name in frame
    }
    frame.assign(**safe).to_csv(path, index=False, encoding="utf-8-sig")


def read_csv(path: Any) -> tuple[pd.DataFrame, list[Any]]:
    """The scores and the hand-offs."""
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXTS, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    frame = frame.assign(**{n: frame[n].str.removeprefix("'") for n in TEXTS if n in frame})
    if "source" not in frame:
        return frame, []
    is_event = frame["metric"] == HANDOFF
    events = frame[is_event].rename(columns={"model": "target"})
    records = events[["n", "source", "target", "reason"]].to_dict("records")
    handoffs = [SimpleNamespace(**{str(k): v for k, v in record.items()}) for record in records]
    return frame[~is_event].astype({"run": "int64"}), handoffs
