"""One model per key on Spark Structured Streaming."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, types
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from streamsel.learners import Learner
from streamsel.saving import from_bytes, to_bytes
from streamsel.selector import Selector


def predict_then_learn(
    stream: DataFrame,
    key: str,
    target: str,
    order_by: str,
    features: Sequence[str] | None = None,
    model: Learner | None = None,
    trusted: bool = False,
) -> DataFrame:
    """Predict each row with its key's model, and then learn it if it has a label.

    The models are the query's state, so they are in its checkpoints and survive a restart.

    Parameters
    ----------
    stream
        A streaming frame, from Kafka, files or any other source.
    key
        The column that says whose model a row belongs to.
    target
        The column of labels. A row where it is null is only predicted.
    order_by
        The column that orders one key's rows within a micro-batch, such as Kafka's offset.
    features
        By default, every other column.
    model
        What each key starts from; by default, `Selector()`.
    trusted
        As in `load`: needed if the model holds other libraries' objects.

    Returns
    -------
    The stream's columns, `prediction`, and `probabilities`: a map from each label's text. Write
    it in append mode.
    """
    roles = [key, target, order_by]
    names = [n for n in stream.columns if n not in roles] if features is None else list(features)
    if absent := [name for name in [*roles, *names] if name not in stream.columns]:
        raise ValueError(f"the stream has no column {absent[0]!r}; it has {stream.columns}")
    if target in names:
        raise ValueError(f"the target {target!r} cannot be a feature too")
    start = to_bytes(Selector() if model is None else model)
    from_bytes(start, trusted)  # Refuse a pickle now, not on a worker.
    label_type = stream.schema[target].dataType
    added = [
        types.StructField("prediction", label_type),
        types.StructField("probabilities", types.MapType(types.StringType(), types.DoubleType())),
    ]
    if taken := [field.name for field in added if field.name in stream.columns]:
        raise ValueError(f"the stream already has a column {taken[0]!r}; rename it")

    def update(_: Any, frames: Iterator[Any], state: GroupState) -> Iterator[pd.DataFrame]:
        own = from_bytes(state.get[0] if state.exists else start, trusted)
        rows = pd.concat(frames).sort_values(order_by, kind="stable", ignore_index=True)
        y = rows[target]
        if isinstance(label_type, types.IntegralType):
            y = y.astype("Int64")  # Beside a null, whole numbers arrive as floats.
        answers = own.predict_then_learn_many(rows[names], y, y.notna()).to_numpy().tolist()
        state.update((to_bytes(own),))
        labels = own.labels
        best = [labels[row.index(max(row))] if any(row) else None for row in answers]
        # Classes that the model met later in this micro-batch are left out.
        chances = [{str(k): p for k, p in zip(labels, row) if p} for row in answers]
        yield rows.assign(prediction=pd.Series(best, dtype=object), probabilities=chances)

    output = types.StructType([*stream.schema.fields, *added])
    return stream.groupBy(key).applyInPandasWithState(
        update, output, "model binary", "append", GroupStateTimeout.NoTimeout
    )
