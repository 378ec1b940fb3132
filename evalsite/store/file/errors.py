"""Turning SQLite's errors into messages that name the cause and the remedy."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from sqlalchemy.exc import SQLAlchemyError

from evalsite.errors import EvalsiteError
from evalsite.util.files import without_locks

Kind = Literal["damaged", "empty", "foreign", "locked"]

_IF_DAMAGED = "It is damaged. Restore a backup, or salvage it with sqlite3's `.recover`."
_KEEP_THE_LOG = "What was stored is kept, partly in {name}-wal, so do not delete that file."
_KINDS: dict[int, Kind] = {
    sqlite3.SQLITE_NOTADB: "damaged",
    sqlite3.SQLITE_CORRUPT: "damaged",
    sqlite3.SQLITE_BUSY: "locked",
}
_REMEDIES = {
    sqlite3.SQLITE_NOTADB: "It is no SQLite database, or its header is damaged. Restore a backup, "
    "or move it away, and a new one will be made.",
    sqlite3.SQLITE_CORRUPT: _IF_DAMAGED,
    sqlite3.SQLITE_FULL: f"Free some disk space, then run again. {_KEEP_THE_LOG}",
    sqlite3.SQLITE_IOERR: f"The disk is full or failing. Mend that and run again. {_KEEP_THE_LOG}",
    sqlite3.SQLITE_READONLY: "It or its folder is read-only. Allow writing, or work on a copy.",
    sqlite3.SQLITE_BUSY: "Another program has it locked. Close that, then try again.",
}
# SQLite's codes for a failed lock, whether another process holds it or the disk has no locks.
_LOCK_CODES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK)
_OTHER_REMEDY = "Check that the file and its folder can be written, and that the disk has room."


class StoreError(EvalsiteError):
    """The database cannot be read or written."""

    def __init__(self, message: str, kind: Kind | None = None):
        super().__init__(message)
        self.kind = kind


# A run that meets one of these must end, not carry on paying for replies that it cannot keep.
STORE_ERRORS = (StoreError, SQLAlchemyError)


def damaged(path: Path, problem: str) -> StoreError:
    return StoreError(f"cannot use {path}: {problem}. {_IF_DAMAGED}", "damaged")


def explained(error: sqlite3.Error, path: Path) -> StoreError:
    if str(error).startswith("Could not decode"):  # it has no code, and quotes the whole text
        return damaged(path, "a text in it is not UTF-8")
    if _is_about_a_lock(error) and _lacks_locks(folder := path.resolve().parent):
        return StoreError(f"cannot use {path}: {without_locks(folder)}")
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    remedy = _REMEDIES.get(code, _OTHER_REMEDY).format(name=path.name)
    return StoreError(f"cannot use {path}: {error}. {remedy}", _KINDS.get(code))


def _is_about_a_lock(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in _LOCK_CODES


def _lacks_locks(folder: Path) -> bool:
    """Whether a folder's file system has no locks: SQLite cannot lock even a new file in it."""
    with suppress(OSError), TemporaryDirectory(prefix=".locks-", dir=folder) as scratch:
        try:
            with closing(sqlite3.connect(Path(scratch, "probe.db"), timeout=0)) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return _is_about_a_lock(error)
    return False
