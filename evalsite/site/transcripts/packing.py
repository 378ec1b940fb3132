"""Rendering and compressing transcript files, in worker processes once there are many.

The workers are plain subprocesses, since `multiprocessing` would rerun the caller's script in each.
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
from typing import cast

from evalsite.core.hashing import sha256
from evalsite.site.markup.render import with_html
from evalsite.util.cores import usable_cores

WORKERS = min(usable_cores(), 3)  # one thread that reads the database cannot keep more busy
_FILES_BEFORE_WORKERS = 50  # starting a worker takes as long as packing this many files

_Worker = subprocess.Popen[bytes]
_Hashes = tuple[str, str]  # of a file's JSON, which names it, and of the gzipped file


def _pack(content: bytes, place: Path) -> _Hashes:
    content = with_html(content)
    # Level 6 saves 3% more, in nearly twice the time.
    packed = gzip.compress(content, compresslevel=4, mtime=0)
    place.write_bytes(packed)
    return sha256(content), sha256(packed)


class Packer:
    """Writes transcript files for up to `WORKERS` threads at once."""

    def __init__(self) -> None:
        self._calls = count()
        self._can_start = WORKERS > 1
        self._idle: list[_Worker] = []
        # Also stops the worker processes when the packer is garbage-collected.
        self.close = weakref.finalize(self, _stop, self._idle)

    def pack(self, content: bytes, place: Path) -> _Hashes:
        """Write a JSON list of transcripts to a gzipped file, adding each one's text as HTML."""
        if next(self._calls) >= _FILES_BEFORE_WORKERS and self._can_start:
            try:
                return self._in_worker(content, place)
            except (OSError, EOFError, pickle.PickleError):
                self._can_start = False  # a lasting fault, such as a full disk, is raised below
        return _pack(content, place)

    def _in_worker(self, content: bytes, place: Path) -> _Hashes:
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = _start()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(pickle.dumps((content, place.absolute())))
            worker.stdin.flush()
            return cast(_Hashes, pickle.load(worker.stdout))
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
    """Run a worker: pack the files requested on standard input, until that closes."""
    with suppress(EOFError):
        while True:
            pickle.dump(_pack(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
