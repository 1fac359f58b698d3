"""What selection tells whoever reads the scoreboard's log, so that each label is read once."""

from contextlib import AbstractContextManager
from typing import Protocol


class Observer(Protocol):
    def before_review(self) -> None:
        """The log holds the examples since the last review, and may soon lose them."""

    def relearning(self, from_nothing: bool) -> AbstractContextManager[None]:
        """Within this, labels are learned a second time; by a new runner, if `from_nothing`."""

    def settled(self) -> None:
        """Every label so far has been learned, though perhaps not as one example each."""
