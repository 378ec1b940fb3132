"""Running a harness offline, and measuring it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[3]
SCRIPTS = Path(__file__).with_name("scripts")
LONGEST_SECONDS = 1800
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "USE_HUB_KERNELS": "0",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "WANDB_MODE": "disabled",
    "MODELSCOPE_DOMAIN": "127.0.0.1",
}


class Failed(Exception):
    """A harness broke or did other work than the rest, so its row has no figures."""


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def bare_variables(home):
    """None of the user's keys, proxies or Python settings, and a home that is thrown away."""
    kept = ("PATH", "LD_LIBRARY_PATH", "OMP_NUM_THREADS")
    given = {name: os.environ[name] for name in kept if name in os.environ}
    return given | OFFLINE | {"HOME": str(home), "LANG": "C.UTF-8"}


def engine_variables():
    """Engines need the user's settings for drivers, devices and threads."""
    return {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")} | OFFLINE


def measure(command, folder, variables):
    report, output, errors = (folder / name for name in ("usage.json", "out.log", "errors.log"))
    metered = [sys.executable, "-I", "-S", SCRIPTS / "meter.py", report, *map(str, command)]
    with output.open("w") as stdout, errors.open("w") as stderr:
        process = subprocess.Popen(
            metered,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            process_group=0,
        )
    try:
        status = process.wait(LONGEST_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failed(f"it took over {LONGEST_SECONDS} s") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    said = output.read_text(errors="replace")
    if status:
        last_words = said[-1000:] + errors.read_text(errors="replace")[-3000:]
        raise Failed(f"it ended with status {status}\n{last_words}")
    return Usage(**json.loads(report.read_text()), output=said)
