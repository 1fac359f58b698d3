"""Requests that wait for their label, and labels that wait for their turn."""

import datetime
import math
import numbers
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamsel.rows import Floats, Row
from streamsel.rows.originals import is_same_row
from streamsel.saving import array, saved
from streamsel.selection.evidence import Evidence
from streamsel.selection.order.history import SHORT_STRETCH
from streamsel.serving.clock import Clock
from streamsel.serving.fair_order import FairOrder, Labelled
from streamsel.serving.latest import KEPT
from streamsel.serving.pending import Pending, Request

# A request or a label lets this many held labels be learned, and one more for each label since
# the last request. More catches up sooner, in longer pauses.
RELEASED = 2
# With `label_wait`, a call ends at most so many waits, and learns at most so many labels. Up to
# this many between two predictions are learned at once.
MOST_ENDED = SHORT_STRETCH

type Wait = datetime.timedelta | int


@saved(
    pending=Pending,
    fair_order=FairOrder,
    clock=Clock | None,
    in_seconds=bool,
    default=object,
    n_defaulted=int,
    n_too_late=int,
    defaults_in_a_row=int,
    _last_label_at=float,
    _burst=int,
    _delays=array(np.int32, None),
    _n_delays=int,
)
class LateLabels:
    """After each request or label, the model learns what `release` yields.

    Attributes
    ----------
    clock
        None if requests wait for as long as there is room.
    """

    def __init__(self, max_pending: int, wait: Wait | None = None, default: Any = None) -> None:
        if wait is None and default is not None:
            raise ValueError("default_label needs label_wait, the time after which it is learned")
        self.pending = Pending(max_pending, remembered=0 if wait is None else max_pending)
        self.fair_order, self.default = FairOrder(), default
        self.clock = None if wait is None else Clock(_length_of(wait))
        self.in_seconds = isinstance(wait, datetime.timedelta | np.timedelta64)
        self.n_defaulted = self.n_too_late = self.defaults_in_a_row = 0
        self._last_label_at = 0.0
        self._burst = 0  # The labels since the last request.
        self._delays, self._n_delays = np.zeros(0, np.int32), 0  # A ring, in requests.

    @property
    def n_unlearned(self) -> int:
        """The served rows that may still be learned."""
        return len(self.pending.waiting) + len(self.fair_order.held)

    def find_retried(self, id: Hashable, x: Row) -> Request | None:
        """The request that waits under this id, if any. It must have the same row."""
        request = self.pending.waiting.get(id)
        if request and not is_same_row(request.x, x):
            raise ValueError(f"a request with the id {id!r} already waits, and has another row")
        return request

    def add_request(
        self, id: Hashable, x: Row, at: float, answer: Floats, evidence: Evidence
    ) -> None:
        pending, clock, self._burst = self.pending, self.clock, 0
        if clock and self.in_seconds:
            clock.follow(at)
        elif clock:
            clock.now += 1
        pending.add(id, clock.now if clock else 0.0, x, answer, evidence)
        if not clock and len(pending.waiting) > pending.limit:
            pending.expire(next(iter(pending.waiting)))

    def drop_if_full(self, id: Hashable) -> None:
        """Drop the newest request. Older ones wait for want of a label, so they are biased."""
        if self.clock and self.n_unlearned > self.pending.limit:
            self.pending.expire(id)

    def take_too_late(self, id: Hashable) -> bool:
        """Whether this label comes after its request's wait. If so, it is only counted."""
        if not (self.clock and self.pending.may_have_lapsed(id)):
            return False
        self.n_too_late += 1
        return True

    def add_label(self, id: Hashable, y: Any, weight: float, group: Hashable) -> None:
        """Labels of one `group` are taken to come about as late. Weight 0 only closes `id`."""
        request = self.pending.get(id)
        if weight:
            labelled = Labelled(request.served_at, request.x, y, weight, request.evidence)
            self.fair_order.add(labelled, group, self.pending.events)
        self.pending.close(id, answered=True)
        self._burst += 1
        if not self._n_delays:
            self._delays = np.zeros(KEPT, np.int32)
        self._delays[self._n_delays % KEPT] = self.pending.served - request.number - 1
        self._n_delays += 1

    def hear_label(self, had_stopped: bool) -> None:
        """A real label has come. After a stop, those behind it get the time to come too."""
        if self.clock:
            if had_stopped:
                self.clock.hold(self.clock.now - self._last_label_at)
            self._last_label_at, self.defaults_in_a_row = self.clock.now, 0

    def end_waits(self, labels_stopped: bool) -> None:
        """Default or drop the oldest requests whose wait is over."""
        pending, clock = self.pending, self.clock
        if not clock or (labels_stopped and self.default is not None):
            return
        for _ in range(MOST_ENDED):
            if not self._is_first_due(clock):
                return
            id, request = next(iter(pending.waiting.items()))
            if self.default is None:
                pending.expire(id)
                continue
            pending.close(id, answered=False)
            self.fair_order.push(
                Labelled(request.served_at, request.x, self.default, 1.0, request.evidence)
            )
            self.n_defaulted += 1
            self.defaults_in_a_row += 1

    def release(self) -> Iterator[Labelled]:
        pending, queue = self.pending, self.fair_order
        if self.clock:
            most = MOST_ENDED
        else:
            most = RELEASED + self._burst if pending.waiting else len(queue.held)
        for _ in range(most):
            if not (queue.held and self._is_first_released()):
                return
            yield queue.pop()

    def to_health(self) -> dict[str, Any]:
        """Fields of `Health`."""
        delays = self._delays[: self._n_delays]
        return {
            "median_delay": float(np.median(delays)) if len(delays) else None,
            "longest_delay": int(delays.max()) if len(delays) else None,
            "pending": len(self.pending.waiting),
            "expired": self.pending.expired,
            "defaulted": self.n_defaulted,
            "too_late": self.n_too_late,
        }

    def _is_first_due(self, clock: Clock) -> bool:
        waiting = self.pending.waiting
        return bool(waiting) and clock.is_over(next(iter(waiting.values())).time)

    def _is_first_released(self) -> bool:
        """A default is the slowest label of all, so real ones wait for every earlier request."""
        pending, queue = self.pending, self.fair_order
        if self.default is not None:
            return queue.held[0].served_at < pending.oldest
        return queue.is_due(pending.events, pending.oldest, pending.limit)


def _length_of(wait: Any) -> float:
    if isinstance(wait, np.timedelta64):
        length = float(wait / np.timedelta64(1, "s"))
    elif isinstance(wait, datetime.timedelta):
        length = wait.total_seconds()
    elif isinstance(wait, numbers.Integral) and not isinstance(wait, bool):
        length = float(wait)
    else:
        raise TypeError(f"label_wait must be a timedelta or a count of requests, not {wait!r}")
    if not 0 < length < math.inf:
        raise ValueError(f"label_wait must be more than 0, not {wait!r}")
    return length
