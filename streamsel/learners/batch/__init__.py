"""Batch learners, which a stream refits from a window of recent rows."""

from streamsel.learners.batch.adtree import ADTree
from streamsel.learners.batch.c45 import C45

__all__ = ["C45", "ADTree"]
