"""Decides when, and in what order, the runner learns the labels that it is given."""

from collections.abc import Callable

import numpy as np

from streamsel.compiling import Floats, Integers
from streamsel.learners.guard import Uninterrupted
from streamsel.learners.window import Rows
from streamsel.rows import Block, Schema
from streamsel.saving import dict_of, saved
from streamsel.selection import mixing
from streamsel.selection.evidence import SAVED_EVIDENCE, Evidence
from streamsel.selection.observer import Observer
from streamsel.selection.order import history as kept
from streamsel.selection.order.change import find_change
from streamsel.selection.order.disorder import Disorder, SortKey, has_runs
from streamsel.selection.order.history import SHORT_STRETCH, History
from streamsel.selection.order.judging import disorder_from, sort_key_of_load
from streamsel.selection.runner import Runner

# The order is judged on at least so many of the last rows of a load.
FEWEST_JUDGED = 256
# Kept rows are copied out for the runner so many at a time.
BLOCK_ROWS = 4096
# A sorted load is learned again each time that it has grown by this share, or is still short.
# Less gives better answers in between, and takes longer.
RELEARN_AFTER, SHORT_LOAD = 1 / 8, 1024
# In between, each new row is mixed with so many old ones.
REHEARSED_ROWS = 3
# A label that the mix holds too often weighs less there, but no less than this.
LIGHTEST = 0.25
# Where one label has grown by this share, the load need only have grown by the second.
LABEL_GROWTH, RELEARN_LABEL_AFTER = 1 / 4, 1 / 64
# A change of concept is looked for each time that the disorder has lasted half as long again,
# but no sooner than after so many rows, and no later than when all have grown by this share.
SEARCH_ROWS, SEARCH_AFTER = 128, 1 / 32
# A load that follows traffic is mixed with no rows from further back: the concept may have moved.
TRAFFIC_MEMORY = 8192
# More copies of one row than this are not an oversampler's.
MOST_REPEATS = 2048


@saved(
    runner=Runner,
    history=History,
    n_before=int,
    _served=dict_of(SAVED_EVIDENCE),
    _concept_start=int,
    _relearned_at=int,
    _searched_at=int,
    _random_at=int,
    transient=("new_runner", "observer"),
)
class LabelOrder:
    """Learns traffic as it comes. Holds a longer stretch of labels until the next prediction.

    Attributes
    ----------
    new_runner
        Makes a runner that has learned nothing.
    n_before
        The labels that the runner had before the history began.
    """

    observer: Observer

    def __init__(self, new_runner: Callable[[], Runner]) -> None:
        self.runner, self.n_before = new_runner(), 0
        self.history = History(self.runner.target.label_type)
        self.new_runner = new_runner
        self._served: dict[int, Evidence] = {}  # Of the rows that wait, by number.
        self._concept_start = self._relearned_at = self._searched_at = self._random_at = 0

    @property
    def n_given(self) -> int:
        return self.n_before + int(self.history.state.n_given)

    def reshape(self, schema: Schema) -> None:
        with Uninterrupted():
            self.history.reserve(len(schema.features))
            self.runner.reshape(schema)

    def predict_block(self, block: Block, out: Floats) -> None:
        if len(block):
            with Uninterrupted():
                self.end_stretch()
                self.runner.predict_block(block, out)

    def peek_block(self, block: Block, out: Floats) -> None:
        """Predict rows that nobody is waiting for."""
        self.answering().predict_block(block, out, remember=False)

    def learn_block(self, block: Block, out: Floats) -> None:
        history, state, start = self.history, self.history.state, 0
        while start < len(block):
            with Uninterrupted():
                if len(out):
                    self.end_stretch()
                n_rows = self.make_room(block.slice(start, len(block)))
                piece = self.runner.condense(block.slice(start, start + n_rows))
                n_waiting = state.n_waiting
                kept.admit(Rows.of(piece), piece.sparse_rows(), history.stored, len(out) > 0)
                history.keep_originals(piece)
                n_now = len(piece) - int(state.n_waiting - n_waiting)
                self.runner.learn_block(piece.slice(0, n_now), out[start : start + n_now])
            start += len(piece)

    def make_room(self, block: Block) -> int:
        """Make room in the history for a block's first rows, and return how many."""
        history, state = self.history, self.history.state
        if state.n_given >= state.tidy_at:
            if (n_beyond := state.n_waiting - history.n_recent()) > 0:
                self._learn(self._take_waiting(n_beyond))
            history.tidy(loading=state.traffic_rows < kept.TRAFFIC_ROWS or state.n_waiting > 0)
        n_rows = min(len(block), int(state.tidy_at - state.n_given))
        if block.sparse is not None:
            history.reserve(history.width, len(block.sparse.slice(0, n_rows).used))
        return n_rows

    def hold_evidence(self, evidence: Evidence) -> None:
        """Keep what was served for the last row, which waits."""
        self._served[int(self.history.state.n_given) - 1] = evidence

    def take_for_table(self, is_table: bool) -> None:
        """Say whether the next prediction should take all rows so far for a table just loaded."""
        self.history.state.reconsider = is_table

    def end_stretch(self) -> None:
        """Get ready for a prediction."""
        while kept.end_stretch(self.history.stored.states):
            if self.history.state.reconsider:
                self._reconsider()
            self.settle()

    def answering(self) -> Runner:
        """The runner for answers that leave no trace. A saved run first looks at its order."""
        if self.history.state.reconsider:
            self.end_stretch()
        return self.inspect()

    def inspect(self) -> Runner:
        """The runner, with the labels so far. A few rows of a sorted load may be left to wait."""
        state = self.history.state
        if state.at_once < SHORT_STRETCH and state.unchecked < FEWEST_JUDGED:
            return self.runner
        n_new = int(state.unchecked)
        if state.n_waiting or (n_new > SHORT_STRETCH and any(self._disorder_of_load(n_new))):
            self.settle()
        return self.runner

    def spread(self, count: int) -> Integers:
        """The positions of at most so many kept rows, from all over today's concept."""
        first, numbers = self._first(), self.history.numbers
        if len(numbers) - first <= count:
            return np.arange(first, len(numbers))
        fractions = np.arange(count) * kept.GOLDEN % 1
        wanted = numbers[first] + (fractions * (numbers[-1] - numbers[first])).astype(np.int64)
        return numbers.searchsorted(wanted)

    def settle(self) -> None:
        """Learn the rows that wait, and undo the order of those since the last time."""
        state = self.history.state
        with Uninterrupted():
            n_new, n_repeats, state.repeats = int(state.unchecked), int(state.repeats), -1
            waiting = self._take_waiting(state.n_waiting)
            if 0 < n_repeats == len(waiting) <= MOST_REPEATS and not self._served:
                state.unchecked, state.stretch = 0, 1
                self._learn_repeats(waiting)
            elif n_new <= SHORT_STRETCH:
                self._learn(waiting)
            else:
                state.unchecked = 0
                is_whole = n_new - len(waiting) <= SHORT_STRETCH
                if is_whole and self._was_asked(waiting):
                    kept.count_traffic(state, n_new)
                    is_sorted = self._disorder(int(waiting[0]), self._first()).within
                    self._learn(self._shuffled(waiting) if is_sorted else waiting)
                else:
                    state.traffic_rows = 0
                    self._settle_load(waiting, n_new, is_whole)
            self.observer.settled()

    def _settle_load(self, waiting: Integers, n_new: int, is_whole: bool) -> None:
        """`is_whole`: hardly any of the new rows have been learned yet."""
        history, state, first = self.history, self.history.state, self._first()
        n_given, n_rows = int(state.n_given), int(state.n_given - history.numbers[first])
        disorder = self._disorder_of_load(n_new)
        # The commonest class differs little from the older rows, even in a table sorted by class.
        if self._relearned_at > self._random_at and not disorder.from_older:
            disorder = disorder._replace(from_older=self._sort_key(first) is not SortKey.NONE)
        state.at_once = 1 if disorder.from_older else SHORT_STRETCH
        if not any(disorder):
            self._random_at = n_given
            self._learn(waiting)
            if not is_whole:  # A load this long and in random order needs no larger sample.
                history.end_load()
                self.runner.row_calls = None
            return None
        if self._follow_change(waiting, first, n_rows):
            return None
        if (
            is_whole
            and not disorder.from_older
            and n_rows > max(n_new + SHORT_STRETCH, FEWEST_JUDGED)
        ):
            return self._learn(self._shuffled(waiting), mixing.UNASKED)
        if not is_whole or self._is_due(first, n_rows):
            return self._relearn(first, waiting)
        return self._rehearse(first, waiting)

    def _reconsider(self) -> None:
        """Take all rows so far for a table that was loaded, though each was predicted first."""
        state = self.history.state
        self.settle()
        state.reconsider = state.load_start = state.traffic_rows = 0
        state.unchecked, self._searched_at = state.n_given, 0

    def _first(self) -> int:
        """The position of the oldest row that is taken to hold today's concept."""
        number = max(self._concept_start, self.history.state.load_start - TRAFFIC_MEMORY)
        return self.history.position(number)

    def _take_waiting(self, n_rows: int) -> Integers:
        """The positions of the oldest rows that wait, which the caller must learn."""
        state = self.history.state
        start, state.n_waiting = state.n_rows - state.n_waiting, state.n_waiting - n_rows
        return np.arange(start, start + n_rows)

    def _was_asked(self, waiting: Integers) -> bool:
        """Whether most of these rows were predicted or served."""
        if 2 * len(self._served) > len(waiting):
            return True
        return self.runner.predictions.share_asked(self.history.take(waiting)) > 0.5

    def _disorder_of_load(self, n_new: int) -> Disorder:
        state, first = self.history.state, self._first()
        n_judged = max(n_new, min(state.n_given - state.load_start, FEWEST_JUDGED))
        return self._disorder(max(self.history.position(state.n_given - n_judged), first), first)

    def _disorder(self, start: int, first: int) -> Disorder:
        return disorder_from(self.history, self.runner, start, first)

    def _sort_key(self, first: int) -> SortKey:
        return sort_key_of_load(self.history, self.runner, first)

    def _follow_change(self, waiting: Integers, first: int, n_rows: int) -> bool:
        """If the concept has changed, learn the rows in their order and forget the older ones."""
        history, n_given = self.history, int(self.history.state.n_given)
        interval = min((self._searched_at - self._random_at) / 2, SEARCH_AFTER * n_rows)
        if n_given - self._searched_at < max(interval, SEARCH_ROWS):
            return False
        self._searched_at, key = n_given, self._sort_key(first)
        if key is SortKey.CATEGORY:
            return False
        start = find_change(history, first, self.runner.schema, key is SortKey.NUMBER)
        if start is None:
            return False
        # The change may lie among the first of these rows.
        self._concept_start = int(history.numbers[(start + len(history)) // 2])
        self._relearned_at = self._random_at = n_given
        history.state.at_once = SHORT_STRETCH
        self.runner.pool.forget_recent_labels()
        self._learn(waiting[waiting < start], mixing.UNASKED)
        newer = waiting[waiting >= start]
        in_runs = has_runs(self._groups(np.arange(start, len(history))))
        self._learn(self._shuffled(newer) if in_runs else newer, mixing.UNASKED)
        return True

    def _is_due(self, first: int, n_rows: int) -> bool:
        """Whether enough has come since the load was last learned again."""
        growth = (self.history.state.n_given - self._relearned_at) / n_rows
        if growth >= RELEARN_AFTER or self.n_given <= SHORT_LOAD:
            return True
        if growth < RELEARN_LABEL_AFTER:
            return False
        sample = self.history.sample(first, len(self.history))
        groups, is_new = self._groups(sample), self.history.numbers[sample] >= self._relearned_at
        return bool((np.bincount(groups, is_new) > LABEL_GROWTH * np.bincount(groups)).any())

    def _groups(self, positions: Integers) -> Integers:
        return self.runner.target.groups(self.history.stored.rows.labels[positions])

    def _relearn(self, first: int, waiting: Integers) -> None:
        """Learn the sample shuffled: from nothing, unless the runner knows more than it holds."""
        history, schema = self.history, self.runner.schema
        rows = self._shuffled(self.history.sample(first, len(history)))
        self._relearned_at, self._served = int(history.state.n_given), {}
        is_all = first == 0 and not self.n_before
        from_nothing = is_all and (history.share == 1 or self._sort_key(0) is not SortKey.NONE)
        with self.observer.relearning(from_nothing):
            if from_nothing:
                self.runner = self.new_runner()
                self.runner.observer = self.observer
                self.runner.reshape(schema)
            else:
                rows = self._shuffled(np.union1d(rows, waiting[-len(rows) // 8 :]))
            self._learn(rows, mixing.UNASKED)

    def _rehearse(self, first: int, waiting: Integers) -> None:
        """Learn the rows among older ones, so that the candidates do not forget those."""
        older = self._shuffled(self.history.sample(first, int(waiting[0])))
        mixed = self._shuffled(np.append(waiting, older[: REHEARSED_ROWS * len(waiting)]))
        groups, usual = np.split(self._groups(np.hstack([mixed, waiting, older])), [len(mixed)])
        block = self.history.take(mixed)
        ratios = np.bincount(usual)[groups] / np.bincount(groups)[groups] * len(mixed) / len(usual)
        block.weights *= ratios.clip(LIGHTEST, 1)
        self._served = {}
        self.runner.learn_block(block, self._no_answers(), mixing.REHEARSED)

    def _no_answers(self) -> Floats:
        return np.empty((0, len(self.runner.schema.classes)))

    def _learn_repeats(self, waiting: Integers) -> None:
        """As one heavy row, scored by the answer from before the first copy was learned."""
        row = self.history.take(waiting[:1])
        row.weights[0] = self.history.stored.rows.weights[waiting].sum()
        self.runner.learn_block(row, self._no_answers(), mixing.REPEATED)

    def _learn(self, positions: Integers, timing: int | None = None) -> None:
        for start in range(0, len(positions), BLOCK_ROWS):
            some, served = positions[start : start + BLOCK_ROWS], {}
            if self._served:
                numbers = enumerate(self.history.numbers[some].tolist())
                served = {
                    i: self._served.pop(number) for i, number in numbers if number in self._served
                }
            self.runner.learn_block(self.history.take(some), self._no_answers(), timing, served)

    def _shuffled(self, positions: Integers) -> Integers:
        """In random order, with each label spread evenly, so that the last rows lean no way."""
        random = np.random.default_rng(int(self.history.state.n_given))
        positions = random.permutation(positions)
        groups = self._groups(positions)
        counts, by_group = np.bincount(groups), np.argsort(groups, kind="stable")
        ranks = np.arange(len(groups)) - np.repeat(counts.cumsum() - counts, counts)
        places = (ranks + random.random(len(groups))) / counts[groups[by_group]]
        return positions[by_group[np.argsort(places)]]
