"""Connecting to a database file, which may be read-only or locked by another process."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote
from weakref import WeakSet

from sqlalchemy import Connection, NullPool, create_engine, event
from sqlalchemy.engine import ExceptionContext

from evalsite.store.file.errors import StoreError, damaged, explained
from evalsite.store.file.machine_lock import on_one_machine
from evalsite.util.text import encodable

# SQLite's own wait ignores Ctrl-C, so it is short, and repeated for as long as a merge may take.
SECONDS_PER_TRY = 3
SECONDS_TO_WAIT = 600


# Where SQLite cannot create its write-ahead log or that log's index, it must read without locks.
_WITHOUT_LOG = "immutable=1"
_WITHOUT_INDEX = "mode=ro&vfs=unix-none"

T = TypeVar("T")

log = logging.getLogger(__name__)


class _File(NamedTuple):
    path: Path
    options: str  # of SQLite's URI


# The file being opened or last queried, for the engine's callbacks, which are told of none.
_in_use: ContextVar[_File] = ContextVar("database_file")
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def as_stored_json(value: object) -> str:
    return encodable(_encode(value))


def from_stored_json(path: Path, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise damaged(path, "a value in it is not JSON") from None


def is_read_only(path: Path) -> bool:
    real = path.resolve()
    return real.is_file() and not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK))


@contextmanager
def connect(path: Path) -> Iterator[Connection]:
    """Connect to a database. Each SQLite error becomes a `StoreError` that names the file."""
    options = _for_reading_only(path) if is_read_only(path) else ""
    is_unlocked = options in (_WITHOUT_LOG, _WITHOUT_INDEX)
    _in_use.set(_File(path, options))
    before = path.stat().st_mtime_ns if is_unlocked else None
    try:
        with on_one_machine(path) as mark, _ENGINE.connect() as connection:
            connection.execution_options(path=path)
            event.listen(connection, "commit", lambda _: mark())
            if options == _WITHOUT_INDEX:
                connection.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE")  # index it in memory
            yield connection
    finally:
        if is_unlocked and path.stat().st_mtime_ns != before:
            raise StoreError(f"{path} was changed while it was being read. Run the command again.")


def when_unlocked(path: Path, attempt: Callable[[], T]) -> T:
    """Call `attempt`, and retry for up to ten minutes while the database is locked."""
    began, has_said = time.monotonic(), False
    while True:
        try:
            return attempt()
        except StoreError as error:
            waited = time.monotonic() - began
            if error.kind != "locked" or waited > SECONDS_TO_WAIT:
                raise
        if waited >= SECONDS_PER_TRY and not has_said:
            log.info("Waiting for another program to finish writing to %s.", path)
            has_said = True
        # SQLite does not wait at all where two could wait for each other, as in a new file.
        time.sleep(0.02)


def is_cut_short(path: Path) -> bool:
    """Whether a database file is truncated in the middle of a page."""
    # SQLite would not notice: it reads the missing end as zeros, and a one-byte file as empty.
    return path.is_file() and path.stat().st_size % 512 != 0 and not _has_log(path)


def _for_reading_only(path: Path) -> str:
    if not _has_log(path):
        return _WITHOUT_LOG
    return "mode=ro" if Path(f"{path.resolve()}-shm").exists() else _WITHOUT_INDEX


def _has_log(path: Path) -> bool:
    try:
        return Path(f"{path.resolve()}-wal").stat().st_size > 0
    except FileNotFoundError:
        return False


class _Closing(sqlite3.Connection):
    """A connection that closes its cursors too: a half-read one keeps the file and log open."""

    def __init__(self) -> None:
        self._file = _in_use.get()
        address = f"file:{quote(bytes(self._file.path))}?{self._file.options}"
        super().__init__(address, timeout=SECONDS_PER_TRY, check_same_thread=False, uri=True)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *arguments: Any) -> Any:
        _in_use.set(self._file)
        self._cursors.add(cursor := super().cursor(*arguments))
        return cursor

    def close(self) -> None:
        while self._cursors:
            self._cursors.pop().close()
        super().close()


# One engine for all files, since an engine compiles each statement anew.
_ENGINE = create_engine(
    "sqlite://",
    creator=_Closing,
    # Transactions begin only where `Database` says so, and never span a request.
    isolation_level="AUTOCOMMIT",
    poolclass=NullPool,
    json_serializer=as_stored_json,
    json_deserializer=lambda text: from_stored_json(_in_use.get().path, text),
)


@event.listens_for(_ENGINE, "handle_error")
def _explain(context: ExceptionContext) -> None:
    connection = context.connection
    path = connection.get_execution_options()["path"] if connection else _in_use.get().path
    if isinstance(context.original_exception, sqlite3.Error):
        raise explained(context.original_exception, path)
    if isinstance(context.original_exception, UnicodeDecodeError):
        raise damaged(path, "its schema is not text")  # which SQLite's message quotes
