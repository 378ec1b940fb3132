"""A time limit counts what the program computes and sleeps, and nothing that is done to it."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from evalsite.sandbox import Limits, SandboxError, clock, start
from tests.sandbox.users import python
from tests.support.processes import wait_for

COMPUTE = """
    import time
    print("up")
    while time.process_time() < 0.3:
        pass
"""


def descendants(pid):
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            yield child
            yield from descendants(child)


@contextmanager
def stopped(pids):
    with ExitStack() as resume:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
            resume.callback(os.kill, pid, signal.SIGCONT)
        yield


@pytest.mark.parametrize("with_evalsite", [True, False])
def test_a_pause_is_not_the_programs_time(user, with_evalsite):
    go = user.folder / "go"
    source = f"{COMPUTE}\n    import os\n    while not os.path.exists('/shown/go'): pass"

    async def scenario():
        readable = {"/shown": shown}
        async with start(python(source), limits=Limits(1.5), readable=readable) as running:
            await running.stdout.readline()
            go.touch()
            return await running.finish()

    shown = user.folder / "shown"
    shown.mkdir()
    process, answers = user.begin(scenario)
    wait_for(go.exists, seconds=60, pause=0.01)
    with stopped([process.pid] * with_evalsite + list(descendants(process.pid))):
        (shown / "go").touch()
        time.sleep(2)
    finished = answers.recv()
    process.join()
    assert (finished.exceeded, finished.exit_status) == (None, 0)


@pytest.mark.slow
def test_waiting_for_a_core_is_not_the_programs_time(user):
    core = {min(os.sched_getaffinity(0))}
    source = f"    import os\n    os.sched_setaffinity(0, {core})\n{COMPUTE}"
    with ExitStack() as rivals:
        for _ in range(4):
            # In sessions of their own, since the kernel may share a core out among sessions.
            rival = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
            rivals.enter_context(rival)
            rivals.callback(rival.kill)
            os.sched_setaffinity(rival.pid, core)
        finished = user.python(source, Limits(1))
    assert (finished.exceeded, finished.exit_status) == (None, 0)


@pytest.mark.parametrize(
    "source",
    [
        "while True: time.sleep(0.001)",
        "threading.Thread(target=lambda: sum(range(10**12))).start()",
        "os.mkfifo('f'); os.posix_spawn('/bin/true', ['true'], {}, "
        "file_actions=[(os.POSIX_SPAWN_OPEN, 0, 'f', os.O_RDONLY, 0)])",
        "os.kill(1, signal.SIGSTOP); os.kill(0, signal.SIGSTOP)",
    ],
    ids=["dozing", "in a thread", "in vfork", "stopping everything"],
)
def test_what_a_program_does_to_itself_is_its_time(user, source):
    finished = user.python(f"import os, signal, threading, time\n{source}", Limits(0.3))
    assert finished.exceeded == "time"


@pytest.mark.parametrize("limit", ["of the sandbox", "of a request"])
def test_a_machine_that_never_runs_the_program_is_an_error(user, monkeypatch, limit):
    monkeypatch.setattr(clock, "_PATIENCE", 1.5)
    monkeypatch.setattr(clock, "_LEAST_PATIENCE", 0)

    async def scenario():
        seconds = (1, 60) if limit == "of the sandbox" else (60, 1)
        async with start(["sleep", "50"], limits=Limits(seconds[0])) as running:
            for pid in descendants(os.getpid()):
                if Path(f"/proc/{pid}/comm").read_text() != "bwrap\n":
                    os.kill(pid, signal.SIGSTOP)
            async with running.timeout(seconds[1]):
                await running.finish()

    with pytest.raises(SandboxError, match="too busy or the sandbox was stopped"):
        user.call(scenario)


def test_a_request_can_have_a_limit_of_its_own(user):
    async def scenario():
        async with start(["cat"], limits=Limits(60)) as running:
            with pytest.raises(TimeoutError):
                async with running.timeout(0.1):
                    await running.stdout.readline()
            running.stdin.write(b"still here\n")
            async with running.timeout(30):
                return await running.stdout.readline()

    assert user.call(scenario) == b"still here\n"
