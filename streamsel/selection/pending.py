"""Requests that were served and wait for their label."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from streamsel.rows import Floats, Row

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


class Pending:
    """Up to `limit` rows, each with the pool's workings for it. The oldest expires first."""

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise ValueError(f"max_pending must be at least 1, not {limit}")
        self.limit, self.served, self.expired = limit, 0, 0
        self.waiting: OrderedDict[Hashable, tuple[Row, Floats]] = OrderedDict()
        self.closed: OrderedDict[Hashable, bool] = OrderedDict()

    def add(self, id: Hashable, x: Row, sheet: Floats) -> None:
        if id in self.waiting:
            raise ValueError(f"a request with the id {id!r} already waits for its label")
        self.waiting[id] = x, sheet
        self.served += 1
        if len(self.waiting) > self.limit:
            self.close(next(iter(self.waiting)), answered=False)
            self.expired += 1

    def get(self, id: Hashable) -> tuple[Row, Floats]:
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
        if len(self.closed) > REMEMBERED:
            self.closed.popitem(last=False)
