"""The record of an alert, and the bounded list that also logs each one."""

import bisect
import logging
from collections.abc import Hashable
from typing import NamedTuple

from streamsel.saving import list_of, record, saved

MOST_ALERTS = 100

logger = logging.getLogger("streamsel.alerts")


class Alert(NamedTuple):
    """Something that a person should look at.

    Attributes
    ----------
    n
        The number of rows that had been predicted or learned.
    kind
        "loss", "vanished", "stuck", "unit", "new_categories", "new_class" or "labels_stopped".
    feature
        The key in your rows, or None if the alert is not about one feature.
    """

    n: int
    kind: str
    feature: Hashable
    message: str

    def __str__(self) -> str:
        return f"row {self.n:,}: {self.message}"


@saved(latest=list_of(record(Alert, n=int, kind=str, feature=object, message=str)), count=int)
class Alerts:
    """The latest alerts, in order of `n`, and the count of all."""

    def __init__(self) -> None:
        self.latest: list[Alert] = []
        self.count = 0

    def add(self, alert: Alert) -> None:
        bisect.insort(self.latest, alert, key=lambda one: (one.n, one.kind))
        del self.latest[:-MOST_ALERTS]
        self.count += 1
        logger.warning("%s", alert, extra={"alert": alert})
