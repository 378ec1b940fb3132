"""Enforcing a sandbox's limits: the kernel limits each process, and a watchdog their sum."""

import os
import re
import select
import threading
from collections.abc import Iterator
from pathlib import Path

from evalsite.sandbox import kernel
from evalsite.sandbox.clock import Clock, is_spent
from evalsite.sandbox.filesystem import WRITABLE
from evalsite.sandbox.types import Exceeded, Limits

_OPEN_FILES = 1024
_BYTES_OF_AN_INODE = 1024
_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+) kB", re.MULTILINE)
_PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+) kB", re.MULTILINE)
_PAGE_TABLES = re.compile(rb"^VmPTE:\s+(\d+) kB", re.MULTILINE)


def kernel_limits(limits: Limits) -> Iterator[tuple[str, int]]:
    """Yield each per-process resource limit, under the name that `prlimit` gives it."""
    import resource  # which Windows lacks

    wanted = {
        "nproc": limits.processes + 1,  # the first process
        "fsize": limits.file_size,
        "nofile": _OPEN_FILES,
        "msgqueue": 0,
        "core": 1,  # unlike 0, this also keeps a dump from the system's crash handler
    }
    if limits.limit_address_space:
        wanted["as"] = limits.memory
    for name, value in wanted.items():
        ceiling = resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}"))[1]
        yield name, value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)


def set_kernel_limits(pid: int, limits: Limits) -> None:
    """Limit the sandbox's first process, before any other inherits from it."""
    import resource

    for name, value in kernel_limits(limits):
        resource.prlimit(pid, getattr(resource, f"RLIMIT_{name.upper()}"), (value, value))
    make_expendable(pid)


def make_expendable(pid: int) -> None:
    """Make the kernel's out-of-memory killer pick this process and its children first."""
    Path(f"/proc/{pid}/oom_score_adj").write_bytes(b"1000")


class Watchdog(threading.Thread):
    """Kills a sandbox that exceeds a limit. It is a thread, so no busy event loop delays it."""

    _seconds_between_looks = 0.05

    def __init__(self, first_process: int, root: Path, limits: Limits) -> None:
        super().__init__(name="sandbox watchdog", daemon=True)
        self._first_process = first_process
        self._root = root
        self._proc = root / "proc"
        self._writable = [root / name.lstrip("/") for name in WRITABLE]
        self._limits = limits
        self.exceeded: Exceeded | None = None
        self.failure: Exception | None = None
        self.clock = Clock(root.parent)

    def stop_for(self, limit: Exceeded) -> None:
        self.exceeded = self.exceeded or limit
        kernel.kill(self._first_process)

    def run(self) -> None:
        ended = select.poll()
        ended.register(self._first_process, select.POLLIN)
        try:
            while not ended.poll(self._seconds_between_looks * 1000):
                if limit := self._look():
                    self.stop_for(limit)
                    break
        except Exception as error:
            self.failure = error
            kernel.kill(self._first_process)
        self.clock.stop()

    def _look(self) -> Exceeded | None:
        try:
            in_files = sum(map(_bytes_in, self._writable))
            processes = [path for path in self._proc.iterdir() if path.name.isdigit()]
        except OSError:
            if kernel.read_proc(self._root.parent / "cmdline"):
                raise
            return None  # the sandbox is ending
        self.clock.look(processes)
        return self._judge(processes, in_files)

    def _judge(self, processes: list[Path], in_files: int) -> Exceeded | None:
        limits, clock = self._limits, self.clock
        if is_spent(limits.seconds, clock.seconds, clock.watched):
            return "time"
        if limits.cpu_seconds and clock.cpu_seconds > limits.cpu_seconds:
            return "time"
        return "memory" if _hold_more_than(limits.memory - in_files, processes) else None


def _bytes_in(folder: Path) -> int:
    usage = os.statvfs(folder)
    content = (usage.f_blocks - usage.f_bfree) * usage.f_frsize
    return content + (usage.f_files - usage.f_ffree) * _BYTES_OF_AN_INODE


def _total(fields: re.Pattern[bytes], text: bytes) -> int:
    return 1024 * sum(map(int, fields.findall(text)))


def _hold_more_than(allowed: int, processes: list[Path]) -> bool:
    statuses = {}
    for process in processes:
        # Once a main thread has ended, only the other threads show the process's memory.
        for thread in kernel.threads(process):
            if _RESIDENT.search(status := kernel.read_proc(thread / "status")):
                statuses[thread] = status
                break
    if sum(_total(_RESIDENT, status) for status in statuses.values()) <= allowed:
        return False
    # That sum counts a page again for each fork that shares it. The exact one is slow to read.
    held = 0
    for thread, status in statuses.items():
        if shares := _total(_PROPORTIONAL, kernel.read_proc(thread / "smaps_rollup")):
            held += shares + _total(_PAGE_TABLES, status)
        else:
            held += _total(_RESIDENT, kernel.read_proc(thread / "status"))
    return held > allowed
