import pandas as pd
import pytest

from tests.cli.command_line import read, values


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def column(write):
    """Reads these texts as one column."""

    def column(texts, *options, separator=","):
        text = pd.DataFrame({"a": texts, "outcome": "x"}).to_csv(index=False, sep=separator)
        return values(read(write(text), *options).X["a"])

    return column
