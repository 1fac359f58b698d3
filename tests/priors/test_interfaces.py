"""Priors on the command line and in Spark's state."""

import pickle

import pytest
from sklearn.linear_model import LogisticRegression

import streamsel
from streamsel import Selector
from streamsel.integrations.spark_state import decompress
from tests.cli import command_line
from tests.integrations import test_spark_state as spark
from tests.priors.tenants import table, trained


@pytest.fixture
def own(tmp_path):
    X, y = table(40, seed=1)
    X.assign(outcome=y).to_csv(tmp_path / "own.csv", index=False)
    return tmp_path / "own.csv"


def test_a_run_starts_from_a_prior_and_leaves_its_file_alone(own, tmp_path):
    prior, saved = tmp_path / "prior", tmp_path / "tenant"
    trained().save(prior)
    before = prior.read_bytes()
    warm = command_line.run(own, "--prior", prior, "--save", saved)
    assert warm["log_loss"] < 0.6 * command_line.run(own)["log_loss"]
    assert command_line.run(own, "--prior", prior, "--save", saved, "--resume")["rows"] == 40
    assert command_line.refusal(
        "run", own, "--target", "outcome", "--prior", prior, "--save", prior
    )
    assert prior.read_bytes() == before
    prior.unlink()
    assert len(command_line.predict(saved, own)) == streamsel.load(saved).n_seen == 40


def test_a_run_takes_a_pickled_estimator_on_trust(own, tmp_path):
    prior = tmp_path / "prior"
    prior.write_bytes(pickle.dumps(trained(LogisticRegression())))
    assert "--trusted" in command_line.refusal("run", own, "--target", "outcome", "--prior", prior)
    assert command_line.run(own, "--prior", prior, "--trusted")["accuracy"] > 0.85


def test_a_file_is_matched_to_the_priors_codes_and_labels(tmp_path):
    prior = Selector(nominal=["zone"])
    prior.learn_many([{"zone": i % 10} for i in range(300)], [i % 2 for i in range(300)])
    prior.save(tmp_path / "prior")
    lines = ["zone,outcome", *(f"{i},{i % 2}" for i in range(10))]
    (tmp_path / "own.csv").write_text("\n".join(lines))
    assert command_line.run(tmp_path / "own.csv", "--prior", tmp_path / "prior")["accuracy"] == 1


def test_a_keys_state_leaves_out_the_prior():
    rows, parent, state = spark.stream(340), Selector(), spark.State()
    examples = [({"a": row["a"], "colour": row["colour"]}, row["label"]) for row in rows]
    parent.learn_many(*map(list, zip(*examples[40:])))
    plain = Selector(prior=parent)
    answers = spark.run(spark.updater(plain), rows[:20], state)
    answers += spark.run(spark.updater(plain), rows[20:40], state)
    for (x, y), answer in zip(examples, answers):
        assert answer["probabilities"] == pytest.approx(plain.predict_proba_one(x))
        plain.learn_one(x, y)
    with pytest.raises(ValueError, match="without its prior"):
        decompress(state.get[0], trusted=False)
