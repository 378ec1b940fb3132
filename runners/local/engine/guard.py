"""`guard.py OWNER_PID COMMAND...` runs an engine and ends all its processes with it.

It does so on SIGTERM, when the engine's first process ends, and when the owner is gone. It is a
program of its own because an owner that is killed outright can clean up nothing.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

POLL_SECONDS = 0.05
GRACE_SECONDS = 8.0
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def guard(owner: int, command: list[str]) -> int:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        engine = subprocess.Popen(
            command, process_group=0, preexec_fn=lambda: _prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        )
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    while engine.poll() is None and not signals and os.getppid() == owner:
        time.sleep(POLL_SECONDS)

    # A polite end first, so that the engine removes its shared memory.
    engine.terminate()
    with suppress(subprocess.TimeoutExpired):
        engine.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(engine.pid, signal.SIGKILL)
    status = engine.wait()
    _end_orphans()
    return status if status >= 0 else 128 - status


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _end_orphans() -> None:
    """Kill and reap the engine's orphaned workers, since each holds GPU memory until it is gone."""
    while orphans := _children():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)


def _children() -> list[int]:
    children = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
            if parent == os.getpid():
                children.append(int(process.name))
    return children


if __name__ == "__main__":
    sys.exit(guard(int(sys.argv[1]), sys.argv[2:]))
