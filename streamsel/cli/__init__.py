"""The `streamsel` command. Each subcommand is the `main(options)` of the module with its name."""

import atexit
import gc
import importlib
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from streamsel.cli.options import parser

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    options = parser().parse_args(arguments)
    if arguments is None:
        # Collecting the libraries' objects, on import and at exit, is a third of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    logger, handler = logging.getLogger("streamsel.alerts"), _AlertHandler(options.command)
    logger.addHandler(handler)
    try:
        command = importlib.import_module(f"streamsel.cli.{options.command.replace('-', '_')}")
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return command.main(options) or 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, TypeError) as error:
        _say("error", error)
    finally:
        logger.removeHandler(handler)
    return 1


class _AlertHandler(logging.Handler):
    """Prints alerts as they come. `predict` expects no labels, and a study's are not the user's."""

    def __init__(self, command: str) -> None:
        super().__init__()
        self._command = command

    def emit(self, record: Any) -> None:
        is_of_rows = record.alert.kind != "labels_stopped"
        if self._command == "run" or (self._command == "predict" and is_of_rows):
            _say("alert", record.alert)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("warning", message)


def _say(kind: str, message: object) -> None:
    print(f"streamsel: {kind}:", *str(message).split(), file=sys.stderr)
