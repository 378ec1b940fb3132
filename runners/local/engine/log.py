"""An engine's log file, and the lines in it that say why the engine ended."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

KEPT_SECONDS = 14 * 24 * 3600
TAIL_BYTES = 200_000
MOST_LINES = 6
MOST_LINES_OF_ONE_EXCEPTION = 3
LINE_LENGTH = 600

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# Such as: (EngineCore pid=7) ERROR 01-31 12:00:00 [core.py:99] text
_PREFIX = re.compile(
    r"(?:\(\w+ pid=\d+\) ?)*(?:\[rank\d+\]: ?)?(?:(?P<level>[A-Z]+) [\d:. -]+\[\S+\] ?)?"
)
_EXCEPTION = re.compile(r"[\w.]*(Error|Exception)(: |$)|[\w .-]+: error: |Fatal Python error")
_TRACEBACK = re.compile(r"Traceback \(|During handling of|The above exception was")
# These follow from a cause that is logged elsewhere.
_AFTERMATH = re.compile(
    r"See root cause above(?!.*': -9\b)|See stack trace|EngineDeadError|CancelledError"
)
# Only a warning, and yet all that vLLM says when its core is killed.
_CORE_GONE = "engine core exited unexpectedly"


def new_log(cache: Path, name: str) -> Path:
    """The path for a new log file in the cache. Logs older than two weeks are deleted."""
    folder = cache / "logs"
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.log"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                old.unlink()
    stem = re.sub(r"[^\w.]+", "-", name)
    return folder / f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.log"


def read_end(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - TAIL_BYTES))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def error_lines(log: str, causes: Sequence[str] = ()) -> list[str]:
    """A log's lines that explain a crash: the last exceptions, else errors, else any lines."""
    exceptions: list[str] = []
    errors: list[str] = []
    others: list[str] = []
    lines_left, exception_prefix = 0, ""  # for further lines of an exception's message
    in_frames = False
    for line in _COLOUR.sub("", log).splitlines():
        prefix = _PREFIX.match(line)
        assert prefix  # every part of it is optional
        text, level = line[prefix.end() :].rstrip(), prefix["level"]
        in_frames = bool(_TRACEBACK.match(text)) or (in_frames and text.startswith(" "))
        if in_frames or not text or _AFTERMATH.search(text):
            lines_left = 0
            continue
        if _EXCEPTION.match(text) and level not in ("DEBUG", "INFO", "WARNING"):
            lines_left, exception_prefix = MOST_LINES_OF_ONE_EXCEPTION, prefix[0]
        lines_left = lines_left if prefix[0] == exception_prefix else 0
        is_error = level in ("ERROR", "CRITICAL") or _CORE_GONE in text
        kind = exceptions if lines_left else errors if is_error else others
        kind.append(text.strip()[:LINE_LENGTH])
        lines_left = max(lines_left - 1, 0)
    lines = list(dict.fromkeys(exceptions or errors or others))[-MOST_LINES:]
    # The last error that matches a pattern in `causes` is always included.
    for cause in causes:
        if found := [line for line in (*errors, *exceptions) if re.search(cause, line)]:
            return lines if found[-1] in lines else [found[-1], *lines[1 - MOST_LINES :]]
    return lines
