"""A lock that keeps a database to one machine at a time, as SQLite's write-ahead log requires.

Each process locks one byte of the log, at an offset derived from its kernel's boot id. SQLite
itself locks nothing in that file, and a lock ends with its process, so a crash leaves none behind.
"""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evalsite.store.file.errors import StoreError

# Unlike a host name, containers on one machine share it, as they do SQLite's memory.
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length (0 is to the end), process


@contextmanager
def on_one_machine(path: Path) -> Iterator[Callable[[], None]]:
    """Raise an error if another machine has the database open.

    It yields a function that takes this machine's lock. Call that once the write-ahead log exists.
    """
    try:
        from fcntl import F_OFD_GETLK, F_OFD_SETLK, F_RDLCK, F_UNLCK, F_WRLCK, fcntl
    except ImportError:  # not Linux
        yield lambda: None
        return

    log, is_marked = Path(f"{path.resolve()}-wal"), False

    def lock(file: int, command: int, kind: int, start: int, length: int) -> int:
        request = _FLOCK.pack(kind, os.SEEK_SET, start, length, 0)
        return int(_FLOCK.unpack(fcntl(file, command, request))[0])

    def mark() -> None:
        nonlocal is_marked
        if not is_marked:
            with suppress(OSError):
                file = held.enter_context(log.open("rb")).fileno()
                is_marked = True
                lock(file, F_OFD_SETLK, F_RDLCK, _place(), 1)

    with suppress(OSError), log.open("rb") as file:
        for others in ((0, _place()), (_place() + 1, 0)):
            if lock(file.fileno(), F_OFD_GETLK, F_WRLCK, *others) != F_UNLCK:
                raise StoreError(
                    f"{path} is open on another machine, and using it from two would damage it. "
                    "Wait until that command has ended, or run this one there. Runs on several "
                    "machines each need a --db of their own."
                )
    with ExitStack() as held:
        yield mark


def _place() -> int:
    return 1 + int(BOOT_ID.read_bytes()[:7], 16)
