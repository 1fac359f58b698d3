"""The calibrators and the weights that turn the candidates' answers into one."""

import math

import numpy as np

from streamsel.learners.numerics import new_state
from streamsel.rows import Floats
from streamsel.saving import array, record, saved
from streamsel.selection import class_target, mixing, number_target, weighing
from streamsel.selection.class_target import CONSTANT, N_CALIBRATOR_TERMS, N_CONTEXT, USUAL
from streamsel.selection.fitting import TERM
from streamsel.selection.target import TARGETS, Target

# How hard a weight is held to its prior: higher needs more evidence to move it.
POOL_STIFFNESS = 14.0
CONTEXT_STIFFNESS = 3.0
# Before about this many rows it is held harder, since the early evidence is mostly luck.
YOUTH = 64
# A calibrator may flatten a candidate's scores this far, but never reverse their order.
FLATTEST = 0.05


@saved(
    loss=str,
    stiffness=float,
    fits=record(
        mixing.Fits,
        states=array(mixing.STATE, 1),
        terms=array(TERM, "fits", "terms"),
        curvature=array(np.float64, "fits", "terms", "terms"),
        labels=array((class_target.CLASS, number_target.NUMBER), "width"),
        signals=array(np.float64, None, "width"),
        results=array(np.float64, "fits", "width"),
    ),
)
class Pool:
    """Owns the arrays of `mixing`.

    Parameters
    ----------
    target
        Classes or numbers.
    n_candidates
        How many candidates there are.
    calibrate
        Whether to calibrate each candidate.
    follow_evidence
        Whether weights move away from their priors, to lower the loss.
    recent_labels
        Whether the last few labels are inputs of the pool.
    """

    def __init__(
        self,
        target: Target,
        n_candidates: int,
        calibrate: bool,
        follow_evidence: bool,
        recent_labels: bool,
    ) -> None:
        n, self.loss = n_candidates, target.loss
        self.stiffness = POOL_STIFFNESS if follow_evidence else math.inf
        n_lines, context = target.layout(n, recent_labels)
        width = n + len(context)
        terms = np.zeros((n + 1, width), TERM)
        terms["stiffness"], terms["lowest"] = math.inf, -math.inf
        calibrators, pool = terms[:n, :N_CALIBRATOR_TERMS], terms[n]
        pool["line"] = [n + N_CONTEXT + k for k in range(n)] + context
        pool["lowest"][:n], pool["doubted"][n:] = 0, True
        pool["stiffness"][n:] = CONTEXT_STIFFNESS if calibrate else math.inf
        if target.calibrates_each:
            calibrators["line"] = [[k, n + USUAL, n + CONSTANT] for k in range(n)]
            calibrators["weight"] = calibrators["prior"] = 1, 0, 0
            calibrators["lowest"][:, 0], calibrators["doubted"] = FLATTEST, True
            calibrators["stiffness"] = (0.02, 2, 2) if calibrate else math.inf
        self.fits = mixing.Fits(
            new_state(mixing.STATE, seed=None),
            terms,
            np.zeros((n + 1, width, width)),
            target.new_labels(0, False),
            np.zeros((n_lines, 0)),
            np.zeros((n + 1, 0)),
        )

    @property
    def target(self) -> Target:
        return TARGETS[self.loss]

    @property
    def unit(self) -> float:
        """The size of a typical loss."""
        return self.target.unit(self.fits.labels) if len(self.fits.labels) else 1.0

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
            labels = self.target.new_labels(n_classes, fits.states["seen"].item() > 0)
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
        """The rise in loss per row if a candidate left and the other weights made up for it."""
        n, curvature = self.n_candidates, self.fits.curvature[-1].copy()
        curvature[:n, :n] += self.target.sum_stiffness
        worths = np.empty(n)
        weighing.find_worths(self.fits.terms[-1], curvature, worths)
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
