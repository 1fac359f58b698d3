"""Parquet files."""

import re
from collections.abc import Iterator
from typing import IO

import pyarrow.parquet

from streamsel.cli.reading.batch import Parsed
from streamsel.cli.reading.columns import Columns
from streamsel.cli.reading.source import Source

# What pandas and Dask call the levels of an index that has no name.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def parse(file: IO[bytes], source: Source, columns: Columns) -> Iterator[Parsed]:
    """The file's records, a batch at a time."""
    if source.is_pipe:
        raise ValueError("Parquet cannot be read from a pipe; give the file's name")
    # Spark's INT96 times would overflow nanoseconds outside the years 1677 to 2262.
    table = pyarrow.parquet.ParquetFile(
        file, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="us"
    )
    fields = table.schema_arrow.names
    kept = [k for k, name in enumerate(fields) if not _UNNAMED_INDEX.fullmatch(name)]
    names, n_read = columns.header([fields[k] for k in kept]), 0
    source.done = lambda: n_read / table.metadata.num_rows
    for batch in table.iter_batches(source.batch_rows(_width(table)), use_threads=False):
        n_read += len(batch)
        frame = (
            batch.select(kept)
            .rename_columns(names)
            .to_pandas(
                ignore_metadata=True,
                integer_object_nulls=True,
                date_as_object=False,
                maps_as_pydicts="lossy",
            )
        )
        yield Parsed(frame)


def _width(table: pyarrow.parquet.ParquetFile) -> int:
    """The values in an average row, with the items of its lists."""
    if not table.num_row_groups:
        return 0
    group = table.metadata.row_group(0)
    n_values = sum(group.column(k).num_values for k in range(group.num_columns))
    return int(n_values // max(group.num_rows, 1))
