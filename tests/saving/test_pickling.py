"""Pickles and copies hold the same versioned state as files, taken whole."""

import copy
import pickle
import pickletools
import threading

import cloudpickle
import joblib
import numpy as np
import pytest
from river import naive_bayes
from sklearn.linear_model import SGDClassifier

from streamsel import Selector, learners, load
from streamsel.saving import codec, from_bytes, pickling, to_bytes, upgrades
from streamsel.saving.upgrades.records import Record
from tests.saving.own_parts import ClassShares
from tests.saving.test_files import PLAIN, pair
from tests.streams import blobs, messy, one_by_one, records
from tests.test_contract import same

ROUND_TRIPS = {
    "pickle": lambda model: pickle.loads(pickle.dumps(model)),
    "deepcopy": copy.deepcopy,
    "bytes": lambda model: from_bytes(to_bytes(model), trusted=True),
}
each_round_trip = pytest.mark.parametrize("again", ROUND_TRIPS.values(), ids=ROUND_TRIPS)


def numbers(n):
    X, y = blobs(n)
    return X[["a", "noise0"]], y


@pytest.mark.parametrize("name", PLAIN)
def test_a_pickle_names_none_of_our_classes_and_holds_what_a_file_does(name):
    model = PLAIN[name]()
    model.learn_many(*messy(40))
    data = pickle.dumps(model)
    words = {word for _, word, _ in pickletools.genops(data) if isinstance(word, str)}
    modules = {word for word in words if word.startswith("streamsel.")}
    assert modules == {"streamsel.saving.state", "streamsel.saving.pickling"}
    assert to_bytes(pickle.loads(data)) == to_bytes(model)


def test_a_pickle_goes_through_later_upgrades_and_a_newer_one_is_refused(monkeypatch):
    def upgrade(old):
        return Record(old.kind, old.parts, old.extras | {"upgraded": True})

    model = Selector([learners.VFI(), naive_bayes.GaussianNB()])
    X, y = numbers(30)
    model.learn_many(X, y)
    data = pickle.dumps(model)
    with monkeypatch.context() as later:
        later.setitem(upgrades.UPGRADES, codec.VERSION, upgrade)
        for module in codec, pickling, upgrades:
            later.setattr(module, "VERSION", module.VERSION + 1)
        restored, newer = pickle.loads(data), pickle.dumps(model)
    assert restored.upgraded and restored.models[0].upgraded
    same(restored.predict_proba_many(X), model.predict_proba_many(X))
    with pytest.raises(ValueError, match=r"newer.*upgrade"):
        pickle.loads(newer)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_load_opens_a_pickle_of_today_only_with_trust(protocol, tmp_path):
    model, path = ClassShares(), tmp_path / "model"
    model.learn_many(*blobs(20))
    path.write_bytes(pickle.dumps(model, protocol))
    assert load(path, trusted=True).predict_proba_one({}) == model.predict_proba_one({})
    with pytest.raises(ValueError, match="trusted=True"):
        load(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="damaged"):
        load(path, trusted=True)


@pytest.mark.filterwarnings("error:candidate")
def test_a_model_mapped_read_only_by_joblib_goes_on_learning(tmp_path):
    model = Selector([learners.Forest(), ClassShares(), SGDClassifier("log_loss", random_state=0)])
    X, y = numbers(120)
    model.learn_many(X[:60], y[:60])
    joblib.dump(model, tmp_path / "model")
    restored = joblib.load(tmp_path / "model", mmap_mode="r")
    rest = X[60:], y[60:]
    same(restored.predict_then_learn_many(*rest), model.predict_then_learn_many(*rest))


def test_cloudpickle_carries_a_class_that_cannot_be_imported():
    class Local(ClassShares):
        pass

    model = Selector([Local(), learners.VFI()])
    X, y = blobs(20)
    model.learn_many(X, y)
    same(pickle.loads(cloudpickle.dumps(model)).predict_proba_many(X), model.predict_proba_many(X))


def test_what_is_learned_after_the_lock_is_released_is_not_in_the_pickle():
    model = Selector([learners.VFI(), ClassShares(), naive_bayes.GaussianNB()])
    X, y = numbers(80)
    model.learn_many(X[:20], y[:20])
    expected = model.predict_proba_many(X)
    make, arguments, pickled, _, _, restore = model.__reduce_ex__(5)
    model.learn_many(X[20:], y[20:])
    restore(restored := make(*arguments), pickle.loads(pickle.dumps(pickled)))
    same(restored.predict_proba_many(X), expected)


@each_round_trip
def test_a_copy_during_learning_is_a_state_between_two_rows(again):
    X, y = blobs(1500)
    model, copies = pair(), []
    model.learn_many(X[:20], y[:20])
    worker = threading.Thread(target=one_by_one, args=(model, records(X[20:]), y[20:]))
    worker.start()
    while not copies or (worker.is_alive() and len(copies) < 5):
        copies.append(again(model))
    worker.join()
    for restored in copies:
        one_by_one(restored, records(X[restored.n_seen :]), y[restored.n_seen :])
        same(restored.predict_proba_many(X), model.predict_proba_many(X))


@each_round_trip
def test_a_users_attributes_keep_their_names_and_what_they_share(again):
    model, other = ClassShares(), ClassShares()
    model.encoder, model.callback = "mine", model.predict_one
    model.weights = np.zeros(3)
    model.optimiser = Holder(model.weights)
    model.other, other.other = other, model
    restored = again(model)
    assert restored.encoder == "mine" and restored.callback.__self__ is restored
    assert restored.optimiser.weights is restored.weights is not model.weights
    assert restored.other.other is restored


class Holder:
    def __init__(self, weights):
        self.weights = weights


class Connected(ClassShares):
    def __getstate__(self):
        return {name: one for name, one in super().__getstate__().items() if name != "connection"}

    def __setstate__(self, state):
        super().__setstate__(state)
        self.connection = "reopened"


@each_round_trip
def test_a_subclass_may_leave_out_an_attribute_in_the_usual_way(again):
    model = Connected()
    model.connection = threading.Lock()
    assert again(model).connection == "reopened"


def test_a_model_chooses_what_is_saved_while_it_is_locked():
    class Postponing(ClassShares):
        def _before_saving(self):
            worker = threading.Thread(target=self.learn_one, args=({}, "late"))
            worker.start()
            worker.join(0.05)
            assert worker.is_alive()
            return learners.VFI(classes=["chosen"])

    assert from_bytes(to_bytes(Postponing())).labels == ["chosen"]
