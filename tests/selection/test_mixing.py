"""`mixing.learn` against the same regressions, written with NumPy's matrices."""

import numpy as np
import pytest
from scipy.special import softmax

from streamsel.learners.window import Rows
from streamsel.selection import mixing
from streamsel.selection.pool import Pool
from streamsel.selection.recall import RecentPredictions
from streamsel.selection.scoreboard import Scoreboard
from streamsel.selection.target import Classes

N_ROWS, N_CANDIDATES = 60, 2


class SlowFit:
    """Minimises the faded sum of each row's quadratic approximation, one weight at a time."""

    def __init__(self, terms):
        self.terms = terms[terms["stiffness"] < np.inf]
        self.weights, self.rows = self.terms["weight"].copy(), []

    def scores(self, signals):
        return self.weights @ signals[self.terms["line"]]

    def learn(self, signals, label, fade, prior_share):
        inputs = signals[self.terms["line"]]
        gradient = inputs @ softmax(self.scores(signals)) - inputs[:, label]
        self.rows = [(fade * age, g, at) for age, g, at in self.rows]
        self.rows.append((1.0, gradient, self.weights.copy()))
        hessian = sum(age * 0.7 * np.outer(g, g) for age, g, _ in self.rows)
        for j, term in enumerate(self.terms):
            stiffness = term["stiffness"] + prior_share * hessian[j, j]
            slope = sum(
                age * g[j] * (1 + 0.7 * g @ (self.weights - at)) for age, g, at in self.rows
            )
            slope += stiffness * (self.weights[j] - term["prior"])
            curvature = hessian[j, j] + stiffness
            shift = self.weights[j] - slope / curvature - term["prior"]
            if term["doubted"] and shift:
                shift *= max(1 - 2 / (shift**2 * curvature), 0)
            self.weights[j] = max(term["prior"] + shift, term["lowest"])


def slow_answers(terms, answers, labels):
    *calibrators, pool = map(SlowFit, terms)
    counts, last, few, many = np.zeros((4, answers.shape[2]))
    log_counts, remembered, pooled = np.zeros_like(counts), 0.0, []
    for seen, (answer, label) in enumerate(zip(answers.swapaxes(0, 1), labels), 1):
        first = np.arange(len(counts)) == 0
        context = [log_counts, first, last, 2 * np.sqrt(few), 2 * np.sqrt(many), 0 * counts]
        signals = np.vstack([np.log(answer + 0.001), context])
        signals = np.vstack([signals, [fit.scores(signals) for fit in calibrators]])
        pooled.append(softmax(pool.scores(signals)))
        if np.count_nonzero(counts) > 1:
            fade = 1 - 1 / max(seen / 2, 32)
            remembered = fade * remembered + 1
            for fit in calibrators:
                fit.learn(signals, label, fade, 40 / remembered)
            pool.learn(signals, label, fade, 0)
        last = 1.0 * (np.arange(len(counts)) == label)
        counts, few, many = (
            counts * (1 - 1 / 2500),
            few + (last - few) / 4,
            many + (last - many) / 32,
        )
        log_counts = np.log1p(counts + last) if seen % 32 == 0 else log_counts
        counts += last
        log_counts[label] = np.log1p(counts[label])
    return np.array(pooled)


@pytest.mark.parametrize("n_classes", [2, 11])
def test_the_kernel_agrees_with_the_slow_regressions(n_classes):
    rng = np.random.default_rng(n_classes)
    labels = rng.integers(n_classes, size=N_ROWS // 3).repeat(3)
    skills = np.array([3.0, 0.5])[:, None, None] * np.eye(n_classes)[labels]
    answers = softmax(skills + rng.normal(size=skills.shape), axis=2)
    pool, board = (
        Pool(Classes(), N_CANDIDATES, True, True, True),
        Scoreboard(Classes(), N_CANDIDATES + 1, "log_loss"),
    )
    predictions = RecentPredictions(N_CANDIDATES, np.float32)
    pool.add_classes(n_classes), board.make_room(n_classes, N_ROWS), predictions.reshape(n_classes)
    pool.set_priors([0.5, 0.5])
    pool.fits.terms["stiffness"][-1, :N_CANDIDATES] = 2
    expected = slow_answers(pool.fits.terms.copy(), answers, labels)
    served, out = predictions.new_served(N_ROWS), np.empty((N_ROWS, n_classes))
    served.rows["timing"] = mixing.PROMPT
    rows = Rows(np.empty((N_ROWS, 0)), labels, np.ones(N_ROWS))
    mixing.learn(answers, rows, served, out, pool.fits, board.log, False)
    np.testing.assert_allclose(out, expected, atol=1e-8)
    assert pool.shares()[0] > 0.55
