"""Reading the files of a log, gzipped or not, within bounds."""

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

# Of what is parsed in one piece: a JSON file, one of its lines, or a member of an archive.
LARGEST_PIECE = 1024**3
LARGEST_UNPACKED = 64 * 1024**3
_HEAD_BYTES = 65536
_STEP = 1024**2
_GZIP = b"\x1f\x8b"
_LFS_POINTER = b"version https://git-lfs"


def check_size(size: int, name: str) -> None:
    if size > LARGEST_PIECE:
        raise EvalsiteError(
            f"{name} holds more than {LARGEST_PIECE // 1024**2:,} MB in one piece, which is the "
            "most that is read. For Inspect, use the .eval form; otherwise split the task."
        )


def check_unpacked_size(size: int, name: str) -> None:
    if size > LARGEST_UNPACKED:
        raise EvalsiteError(
            f"{name} unpacks to more than {LARGEST_UNPACKED // 1024**3} GB, which is the most "
            "that is read. Split the task."
        )


def plain_name(file: Path) -> str:
    """A file's name as its tool wrote it, before anyone gzipped it."""
    return file.name.removesuffix(".gz")


def plain_or_gzipped(file: Path) -> Path | None:
    """The file that stands in a path's place, if there is one."""
    return next(filter(Path.is_file, (file, Path(f"{file}.gz"))), None)


def modified_at(file: Path) -> str:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat()


@contextmanager
def opened(file: Path) -> Iterator[io.BufferedIOBase]:
    """A file's unpacked content. Whatever keeps it from being read is an `EvalsiteError`."""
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
        raise EvalsiteError(
            f"{name} cannot be read: {cause}. Mend that, or leave it out."
        ) from None


def read_head(file: Path) -> bytes:
    with opened(file) as stream:
        return stream.read(_HEAD_BYTES)


def read_bytes(file: Path) -> bytes:
    name = shown_path(file)
    with opened(file) as stream:
        check_size(file.stat().st_size, name)
        # Measured first, keeping nothing, since a small file may unpack to any size.
        while stream.read(_STEP):
            check_size(stream.tell(), name)
        stream.seek(0)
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
    """A last line that is cut off, as a killed run leaves it, is passed over."""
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
