"""The base of batch learners that are also river classifiers."""

from streamsel.learners.base import Learner
from streamsel.learners.refitted import Refitted


class BatchLearner(Refitted, Learner):
    """Refits after 1, 2, 4, ... rows and then once per turnover of its window, or on request."""

    def refresh(self) -> None:
        """Refit now. Within the window, this gives the batch model of all rows so far."""
        with self._lock:
            if self._has_rows():
                self.refit(self._recent.to_block(len(self._schema.features)))
