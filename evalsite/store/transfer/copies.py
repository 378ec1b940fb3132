"""Copying a merge's source databases, so that they can be read without being touched.

SQLite writes beside a database even to read it, and its locks do not reach other machines. So the
files are copied, and only the copy is recovered, migrated and read.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evalsite.store.database import open_database
from evalsite.store.file.errors import StoreError
from evalsite.store.transfer.merge import drop_releases

TRIES = 5

_JOURNALS = ("-wal", "-journal")
_MAGIC = b"SQLite format 3\0"
_LOG_HEADER_SIZE = 32
_IF_DAMAGED = "Copy it again, with its -wal file, or salvage it with sqlite3's `.recover`."


def distinct_sources(paths: Sequence[Path], target: Path) -> list[Path]:
    """The databases among `paths`, each once, without the journal and lock files beside them."""
    companions = {f"{path}{end}" for path in paths for end in (*_JOURNALS, "-shm")}
    companions |= {str(path.parent / f".{path.name}.locks") for path in paths}
    found: dict[Path, Path] = {}
    for path in paths:
        if str(path) in companions:
            continue
        if not path.is_file():
            problem = "is no file" if path.exists() else "does not exist"
            raise StoreError(f"{path} {problem}. Name the files that `evalsite run --db` wrote.")
        if target.exists() and path.samefile(target):
            raise StoreError(
                f"{path} is the database that the others go into. Leave it out, or name another "
                "target with --db."
            )
        found.setdefault(path.resolve(), path)
    return list(found.values())


def take_copy(path: Path, copy: Path, *, with_releases: bool = True) -> None:
    """Copy all that a database has committed to `copy`, and check and migrate that copy."""
    with path.open("rb") as file:
        header = file.read(100)
    if header and not header.startswith(_MAGIC):
        raise StoreError(f"{path} is no SQLite database. Leave it out.")
    _copy_files(path, copy)
    try:
        with open_database(copy, is_copy=True) as database:
            database.check()
            if database.sql("PRAGMA foreign_key_check").first():
                raise StoreError(
                    f"{path} is damaged (it lacks rows that others refer to). {_IF_DAMAGED}"
                )
            if not with_releases:
                drop_releases(database)
    except StoreError as error:
        raise StoreError(_about_the_original(error, path, copy)) from None


def _about_the_original(error: StoreError, path: Path, copy: Path) -> str:
    if error.kind == "foreign":
        return f"{path} is another program's database. Leave it out."
    if error.kind == "empty":
        return (
            f"{path} is empty. If it was copied from a run that was killed, copy its -wal file "
            "too; otherwise leave it out."
        )
    if error.kind == "damaged":
        return f"{path} is damaged. {_IF_DAMAGED}"
    return str(error).replace(str(copy), str(path))


def _copy_files(path: Path, copy: Path) -> None:
    real = path.resolve()
    for _ in range(TRIES):
        before = _generation(real)
        shutil.copyfile(real, copy)
        for end in _JOURNALS:
            Path(f"{copy}{end}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{real}{end}", f"{copy}{end}")
        if _generation(real) == before:
            return
    raise StoreError(f"{path} changes faster than it can be read. Merge it when its run has ended.")


def _generation(path: Path) -> object:
    """A value that changes if copying the database and then its log could be inconsistent."""
    # Until the write-ahead log restarts under a new header, it holds every page that has changed.
    with suppress(FileNotFoundError), Path(f"{path}-wal").open("rb") as log:
        if header := log.read(_LOG_HEADER_SIZE):
            return header
    status = path.stat()
    return status.st_size, status.st_mtime_ns
