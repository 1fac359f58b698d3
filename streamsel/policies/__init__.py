"""Policies: from learning curves to who is awake, and with what prior weight."""

from streamsel.policies.base import Decision, Estimate, Point, Policy, Progress, Standing
from streamsel.policies.blend import Blend
from streamsel.policies.schedule import Schedule
from streamsel.policies.switch import Switch

__all__ = [
    "Blend",
    "Decision",
    "Estimate",
    "Point",
    "Policy",
    "Progress",
    "Schedule",
    "Standing",
    "Switch",
]
