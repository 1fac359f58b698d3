"""A tree, and a row's path through it, as text."""

from collections.abc import Iterator

import numpy as np

from streamsel.compiling import Record
from streamsel.rows import Encoder, Floats
from streamsel.tree.nodes import choose_child
from streamsel.tree.store import Store


def outline(store: Store, encoder: Encoder) -> str:
    """One line per branch, indented by depth, with each leaf's commonest class."""
    lines = [] if store.nodes["left"][0] else [_leaf(store, encoder, 0)]
    stack = [(0, 1), (0, 0)] if store.nodes["left"][0] else []
    while stack:
        parent, side = stack.pop()
        node = store.nodes[parent]
        child = int(node["left"]) + side
        line = "    " * node["depth"] + _condition(encoder, node, side)
        line += " or missing" if node["if_missing"] == child else ""
        if store.nodes["left"][child]:
            stack += [(child, 1), (child, 0)]
        else:
            line += f": {_leaf(store, encoder, child)}"
        lines.append(line)
    return "\n".join(lines)


def path(store: Store, encoder: Encoder, row: Floats) -> Iterator[str]:
    """The conditions that a row meets, from the root down."""
    node = store.nodes[0]
    while node["left"]:
        child = choose_child(node, row)
        condition = _condition(encoder, node, child - node["left"])
        yield f"{condition} (missing)" if np.isnan(row[node["column"]]) else condition
        node = store.nodes[child]


def _condition(encoder: Encoder, node: Record, side: int) -> str:
    feature, threshold = encoder.schema.features[node["column"]], float(node["threshold"])
    if node["is_category"]:
        names, code = list(encoder.codes[feature]), int(threshold)
        name = repr(names[code]) if code < len(names) else f"<shared code {code}>"
        return f"{feature} {'!=' if side else '=='} {name}"
    # Six digits, and more where a large offset would swallow them.
    return f"{feature} {'>' if side else '<='} {threshold:.{6 if abs(threshold) < 1e5 else 15}g}"


def _leaf(store: Store, encoder: Encoder, leaf: int) -> str:
    counts = store.counts[leaf]
    if not counts.any():
        return "no rows"
    label = encoder.schema.classes[counts.argmax()]
    return f"{label!r} ({counts.max() / counts.sum():.0%} of {counts.sum():,.0f})"
