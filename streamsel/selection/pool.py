"""The calibrators and the weights that turn the candidates' answers into one."""

import math

import numpy as np

from streamsel.learners.numerics import new_state
from streamsel.rows import Floats
from streamsel.saving import array, record, saved
from streamsel.selection import class_target as target
from streamsel.selection import mixing, weighing
from streamsel.selection.fitting import TERM

# How hard a weight is held to its prior: higher needs more evidence to move it.
POOL_STIFFNESS = 14.0
CONTEXT_STIFFNESS = 3.0
# Before about this many rows it is held harder, since the early evidence is mostly luck.
YOUTH = 64
# A calibrator may flatten a candidate's scores this far, but never reverse their order.
FLATTEST = 0.05


@saved(
    stiffness=float,
    fits=record(
        mixing.Fits,
        states=array(mixing.STATE, 1),
        terms=array(TERM, "fits", "terms"),
        curvature=array(np.float64, "fits", "terms", "terms"),
        labels=array(target.CLASS, "width"),
        signals=array(np.float64, None, "width"),
        results=array(np.float64, "fits", "width"),
    ),
)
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
        n = n_candidates
        self.stiffness = POOL_STIFFNESS if follow_evidence else math.inf
        context = [target.USUAL]
        context += [target.LAST_LABEL, target.LAST_FEW, target.LAST_MANY] if recent_labels else []
        width = max(n + len(context), mixing.N_CALIBRATOR_TERMS)
        context += [target.UNKNOWN] * (width - n - len(context))
        terms = np.zeros((n + 1, width), TERM)
        terms["stiffness"], terms["lowest"] = math.inf, -math.inf
        calibrators, pool = terms[:n, : mixing.N_CALIBRATOR_TERMS], terms[n]
        calibrators["line"] = [[k, n + target.USUAL, n + target.CONSTANT] for k in range(n)]
        calibrators["weight"] = calibrators["prior"] = 1, 0, 0
        calibrators["lowest"][:, 0] = FLATTEST
        pool["line"] = [n + target.N_CONTEXT + k for k in range(n)] + [n + c for c in context]
        pool["lowest"][:n] = 0
        calibrators["doubted"] = pool["doubted"][n:] = True
        if calibrate:
            calibrators["stiffness"] = 0.02, 2, 2
            pool["stiffness"][n:] = CONTEXT_STIFFNESS
        self.fits = mixing.Fits(
            new_state(mixing.STATE, seed=None),
            terms,
            np.zeros((n + 1, width, width)),
            np.zeros(0, target.CLASS),
            np.zeros((2 * n + target.N_CONTEXT, 0)),
            np.zeros((n + 1, 0)),
        )

    @property
    def n_candidates(self) -> int:
        return len(self.fits.terms) - 1

    @property
    def n_classes_seen(self) -> int:
        return int(self.fits.states["n_classes_seen"][0])

    def add_classes(self, n_classes: int) -> None:
        """Make room. A class added after the first rows was not foreseen, and is scored so."""
        fits = self.fits
        if n_classes > len(fits.labels):
            labels = np.zeros(n_classes, target.CLASS)
            labels["unknown"] = fits.states["seen"].item() > 0
            labels[: len(fits.labels)] = fits.labels
            signals, results = (np.zeros((len(a), n_classes)) for a in (fits.signals, fits.results))
            self.fits = fits._replace(labels=labels, signals=signals, results=results)

    def forget_recent_labels(self) -> None:
        mixing.forget_recent_labels(self.fits.labels)

    def shares(self) -> Floats:
        """Each candidate's share of the answer."""
        shares = np.empty(self.n_candidates)
        weighing.find_shares(self.fits.terms[-1], shares)
        return shares

    def worths(self, rows_awake: list[int]) -> list[float]:
        """The rise in log loss per row if a candidate left and the other weights made up for it."""
        worths = np.empty(self.n_candidates)
        weighing.find_worths(self.fits.terms[-1], self.fits.curvature[-1].copy(), worths)
        remembered = self.fits.states["rows"].item()
        rows = [max(min(awake, remembered), 1) for awake in rows_awake]
        return [worth / (2 * count) for worth, count in zip(worths.tolist(), rows)]

    def set_priors(self, priors: list[float]) -> None:
        """Set the prior weights, which sum to 1. A candidate with none loses its weight."""
        stiffness = self.stiffness * (1 + YOUTH / (self.fits.states["seen"].item() + 1))
        # With little evidence, or a new cast, descent would take some rows to reach the priors.
        at_once = self.fits.states["rows"].item() < mixing.SHORTEST_MEMORY or stiffness == math.inf
        fit = self.fits.terms[-1], self.fits.curvature[-1]
        weighing.set_priors(*fit, np.array(priors), self.shares(), stiffness, at_once)
