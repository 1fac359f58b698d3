"""Explains a selector's answers, through nothing but its predictions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streamsel.compiling import Booleans, Floats, Integers
from streamsel.learners.row_buffer import RowBuffer
from streamsel.rows import Block, Encoder, Row
from streamsel.rows.batches import BLOCK_VALUES
from streamsel.selection.order.stage import LabelOrder
from streamsel.serving.explaining import background
from streamsel.serving.explaining.blends import Blender
from streamsel.serving.explaining.explanation import Explanation
from streamsel.serving.explaining.parts import Part, RowParts
from streamsel.serving.explaining.shapley import MOST_PAIRS, Plan, shapley_values

# The work of one answer is counted in columns and characters. A term that is written in Python,
# or a feature of an original row, counts as this many.
PYTHON_WORK = 16
# The work for one row's explanation, and for all of the importances. More is steadier for wide
# rows and long texts, and slower.
ROW_WORK, IMPORTANCES_WORK = 1 << 21, 1 << 24
# The answers that one explanation may ask for, whatever that work allows.
FEWEST_ANSWERS, MOST_ANSWERS = 64, 2048
# Importances come from so many rows, at least and at most, out of a larger sample.
FEWEST_ROWS, MOST_ROWS, SAMPLED_ROWS = 8, 128, 2048
# Each of those rows gets only so many pairs of paths, since their errors average out.
IMPORTANCE_PAIRS = 6


class Choice(NamedTuple):
    """A prediction, and the column of the answer that is explained for it."""

    prediction: Any
    column: int
    is_probability: bool = True


class Importances(NamedTuple):
    """Shares of all the pushes, the largest first. `words` are among the features' shares."""

    features: dict[Hashable, float]
    words: dict[Hashable, float]


class _Pushes(NamedTuple):
    choice: Choice
    value: float
    by_part: dict[Part, float]
    work: int


class Explainer:
    """For one call, under the model's lock. `choose` turns an answer into a prediction."""

    def __init__(
        self,
        order: LabelOrder,
        encoder: Encoder,
        choose: Callable[[Floats], Choice],
        reads_values: bool,
        reads_originals: bool,
    ) -> None:
        self._order, self._encoder, self._choose = order, encoder, choose
        self._reads_values, self._reads_originals = reads_values, reads_originals
        self._n_columns = len(encoder.schema.features)
        self._runner = order.answering()

    def explain(self, x: Row) -> Explanation:
        row = self._encode(x)
        if not self._encoder.schema.classes:
            return Explanation(None, {})
        choice, value, by_part, _ = self._pushes(x, row, self._background(), MOST_PAIRS)
        pushes = {part.name(isinstance(x, str)): push for part, push in by_part.items()}
        baseline = value - sum(pushes.values())
        return Explanation(
            choice.prediction, _strongest_first(pushes), value, baseline, choice.is_probability
        )

    def importances(self, examples: list[Row]) -> Importances:
        """Each feature's share of the sizes of the pushes, over some learned rows."""
        sizes: dict[Part, float] = defaultdict(float)
        typical, work = self._background(), 0
        for count, (x, row) in enumerate(self._subjects(examples), 1):
            others = typical.take(np.roll(np.arange(len(typical)), count))
            pushes = self._pushes(x, row, others, IMPORTANCE_PAIRS)
            for part, push in pushes.by_part.items():
                sizes[part] += abs(push)
            if (work := work + pushes.work) > IMPORTANCES_WORK and count >= FEWEST_ROWS:
                break
        if not any(sizes.values()):
            sizes = dict.fromkeys(sizes, 1.0)
        total, features = sum(sizes.values()), defaultdict[Hashable, float](float)
        for part, size in sizes.items():
            features[part.feature] += size / total
        alone = len(features) == 1
        words = {p.name(alone): size / total for p, size in sizes.items() if p.word is not None}
        return Importances(_strongest_first(features), _strongest_first(words))

    def _subjects(self, examples: list[Row]) -> Iterator[tuple[Row, Block]]:
        """Rows to explain, each with its encoding. One that is kept only encoded is `{}`."""
        if examples:
            encoded = list(map(self._encode, examples))
            choices = [self._choose(answer) for answer in self._answers(Block.concatenate(encoded))]
            classes = np.array([choice.column for choice in choices])
            yield from ((examples[i], encoded[i]) for i in _in_turn(classes)[:MOST_ROWS])
            return
        rows = background.learned_rows(self._order, SAMPLED_ROWS, self._n_columns)
        rows = self._with_originals(rows.take(_in_turn(rows.labels)[:MOST_ROWS]))
        for i in range(len(rows)):
            yield (rows.originals[i] if rows.originals else {}), rows.slice(i, i + 1)

    def _background(self) -> Block:
        rows = background.typical_rows(self._order, self._n_columns, MOST_PAIRS)
        return self._with_originals(rows)

    def _with_originals(self, rows: Block) -> Block:
        """In place of originals there may be none, or only a prior's answers to them."""
        if self._reads_originals and (not rows.originals or bytes in map(type, rows.originals)):
            rows.originals = background.decode(rows.values, self._encoder)
        return rows

    def _encode(self, x: Row) -> Block:
        buffer = RowBuffer(self._encoder, self._reads_values, self._reads_originals)
        buffer.load(x)
        return buffer.block

    def _answers(self, block: Block) -> Floats:
        out = np.empty((len(block), len(self._encoder.schema.classes)))
        self._runner.predict_block(block, out, remember=False)
        return out

    def _pushes(self, x: Row, row: Block, typical: Block, most_pairs: int) -> _Pushes:
        [answer] = self._answers(row)
        choice, parts = self._choose(answer), RowParts(x, self._encoder)
        value, n_parts = answer.item(choice.column), len(parts.parts)
        if not n_parts:
            return _Pushes(choice, value, {}, 0)
        n_in_python = len(parts.with_terms) + self._reads_originals * len(parts.whole)
        size = self._n_columns + parts.n_characters + n_parts + PYTHON_WORK * n_in_python
        most_answers = min(max(ROW_WORK // size, FEWEST_ANSWERS), MOST_ANSWERS)
        plan = Plan.within(n_parts, most_answers, most_pairs)
        blender, at_once = Blender(self._encoder, row, parts, typical), BLOCK_VALUES // size + 1

        def ask(pairs: Integers, held: Booleans) -> Floats:
            others, answers = pairs % len(typical), np.empty(len(pairs))
            for start in range(0, len(pairs), at_once):
                some = slice(start, start + at_once)
                blends = blender.blend(others[some], held[some])
                answers[some] = self._answers(blends)[:, choice.column]
            return answers

        pushes = zip(parts.parts, shapley_values(ask, plan, value).tolist())
        by_part = {
            part: push for part, push in pushes if push or part.feature in parts.values or not x
        }
        return _Pushes(choice, value, by_part, 2 * plan.n_pairs * plan.n_steps * size)


def _in_turn(labels: Integers) -> Integers:
    """An order that starts with as many rows of a rare class as of a common one."""
    order = np.random.default_rng(0).permutation(len(labels))
    if labels.dtype.kind == "f":
        return order
    order = order[labels[order].argsort(kind="stable")]
    turns = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return np.asarray(order[turns.argsort(kind="stable")])


def _strongest_first(pushes: dict[Hashable, float]) -> dict[Hashable, float]:
    return dict(sorted(pushes.items(), key=lambda item: -abs(item[1])))
