"""`streamsel run`: test-then-train over a file or standard input."""

import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator

import numpy as np

from streamsel.cli import predictions, starting, summary
from streamsel.cli.paths import check_outputs
from streamsel.cli.progress import with_progress
from streamsel.cli.reading import Batch, Reader
from streamsel.cli.replay import Trace
from streamsel.cli.stopping import Stop
from streamsel.saving import save

# A shuffled file is learned this many rows at a time, so that a signal is soon answered.
SHUFFLED_ROWS = 1 << 15


def main(options: Namespace) -> int:
    outputs = {
        "--plot": options.plot,
        "--predictions": options.predictions,
        "--report": options.report,
    }
    inputs = [options.file, options.prior] if options.prior else [options.file]
    check_outputs(outputs | {"--save": options.save}, inputs)
    check_outputs(outputs, [options.load] if options.load else [])
    started = time.perf_counter()
    job = _Job(options)
    with Stop(job.reader.source) as stop:
        try:
            job.work(stop)
        finally:
            job.save()  # After bad input too: mend the file, and resume.
    if stop.signal:
        saved = f"; go on with --save {options.save} --resume" if options.save else ""
        print(f"streamsel: stopped after {job.rows:,} rows{saved}", file=sys.stderr)
    if job.replay:
        if job.replay.trace.looks_sorted():
            warnings.warn(
                "the rows are sorted by class, so the scores mean little: pass --shuffle",
                stacklevel=1,
            )
        for label in getattr(job.replay.model, "costs", None) or ():
            if label not in job.replay.model.labels:
                warnings.warn(f"--class-costs names {label!r}, which no row has", stacklevel=1)
        summary.show(job.replay, time.perf_counter() - started, options, bool(stop.signal))
        if options.report:
            job.replay.model.report(options.report)
    return 128 + stop.signal if stop.signal else 0


class _Job:
    def __init__(self, options: Namespace) -> None:
        self._options = options
        start = starting.saved(options)
        self.replay, self._prior = start.replay, start.prior
        self.reader = Reader(options.file, options, start.known_model(), start.conventions)
        self._output: predictions.GrowingFile | None = None
        self._unsaved = False  # Whether there is a new state to save, with no batch half done.

    @property
    def rows(self) -> int:
        return self.replay.trace.rows if self.replay else 0

    def work(self, stop: Stop) -> None:
        try:
            for batch in self._after_saved_rows(self._batches()):
                self._learn(batch)
                if stop.signal:
                    return
        except KeyboardInterrupt:
            return
        if self.replay:
            self._unsaved = False
            self.replay.finish()
            self._unsaved = True

    def save(self) -> None:
        if self._options.save and self.replay and self._unsaved:
            notes = starting.notes(self.replay, self._options, self.reader.conventions)
            # The file may be sorted, so whoever loads the model lets it look at the order first.
            self.replay.model._order.take_for_table(True)
            save(self.replay.model, self._options.save, notes)
            self.replay.model._order.take_for_table(False)
            self._unsaved = False

    def _learn(self, batch: Batch) -> None:
        options = self._options
        replay = self.replay = self.replay or starting.new(options, batch, self._prior)
        if options.predictions and not self._output:
            self._output = predictions.GrowingFile(options.predictions, self.rows)
        while len(batch.y):
            due = options.save_every - self.rows % options.save_every
            size = due if options.save else len(batch.y)
            piece, batch = batch.take(slice(size)), batch.take(slice(size, None))
            self._unsaved = False
            answers = replay.step(piece)
            if self._output:
                self._output.add(predictions.to_columns(piece, answers, replay.model))
            self._unsaved = True
            if len(piece.y) == due:
                self.save()

    def _batches(self) -> Iterator[Batch]:
        if not self._options.shuffle:
            return with_progress(self.reader, lambda _: self.reader.source.done())
        whole = self.reader.whole()
        order = np.random.default_rng(self._options.seed or 0).permutation(len(whole.y))
        pieces = np.split(order, range(SHUFFLED_ROWS, len(order), SHUFFLED_ROWS))
        return with_progress(map(whole.take, pieces), lambda rows: rows / len(order))

    def _after_saved_rows(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Skip the rows that a resumed run has learned, once they prove to be the same."""
        expected, skipped = Trace() if self.replay is None else self.replay.trace, Trace()
        n_saved = expected.rows
        mismatch = ValueError(
            f"{self.reader.source.name} does not start with the {n_saved:,} rows of the saved "
            f"run; to teach the model new rows, pass --load {self._options.save}, not --resume"
        )
        for batch in batches:
            if left := n_saved - skipped.rows:
                skipped.add(batch.take(slice(left)))
                if skipped.rows == n_saved and not skipped.matches(expected):
                    raise mismatch
            yield batch.take(slice(left, None))
        if skipped.rows < n_saved:
            raise mismatch
