"""Ctrl-C and SIGTERM as a request to stop between two batches."""

import signal
from typing import Any, Self

from streamsel.cli.reading.source import Source


class Stop:
    """Notes a signal. It interrupts only a wait for input, or when the signal comes again.

    Attributes
    ----------
    signal
        The signal's number, or 0.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.signal = 0

    def __enter__(self) -> Self:
        self._before = {n: signal.signal(n, self._note) for n in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: Any) -> None:
        again, self.signal = self.signal, number
        if self._source.waiting or again == number == signal.SIGINT:
            raise KeyboardInterrupt
