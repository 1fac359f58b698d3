"""The shared definitions of log loss and of a prediction."""

import numpy as np
import pytest

from streamsel.scoring import NO_ANSWER, predicted_classes, total_log_loss


def test_ties_go_to_the_first_class_and_zeros_to_none():
    probabilities = np.array([[0.2, 0.4, 0.4], [0, 0, 0], [0.1, 0.2, 0.7]])
    assert predicted_classes(probabilities).tolist() == [1, NO_ANSWER, 2]


def test_log_loss_is_floored_also_for_an_unknown_class():
    probabilities = np.array([[0.25, 0.75], [1e-9, 1], [0.5, 0.5]])
    expected = -np.log([0.75, 1e-3, 1e-3]).sum()
    assert total_log_loss(probabilities, np.array([1, 0, -1])) == pytest.approx(expected)
