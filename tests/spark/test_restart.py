"""The Spark adapter on a real local Spark. Run it with `pytest tests/spark`; it needs Java."""

import contextlib
import datetime
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession
from pyspark.sql.streaming.state import GroupStateTimeout
from river import naive_bayes

from streamsel import RegressionSelector, Selector
from streamsel.integrations.spark import predict_then_learn
from streamsel.saving import to_bytes
from tests.streams import blobs, records

SCHEMA = "a double, colour string, shop string, step long, label long"


@contextlib.contextmanager
def local_spark():
    builder = SparkSession.builder.master("local[1]").config(
        map={
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "Europe/Paris",
            # One key's rows then reach the adapter in several frames.
            "spark.sql.execution.arrow.maxRecordsPerBatch": "32",
        }
    )
    with builder.getOrCreate() as spark:
        yield spark


@pytest.fixture(autouse=True)
def workers_use_this_python(monkeypatch):
    monkeypatch.setitem(os.environ, "PYSPARK_PYTHON", sys.executable)
    monkeypatch.setitem(os.environ, "PYTHONPATH", str(Path(__file__).parents[2]))


def test_a_restart_in_mid_stream_gives_the_answers_of_plain_selectors(tmp_path):
    X, y = blobs(800, classes=3, noise=0)
    step = np.arange(len(y))
    table = X.assign(
        a=X["a"].mask(step % 11 == 0),
        shop=np.array(["north", "south", "new"])[step % np.where(step < 600, 2, 3)],
        step=step,
        label=y.where(step > 450, y % 2).astype("Int64").mask(step % 7 == 0),
    )
    source, sink = tmp_path / "source", tmp_path / "sink"
    source.mkdir()
    for starts in ([0, 200], [400, 600]):
        for start in starts:
            path = source / f"{start}.parquet"
            table[start : start + 200].sample(frac=1, random_state=0).to_parquet(path, index=False)
            os.utime(path, (0, 1e9 + start))  # Spark takes files in order of age.
        with local_spark() as spark:
            stream = spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1)
            answers = predict_then_learn(stream.parquet(str(source)), "shop", "label", "step")
            writer = answers.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
            query = writer.trigger(availableNow=True).start(str(sink), format="parquet")
            query.awaitTermination()
            assert sum(progress["numInputRows"] for progress in query.recentProgress) == 400
            written = spark.read.parquet(str(sink)).orderBy("step").collect()

    models = {shop: Selector() for shop in table["shop"].unique()}
    assert [row.step for row in written] == step.tolist()
    for row, x, label in zip(written, records(table[["a", "colour"]]), table["label"].tolist()):
        model = models[row.shop]
        assert row.probabilities == {str(k): p for k, p in model.predict_proba_one(x).items()}
        assert row.prediction == model.predict_one(x)
        if not pd.isna(label):
            model.learn_one(x, label)


def test_mistakes_are_refused_before_the_query_starts():
    with local_spark() as spark:
        stream = spark.readStream.format("rate").load().selectExpr("*", "1 as shop", "1 as label")
        with pytest.raises(ValueError, match="no column 'lable'"):
            predict_then_learn(stream, "shop", "lable", "value")
        with pytest.raises(ValueError, match="cannot be a feature"):
            predict_then_learn(stream, "shop", "label", "value", features=["label"])
        with pytest.raises(ValueError, match="'raw' holds bytes"):
            predict_then_learn(stream.selectExpr("*", "X'00' raw"), "shop", "label", "value")
        with pytest.raises(ValueError, match="timedelta"):
            predict_then_learn(stream, "shop", "label", "value", idle_timeout=60)
        foreign = Selector([naive_bayes.GaussianNB()])
        with pytest.raises(ValueError, match="trusted=True"):
            predict_then_learn(stream, "shop", "label", "value", model=foreign)


def drain(answers, folder):
    """Run a query over all that has come, and return all that it has ever written."""
    writer = answers.writeStream.option("checkpointLocation", str(folder / "checkpoint"))
    writer.trigger(availableNow=True).start(str(folder / "sink"), "parquet").awaitTermination()
    return answers.sparkSession.read.parquet(str(folder / "sink"))


AWKWARD = {
    "shop": "4611686018427387905",
    "step": "id",
    "label": "if(id = 2, null, 4611686018427387905 + id % 2)",
    "`user.id`": "if(id = 1, null, 4611686018427387905 + id)",
    "amount": "element_at(array(double('NaN'), null, -0.0d, 0.1d, double('inf')), int(id) + 1)",
    "price": "12345678901234567890.01",
    "day": "if(id = 3, date'9999-12-31', date'0001-01-01')",
    "until": "if(id = 3, timestamp'9999-12-31 23:59:59.999999Z', timestamp'1850-01-01')",
    "autumn": "timestamp'2025-10-26 00:30:00Z' + make_dt_interval(0, int(id))",
    "wall": "timestamp_ntz'2025-03-30 02:30:00.000001'",
    "wait": "interval '1 02:03:04.000005' day to second",
    "vector": "array(float(0.1), null, float(id))",
    "tags": "array('a', 'b')",
    "nested": "if(id = 0, null, named_struct('counts', map(7, interval '3' hour), 'ok', true))",
    "raw": "X'00ff'",
}
FEATURES = [name.strip("`") for name in AWKWARD if name not in ("shop", "step", "label", "raw")]


def test_awkward_values_are_learned_and_come_back_unchanged(tmp_path):
    with local_spark() as spark:
        table = spark.range(5).selectExpr(*(f"{sql} as {name}" for name, sql in AWKWARD.items()))
        table.write.parquet(source := str(tmp_path / "source"))
        stream = spark.readStream.schema(table.schema).parquet(source)
        answers = predict_then_learn(stream, "shop", "label", "step", FEATURES)
        written = drain(answers, tmp_path).orderBy("step")
        assert written.dtypes[:-2] == table.dtypes
        spelled = [f"string({name})" for name in AWKWARD] + ["unix_micros(autumn)"]
        assert written.selectExpr(*spelled).collect() == table.selectExpr(*spelled).collect()
        _, second, *_, last = written.select("prediction", "probabilities").collect()
    assert second.probabilities == {"4611686018427387905": 1.0}
    assert set(last.probabilities) == {"4611686018427387905", "4611686018427387906"}
    assert str(last.prediction) in last.probabilities


def test_a_checkpoint_with_the_key_and_state_of_the_first_release_resumes(tmp_path):
    model = Selector()
    model.learn_one({"a": 1.0}, 41)
    saved = to_bytes(model)

    def store(key, frames, state):
        state.update((saved,))
        yield from ()

    with local_spark() as spark:
        row = spark.sql("select 1.0d a, 'red' colour, 'north' shop, 0l step, bigint(null) label")
        row.write.parquet(source := str(tmp_path / "source"))
        stream = spark.readStream.schema(SCHEMA).parquet(source)
        answers = predict_then_learn(stream, "shop", "label", "step")
        first = stream.groupBy("shop").applyInPandasWithState(
            store, answers.schema, "model binary", "append", GroupStateTimeout.NoTimeout
        )
        drain(first, tmp_path)
        row.write.mode("append").parquet(source)
        assert [row.prediction for row in drain(answers, tmp_path).collect()] == [41]


def test_an_idle_key_starts_afresh(tmp_path):
    with local_spark() as spark:
        # Without this, a query with a timeout outlives `availableNow`.
        spark.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", "false")
        source, idle = str(tmp_path / "source"), datetime.timedelta(milliseconds=10)
        for step, shop in enumerate(["north", "north", "south", "north"]):
            row = spark.sql(f"select 1.0d a, 'red' colour, '{shop}' shop, {step}l step, 1l label")
            row.write.mode("append").parquet(source)
            stream = spark.readStream.schema(SCHEMA).parquet(source)
            answers = predict_then_learn(stream, "shop", "label", "step", idle_timeout=idle)
            written = drain(answers, tmp_path)
            time.sleep(idle.total_seconds())
        assert [row.prediction for row in written.orderBy("step").collect()] == [
            None,
            1,
            None,
            None,
        ]


def test_ml_vectors_are_learned_outside_ansi_mode_beside_a_map_of_numbers(tmp_path):
    with local_spark() as spark:
        spark.conf.set("spark.sql.ansi.enabled", "false")
        table = spark.range(40).selectExpr(
            "1 shop", "id step", "id % 2 = 0 label", "array(id % 2 * 1d, 3d) v", "map(7, 1) m"
        )
        table = table.withColumn("v", array_to_vector("v"))
        table.write.parquet(source := str(tmp_path / "source"))
        stream = spark.readStream.schema(table.schema).parquet(source)
        written = drain(predict_then_learn(stream, "shop", "label", "step"), tmp_path)
        last = written.orderBy("step").collect()[-10:]
    assert all(row.prediction == row.label and row.m == {7: 1} for row in last)
    assert last[-1].v.toArray().tolist() == [1, 3]


def test_numeric_targets_start_from_a_prior(tmp_path):
    X, _ = blobs(400, noise=0)
    y = (100 * X["a"]).round().astype(int)
    parent = RegressionSelector()
    parent.learn_many(X[40:], y[40:])
    plain, source, sink = RegressionSelector(prior=parent), tmp_path / "source", tmp_path / "sink"
    source.mkdir()
    table = X.assign(shop="north", step=range(400), label=y)
    for start in (0, 20):
        table[start : start + 20].to_parquet(source / f"{start}.parquet", index=False)
        os.utime(source / f"{start}.parquet", (0, 1e9 + start))
    with local_spark() as spark:
        stream = (
            spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).parquet(str(source))
        )
        answers = predict_then_learn(stream, "shop", "label", "step", model=plain)
        writer = answers.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
        writer.trigger(availableNow=True).start(str(sink), format="parquet").awaitTermination()
        written = spark.read.parquet(str(sink)).orderBy("step").collect()
    expected = plain.predict_then_learn_many(X[:40], y[:40])
    assert [row.prediction for row in written] == pytest.approx(expected.tolist())
