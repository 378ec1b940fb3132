"""Rendering and compressing transcript files, in worker processes once there are many.

The workers run this module. `multiprocessing` would run a caller's script again in each of them.
"""

import gzip
import os
import pickle
import subprocess
import sys
import weakref
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from evalsite.core.hashing import sha256
from evalsite.site.markup.render import with_html
from evalsite.util.cores import usable_cores

WORKERS = min(usable_cores(), 3)  # which is as many as one reader of the database keeps busy
_FILES_BEFORE_WORKERS = 50  # a worker takes as long to start

_Worker = subprocess.Popen[bytes]


class Packed(NamedTuple):
    content_hash: str  # of its JSON, which names the file
    hash: str  # of the gzipped file


def _pack(content: bytes, place: Path) -> Packed:
    content = with_html(content)
    # Level 6 saves 3% more, in nearly twice the time.
    packed = gzip.compress(content, compresslevel=4, mtime=0)
    place.write_bytes(packed)
    return Packed(sha256(content), sha256(packed))


class Packer:
    """Up to `WORKERS` threads may call it at once. Its workers end with it, or on `close`."""

    def __init__(self) -> None:
        self._calls = count()
        self._can_start = WORKERS > 1
        self._idle: list[_Worker] = []
        self.close = weakref.finalize(self, _stop, self._idle)

    def pack(self, content: bytes, place: Path) -> Packed:
        """Write the transcripts in this JSON to `place`, with their HTML and gzipped."""
        if next(self._calls) >= _FILES_BEFORE_WORKERS and self._can_start:
            try:
                return self._in_worker(content, place)
            except (OSError, EOFError, pickle.PickleError):
                self._can_start = False  # a cause such as a full disk will show itself below
        return _pack(content, place)

    def _in_worker(self, content: bytes, place: Path) -> Packed:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = _start()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps((content, place.absolute())))
            worker.stdin.flush()
            return Packed(*pickle.load(worker.stdout))
        finally:
            self._idle.append(worker)


def _start() -> _Worker:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        with suppress(OSError), worker:
            worker.kill()


def serve() -> None:
    """A worker's loop. It ends when the build does."""
    with suppress(EOFError):
        while True:
            pickle.dump(tuple(_pack(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
            sys.stdout.buffer.flush()
