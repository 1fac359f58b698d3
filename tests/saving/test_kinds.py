"""A declared part is checked on loading, and its name in files is its own."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest

from streamsel import saving
from streamsel.saving import BadState, array, state


class Layer(NamedTuple):
    weights: np.ndarray
    rate: float


LAYER = saving.record(Layer, weights=array(np.float32, "units", 2), rate=float)


@saving.saved(
    n_units=saving.length("units"),
    _layers=saving.list_of(LAYER, "layers"),
    _depths=array(np.int64, "layers"),
    _best=saving.named("leader", saving.optional(LAYER)),
    by_name=saving.dict_of(LAYER),
    limit=saving.unset_or(int | None),
    transient=["_cache"],
)
class Stack:
    def __init__(self):
        layer = Layer(np.ones((3, 2), np.float32), 1)
        self.n_units, self._layers, self._depths = 3, [layer], np.zeros(1, np.int64)
        self._best, self.by_name, self._cache = None, {"first": layer}, lambda: None

    def _restore_transient(self):
        self._cache = "rebuilt"

    def _check_state(self):
        if self._depths.min() < 0:
            raise BadState("has a negative depth")


def test_parts_come_back_as_they_were():
    parts, extras = state.split(Stack())
    assert [*parts] == ["n_units", "layers", "depths", "leader", "by_name", "limit"] and not extras
    restored = pickle.loads(pickle.dumps(Stack()))
    [layer] = restored._layers
    assert type(layer) is Layer and layer.weights is restored.by_name["first"].weights
    assert (restored._cache, restored._best) == ("rebuilt", None)
    assert not hasattr(restored, "limit")


@pytest.mark.parametrize(
    "change, message",
    [
        ({"n_units": 4}, r"'weights' that has shape \(3, 2\), which does not fit units = 4"),
        ({"n_units": 3.0}, "'n_units' that is 3.0"),
        ({"layers": []}, "'depths' that has shape .* layers = 0"),
        ({"layers": ()}, "is tuple, not a list"),
        ({"layers": [{"rate": 1.0}]}, "lacks its part 'weights'"),
        ({"leader": {"weights": np.ones((3, 1), np.float32), "rate": 1.0}}, r"shape \(3, 1\)"),
        ({"leader": 1}, "is int, not a record"),
        ({"by_name": []}, "is list, not a dict"),
        ({"depths": np.zeros(1)}, "float64 .* not an array of int64"),
        ({"depths": np.array([-1])}, "has a negative depth"),
        ({"limit": "3"}, "is str, not int or NoneType"),
        ({"colour": 1}, "does not know.*colour"),
    ],
)
def test_a_wrong_part_is_named(change, message):
    parts, _ = state.split(Stack())
    with pytest.raises(BadState, match=f"the saved Stack .*{message}"):
        state.fill(state.blank(Stack), parts | change, {})
