"""The calibrators and the weights that turn the candidates' answers into one."""

import math
from typing import Any

import numpy as np

from streamsel.learners.numerics import new_state
from streamsel.rows import Floats
from streamsel.selection import mixing, weighing

# How hard a weight is held to its prior: higher needs more evidence to move it.
POOL_STIFFNESS = 14.0
CONTEXT_STIFFNESS = 3.0
# Before about this many rows it is held harder, since the early evidence is mostly luck.
YOUTH = 64
# A calibrator may flatten a candidate's scores this far, but never reverse their order.
FLATTEST = 0.05


class Pool:
    """Owns the arrays of `mixing`.

    Parameters
    ----------
    n_candidates
        How many candidates there are.
    calibrate
        Whether to calibrate each candidate.
    follow_evidence
        Whether weights move away from their priors, to lower the log loss.
    recent_labels
        Whether the last few labels are inputs of the pool.
    """

    def __init__(
        self, n_candidates: int, calibrate: bool, follow_evidence: bool, recent_labels: bool
    ) -> None:
        n = self.n_candidates = n_candidates
        self.stiffness = POOL_STIFFNESS if follow_evidence else math.inf
        context = [mixing.LOG_SHARE]
        context += [mixing.LAST_LABEL, mixing.LAST_FEW, mixing.LAST_MANY] if recent_labels else []
        width = max(n + len(context), mixing.N_CALIBRATOR_TERMS)
        context += [mixing.UNKNOWN] * (width - n - len(context))
        terms = np.zeros((n + 1, width), mixing.TERM)
        terms["stiffness"], terms["lowest"] = math.inf, -math.inf
        calibrators, pool = terms[:n, : mixing.N_CALIBRATOR_TERMS], terms[n]
        calibrators["line"] = [[k, n + mixing.LOG_SHARE, n + mixing.FIRST_CLASS] for k in range(n)]
        calibrators["weight"] = calibrators["prior"] = 1, 0, 0
        calibrators["lowest"][:, 0] = FLATTEST
        pool["line"] = [n + mixing.N_CONTEXT + k for k in range(n)] + [n + c for c in context]
        pool["lowest"][:n] = 0
        calibrators["doubted"] = pool["doubted"][n:] = True
        if calibrate:
            calibrators["stiffness"] = 0.02, 2, 2
            pool["stiffness"][n:] = CONTEXT_STIFFNESS
        self.state = new_state(mixing.STATE, seed=None)
        self.terms, self.curvature = terms, np.zeros((n + 1, width, width))
        self.classes = np.zeros(0, mixing.CLASS)

    @property
    def n_classes_seen(self) -> int:
        return int(self.state["n_classes_seen"][0])

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self.state, self.terms, self.curvature, self.classes

    def add_classes(self, n_classes: int) -> None:
        """Make room. A class added after the first rows was not foreseen, and is scored so."""
        known, self.classes = self.classes, np.zeros(n_classes, mixing.CLASS)
        self.classes["unknown"] = self.state["seen"].item() > 0
        self.classes[: len(known)] = known

    def new_sheet(self) -> Floats:
        return np.zeros((3 * self.n_candidates + mixing.N_CONTEXT + 1, len(self.classes)))

    def restore_sheet(self, served: Floats, sheet: Floats) -> None:
        """Copy a kept sheet. Classes that have come since had no chance on it."""
        if served.shape != sheet.shape:
            sheet[:] = 0
            sheet[: self.n_candidates] = math.log(mixing.SOFTENING)
            sheet[self.n_candidates + mixing.UNKNOWN] = mixing.IMPOSSIBLE
        sheet[:, : served.shape[1]] = served

    def shares(self) -> Floats:
        """Each candidate's share of the answer."""
        shares = np.empty(self.n_candidates)
        weighing.find_shares(self.terms[-1], shares)
        return shares

    def worths(self, rows_awake: list[int]) -> list[float]:
        """The rise in log loss per row if a candidate left and the other weights made up for it."""
        worths = np.empty(self.n_candidates)
        weighing.find_worths(self.terms[-1], self.curvature[-1].copy(), worths)
        remembered = self.state["rows"].item()
        rows = [max(min(awake, remembered), 1) for awake in rows_awake]
        return [worth / (2 * count) for worth, count in zip(worths.tolist(), rows)]

    def set_priors(self, priors: list[float]) -> None:
        """Set the prior weights, which sum to 1. A candidate with none loses its weight."""
        stiffness = self.stiffness * (1 + YOUTH / (self.state["seen"].item() + 1))
        # With little evidence, or a new cast, descent would take some rows to reach the priors.
        at_once = self.state["rows"].item() < mixing.SHORTEST_MEMORY or stiffness == math.inf
        fit = self.terms[-1], self.curvature[-1]
        weighing.set_priors(*fit, np.array(priors), self.shares(), stiffness, at_once)
