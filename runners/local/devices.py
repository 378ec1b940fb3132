"""Parses GPU numbers, counts the GPUs, and tells an engine which ones to use."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache

VISIBLE = "CUDA_VISIBLE_DEVICES"
LISTING_TIMEOUT = 30

_RANGE = re.compile(r"([0-9]{1,3})(?:-([0-9]{1,3}))?")


def read_gpus(given: object) -> tuple[int, ...]:
    """Parse GPU numbers given as 3, "0-3,6" or [0, 1]."""
    listed = given if isinstance(given, list | tuple) else [given]
    numbers: list[int] = []
    for part in ",".join(map(str, listed)).replace(" ", "").split(","):
        found = _RANGE.fullmatch(part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not span:
            raise ValueError('must name GPUs by number, such as "0-7" or "0,2"')
        numbers += span
    if len(set(numbers)) < len(numbers):
        raise ValueError("must name each GPU once")
    return tuple(numbers)


def gpu_count() -> int | None:
    """How many GPUs this process may use, or None if that is unknown."""
    allowed = _allowed()
    return _installed() if allowed is None else len(allowed)


def variables_for(gpus: Sequence[int]) -> dict[str, str]:
    """The environment variables that confine an engine to these GPUs."""
    if allowed := _allowed():
        # Count within CUDA_VISIBLE_DEVICES, so that a scheduler's choice is kept.
        return {VISIBLE: ",".join(allowed[number] for number in gpus)}
    # CUDA's own order may differ from the one that nvidia-smi shows.
    order = os.environ.get("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    return {VISIBLE: ",".join(map(str, gpus)), "CUDA_DEVICE_ORDER": order}


def _allowed() -> list[str] | None:
    if VISIBLE not in os.environ:
        return None
    names = (name.strip() for name in os.environ[VISIBLE].split(","))
    return [name for name in names if name not in ("", "-1")]


@cache
def _installed() -> int | None:
    if not (program := shutil.which("nvidia-smi")):
        return None
    try:
        listing = subprocess.check_output([program, "-L"], text=True, timeout=LISTING_TIMEOUT)
    except (OSError, subprocess.SubprocessError):
        return None
    return sum(line.startswith("GPU ") for line in listing.splitlines())
