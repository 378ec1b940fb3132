"""meter.py REPORT COMMAND... runs a command, and writes down what all its processes used.

It is a small program of its own because a child's peak memory starts at its parent's, and because
Linux can hand it the workers that outlive the command.
"""

import ctypes
import json
import os
import resource
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
SAMPLE_SECONDS = 0.25


def resident_bytes_below(root):
    processes = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            fields = (process / "stat").read_bytes().rpartition(b")")[2].split()
            processes[int(process.name)] = int(fields[1]), int(fields[21])
    family = [root]
    for member in family:
        family += [pid for pid, (parent, _) in processes.items() if parent == member]
    return sum(processes[pid][1] for pid in family[1:]) * resource.getpagesize()


def sample(sizes):
    while True:
        time.sleep(SAMPLE_SECONDS)
        sizes.append(resident_bytes_below(os.getpid()))


def main(report, *command):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    sizes = []
    threading.Thread(target=sample, args=[sizes], daemon=True).start()
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)
    wall = time.perf_counter() - began
    with suppress(ChildProcessError):
        while True:
            os.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    # The kernel knows the exact peak of the largest process, and the samples know the sum.
    peak = max([used.ru_maxrss * 1024, *sizes])
    cpu = used.ru_utime + used.ru_stime
    Path(report).write_text(json.dumps({"wall": wall, "cpu": cpu, "megabytes": peak / 1e6}))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
