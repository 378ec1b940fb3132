"""Progress messages and warnings, on standard error."""

import logging
import shlex
import sys
from pathlib import Path

from evalsite.util.text import printable

NO_RESULTS = "No results on the board match. `evalsite run` makes them."

_PREFIXES = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: the progress bar swaps it, to keep messages above itself.
        message = _PREFIXES.get(record.levelno, "") + printable(record.getMessage())
        print(message, file=sys.stderr, flush=True)


def show_log() -> None:
    for package in ("evalsite", "runners"):
        logger = logging.getLogger(package)
        logger.handlers = [_Handler()]
        logger.setLevel(logging.INFO)
        logger.propagate = False


def command_for(directory: Path, command: str) -> str:
    """A command as the user must type it to reach this board."""
    if directory.resolve() == Path.cwd():
        return f"evalsite {command}"
    return f"evalsite -C {shlex.quote(str(directory))} {command}"
