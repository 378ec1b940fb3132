"""Linux's process interfaces: pidfds, which unlike process ids are never reused, and /proc.

Python has the pidfd calls only if it was built on a recent Linux, which conda's and uv's may not
be.
"""

import asyncio
import ctypes
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_SEND_SIGNAL, _OPEN = 424, 434


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)  # not on import, where it would fail on Windows


def _call(*arguments: int) -> int:
    result: int = _libc().syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def open_process(pid: int) -> int:
    """Open a pidfd, the descriptor that `kill` and `until_ended` take."""
    return _call(_OPEN, pid, 0)


def kill(process: int) -> None:
    with suppress(ProcessLookupError):
        _call(_SEND_SIGNAL, process, signal.SIGKILL, 0, 0)


async def until_ended(process: int) -> None:
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()
    loop.add_reader(process, ended.set)
    try:
        await ended.wait()
    finally:
        loop.remove_reader(process)


def read_proc(path: Path) -> bytes:
    """Read a file under /proc. It is empty if its process has ended."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""  # the process has ended


def threads(process: Path) -> Iterator[Path]:
    """The /proc folders of a process and of its threads."""
    yield process
    with suppress(FileNotFoundError, ProcessLookupError):
        yield from (process / "task").iterdir()
