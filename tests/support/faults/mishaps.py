"""Things that befall a command at work on its database. Each is a `prepare` for its process."""

import ctypes
import os
import signal
import sys
from itertools import count
from pathlib import Path

from sqlalchemy import Engine, event

from evalsite.evaluate.jobs import model
from evalsite.store import database
from evalsite.store.file import connections, machine_lock
from tests.support.processes import wait_for


def in_turn(*mishaps):
    for mishap in filter(None, mishaps):
        mishap()


def die_soon(statement, passing, seconds):
    """Unhandled, an alarm ends a process as SIGKILL does, wherever it is: also within a commit."""
    _once(statement, lambda: signal.setitimer(signal.ITIMER_REAL, seconds), "before", passing)


def interrupt_after(statement):
    _once(statement, lambda: os.kill(os.getpid(), signal.SIGINT), "after")


def pause_before(statement, paused):
    """Make the file `paused`, and wait until it is gone."""

    def pause():
        paused.touch()
        wait_for(lambda: not paused.exists(), pause=0.01)

    _once(statement, pause, "before")


def wait_for_locks(seconds, errors):
    connections.SECONDS_PER_TRY, connections.SECONDS_TO_WAIT = 0.01, seconds
    os.dup2(os.open(errors, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.stderr.fileno())


def be_machine(boot_id):
    machine_lock.BOOT_ID = boot_id


def give_no_room():
    model.THINKING_BUDGET = 0


def use_next_format(migrations):
    database.FORMAT, database.MIGRATIONS = database.FORMAT + 1, str(migrations)


def enter_mounts(pid, folder):
    for kind in ("user", "mnt"):
        with Path(f"/proc/{pid}/ns/{kind}").open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
    os.chdir(folder)


def _once(beginning, action, when, passing=0):
    seen = count()

    @event.listens_for(Engine, f"{when}_cursor_execute")
    def watch(connection, cursor, statement, *_):
        if statement.lstrip().startswith(beginning) and next(seen) == passing:
            action()
