"""What each policy decides from given curves."""

import pytest

from streamsel import Selector, learners
from streamsel.policies import (
    Blend,
    Decision,
    Estimate,
    Point,
    Policy,
    Progress,
    Schedule,
    Standing,
    Switch,
)
from tests.streams import blobs


def progress(n, other_loss, slope=0.0, stderr=0.01, asleep_since=None, jumped=False):
    """A leader with a flat loss of 0.3, and another whose loss falls by `slope` a doubling."""

    def points(loss, slope):
        return [Point(n >> k, loss + slope * k, stderr) for k in (2, 1, 0)]

    gap, none = Estimate(other_loss - 0.3, stderr), Estimate(0, stderr)
    leader = Standing(
        "leader", True, 0, 1.0, points(0.3, 0), Estimate(0.3, stderr),
        {"other": Estimate(-gap.value, stderr), "selector": none},
    )  # fmt: skip
    other = Standing(
        "other", asleep_since is None, asleep_since or 0, 0.0, points(other_loss, slope),
        Estimate(other_loss, stderr), {"leader": gap, "selector": gap},
    )  # fmt: skip
    return Progress(n, [leader, other], Estimate(0.3, stderr), jumped=jumped)


@pytest.mark.parametrize("policy", [Blend, Switch])
def test_the_same_loss_with_another_slope_gets_another_decision(policy):
    assert "other" not in policy().review(progress(8192, 0.4, slope=0.0)).priors
    assert "other" in policy().review(progress(8192, 0.4, slope=0.08)).priors
    assert "other" in policy(sleep=False).review(progress(8192, 0.4, slope=0.0)).priors


def test_a_climb_that_the_leader_shares_is_not_catching_up():
    curves = progress(8192, 0.4, slope=0.08)
    leader, other = curves.candidates
    leader.points = [point._replace(loss=point.loss - 0.1) for point in other.points]
    assert "other" not in Blend().review(curves).priors


@pytest.mark.parametrize(("cost", "stays"), [(1, True), (20, False)])
def test_a_dearer_candidate_must_save_more_to_stay_awake(cost, stays):
    curves = progress(8192, 0.4)
    curves.candidates[1].worth, curves.candidates[1].cost = 0.002, cost
    assert ("other" in Blend().review(curves).priors) == stays


@pytest.mark.parametrize("make", [Blend, Switch])
def test_a_sleeper_gets_a_trial_after_a_jump_or_a_long_wait(make):
    policy = make()
    policy.review(progress(8192, 0.4))
    assert "other" not in policy.review(progress(9000, 0.4, asleep_since=8192)).priors
    assert "other" in policy.review(progress(9000, 0.4, asleep_since=8192, jumped=True)).priors
    assert "other" in policy.review(progress(30_000, 0.4, asleep_since=8192)).priors


def test_blend_spreads_its_prior_as_examples_come_but_not_to_one_far_behind():
    shares = [Blend().review(progress(n, 0.3)).priors["other"] for n in (4, 64, 400)]
    assert shares[0] < 0.01 < shares[1] < shares[2] == 1
    assert Blend().review(progress(400, 0.4)).priors["other"] < 0.01


def test_switch_moves_only_for_a_gap_beyond_the_noise():
    assert Switch().review(progress(400, 0.29, stderr=0.05)).priors["leader"] == 1
    assert Switch().review(progress(400, 0.25, stderr=0.05)).priors == {"leader": 0, "other": 1}


def test_a_schedule_hands_off_at_its_exact_sizes():
    steps = {0: "kernel", 37: "forest", 5555: "network"}
    model = Selector(policy=Schedule(steps))
    model.learn_many(*blobs(6000))
    assert [(h.n, h.target) for h in model.handoffs] == [(37, "forest"), (5555, "network")]
    assert model.awake == ["network"] and model.weights["network"] == 1


class Fixed(Policy):
    def __init__(self, priors):
        self.priors = priors

    def review(self, curves):
        return Decision(self.priors)


def test_a_users_policy_says_who_is_awake():
    model = Selector({"a": learners.VFI(), "b": learners.Forest()}, Fixed({"b": 2.0}))
    model.learn_many(*blobs(64))
    assert (model.awake, model.weights) == (["b"], {"a": 0, "b": 1})
    assert set(model.curves.to_frame()["model"]) == {"b", "selector"}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Fixed({"oak": 1}), "names 'oak'"),
        (lambda: Fixed({"kernel": 0}), "not all 0"),
        (lambda: Fixed({"kernel": -1}), "not negative"),
        (lambda: Schedule({8: "kernel"}), "start at 0"),
        (lambda: Schedule({0: "kernel", 500: "oak"}), "names 'oak'"),
    ],
)
def test_a_bad_decision_is_named_at_once(make, cause):
    with pytest.raises(ValueError, match=cause):
        Selector(policy=make())


@pytest.mark.parametrize(("order", "least", "most"), [(1, 0.28, 0.36), (-1, 0, 0.05)])
def test_only_a_sleeper_listed_after_the_leader_still_learns_a_third(order, least, most):
    policy, awake, since, learned = Blend(), True, 0, 0
    for n in range(256, 200_000, 256):
        learned += 256 * awake
        curves = progress(n, 0.4)
        curves.candidates[1].awake, curves.candidates[1].since = awake, since
        curves.candidates = curves.candidates[::order]
        if awake != ("other" in policy.review(curves).priors):
            awake, since = not awake, n
    assert least < learned / n < most
