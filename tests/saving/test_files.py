"""Saved models resume exactly, hold no pickle, and are refused when anything is wrong with them."""

import datetime
import decimal
import fractions
import hashlib
import json
import os
import pickle
import pkgutil
import uuid
from collections import Counter, OrderedDict

import numpy as np
import pandas as pd
import pytest
from river import metrics, naive_bayes, preprocessing

from streamsel import Selector, learners, load, policies
from streamsel.saving import classes, files, from_bytes, state, to_bytes
from tests.streams import blobs, messy, one_by_one, records
from tests.test_contract import MODELS, same


def pair(**settings):
    return Selector({"vfi": learners.VFI(), "forest": learners.Forest()}, **settings)


def pretrained():
    early = learners.VFI(nominal=["shop"])
    early.learn_many(*messy(30, seed=5))
    return Selector([early, learners.Forest()])


# If one of these needs a pickle, add the class that the error names to saving/classes.py.
PLAIN = MODELS | {
    "switch": lambda: pair(policy=policies.Switch(), metric="accuracy"),
    "schedule": lambda: pair(policy=policies.Schedule({0: "vfi", 400: "forest"}), metric="roc_auc"),
    "hints": lambda: pair(policy=policies.Blend(), classes=[2, 0, 1], nominal=["shop"]),
    "pretrained": pretrained,
}


def signed(index, body=b"", version=files.VERSION):
    """A file with a valid checksum, built from the documented layout."""
    text = json.dumps(index).encode()
    data = files.PREAMBLE.pack(files.MAGIC, version, len(text), len(body)) + text + body
    return data + hashlib.sha256(data).digest()


def sections(data):
    """A file's JSON, and the data after it."""
    middle = files.PREAMBLE.size + files.PREAMBLE.unpack_from(data)[2]
    return json.loads(data[files.PREAMBLE.size : middle]), data[middle : -files.DIGEST_SIZE]


@pytest.fixture
def model():
    model = learners.VFI()
    model.learn_many(*blobs(20))
    return model


@pytest.mark.parametrize("name", PLAIN)
def test_our_models_resume_exactly_without_pickle(name, tmp_path):
    X, y = messy(700)
    rows, model = records(X), from_bytes(to_bytes(PLAIN[name]()))
    expected = one_by_one(PLAIN[name](), rows, y)
    model.learn_many(X[:150], y[:150])
    model.predict_one(rows[150])
    model.save(tmp_path / "model")
    restored = load(tmp_path / "model")
    assert to_bytes(restored) == (tmp_path / "model").read_bytes()
    same(one_by_one(restored, rows[150:], y[150:]), expected[150:])


def test_every_public_learner_is_on_the_list():
    public = [getattr(learners, name) for name in learners.__all__]
    ours = [one for one in public if isinstance(one, type) and not one.__abstractmethods__]
    assert [one for one in ours if not classes.our_name(one)] == []
    assert [name for name in classes.OURS if not state.is_declared(classes.our_class(name))] == []
    assert all(classes.our_name(classes.our_class(name)) == name for name in classes.OURS)
    for old, home in classes.RESULTS.items():
        assert old.endswith(pkgutil.resolve_name(f"streamsel.{home}").__name__)


def test_waiting_requests_survive_whatever_their_rows_hold():
    values = [
        *(None, True, 10**30, float("nan"), float("-inf"), "\ud800é", pd.NA, pd.NaT),
        *(np.float32(0.1), np.int8(3), np.bool_(True), np.str_("a"), np.str_("")),
        *(np.datetime64("2024-01-02"), np.timedelta64(5, "ms"), datetime.timedelta(1, 2, 3)),
        *(datetime.date(2024, 1, 2), datetime.time(1, 2), datetime.datetime(2024, 1, 2, 3, 4)),
        *(pd.Timestamp("2024-06-01 12:00", tz="Europe/Paris"), pd.Timedelta("1 day 5 ms")),
        *(decimal.Decimal("1.10"), fractions.Fraction(1, 3)),
    ]
    ids = [uuid.UUID(int=1), b"raw", ("shop", 7), 2.5, "text", False, *range(10, 40)]
    model = pair()
    model.learn_many(*blobs(40))
    for id, value in zip(ids, values):
        model.serve({"a": value, ("key", 1): value}, id)
    restored = from_bytes(to_bytes(model))
    for one in (model, restored):
        for i, id in enumerate(ids[: len(values)]):
            one.feedback(id, i % 2)
    assert to_bytes(restored) == to_bytes(model)


def test_arrays_and_shared_references_are_kept(model):
    record = np.dtype([("flag", "u1"), ("pair", "f4", (2,)), ("inner", [("n", "i8")])], align=True)
    arrays = [
        np.ones(3, record),
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.arange(10)[::-3],
        np.zeros((0, 4), np.uint16),
        np.array(2.5),
    ]
    cycle = [OrderedDict(b=1, a=2), {1}, frozenset({2})]
    cycle.append(cycle)
    notes = [arrays, (arrays[0], model), cycle]
    restored, (copies, (first, again), loop) = files.unpack(to_bytes(model, notes), trusted=False)
    assert first is copies[0] and again is restored and loop[3] is loop
    assert repr(loop) == repr(cycle)
    for copy, array in zip(copies, arrays, strict=True):
        same(copy, array)
        assert repr(copy.dtype) == repr(array.dtype) and np.isfortran(copy) == np.isfortran(array)
        assert copy.flags.writeable and copy.flags.aligned


@pytest.mark.parametrize(
    "make",
    [
        lambda: Selector([preprocessing.StandardScaler() | naive_bayes.GaussianNB()]),
        lambda: pair(metric=metrics.F1()),
    ],
)
def test_other_peoples_objects_need_trust(make):
    X, y = blobs(80)
    X, model = X[["a", "noise0"]], make()
    model.learn_many(X[:40], y[:40])
    data = to_bytes(model)
    with pytest.raises(ValueError, match=r"pickle \(for 'river\..*trusted=True"):
        from_bytes(data)
    rest = X[40:], y[40:]
    same(
        from_bytes(data, trusted=True).predict_then_learn_many(*rest),
        model.predict_then_learn_many(*rest),
    )


def test_only_the_river_candidate_is_pickled():
    model = Selector([learners.Forest(), naive_bayes.GaussianNB()])
    X, y = blobs(300)
    model.learn_many(X[["a", "noise0"]], y)
    data = to_bytes(model)
    index, body = sections(data)
    pickled = body[-index["pickle_size"] :]
    assert {type(one) for one in pickle.loads(pickled)} == {naive_bayes.GaussianNB}
    assert b"streamsel" not in pickled and len(pickled) < len(data) / 10


def instances(node):
    """The name, the parts and the extras of each object in a file's tree."""
    if isinstance(node, list) and len(node) == 4 and node[0] == "instance":
        yield node[1:]
    if isinstance(node, list | dict):
        for child in node.values() if isinstance(node, dict) else node:
            yield from instances(child)


@pytest.mark.parametrize("name", PLAIN)
def test_a_file_that_lacks_a_part_or_has_another_kind_is_refused(name):
    model = PLAIN[name]()
    model.learn_many(*messy(20))
    index, body = sections(to_bytes(model))
    from_bytes(signed(index, body))
    undeclared = {kind: [*extras] for kind, _, extras in instances(index["model"]) if extras}
    assert undeclared == {}
    for parts in {kind: parts for kind, parts, _ in instances(index["model"])}.values():
        for part, node in list(parts.items()):
            whole = dict(parts)
            if isinstance(node, list) and node[0] == "array":
                parts[part] = [*node[:2], [*node[2], 1], node[3]]
                with pytest.raises(ValueError, match=f"part '{part}' that is an array"):
                    from_bytes(signed(index, body))
            del parts[part]
            with pytest.raises(ValueError, match="does not describe a model"):
                from_bytes(signed(index, body))
            parts.clear()
            parts.update(whole)


def test_a_pickle_is_not_opened_without_trust(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    body = pickle.dumps(MakesFolder())
    for data in (body, signed({"pickled": "anything"}, body)):
        with pytest.raises(ValueError, match=r"not a saved|trusted=True"):
            from_bytes(data)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "node",
    [
        ["instance", "pathlib:Path", {}, {}],
        ["instance", "Learner", {}, {}],
        ["pickled", 0],
        ["spelled", "builtins:print", "1"],
        ["array", "|O", [1], "C"],
        ["array", {"names": ["a"], "formats": ["|O"]}, [1], "C"],
        ["array", {"names": ["a"], "formats": ["<f8"], "offsets": [64], "itemsize": 8}, [1], "C"],
        ["array", "<f8", [10**12], "C"],
        ["array", "<f8", [-1, -1], "C"],
        ["same", 3],
        ["instance", "VFI", {}, {}],
        7,
    ],
)
def test_a_valid_checksum_does_not_admit_other_types(node):
    with pytest.raises(ValueError, match="does not describe a model"):
        from_bytes(signed({"model": node, "notes": None}, bytes(8)))


def test_any_cut_or_changed_byte_is_refused(model):
    data = to_bytes(model)
    for place in [*range(64), *range(64, len(data), 97), len(data) - 1]:
        with pytest.raises(ValueError, match="truncated"):
            from_bytes(data[:place])
        with pytest.raises(ValueError, match=r"not a saved|newer|truncated|altered"):
            from_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
    with pytest.raises(ValueError, match="altered"):
        from_bytes(data + b"\n")
    with pytest.raises(ValueError, match=r"newer.*upgrade"):
        from_bytes(signed({}, version=files.VERSION + 1))


def test_a_failed_save_keeps_the_old_file(model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    model.save(path)
    before = path.read_bytes()
    model.hook = lambda: None
    with pytest.raises(TypeError, match="cannot be saved"):
        model.save(path)
    model.hook = None

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model"):
        model.save(path)
    assert path.read_bytes() == before and os.listdir(tmp_path) == ["model"]


def forgeries(value):
    """Yield after each change to one number or array of a model, and undo it."""
    holders, seen = [value], set()
    for holder in holders:
        if id(holder) in seen:
            continue
        seen.add(id(holder))
        if isinstance(holder, np.ndarray):
            for name in holder.dtype.names or [...]:
                if holder[name].dtype.kind in "iuf":
                    kept = holder[name].copy()
                    for wrong in (30_000, -30_000):
                        holder[name] = np.array(wrong).astype(kept.dtype)
                        yield
                    holder[name] = kept
        elif isinstance(holder, list | tuple):
            holders += holder
        elif isinstance(holder, dict):
            holders += holder.values()
        elif classes.our_name(type(holder)):
            for name, kept in list(state.attributes_of(holder).items()):
                holders.append(kept)
                for wrong in shrunk(kept):
                    vars(holder)[name] = wrong
                    yield
                vars(holder)[name] = kept


def shrunk(value):
    if isinstance(value, np.ndarray):
        return [np.delete(value, np.s_[1:], axis) for axis in range(value.ndim)]
    if isinstance(value, tuple):
        return [
            (*value[:k], wrong, *value[k + 1 :])
            for k, part in enumerate(value)
            for wrong in shrunk(part)
        ]
    return [0, 3000] if type(value) is int else []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["vfi", "naive_bayes", "selector"])
def test_arrays_that_do_not_fit_together_raise_and_never_crash(name):
    X, y = blobs(60, noise=0)
    model, errors = MODELS[name](), Counter()
    model.learn_many(X[:56], y[:56])
    for _ in forgeries(model):
        try:
            forged = from_bytes(to_bytes(model))
            one_by_one(forged, records(X[56:58]), y[56:58])
            forged.predict_then_learn_many(X[50:], y[50:])
        except Exception as error:
            errors[str(error)] += 1
    assert errors["index is out of bounds"] > 0
