"""Reading a log's files, gzipped or not, with limits on their size."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.util.files import shown_path

# The most bytes parsed at once: a JSON file, one line of it, or one member of an archive.
LARGEST_PIECE = 1024**3
LARGEST_UNPACKED = 64 * 1024**3
_HEAD_BYTES = 65536
_STEP = 1024**2
_GZIP = b"\x1f\x8b"
_LFS_POINTER = b"version https://git-lfs"


def check_size(size: int, name: str) -> None:
    """Refuse a piece of JSON that is too large to parse at once."""
    if size > LARGEST_PIECE:
        raise EvalsiteError(
            f"{name} holds more than {LARGEST_PIECE // 1024**2:,} MB in one piece, which is the "
            "most that is read. For Inspect, use the .eval form; otherwise split the task."
        )


def check_unpacked_size(size: int, name: str) -> None:
    """Refuse an archive or gzip file that unpacks to too many bytes in all."""
    if size > LARGEST_UNPACKED:
        raise EvalsiteError(
            f"{name} unpacks to more than {LARGEST_UNPACKED // 1024**3} GB, which is the most "
            "that is read. Split the task."
        )


def plain_name(file: Path) -> str:
    """A file's name without `.gz`."""
    return file.name.removesuffix(".gz")


def plain_or_gzipped(file: Path) -> Path | None:
    """The file at this path, or else its `.gz` version, or None if neither exists."""
    return next(filter(Path.is_file, (file, Path(f"{file}.gz"))), None)


def modified_at(file: Path) -> str:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat()


@contextmanager
def opened(file: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file, unpacking it if it is gzipped. Any failure to read it is an `EvalsiteError`."""
    name = shown_path(file)
    try:
        with file.open("rb") as stream:
            start = stream.peek(len(_LFS_POINTER))
            if start.startswith(_LFS_POINTER):
                raise EvalsiteError(
                    f"{name} is a Git LFS pointer, not the file itself. Fetch that with "
                    "`git lfs pull`, or move the pointer away."
                )
            yield gzip.GzipFile(fileobj=stream) if start.startswith(_GZIP) else stream
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise EvalsiteError(
            f"{name} is a gzip file that is cut off or damaged. Copy it again, or leave it out."
        ) from None
    except OSError as error:
        is_dangling = file.is_symlink() and not file.exists()
        cause = "it is a link to a file that is not there" if is_dangling else error.strerror
        raise EvalsiteError(f"{name} cannot be read: {cause}. Fix that, or leave it out.") from None


def read_head(file: Path) -> bytes:
    """The first 64 KB of a file's unpacked content, by which its format is recognised."""
    with opened(file) as stream:
        return stream.read(_HEAD_BYTES)


def is_larger(stream: io.BufferedIOBase, limit: int) -> bool:
    """Whether a stream holds more than `limit` bytes. If not, it is rewound."""
    # Nothing is kept in memory, since a small file may unpack to any size.
    while stream.read(_STEP):
        if stream.tell() > limit:
            return True
    stream.seek(0)
    return False


def read_bytes(file: Path) -> bytes:
    name = shown_path(file)
    with opened(file) as stream:
        check_size(file.stat().st_size, name)
        if is_larger(stream, LARGEST_PIECE):
            check_size(stream.tell(), name)
        return stream.read()


def parse_json(content: bytes | bytearray, name: str) -> Any:
    try:
        return json.loads(content)
    except RecursionError:
        raise EvalsiteError(f"{name} is nested too deeply to be a log. Leave it out.") from None
    except ValueError as error:
        raise EvalsiteError(
            f"{name} is cut off or damaged ({error}). Copy it again, or leave it out."
        ) from None


def read_json(file: Path) -> Any:
    return parse_json(read_bytes(file), shown_path(file))


def json_lines(file: Path) -> Iterator[Any]:
    """Parse a JSON Lines file. A truncated last line, as a killed run leaves, is skipped."""
    name = shown_path(file)
    with opened(file) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(LARGEST_PIECE + 1), b""), 1):
            place = f"{name}, line {number}"
            check_size(len(line), place)
            check_unpacked_size(stream.tell(), name)
            try:
                if line.strip():
                    yield parse_json(line, place)
            except EvalsiteError:
                if line.endswith(b"\n"):
                    raise
