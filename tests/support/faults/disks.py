"""A board on a real small or read-only disk, in a mount namespace that its commands enter."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from tests.support.faults.mishaps import enter_mounts
from tests.support.needs import program


@contextmanager
def read_only(board):
    """The test itself can still write to the folder."""
    with _mounted(board, ["--bind", "-o", "ro", board.path]):
        yield


@contextmanager
def small_disk(board, megabytes=30):
    """Gives a function that leaves so many bytes free. At the end, the files are copied back."""
    with _mounted(board, ["-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs"]) as inside:
        shutil.copytree(board.path, inside, dirs_exist_ok=True)
        filler = inside / "filler"

        def leave_free(size):
            with filler.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(inside).free - size)

        yield leave_free
        with suppress(FileNotFoundError):
            filler.unlink()
        # Removing the folder itself would take the mount away.
        for entry in board.path.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        shutil.copytree(inside, board.path, dirs_exist_ok=True)


@contextmanager
def _mounted(board, what):
    script = 'mount "$@" && echo mounted && read -r _'
    command = [program("unshare"), "-Urm", "sh", "-c", script, "sh", *what, board.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces")
        board.prepare = partial(enter_mounts, holder.pid, board.path)
        yield Path(f"/proc/{holder.pid}/root{board.path}")
        board.prepare = None
