"""Watches the rows that go in and the scores that come out, and raises the alerts."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from streamsel.compiling import Floats, direct
from streamsel.rows import Block, Encoder, Schema
from streamsel.saving import saved
from streamsel.selection.evidence import Evidence
from streamsel.selection.order.one_row import OneRow
from streamsel.selection.order.stage import LabelOrder
from streamsel.selection.scoreboard import REVIEW_EVERY
from streamsel.serving import feeds, loss_watch
from streamsel.serving.alerts import Alert, Alerts
from streamsel.serving.feature_watch import FeatureWatch, to_alerts
from streamsel.serving.feeds import LEARN, PREDICT, SERVED
from streamsel.serving.health import Health
from streamsel.serving.late_labels import LateLabels
from streamsel.serving.latest import LatestLabels
from streamsel.serving.loss_watch import LossWatch

# A model is settled once so many labels in a row have brought no new class.
SETTLED_LABELS = 500


@saved(
    alerts=Alerts,
    features=FeatureWatch,
    latest=LatestLabels,
    _loss=LossWatch,
    _n_read=int,
    _n_unscored=int,
    _last_class_at=int,
    _settled=bool,
    transient=("_order", "_encoder", "_late_labels"),
)
class Watch:
    """Rows are seen before the stage that orders labels, and scores are read at reviews."""

    def __init__(self, order: LabelOrder, encoder: Encoder, late_labels: LateLabels) -> None:
        self.alerts, self.features, self.latest = Alerts(), FeatureWatch(), LatestLabels()
        self._loss = LossWatch()
        self._n_read = max(order.runner.n, 1)  # The first example is predicted from nothing.
        self._n_unscored = 0  # The labels given that are not among the runner's examples.
        self._last_class_at, self._settled = 0, False
        self.attach(order, encoder, late_labels)
        if order.runner.schema.classes:
            self.features.begin_late(order.runner.schema, encoder, order.n_given)

    def attach(self, order: LabelOrder, encoder: Encoder, late_labels: LateLabels) -> None:
        """Needed again after loading."""
        self._order, self._encoder, self._late_labels = order, encoder, late_labels
        # With no cycle, a model's memory is freed as soon as it is dropped.
        order.observer = order.runner.observer = weakref.proxy(self)

    @property
    def labels_stopped(self) -> bool:
        return bool(self.features.state["stopped"])

    def reshape(self, schema: Schema) -> None:
        state = self.features.state
        n_classes, n_learned = int(state["n_classes"]), int(state["n_learned"])
        self.features.reshape(schema)
        if len(schema.classes) == n_classes:
            return
        self._settled |= n_learned - self._last_class_at >= SETTLED_LABELS
        self._last_class_at = n_learned
        if self._settled and state["label_runs"] > n_classes:
            self._explain_loss()
            for label in schema.classes[n_classes:]:
                self._raise("new_class", f"a new class has appeared: {label!r}")

    def predict_block(self, block: Block, out: Floats) -> None:
        self._order.predict_block(block, out)
        self._see(block, PREDICT)

    def learn_block(self, block: Block, out: Floats) -> None:
        if len(out):
            self._order.end_stretch()
        self._see(block, LEARN | PREDICT if len(out) else LEARN)
        self._order.learn_block(block, out)

    def bind(self, block: Block, out: Floats) -> WatchedRow:
        return WatchedRow(OneRow(self._order, block, out), self, block)

    def hear_label(self) -> None:
        """A real label has come for a request, whether or not it can be learned."""
        self._late_labels.hear_label(self.labels_stopped)
        feeds.hear_label(self.features.feeds.states)

    def end_waits(self) -> None:
        """Too few real labels to know their pace may also be none at all, behind the defaults."""
        late_labels, limit = self._late_labels, feeds.SHORTEST_SILENCE
        n_before = late_labels.defaults_in_a_row
        late_labels.end_waits(self.labels_stopped)
        is_reached = n_before < limit <= late_labels.defaults_in_a_row
        if is_reached and self.features.state["n_gaps"] < feeds.FEWEST_GAPS:
            message = f"labels have stopped: {limit:,} requests in a row got the default"
            self._raise("labels_stopped", message)

    def catch_up(self) -> None:
        """Score all labels so far."""
        self._order.inspect()
        self._read_scores()

    def health(self, scores: Callable[[LatestLabels], dict[str, Any]]) -> Health:
        """`scores` gives the fields that depend on the kind of target."""
        self.catch_up()
        return Health(
            n_labels=len(self.latest.labels),
            since_label=int(self.features.state["silence"]),
            n_alerts=self.alerts.count,
            **(scores(self.latest) if self.latest.count else {}),
            **self._late_labels.to_health(),
        )

    def report_news(self) -> None:
        state = self.features.state
        news, state["news"] = int(state["news"]), 0
        findings = self.features.take_findings(self._encoder) if news & feeds.FEATURE_NEWS else []
        if findings or news & feeds.SORTED_NEWS:
            self._explain_loss()
        for alert in to_alerts(findings, int(state["n_rows"])):
            self.alerts.add(alert)
        if news & feeds.SILENCE_NEWS:
            gaps = f"{state['silence']:,} rows, against at most {state['longest_gap']:,.0f}"
            self._raise("labels_stopped", f"labels have stopped: none has come for {gaps}")

    def before_review(self) -> None:
        # Until then the log holds all examples, and reviews are many.
        if self._order.runner.n >= REVIEW_EVERY // 2:
            self._read_scores()

    @contextlib.contextmanager
    def relearning(self, from_nothing: bool) -> Iterator[None]:
        """Labels count once. But if none was ever predicted, a fresh runner's scores are truer."""
        self._read_scores()
        if from_nothing and not self.features.state["n_predicted"]:
            self.latest, self._n_read = LatestLabels(), 1
            self._loss.start_again()
            self._loss.explain(0, self._order.n_given)
            yield
            return
        self._n_read = np.iinfo(np.int64).max
        try:
            yield
        finally:
            self._n_read = self._order.runner.n

    def settled(self) -> None:
        self._n_unscored = self._order.n_given - self._order.runner.n

    def _see(self, block: Block, use: int) -> None:
        start, arrays = 0, self.features.feeds
        while start := feeds.watch_rows(block.values, block.labels, start, use, arrays):
            self.report_news()

    def _read_scores(self) -> None:
        runner, latest, window = self._order.runner, self.latest, loss_watch.WINDOW
        n, n_before = runner.n, latest.count
        if n <= self._n_read:
            return
        latest.add(runner.scoreboard.log, self._n_read, n, len(runner.schema.classes))
        self._n_read = n
        n_later = latest.count % window
        n_whole = latest.count - n_later - n_before // window * window
        if not n_whole:
            return
        rows = slice(-n_later - n_whole, -n_later or None)
        losses = runner.target.served_losses(latest.answers[rows], latest.labels[rows])
        n_labels = n + self._n_unscored - n_later - n_whole
        for loss, tamed in zip(*loss_watch.window_means(losses, latest.weights[rows])):
            n_labels += window
            if jump := self._loss.add(loss, tamed, n_labels, runner.target.least_jump):
                n_ahead = max(int(self.features.state["n_learned"]) - n_labels, 0)
                message = f"the loss has jumped to {jump.now:,.3g}, from {jump.usual:,.3g}"
                self._raise("loss", message, n_ahead)

    def _explain_loss(self) -> None:
        self._loss.explain(int(self.features.state["n_learned"]), self._late_labels.n_unlearned)

    def _raise(self, kind: str, message: str, rows_ago: int = 0) -> None:
        self.alerts.add(Alert(int(self.features.state["n_rows"]) - rows_ago, kind, None, message))


class WatchedRow:
    """The calls of `OneRow`, each with one packed call that watches the row."""

    __slots__ = "_report", "_row", "_see_learned", "_see_predicted", "_see_served"

    def __init__(self, row: OneRow, watch: Watch, block: Block) -> None:
        def packed(use: int) -> Callable[[], int]:
            arguments = block.values, block.labels, 0, use, watch.features.feeds
            return direct(partial(feeds.watch_rows, *arguments))

        self._row, self._report = row, watch.report_news
        self._see_predicted, self._see_learned = packed(PREDICT), packed(LEARN)
        self._see_served = packed(SERVED)

    def predict(self) -> None:
        self._row.predict()
        if self._see_predicted():
            self._report()

    def learn(self) -> None:
        if self._see_learned():
            self._report()
        self._row.learn()

    def learn_predicted(self) -> None:
        if self._see_learned():
            self._report()
        self._row.learn_predicted()

    def evidence(self) -> Evidence:
        return self._row.evidence()

    def learn_served(self, evidence: Evidence) -> None:
        if self._see_served():
            self._report()
        self._row.learn_served(evidence)
