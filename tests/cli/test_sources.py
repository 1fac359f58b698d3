"""Compressed files and pipes."""

import io
import os
import sys
import zipfile
from compression import bz2, gzip, lzma, zstd

import pytest

from streamsel.cli.options import parser
from streamsel.cli.reading import Reader
from tests.cli.command_line import labels, read, refusal

LINES = b'{"a": 1, "outcome": "p"}\n' * 200
COMPRESSORS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}


@pytest.mark.parametrize("extension", COMPRESSORS)
def test_a_compressed_file(write, extension):
    data, name = COMPRESSORS[extension].compress(LINES), f"t.jsonl.{extension}"
    assert labels(read(write(data + data, name)).y) == ["p"] * 400
    for damaged in (data[:-9], LINES):
        assert "damaged" in refusal("run", write(damaged, name), "--target", "outcome")


def test_a_zip_file_of_one_table(tmp_path):
    path = tmp_path / "t.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.jsonl", LINES)
    assert len(read(path).y) == 200
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("u.jsonl", LINES)
    assert "holds 2 files" in refusal("run", path, "--target", "outcome")


class WindowsPipe(io.FileIO):
    """Says that it can seek, and fails where a read would wait for more input."""

    def seekable(self):
        return True

    def tell(self):
        return 0

    def readinto(self, buffer):
        size = super().readinto(buffer)
        assert size is not None, "read beyond the row that has come"
        return size


@pytest.mark.parametrize(
    ("options", "start", "row"),
    [
        ([], 'Title\n"Net\namount";size 15";outcome\n', '1,5;"a\nb";p\n'),
        ([], "note\toutcome\n", 'a 15" screen\tp\n'),
        (["--no-header", "--target", "2"], "", "a;p\n"),
        (["--format", "jsonl"], "", '{"outcome": "p"}\n'),
        (["--format", "arff"], "@relation r\n@attribute outcome {p}\n@data\n", "p\n"),
    ],
)
def test_a_pipe_gives_each_row_as_it_comes(monkeypatch, options, start, row):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(WindowsPipe(reading))))
    arguments = ["run", "--target", "outcome", "--batch-rows", "1", *options]
    reader = Reader("-", parser().parse_args(arguments))
    batches = iter(reader)
    with open(writing, "wb", buffering=0) as pipe:
        pipe.write(start.encode())
        for _ in range(3):
            pipe.write(row.encode())
            assert labels(next(batches).y) == ["p"] and reader.source.is_pipe
    assert not list(batches)
