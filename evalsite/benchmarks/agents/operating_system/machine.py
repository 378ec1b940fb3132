"""The sandboxed Linux machine of one episode, as evalsite controls it from outside."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from evalsite.benchmarks.agents.operating_system import root
from evalsite.benchmarks.agents.operating_system.tasks import Script
from evalsite.core.bilingual import bilingual
from evalsite.core.grade import HarnessError, as_harness_error
from evalsite.sandbox import Running
from evalsite.sandbox.machine import start_machine

SCRIPT_SECONDS = 60

_SECONDS_TO_ANSWER = 90  # while no timer runs
_KILLED = 137
# Bytecode on disk is ignored, since an agent could have written it.
_INTERPRETERS = {
    "bash": ["/bin/bash", "-c"],
    "python": ["/usr/bin/python3", "-I", "-S", "-B", "-X", "pycache_prefix=/dev/null", "-c"],
}


class MachineLost(Exception):
    """The sandboxed machine has died or hung, because of something that ran in it."""


@dataclass(frozen=True)
class CommandResult:
    output: str
    status: int | None  # None if it did not end by itself
    trouble: Literal["timeout", "flood", "exited"] | None = None
    is_new_shell: bool = False


class Machine:
    """A running machine. Each method sends a request to its first process, which is init.py."""

    def __init__(self, running: Running) -> None:
        self._running = running

    async def run(
        self, script: Script, arguments: Sequence[str] = (), *, keep_output: bool = True
    ) -> CommandResult:
        """Run a script as root, in a process of its own. Its stderr is dropped."""
        name = ["script"] if script.language == "bash" else []
        command = [*_INTERPRETERS[script.language], script.text(), *name, *arguments]
        return CommandResult(**await self._ask("run", command, SCRIPT_SECONDS, keep_output))

    async def log_in(self) -> None:
        await self._ask("log in")

    async def enter(self, command: str, seconds: float) -> CommandResult:
        """Type a command into the agent's shell, and interrupt it after `seconds`."""
        return CommandResult(**await self._ask("enter", command, seconds))

    async def seal(self) -> None:
        """Record the state of the system's programs and libraries, for `freeze` to compare with."""
        await self._ask("seal")

    async def freeze(self) -> str | None:
        """Stop every process, and return a system file that has changed since `seal`, or None."""
        altered: str | None = (await self._ask("freeze"))["altered"]
        return altered

    async def _ask(self, *request: object) -> dict[str, Any]:
        """Send a request and return the reply, running the machine's timers meanwhile."""
        self._send(*request)
        timer: dict[str, Any] | None = None
        while True:
            try:
                message = await self._receive(timer["seconds"] if timer else _SECONDS_TO_ANSWER)
            except TimeoutError:
                if not timer:
                    raise MachineLost(
                        bilingual("The machine stopped answering.", "机器不再响应。", "episode")
                    ) from None
                self._send("expired", timer["timer"])
                timer = None
                continue
            if "timer" not in message:
                return message
            timer = message

    def _send(self, *message: object) -> None:
        self._running.stdin.write(json.dumps(message).encode() + b"\n")

    async def _receive(self, seconds: float) -> dict[str, Any]:
        # On the sandbox's clock, so that a pause of evalsite does not use up a timer.
        async with self._running.timeout(seconds):
            with suppress(ValueError):
                return dict(json.loads(await self._running.stdout.readline()))
            finished = await self._running.finish()
        if finished.exceeded:
            raise MachineLost(
                bilingual(
                    "The machine went over its limit on {limit:note}.",
                    "机器超出了{limit}上限。",
                    "episode",
                    limit=finished.exceeded,
                )
            )
        if finished.exit_status == _KILLED:  # nothing inside can signal the first process
            raise HarnessError("The machine was killed from outside, perhaps for lack of memory.")
        raise MachineLost(bilingual("The machine broke down.", "机器已崩溃。", "episode"))


@asynccontextmanager
async def new_machine() -> AsyncIterator[Machine]:
    command = ["/usr/bin/python3", "-I", "-S", "-c", _first_process()]
    with as_harness_error():
        async with start_machine(
            root.tree(), command, limits=root.LIMITS, environment=root.VARIABLES
        ) as running:
            yield Machine(running)


@cache
def _first_process() -> str:
    return Path(__file__).with_name("init.py").read_text(encoding="utf-8")
