"""The assisting process, with a toy job."""

import importlib
import os
import subprocess
import sys
import time

import joblib
import numba
import pytest

from streamsel.compiling import second_core

KERNELS = """
from streamsel.compiling import lean_kernel
@lean_kernel
def early(x):
    return x + 1
@lean_kernel
def late(x):
    return x + 2
"""
# It dawdles between announcing its kernel and writing it.
JOB = """
import pathlib, sys, time
from numba.core import event
from streamsel.compiling import second_core
import toy_kernels
class Slow(event.Listener):
    def on_start(self, started):
        pathlib.Path(__file__).with_name("begun").touch()
        time.sleep(float(sys.argv[1]))
    def on_end(self, ended): ...
second_core.begin_assisting()
event.register("numba:compile", Slow())
toy_kernels.late(0)
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy_kernels.py").write_text(KERNELS)
    (tmp_path / "toy_job.py").write_text(JOB)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(second_core, "_offered", {})
    monkeypatch.setattr(second_core, "_assistants", [])
    yield importlib.import_module("toy_kernels")
    second_core._stop_all()
    del sys.modules["toy_kernels"]


def start(toy, tmp_path, seconds):
    second_core.offer(("toy_job", str(seconds)), package="toy_kernels")
    assert toy.early(0) == 1
    process = second_core._assistants[0]._process
    while not (tmp_path / "begun").exists():
        assert process.poll() is None
        time.sleep(0.02)
    return process


def test_a_kernel_that_the_assistant_has_begun_is_not_compiled_twice(toy, tmp_path):
    start(toy, tmp_path, seconds=0.5)
    assert (toy.late(0), bool(toy.late.stats.cache_hits)) == (2, True)


def test_a_stuck_assistant_is_stopped(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(second_core, "LONGEST_WAIT_SECONDS", 0.1)
    process = start(toy, tmp_path, seconds=600)
    assert (toy.late(0), bool(toy.late.stats.cache_hits)) == (2, False)
    assert process.poll() is not None


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_the_assistant_ends_when_the_programs_pipe_closes_though_a_fork_lives_on(toy, tmp_path):
    process, (reader, writer) = start(toy, tmp_path, seconds=600), os.pipe()
    if not (child := os.fork()):
        os.read(reader, 1)
        os._exit(0)
    try:
        process.stdin.close()
        assert process.wait(timeout=60) == 0
    finally:
        os.write(writer, b".")
        os.waitpid(child, 0)
        os.close(reader)
        os.close(writer)


def test_a_job_that_fails_costs_nothing(toy):
    second_core.offer(("no_such_job",), package="toy_kernels")
    assert (toy.early(0), toy.late(0), len(second_core._assistants)) == (1, 2, 1)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (sys, "frozen", True),
        (sys, "executable", "/usr/bin/uwsgi"),
        (joblib, "cpu_count", lambda: 1),
        (numba.config, "NUMBA_NUM_THREADS", 1),
    ],
)
def test_no_process_starts_where_it_could_do_harm(toy, monkeypatch, owner, name, value):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *command, **_: started.append(command))
    monkeypatch.setattr(owner, name, value, raising=False)
    second_core.offer(("toy_job", "0"), package="toy_kernels")
    assert (toy.early(0), started) == (1, [])
