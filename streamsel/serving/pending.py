"""Requests that were served and wait for their label."""

import math
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from streamsel.rows import Row
from streamsel.saving import dict_of, record, saved
from streamsel.selection.evidence import SAVED_EVIDENCE, Evidence

# How many closed ids are remembered, only to say why one is refused.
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
    """A served row. `served_at` counts requests and labels."""

    served_at: int
    x: Row
    evidence: Evidence


@saved(
    limit=int,
    served=int,
    expired=int,
    events=int,
    waiting=dict_of(record(Request, served_at=int, x=object, evidence=SAVED_EVIDENCE)),
    closed=dict_of(bool),
)
class Pending:
    """Up to `limit` requests. The oldest expires first."""

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise ValueError(f"max_pending must be at least 1, not {limit}")
        self.limit, self.served, self.expired, self.events = limit, 0, 0, 0
        self.waiting: OrderedDict[Hashable, Request] = OrderedDict()
        self.closed: OrderedDict[Hashable, bool] = OrderedDict()

    @property
    def oldest(self) -> float:
        """When the oldest request that still waits was served."""
        return next(iter(self.waiting.values())).served_at if self.waiting else math.inf

    def check_new(self, id: Hashable) -> None:
        if id in self.waiting:
            raise ValueError(f"a request with the id {id!r} already waits for its label")

    def add(self, id: Hashable, x: Row, evidence: Evidence) -> None:
        self.waiting[id] = Request(self.events, x, evidence)
        self.served, self.events = self.served + 1, self.events + 1
        if len(self.waiting) > self.limit:
            self.close(next(iter(self.waiting)), answered=False)
            self.expired += 1

    def get(self, id: Hashable) -> Request:
        if id in self.waiting:
            return self.waiting[id]
        if id not in self.closed:
            raise UnknownId(f"unknown id {id!r}: never served, or answered or expired long ago")
        if self.closed[id]:
            raise UnknownId(f"the request {id!r} already had its label")
        raise UnknownId(f"the request {id!r} expired: max_pending={self.limit:,} newer ones waited")

    def close(self, id: Hashable, answered: bool) -> None:
        del self.waiting[id]
        self.closed[id] = answered
        self.events += answered
        if len(self.closed) > REMEMBERED:
            self.closed.popitem(last=False)
