"""One model per key on Spark Structured Streaming.

A row goes through Python as one text of JSON, which Spark writes and reads itself. Its conversion
to pandas would round long integers beside nulls, turn NaN into null and fail on distant years.
"""

import datetime
import math
import warnings
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.streaming.state import GroupStateTimeout

from streamsel.integrations.spark_state import KeyUpdater, compress, decompress
from streamsel.integrations.spark_values import JSON_OPTIONS, holds_bytes
from streamsel.learners.base import BaseLearner
from streamsel.selector import Selector

_PROBABILITIES = types.MapType(types.StringType(), types.DoubleType())
_STRICT = {"mode": "FAILFAST"}


def predict_then_learn(
    stream: DataFrame,
    key: str,
    target: str,
    order_by: str,
    features: Sequence[str] | None = None,
    model: BaseLearner | None = None,
    trusted: bool = False,
    idle_timeout: datetime.timedelta | None = None,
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
        The column of labels. A row where it is null, NaN or empty is only predicted.
    order_by
        The column that orders one key's rows within a micro-batch, such as Kafka's offset.
    features
        By default, every other column.
    model
        What each key starts from; by default, `Selector()`. For a numeric target, pass a
        `RegressionSelector`. Its `prior` travels with the query, and is in no key's state, so a
        restarted query must be given it again, or a newer one.
    trusted
        As in `load`: needed if the model holds other libraries' objects.
    idle_timeout
        A key that gets no row for this long, by the clock, loses its model and starts afresh. By
        default models are kept. Spark cannot add a timeout to a checkpoint that began without one.

    Returns
    -------
    The stream's columns, `prediction`, and `probabilities`: a map from each label's text. A
    regressor gives only `prediction`, a double. Write it in append mode.
    """
    model = Selector() if model is None else model
    initial_state = compress(model)
    decompress(initial_state, trusted)  # Refuse a pickle now, not on a worker.
    updater = KeyUpdater(
        types={field.name: field.dataType.jsonValue() for field in stream.schema},
        features=_features(stream, key, target, order_by, features),
        target=target,
        order_by=order_by,
        initial_state=initial_state,
        trusted=trusted,
        idle_milliseconds=None if idle_timeout is None else _milliseconds(idle_timeout),
    )
    keyed = stream.select(_column(key).alias("key"), _pack(stream.schema).alias("row"))
    timeout = (
        GroupStateTimeout.ProcessingTimeTimeout if idle_timeout else GroupStateTimeout.NoTimeout
    )
    # The operator, its key and its state's type are those of 0.1.0, whose checkpoints resume.
    with warnings.catch_warnings():
        # It is about conversions of types, and only text goes through them.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        answered = keyed.groupBy("key").applyInPandasWithState(
            updater.update, "row string, answer string", "model binary", "append", timeout
        )
    answer = types.StructType()
    if model._encoder.schema.is_numeric:
        answer.add("prediction", types.DoubleType())
    else:
        answer.add("prediction", stream.schema[target].dataType)
        answer.add("probabilities", _PROBABILITIES)
    return _unpack(answered, stream.schema, answer)


def _features(
    stream: DataFrame, key: str, target: str, order_by: str, features: Sequence[str] | None
) -> list[str]:
    """The names of the features, after the checks on all columns."""
    roles = [key, target, order_by]
    names = [n for n in stream.columns if n not in roles] if features is None else list(features)
    if absent := [name for name in [*roles, *names] if name not in stream.columns]:
        raise ValueError(f"the stream has no column {absent[0]!r}; it has {stream.columns}")
    if target in names:
        raise ValueError(f"the target {target!r} cannot be a feature too")
    if taken := [name for name in ("prediction", "probabilities") if name in stream.columns]:
        raise ValueError(f"the stream already has a column {taken[0]!r}; rename it")
    if binary := [name for name in names if holds_bytes(stream.schema[name].dataType.jsonValue())]:
        raise ValueError(
            f"the column {binary[0]!r} holds bytes: cast it to text, or leave it out of `features`"
        )
    return names


def _milliseconds(timeout: datetime.timedelta) -> int:
    if not isinstance(timeout, datetime.timedelta) or timeout <= datetime.timedelta(0):
        raise ValueError(f"idle_timeout must be a positive timedelta, not {timeout!r}")
    return math.ceil(timeout.total_seconds() * 1000)


def _pack(schema: types.StructType) -> Column:
    """A whole row as JSON."""
    columns = [
        _cast(_column(field.name), field.dataType, _json_type(field.dataType)).alias(field.name)
        for field in schema
    ]
    return functions.to_json(functions.struct(*columns), JSON_OPTIONS)


def _unpack(answered: DataFrame, schema: types.StructType, answer: types.StructType) -> DataFrame:
    """The stream's columns as they came, and the answer's."""
    carried = _json_struct(schema)
    parsed = answered.select(
        functions.from_json("row", carried, JSON_OPTIONS | _STRICT).alias("row"),
        functions.from_json("answer", answer, _STRICT).alias("answer"),
    )
    columns = [
        _cast(parsed["row"][field.name], carried[field.name].dataType, field.dataType).alias(
            field.name, metadata=field.metadata
        )
        for field in schema
    ]
    return parsed.select(*columns, "answer.*")


def _json_type(kind: types.DataType) -> types.DataType:
    """The type that carries this one in JSON: keys are text, and a duration is a number."""
    match kind:
        case types.StructType():
            return _json_struct(kind)
        case types.ArrayType():
            return types.ArrayType(_json_type(kind.elementType), kind.containsNull)
        case types.MapType():
            values = _json_type(kind.valueType)
            return types.MapType(types.StringType(), values, kind.valueContainsNull)
        case types.DayTimeIntervalType():
            return types.DecimalType(19, 6)
    return kind


def _json_struct(kind: types.StructType) -> types.StructType:
    return types.StructType(
        [types.StructField(f.name, _json_type(f.dataType), f.nullable, f.metadata) for f in kind]
    )


def _cast(column: Column, source: types.DataType, target: types.DataType) -> Column:
    """As `Column.cast`, which outside ANSI mode refuses to change the keys of a map."""
    match source, target:
        case _ if source == target:
            return column
        case types.StructType() as old, types.StructType() as new:
            fields = [
                _cast(column[field.name], old[field.name].dataType, field.dataType).alias(
                    field.name
                )
                for field in new
            ]
            return functions.when(column.isNotNull(), functions.struct(*fields))
        case types.ArrayType(elementType=old_item), types.ArrayType(elementType=new_item):
            return functions.transform(column, lambda item: _cast(item, old_item, new_item))
        case types.MapType(valueType=old_item), types.MapType(keyType=key, valueType=new_item):
            keyed = functions.transform_keys(column, lambda name, _: name.cast(key))
            return functions.transform_values(keyed, lambda _, v: _cast(v, old_item, new_item))
    return column.cast(target)


def _column(name: str) -> Column:
    """Unquoted, a dot in a name would mean a field of a struct."""
    return functions.col(f"`{name.replace('`', '``')}`")
