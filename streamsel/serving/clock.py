"""The time by which requests wait. It follows `at`, but not across an outage or to a wild one."""

import datetime
import math
import statistics
import time
from typing import Any

import numpy as np

from streamsel.rows.numbers import is_missing
from streamsel.rows.times import time_numbers
from streamsel.saving import saved

# A step in time is a *jump* if it is more than this share of the wait, and more than so many times
# the median of the last few steps. Less holds defaults back after shorter outages, and more lulls.
JUMP_SHARE, JUMP_STEPS, REMEMBERED_STEPS = 1 / 16, 4, 5


def read_time(at: Any) -> float:
    """Seconds since 1970; now, for None. A time without a zone counts as UTC."""
    if at is None:
        return time.time()
    if not isinstance(at, datetime.date | np.datetime64) or is_missing(at):
        raise TypeError(f"at must be a datetime, not {at!r}")
    return float(time_numbers("at", at, calendar=False)["at"])


@saved(
    wait=float,
    now=float,
    held_until=float,
    _latest=float | None,
    _before_jump=tuple | None,
    _steps=list,
)
class Clock:
    """Counts the seconds, or the requests, during which the service ran. It never goes back.

    Attributes
    ----------
    held_until
        No wait ends before this. After an outage, queued labels get as long again to come.
    """

    def __init__(self, wait: float) -> None:
        self.wait, self.now, self.held_until = wait, 0.0, 0.0
        self._latest: float | None = None
        self._before_jump: tuple[float, float] | None = None  # `_latest` and `held_until`.
        self._steps: list[float] = []

    def is_over(self, since: float) -> bool:
        """Whether a wait that began at the time `since` has ended."""
        return self.now - since >= self.wait and self.now >= self.held_until

    def hold(self, length: float) -> None:
        self.held_until = max(self.held_until, self.now + min(length, self.wait))

    def follow(self, at: float) -> None:
        """Move on to the time of the next request."""
        latest = at if self._latest is None else self._latest
        if self._before_jump and abs(at - self._before_jump[0]) < abs(at - latest):
            latest, self.held_until = self._before_jump  # That one was wild.
        self._before_jump, step = None, at - latest
        if step < -self.wait or self._is_jump(step):
            self._before_jump, self._latest = (latest, self.held_until), at
            if self.now >= self.held_until:  # Or else a lull each night would hold them for good.
                self.hold(abs(step))
        else:
            self.now, self._latest = self.now + max(step, 0), max(at, latest)
        if step > 0:
            self._steps = [*self._steps[1 - REMEMBERED_STEPS :], step]

    def _is_jump(self, step: float) -> bool:
        if step <= JUMP_SHARE * self.wait:
            return False
        usual = statistics.median_low(self._steps) if self._steps else -math.inf
        return step > JUMP_STEPS * usual
