"""No process of an engine outlives its owner, and a dead engine's log is boiled down."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from runners.local.engine.log import error_lines
from tests.support.processes import descendants, survivors, wait_for

# Its workers ignore SIGTERM, and one leaves the process group.
ENGINE = """
import os, signal, time
for leaves in (False, True):
    if not os.fork():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        leaves and os.setsid()
        os.write(1, b"up\\n")
        break
time.sleep(100)
"""
OWNER = """
import asyncio, signal, sys
from pathlib import Path
from runners.local.engine.process import EngineProcess

async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    command = [sys.executable, "-c", sys.argv[1]]
    engine = await EngineProcess.start(
        "toy", command, log=Path("log"), folder=Path(), variables={}, piped=True
    )
    await engine.stdout.readexactly(6)
    print("up", flush=True)
    while order := await asyncio.to_thread(sys.stdin.readline):
        await (engine.stop() if order == "stop\\n" else engine.ends_within(float(order)))
        print(repr(engine.failure("now", "")), flush=True)

asyncio.run(main())
"""


class Owner:
    def __init__(self, folder):
        self.process = subprocess.Popen(
            [sys.executable, "-c", OWNER, ENGINE],
            cwd=folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.process.stdout.readline() == "up\n"
        self.family = descendants(self.process.pid)
        _, self.engine, _, _ = self.family

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline()


@pytest.fixture
def owner(tmp_path):
    owner = Owner(tmp_path)
    yield owner
    for pid in survivors(owner.family):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    owner.process.kill()
    owner.process.communicate()


def test_stop_returns_only_when_every_process_is_gone(owner):
    owner.order("stop")
    assert survivors(owner.family) == []
    assert "toy ended" in owner.order("stop")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGHUP])
def test_the_engine_ends_with_its_owner(owner, number):
    os.killpg(owner.process.pid, number)
    wait_for(lambda: not survivors(owner.family), seconds=30)


def test_ctrl_c_at_the_terminal_does_not_reach_the_engine(owner):
    os.killpg(owner.process.pid, signal.SIGINT)
    owner.order(0.3)
    assert survivors(owner.family) == sorted(owner.family)


def test_a_killed_engine_takes_its_workers_along(owner):
    os.kill(owner.engine, signal.SIGKILL)
    assert "toy was killed, as happens when the machine runs out of memory" in owner.order(30)
    assert survivors(owner.family) == []


CORE = "\x1b[0;36m(EngineCore pid=9)\x1b[0m "
LOGGED = CORE + "ERROR 01-31 12:00:00 [core.py:15] "
TRACE = ["Traceback (most recent call last):", '  File "a.py", line 1', "    raise KeyError(x)"]
CAUSE = "torch.OutOfMemoryError: CUDA out of memory."


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            [
                CORE + "WARNING 01-31 12:00:00 [cpu.py:6] ImportError: an optional kernel",
                LOGGED + "Failed to import an optional kernel",
                *(LOGGED + line for line in [*TRACE, CAUSE]),
                CORE + "Process EngineCore:",
                *(CORE + line for line in [*TRACE, CAUSE]),
                *(f"(APIServer pid=8) {line}" for line in TRACE),
                "(APIServer pid=8) RuntimeError: Engine core failed. See root cause above.",
            ],
            [CAUSE],
        ),
        (
            [*TRACE, "ValidationError: 1 error", "  too long", "", "bye"],
            ["ValidationError: 1 error", "too long"],
        ),
        (["usage: vllm [-h]", "vllm: error: unrecognized"], ["vllm: error: unrecognized"]),
        ([LOGGED + "Worker 1 died", CORE + "INFO 01-31 12:00:01 [a.py:1] bye"], ["Worker 1 died"]),
        (list("abcdefgh"), list("cdefgh")),
        ([], []),
    ],
)
def test_the_telling_lines_of_a_log(log, expected):
    assert error_lines("\n".join(log)) == expected
