"""The kernel cache, through small modules that are written and imported afresh."""

import importlib
import os
import subprocess
import sys

import numba
import pytest

from streamsel.compiling import cache

SOURCES = {
    "toy_constants": """
from typing import NamedTuple
import numpy as np
FACTOR, OFFSET, TABLE = 2, 10, np.array([100])
class Pair(NamedTuple):
    left: int
    right: int
""",
    "toy_callee": """
from streamsel.compiling import lean_kernel
from toy_constants import FACTOR, TABLE
@lean_kernel
def scale(x, extra=0):
    return x * FACTOR + TABLE[0] + extra
""",
    "toy_caller": """
import toy_callee, toy_constants
from streamsel.compiling import lean_kernel
@lean_kernel
def run(pair):
    return toy_callee.scale(pair.left) + toy_constants.OFFSET
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a new copy of the modules, after an edit. Gives the result and whether it was cached."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def run(old="", new=""):
        checkout = tmp_path / f"checkout{len(list(tmp_path.iterdir()))}"
        checkout.mkdir()
        for name, source in SOURCES.items():
            (checkout / f"{name}.py").write_text(source.replace(old, new))
        monkeypatch.syspath_prepend(checkout)
        try:
            kernel = importlib.import_module("toy_caller").run
            result = kernel(sys.modules["toy_constants"].Pair(1, 5))
            return result, bool(kernel.stats.cache_hits)
        finally:
            for name in SOURCES:
                del sys.modules[name]

    return run


def test_another_copy_and_unrelated_edits_reuse_the_cache(run):
    assert run() == (112, False)
    assert run() == (112, True)
    assert run("@lean_kernel", "UNUSED = 1\n# A comment.\n@lean_kernel") == (112, True)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("= 2,", "= 3,", 113),
        (" 10,", " 20,", 122),
        ("[100]", "[200]", 212),
        ("x * FACTOR", "x - FACTOR", 109),
        ("extra=0", "extra=1", 113),
        ("left: int\n    right", "right: int\n    left", 120),
    ],
)
def test_a_change_to_anything_that_a_kernel_uses_is_seen(run, old, new, expected):
    run()
    assert run(old, new) == (expected, False)


@pytest.mark.parametrize("damage", ["emptied", "cut", "flipped", "swapped"])
def test_damaged_files_are_replaced(run, damage):
    run(" 10,", " 20,")
    (other,) = cache.folder().iterdir()
    run()
    (path,) = set(cache.folder().iterdir()) - {other}
    flipped = bytearray(path.read_bytes())
    flipped[len(flipped) // 3] ^= 1
    contents = {"emptied": b"", "cut": path.read_bytes()[:-9], "swapped": other.read_bytes()}
    path.write_bytes(contents.get(damage, flipped))
    assert [run(), run()] == [(112, False), (112, True)]


def test_a_folder_that_cannot_be_made_costs_only_time(run, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert [run(), run()] == [(112, False), (112, False)]


@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
def test_a_full_disk_leaves_nothing_behind_and_the_pause_is_explained_once(tmp_path):
    script = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
import numpy as np
from streamsel.learners.information import information
print(information(np.ones(1)))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (float(done.stdout), done.stderr.count("compiling")) == (0, 1)
    assert not list(tmp_path.rglob("*.nbc"))


def test_the_files_used_longest_ago_are_deleted(run, monkeypatch):
    run()
    stale = cache.folder() / "stale.nbc"
    stale.write_bytes(bytes(1000))
    used = set(cache.folder().iterdir()) - {stale}
    for path in used:
        os.utime(path, (1, 1))
    os.utime(stale, (2, 2))
    run()
    run(" 10,", " 20,")
    size = sum(path.stat().st_size for path in cache.folder().iterdir())
    monkeypatch.setattr(cache, "MAX_BYTES", size - 1)
    cache._prune.cache_clear()
    run(" 10,", " 30,")
    assert not stale.exists()
    assert all(path.exists() for path in used)
