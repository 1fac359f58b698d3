"""The candidates that answer from the prior: as it is, and in the tenant's own classes or units."""

import abc
import math

import numpy as np

from streamsel.compiling import Floats, Integers, lean_kernel
from streamsel.learners.protocol import BlockModel
from streamsel.priors.advice import Advice
from streamsel.rows import Block, Schema, widen
from streamsel.rows.labels import spelling_of
from streamsel.saving import array, saved
from streamsel.selection.candidate import Candidate

# Each of the prior's classes starts with this many rows, spread evenly over the tenant's. Fewer
# learn a renaming sooner, and are misled by the first labels more often.
SMOOTHING_ROWS = 0.5
# A class of the prior that gets less is passed over, which saves time among hundreds.
NEGLIGIBLE = 1e-4
# A line is fitted to so many of the last rows, after each of the first few and then once in as
# many. More rows are steadier, and follow a change later.
LINE_ROWS, FIT_EVERY = 64, 16


def with_prior(advice: Advice, own: list[Candidate]) -> list[Candidate]:
    """The candidates of a tenant, given those that it would have without a prior."""
    adapted = Rescaled if advice.is_numeric else Relabelled
    borrowed = [
        Candidate("prior", AsItIs(advice)),
        Candidate(adapted.__name__.lower(), adapted(advice)),
    ]
    if taken := {one.name for one in own} & {one.name for one in borrowed}:
        raise ValueError(f"{taken.pop()!r} names a candidate of the prior; use another name")
    advice.replaces_rows = not any(one.model.reads_originals for one in own)
    return borrowed + own


@saved(advice=Advice, _classes=tuple)
class FromPrior(BlockModel):
    """A subclass turns the prior's answers into its own."""

    reads_values = False
    reads_originals = True
    is_borrowed = True

    def __init__(self, advice: Advice) -> None:
        self.advice = advice
        self._classes: tuple[object, ...] = ()

    def reshape(self, schema: Schema) -> None:
        self._classes = tuple(schema.classes)

    def predict_block(self, block: Block, out: Floats) -> None:
        self._answer(block, out, learns=False)

    def learn_block(self, block: Block, out: Floats) -> None:
        self._answer(block, out, learns=True)

    def _answer(self, block: Block, out: Floats, learns: bool) -> None:
        answers = self.advice.read(block)
        self._convert(answers, block, out, learns)
        if np.isnan(answers.sum()):
            raise ValueError(f"the prior could not predict a row: {self.advice.failure}")

    @abc.abstractmethod
    def _convert(self, answers: Floats, block: Block, out: Floats, learns: bool) -> None:
        """Fill `out`, if it has rows; with NaN where an answer is NaN."""


@saved(transient=("_places", "_matched"))
class AsItIs(FromPrior):
    """The prior's own answer. A class of the tenant's that it lacks gets an even share."""

    _matched = 0, 0

    def _convert(self, answers: Floats, block: Block, out: Floats, learns: bool) -> None:
        if self.advice.is_numeric:
            out[:] = answers[: len(out)]
            return
        columns = self.advice.columns
        if self._matched != (sizes := (len(columns), len(self._classes))):
            spelled = {spelling_of(label): place for label, place in columns.items()}
            places = [columns.get(one, spelled.get(spelling_of(one), -1)) for one in self._classes]
            self._places, self._matched = np.array(places, np.int64), sizes
        _select(answers, self._places, out)


@saved(_counts=array(np.float64, None, None))
class Relabelled(FromPrior):
    """Learns which of the tenant's classes each of the prior's turns out to be, by online EM.

    So a prior still helps a tenant whose classes are renamed, merged or swapped.
    """

    def __init__(self, advice: Advice) -> None:
        super().__init__(advice)
        self._counts = np.zeros((0, 0))

    def _convert(self, answers: Floats, block: Block, out: Floats, learns: bool) -> None:
        counts = self._counts
        if counts.shape != (shape := (answers.shape[1], len(self._classes))):
            counts = widen(counts, shape)
        if learns:
            self._counts = counts
        _relabel(answers, block.labels[: len(block) * learns], counts, out, np.empty(len(counts)))


@saved(_pairs=array(np.float64, LINE_ROWS, 2), _seen=int, _slope=float, _offset=float)
class Rescaled(FromPrior):
    """A line from the prior's predictions to the tenant's targets, by medians (Theil and Sen).

    So a prior still helps a tenant whose targets have another level or unit.
    """

    def __init__(self, advice: Advice) -> None:
        super().__init__(advice)
        self._pairs, self._seen = np.zeros((LINE_ROWS, 2)), 0
        self._slope, self._offset = 1.0, 0.0

    def _convert(self, answers: Floats, block: Block, out: Floats, learns: bool) -> None:
        for i, answer in enumerate(answers[:, 0].tolist()):
            if len(out):
                out[i, 0] = self._slope * answer + self._offset
            if learns and math.isfinite(answer):
                self._pairs[self._seen % LINE_ROWS] = answer, block.labels[i]
                self._seen += 1
                if self._seen < FIT_EVERY or self._seen % FIT_EVERY == 0:
                    self._fit(*self._pairs[: self._seen].T)

    def _fit(self, answers: Floats, targets: Floats) -> None:
        runs, rises = answers[:, None] - answers, targets[:, None] - targets
        # Close pairs say little about the slope, and would draw it to 0 among repeated targets.
        is_wide = runs > np.median(np.abs(runs))
        if is_wide.any():
            self._slope = float(np.median(rises[is_wide] / runs[is_wide]))
        self._offset = float(np.median(targets - self._slope * answers))


@lean_kernel
def _select(answers: Floats, places: Integers, out: Floats) -> None:
    for i in range(len(out)):
        total, n_shared = 0.0 * answers[i, 0], 0
        for place in places:
            if place >= 0:
                total, n_shared = total + answers[i, place], n_shared + 1
        for c in range(len(places)):
            is_even = total == 0 or (places[c] < 0 and total > 0)
            out[i, c] = (1 if is_even else answers[i, places[c]] * n_shared / total) / len(places)


@lean_kernel
def _relabel(answers: Floats, labels: Integers, counts: Floats, out: Floats, sizes: Floats) -> None:
    """`counts` has shape (the prior's classes, the tenant's). Without `labels`, only predict."""
    even = SMOOTHING_ROWS / counts.shape[1]
    for i in range(len(answers)):
        total = 0.0 * answers[i, 0]
        for k in range(len(counts)):
            sizes[k] = 0
            if answers[i, k] > NEGLIGIBLE:
                total, sizes[k] = total + answers[i, k], SMOOTHING_ROWS
                for c in range(counts.shape[1]):
                    sizes[k] += counts[k, c]
        for c in range(counts.shape[1] if len(out) else 0):
            out[i, c] = 1 / counts.shape[1] if total == 0 else 0 * total
        for k in range(len(counts) if len(out) else 0):
            for c in range(counts.shape[1] if sizes[k] else 0):
                out[i, c] += answers[i, k] / total * (counts[k, c] + even) / sizes[k]
        if len(labels):
            _count(answers[i], labels[i], counts, sizes, even)


@lean_kernel
def _count(answer: Floats, label: int, counts: Floats, sizes: Floats, even: float) -> None:
    """Share a row among the prior's classes, by how well each accounts for its label."""
    total = 0.0
    for k in range(len(counts)):
        if sizes[k]:
            total += answer[k] * (counts[k, label] + even) / sizes[k]
    for k in range(len(counts)):
        if sizes[k]:
            counts[k, label] += answer[k] * (counts[k, label] + even) / sizes[k] / total
