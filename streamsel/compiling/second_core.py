"""A process that compiles some kernels into the cache while the program compiles others.

Nothing depends on it: the program waits only for a kernel that the process has already begun,
and compiles whatever it does not find. The process ends with its job, or with the program.
"""

import atexit
import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any
lazy import multiprocessing

import numba
lazy import joblib

# For one kernel. It is several times what the longest takes, in case the process is stuck.
LONGEST_WAIT_SECONDS = 60
POLL_SECONDS = 0.02

_CONFIG: Any = numba.config
# Each job's module and arguments, with the package whose first compiling starts it.
_offered: dict[tuple[str, ...], str | None] = {}
_assistants: list[_Assistant] = []
_is_assistant = False


def offer(job: tuple[str, ...], package: str) -> None:
    """Run `python -m *job`, once, if a kernel of `package` turns out not to be in the cache."""
    _offered.setdefault(job, package)


def begin_assisting() -> None:
    """A job calls this first."""
    global _is_assistant
    _is_assistant = True
    threading.Thread(target=_end_with_the_program, daemon=True).start()


def _end_with_the_program() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes however the program ends.
    os._exit(0)


def before_compiling(module: str, path: Path) -> None:
    """Told of each kernel that is not in the cache. Afterwards it may be."""
    if _is_assistant:
        print(path.name, flush=True)
        return
    for assistant in _assistants:
        assistant.wait_for(path)
    for job, package in [*_offered.items()]:
        if package and module.startswith(package):
            _offered[job] = None
            with contextlib.suppress(OSError):
                if _can_assist(path.parent):
                    _assistants.append(_Assistant(job))


def _can_assist(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    # In a frozen or an embedding application, the executable would start that application.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return (
        is_python
        and not getattr(sys, "frozen", False)
        and os.access(folder, os.W_OK)
        and multiprocessing.parent_process() is None  # A pool's workers fill the cores already.
        and min(_CONFIG.NUMBA_NUM_THREADS, joblib.cpu_count()) > 1
    )


class _Assistant:
    def __init__(self, job: tuple[str, ...]) -> None:
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", *job],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings | {"NUMBA_CACHE_DIR": _CONFIG.CACHE_DIR},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        os.set_blocking(process.stdout.fileno(), False)
        self._process = process
        self._begun = b""  # The names of the files that it has begun, a line each.

    def wait_for(self, path: Path) -> None:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while self._is_compiling(path):
            if time.monotonic() > deadline:
                self.stop()
            time.sleep(POLL_SECONDS)

    def _is_compiling(self, path: Path) -> bool:
        if self._process.poll() is not None:
            self.let_go()
            return False
        self._begun += self._process.stdout.read() or b""
        return self._begun.split()[-1:] == [path.name.encode()] and not path.exists()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.let_go()

    def let_go(self) -> None:
        self._process.stdin.close()
        self._process.stdout.close()
        self._process.poll()  # After a fork, this finds that the process is not ours.


@atexit.register
def _stop_all() -> None:
    while _assistants:
        _assistants.pop().stop()


def _leave_to_the_parent() -> None:
    while _assistants:
        _assistants.pop().let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_the_parent)
