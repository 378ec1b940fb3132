"""What a network file system adds: locks that do not work, and a second machine."""

import errno
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.store.durability.conftest import database_files, scores
from tests.support.cli import COMMAND
from tests.support.faults.mishaps import be_machine, die_soon, pause_before
from tests.support.needs import program
from tests.support.processes import wait_for

# Makes each lock fail with $LOCK_ERROR on the files whose path holds $LOCKLESS.
LOCKLESS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(int file) {
  char link[64], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, getenv("LOCKLESS"))) return 0;
  return errno = atoi(getenv("LOCK_ERROR"));
}

int flock(int file, int how) { return fails(file) ? -1 : syscall(SYS_flock, file, how); }

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  int locks = (command >= F_GETLK && command <= F_SETLKW) ||
              (command >= F_OFD_GETLK && command <= F_OFD_SETLKW);
  return locks && fails(file) ? -1 : syscall(SYS_fcntl, file, command, va_arg(rest, void *));
}

int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
"""


@pytest.fixture(scope="module")
def lockless(tmp_path_factory):
    library = tmp_path_factory.mktemp("lockless") / "lockless.so"
    compiler = [program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=LOCKLESS.encode(), check=True)

    def refusal(board, folder, error, *arguments):
        variables = {"LD_PRELOAD": str(library), "LOCKLESS": str(folder), "LOCK_ERROR": str(error)}
        done = subprocess.run(
            [*COMMAND, *arguments],
            cwd=board.path,
            env=board.env | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 2, done.stderr
        return done.stderr

    return refusal


@pytest.mark.parametrize(
    ("error", "command"),
    [(errno.ENOSYS, "scores"), (errno.ENOLCK, "run"), (errno.EOPNOTSUPP, "build")],
)
def test_a_board_on_a_disk_without_locks_is_told_so(built, lockless, error, command):
    before = database_files(built), sorted(built.path.iterdir())
    said = lockless(built, built.path, error, command)
    assert "has no file locks" in said and "`flock`" in said
    assert "Waiting" not in said and "failing" not in said
    assert (database_files(built), sorted(built.path.iterdir())) == before


@pytest.mark.parametrize("boot_id", ["00000000-0000", "ffffffff-ffff"])
@pytest.mark.parametrize("database", ["results.db", "new.db"])
def test_a_second_machine_is_refused_while_the_first_has_it_open(
    built, tmp_path, boot_id, database
):
    paused, where = tmp_path / "paused", ("--db", database)
    elsewhere = partial(be_machine, built.write("boot_id", boot_id))
    built.prepare = partial(pause_before, "INSERT INTO reply", paused)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(built, "run", "-m", "b", *where)
        wait_for(paused.exists)
        try:
            built.prepare = None
            built("scores", *where)
            built.prepare = elsewhere
            assert "open on another machine" in built("scores", *where, status=2).stderr
        finally:
            paused.unlink()
        running.result()
    assert built.score("-m", "b", *where)["score"] == 75


def test_a_run_that_was_killed_goes_on_from_another_machine(built):
    built.prepare = partial(die_soon, "INSERT INTO reply", 2, 1e-6)
    built("run", status=-14)
    assert "results.db-wal" in database_files(built)
    built.prepare = partial(be_machine, built.write("boot_id", "00000000-0000"))
    built("run")
    assert scores(built) == {"a": 100, "b": 75, "c": 100}
