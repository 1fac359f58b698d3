"""The Spark adapter on a real local Spark. Run it with `pytest tests/spark`; it needs Java."""

import contextlib
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import SparkSession
from river import naive_bayes

from streamsel import Selector
from streamsel.integrations.spark import predict_then_learn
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
        foreign = Selector([naive_bayes.GaussianNB()])
        with pytest.raises(ValueError, match="trusted=True"):
            predict_then_learn(stream, "shop", "label", "value", model=foreign)
