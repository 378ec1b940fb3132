"""File helpers: locks, listings and atomic changes."""

import errno
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2

log = logging.getLogger(__name__)


def is_pattern(path: Path | str) -> bool:
    """Whether a path has a wildcard, as "questions/*.csv" does."""
    return any(wildcard in str(path) for wildcard in "*?")


def shown_path(path: Path) -> str:
    """The path as messages show it: relative, if it lies inside the current folder."""
    try:
        return str(path.relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def file_lock(path: Path) -> "BaseFileLock":
    """A file lock that every user with access to the folder may take."""
    from filelock import FileLock

    return FileLock(path, mode=0o666)


@contextmanager
def locked(path: Path, waiting_for: str) -> Iterator[None]:
    """Hold the file lock at `path`. If another process has it, log that and wait."""
    lock = file_lock(path)
    try:
        held = lock.acquire(blocking=False)
    except TimeoutError:
        log.info("Waiting for %s.", waiting_for)
        held = lock.acquire()
    except (OSError, NotImplementedError) as error:  # the latter is filelock 3's word for ENOSYS
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        raise OSError(without_locks(path.parent).rstrip(".")) from None
    with held:
        yield


def without_locks(folder: Path) -> str:
    """The error message for a folder whose file system has no locks."""
    return (
        f"the file system of {folder} has no file locks. Work on another disk, or have them "
        "turned on: Lustre needs the mount option `flock`, and NFS its lock service."
    )


def write_whole(path: Path, content: bytes) -> None:
    """Write a file atomically: a reader, or a crash, sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def files_in(folder: Path) -> list[str]:
    """Sorted relative paths of all files below a folder, outside `.git`. Links count as files."""
    found = []
    if folder.is_dir():
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    found += [f"{entry.name}/{inner}" for inner in files_in(Path(entry))]
                else:
                    found.append(entry.name)
    return sorted(found)


def file_hash(file: Path) -> str:
    """The file's SHA-256, or "" if there is no such file."""
    if not file.is_file():
        return ""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def remove_file(top: Path, path: str) -> None:
    """Remove a file, and the folders below `top` that this leaves empty."""
    (top / path).unlink()
    with suppress(OSError):
        for folder in Path(path).parents[:-1]:
            (top / folder).rmdir()


def swap_in(incoming: Path, target: Path, aside: Path) -> None:
    """Replace the folder `target` by `incoming`.

    This is atomic on Linux. Elsewhere `target` is first moved to `aside`, from where `put_back` can
    restore it after a crash.
    """
    if not target.exists():
        incoming.rename(target)
    elif not _exchange(incoming, target):
        target.rename(aside)
        incoming.rename(target)


def put_back(aside: Path, target: Path) -> None:
    """Restore `target` after a `swap_in` that was killed between its two renames."""
    if aside.exists() and not target.exists():
        aside.rename(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically. Returns False if this system cannot."""
    import ctypes

    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    if rename is None:
        return False
    return not rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
