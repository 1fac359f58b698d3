"""Requests that were served and wait for their label."""

import math
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from streamsel.rows import Floats, Row
from streamsel.saving import array, dict_of, record, saved
from streamsel.selection.evidence import SAVED_EVIDENCE, Evidence

# At least so many closed ids are remembered, to say why one is refused.
REMEMBERED = 4096


class Ticket(NamedTuple):
    """A served prediction. Pass `id` to `feedback` when the label comes."""

    id: Hashable
    proba: dict[Any, float]
    prediction: Any


class UnknownId(KeyError, ValueError):
    """No request with this id is waiting."""

    __str__ = ValueError.__str__


class Request(NamedTuple):
    """A served row.

    Attributes
    ----------
    served_at, number, time
        When it was served: in requests and labels, in requests, and by the clock of `label_wait`.
    answer
        As it was served, for a retry.
    """

    served_at: int
    number: int
    time: float
    x: Row
    answer: Floats
    evidence: Evidence


SAVED_REQUEST = record(
    Request,
    served_at=int,
    number=int,
    time=float,
    x=object,
    answer=array(np.float64, None),
    evidence=SAVED_EVIDENCE,
)


@saved(
    limit=int,
    served=int,
    expired=int,
    events=int,
    waiting=dict_of(SAVED_REQUEST),
    closed=dict_of(bool),
    remembered=int,
    has_forgotten=bool,
)
class Pending:
    """The requests that wait, oldest first, and the ids of some that were closed.

    Attributes
    ----------
    closed
        Whether each was answered.
    has_forgotten
        Whether the id of a request that had no label has been forgotten.
    """

    def __init__(self, limit: int, remembered: int = 0) -> None:
        if limit < 1:
            raise ValueError(f"max_pending must be at least 1, not {limit}")
        self.limit, self.served, self.expired, self.events = limit, 0, 0, 0
        self.remembered, self.has_forgotten = max(remembered, REMEMBERED), False
        self.waiting: OrderedDict[Hashable, Request] = OrderedDict()
        self.closed: OrderedDict[Hashable, bool] = OrderedDict()

    @property
    def oldest(self) -> float:
        """When the oldest request that still waits was served."""
        return next(iter(self.waiting.values())).served_at if self.waiting else math.inf

    def add(self, id: Hashable, time: float, x: Row, answer: Floats, evidence: Evidence) -> None:
        self.waiting[id] = Request(self.events, self.served, time, x, answer, evidence)
        self.served, self.events = self.served + 1, self.events + 1

    def get(self, id: Hashable) -> Request:
        if id in self.waiting:
            return self.waiting[id]
        if id not in self.closed:
            raise UnknownId(f"unknown id {id!r}: never served, or answered or expired long ago")
        if self.closed[id]:
            raise UnknownId(f"the request {id!r} already had its label")
        raise UnknownId(f"the request {id!r} expired: max_pending={self.limit:,} newer ones waited")

    def may_have_lapsed(self, id: Hashable) -> bool:
        """Whether this is, or for all that is remembered may be, a request closed with no label."""
        return id not in self.waiting and not self.closed.get(id, not self.has_forgotten)

    def expire(self, id: Hashable) -> None:
        self.close(id, answered=False)
        self.expired += 1

    def close(self, id: Hashable, answered: bool) -> None:
        del self.waiting[id]
        self.closed[id] = answered
        self.events += answered
        if len(self.closed) > self.remembered:
            self.has_forgotten |= not self.closed.popitem(last=False)[1]
