"""File locks that keep concurrent runs from paying for the same replies.

They lie beside the database, and are released when their process ends.
"""

import asyncio
import os
import stat
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evalsite.config.models import ModelConfig
from evalsite.core.hashing import digest
from evalsite.store.file.connections import is_read_only
from evalsite.util.files import file_lock, locked

if TYPE_CHECKING:
    from filelock import BaseFileLock


REQUEST_LOCKS = 64  # requests share them, so that few files are open
SECONDS_BETWEEN_TRIES = 0.02


@contextmanager
def lock_models(database: Path, models: Iterable[ModelConfig]) -> Iterator[None]:
    """Lock these models under all their ids, waiting for other runs on this database to end."""
    models = [] if is_read_only(database) else models
    ids = {id: model.id for model in models for id in (model.id, *model.entry.formerly)}
    with ExitStack() as locks:
        folder = _lock_folder(database) if ids else database.parent
        # Always in the same order, so that two runs cannot wait for each other.
        for id, model in sorted(ids.items()):
            locks.enter_context(locked(folder / digest(id), f"another run of {model} to end"))
        _create_for_the_group(database.resolve())
        yield


class RequestLocks:
    """Locks on single requests to a judge, which runs of different models may both need."""

    def __init__(self, database: Path, judge: str) -> None:
        self._database = database
        self._judge = judge
        self._locks: dict[int, BaseFileLock] = {}
        self._holders: Counter[int] = Counter()

    @asynccontextmanager
    async def of(self, messages: object) -> AsyncIterator[None]:
        """Hold the lock for a request with these messages. Tasks of one process share it."""
        number = int(digest(messages), 16) % REQUEST_LOCKS
        if number not in self._locks:
            name = f"{digest(self._judge)}-{number}"
            self._locks[number] = file_lock(_lock_folder(self._database) / name)
        lock = self._locks[number]
        while not (self._holders[number] or _take(lock)):
            await asyncio.sleep(SECONDS_BETWEEN_TRIES)
        self._holders[number] += 1
        try:
            yield
        finally:
            self._holders[number] -= 1
            if not self._holders[number]:
                lock.release()


def _take(lock: "BaseFileLock") -> bool:
    with suppress(TimeoutError):
        lock.acquire(blocking=False)
    return lock.is_locked


def _lock_folder(database: Path) -> Path:
    """Create the git-ignored folder of lock files, with the database folder's permissions."""
    real = database.resolve()
    folder = real.with_name(f".{real.name}.locks")
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
        _share(folder, stat.S_IMODE(real.parent.stat().st_mode))
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
        _share(folder / ".gitignore", 0o644)
    return folder


def _create_for_the_group(database: Path) -> None:
    """Create the database file, writable by the group if its folder is."""
    with suppress(FileExistsError):
        # SQLite would make it read-only for all but its first user.
        database.touch(0o644, exist_ok=False)
        if database.parent.stat().st_mode & stat.S_IWGRP:
            _share(database, stat.S_IMODE(database.stat().st_mode) | stat.S_IRGRP | stat.S_IWGRP)


def _share(path: Path, mode: int) -> None:
    # Windows has no groups, and some file systems no modes.
    with suppress(AttributeError, OSError):
        os.chown(path, -1, path.parent.stat().st_gid)
    with suppress(OSError):
        path.chmod(mode)
