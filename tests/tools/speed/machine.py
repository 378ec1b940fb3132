"""What the figures were measured on."""

import os
import platform
import re
import subprocess
from pathlib import Path

from evalsite.version import __version__
from tests.tools.speed.harnesses import ENVIRONMENTS


def describe_machine(peers):
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = [
        f"Python {platform.python_version()}",
        f"evalsite {__version__}",
        *(ENVIRONMENTS[peer].packages[0].replace("==", " ") for peer in peers),
    ]
    return (
        f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, {', '.join(_gpus()) or 'no NVIDIA GPU'}; "
        f"OMP_NUM_THREADS {os.environ.get('OMP_NUM_THREADS', 'unset')}; "
        f"load {os.getloadavg()[0]:.1f} at the start.\n{'; '.join(versions)}"
    )


def _gpus():
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).splitlines()
    except (OSError, subprocess.CalledProcessError):
        return []
