"""Requests that wait for their label, and labels that wait for their turn."""

from collections.abc import Hashable, Iterator
from typing import Any

from streamsel.rows import Row
from streamsel.saving import saved
from streamsel.selection.evidence import Evidence
from streamsel.serving.fair_order import FairOrder, Labelled
from streamsel.serving.pending import Pending

# A request or a label lets this many held labels be learned, and one more for each label since
# the last request. More catches up sooner, in longer pauses.
RELEASED = 2


@saved(pending=Pending, fair_order=FairOrder, _burst=int)
class LateLabels:
    """After each request or label, the model learns what `release` yields."""

    def __init__(self, max_pending: int) -> None:
        self.pending, self.fair_order = Pending(max_pending), FairOrder()
        self._burst = 0  # The labels since the last request.

    def add_request(self, id: Hashable, x: Row, evidence: Evidence) -> None:
        self.pending.add(id, x, evidence)
        self._burst = 0

    def add_label(self, id: Hashable, y: Any, weight: float, group: Hashable) -> None:
        """Labels of one `group` are taken to come about as late. Weight 0 only closes `id`."""
        if weight:
            request = self.pending.get(id)
            labelled = Labelled(request.served_at, request.x, y, weight, request.evidence)
            self.fair_order.add(labelled, group, self.pending.events)
        self.pending.close(id, answered=True)
        self._burst += 1

    def release(self) -> Iterator[Labelled]:
        pending, queue = self.pending, self.fair_order
        for _ in range(RELEASED + self._burst if pending.waiting else len(queue.held)):
            if not (queue.held and queue.is_due(pending.events, pending.oldest, pending.limit)):
                return
            yield queue.pop()
