"""Runs an inference engine in its own process, which never outlives evalsite's."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from runners.errors import ModelUnusable
from runners.local.engine.log import error_lines, read_end
from runners.local.engine.remedies import Remedies

GUARD = Path(__file__).with_name("guard.py")
NO_TELEMETRY = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
LONGEST_LINE = 2**30


class EngineProcess:
    """A running inference engine, under `guard.py`, which ends its child processes with it."""

    def __init__(self, name: str, log: Path, guard: asyncio.subprocess.Process) -> None:
        self.name = name
        self.log = log
        self._guard = guard
        self.stdin = guard.stdin
        self.stdout = guard.stdout

    @classmethod
    async def start(
        cls,
        name: str,
        command: Sequence[str],
        *,
        log: Path,
        folder: Path,
        variables: Mapping[str, str],
        piped: bool = False,
    ) -> "EngineProcess":
        """Run `command` in `folder`. Its output goes to `log`, except stdout if `piped`."""
        with log.open("ab") as output:
            guard = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", str(GUARD), str(os.getpid()), *command),
                stdin=asyncio.subprocess.PIPE if piped else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE if piped else output,
                stderr=output,
                cwd=folder,
                env={**os.environ, **NO_TELEMETRY, "PYTHONUNBUFFERED": "1", **variables},
                # Away from the terminal, so that Ctrl-C reaches only us.
                start_new_session=True,
                limit=LONGEST_LINE,
            )
        return cls(name, log, guard)

    async def ends_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._guard.wait()
        return self._guard.returncode is not None

    async def stop(self) -> None:
        """End the engine, and wait until all its processes are gone."""
        if self._guard.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._guard.pid, signal.SIGTERM)
        await self._guard.wait()

    def failure(self, when: str, otherwise: str, remedies: Remedies = ()) -> ModelUnusable:
        """The error for an engine that died `when`, with lines of its log and advice.

        The advice is the first of `remedies` whose pattern matches, or else `otherwise`.
        """
        told = error_lines(read_end(self.log), [pattern for pattern, _ in remedies])
        lines = "".join(f"\n  {line}" for line in told)
        report = f"{self.name} {self._ending()} {when}{':' if lines else '.'}{lines}"
        fitting = (remedy for pattern, remedy in remedies if re.search(pattern, report))
        return ModelUnusable(f"{report}\n{next(fitting, otherwise)} The whole log is {self.log}")

    def _ending(self) -> str:
        status = self._guard.returncode
        if status is None:
            return "stopped answering"
        number = -status if status < 0 else status - 128
        if number == signal.SIGKILL:
            return "was killed, as happens when the machine runs out of memory,"
        if number in signal.valid_signals():
            return f"ended with signal {number} ({signal.strsignal(number)})"
        return f"ended with status {status}"
