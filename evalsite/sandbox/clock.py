"""Measuring a sandboxed program's own time: its CPU time plus the time that it chooses to sleep.

Time in which it waits for a core or a disk, or is stopped from outside, does not count.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from evalsite.sandbox import kernel
from evalsite.sandbox.types import SandboxError

# A longer gap between two samples means that evalsite itself was held up.
_LONGEST_GAP = 0.3
_PATIENCE, _LEAST_PATIENCE = 60, 60.0  # times the limit, and seconds
# Places in /proc/PID/stat, after the name.
_STATE, _PARENT, _FLAGS, _TIMES, _THREADS = 0, 1, 6, slice(11, 15), 17
_HAS_NOT_EXECUTED = 0x40

Stat = list[bytes]


class Clock:
    """Adds up a sandboxed program's CPU and idle time by sampling /proc."""

    def __init__(self, first_process: Path) -> None:
        self._first_process = first_process  # in our /proc, since a machine hides it in its own
        self.cpu_seconds = 0.0  # of all processes together
        self.watched = 0.0  # wall-clock seconds, without those in which evalsite was stopped
        self._idle = 0.0
        self._last_look = time.monotonic()

    @property
    def seconds(self) -> float:
        return self.cpu_seconds + self._idle

    def look(self, processes: Sequence[Path]) -> None:
        """Sample CPU time. If all processes sleep, count the time since the last look as idle."""
        gap = self._gap()
        processes = [self._first_process, *(each for each in processes if each.name != "1")]
        stats = {process: stat for process in processes if (stat := _stat(process))}
        # Each process's own time, and that of the children it has waited for.
        ticks = sum(int(field) for stat in stats.values() for field in stat[_TIMES])
        self.cpu_seconds = max(self.cpu_seconds, ticks / os.sysconf("SC_CLK_TCK"))
        # Nothing inside can stop the first process.
        is_paused = stats.get(self._first_process, [b""])[_STATE] == b"T"
        if not is_paused and _is_idle(stats):
            self._idle += gap

    def stop(self) -> None:
        """Count the time since the last sample as the program's, now that it has ended."""
        self._idle += self._gap()

    def _gap(self) -> float:
        before, self._last_look = self._last_look, time.monotonic()
        gap = min(self._last_look - before, _LONGEST_GAP)
        self.watched += gap
        return gap


def is_spent(limit: float, own: float, watched: float) -> bool:
    """Whether a program's `own` seconds (CPU time plus sleep) have reached the limit.

    Raises `SandboxError` if they have not, though the wall-clock seconds `watched` are far beyond
    the limit, as on an overloaded machine.
    """
    if own < limit and watched > max(_PATIENCE * limit, _LEAST_PATIENCE):
        raise SandboxError(
            f"In {watched:.0f} s the program got only {own:.1f} s of its {limit:g} s, because "
            "this machine is too busy or the sandbox was stopped. Run again when it has room."
        )
    return own >= limit


def _stat(task: Path) -> Stat:
    return kernel.read_proc(task / "stat").rpartition(b")")[2].split()


def _is_idle(stats: dict[Path, Stat]) -> bool:
    """Whether none of the program's threads is running, or waiting for a core or a disk."""
    # `vfork` makes a parent wait for its child in the state that otherwise means a disk.
    forking = {stat[_PARENT] for stat in stats.values() if int(stat[_FLAGS]) & _HAS_NOT_EXECUTED}
    for process, stat in stats.items():
        waiting = (b"R",) if process.name.encode() in forking else (b"R", b"D")
        threads = [stat] if stat[_THREADS] == b"1" else map(_stat, kernel.threads(process))
        if any(thread and thread[_STATE] in waiting for thread in threads):
            return False
    return True
