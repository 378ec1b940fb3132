"""A running sandboxed program: its streams, timeouts, and waiting for its end."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from evalsite.sandbox import kernel
from evalsite.sandbox.clock import is_spent
from evalsite.sandbox.limits import Watchdog
from evalsite.sandbox.types import Finished, Limits, SandboxError

_CHUNK = 2**16
_SECONDS_BETWEEN_COUNTS = 0.05


@dataclass(frozen=True)
class Running:
    """A running sandboxed program. The caller must read its streams, or it blocks on writing."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader  # with stderr
    report: asyncio.StreamReader
    _limits: Limits
    _bubblewrap: subprocess.Popen[bytes]
    _bubblewrap_process: int
    _watchdog: Watchdog

    async def finish(self) -> Finished:
        """Close stdin and wait for the program to end. Unread output counts against the limit."""
        self.stdin.close()
        output, report = await asyncio.gather(self._drain(self.stdout), self._drain(self.report))
        await kernel.until_ended(self._bubblewrap_process)
        status, watchdog = self._bubblewrap.wait(), self._watchdog
        watchdog.join()
        if isinstance(watchdog.failure, SandboxError):
            raise watchdog.failure
        if watchdog.failure:
            raise SandboxError(f"The sandbox could not be watched: {watchdog.failure}")
        if status < 0:  # nothing inside can signal bubblewrap
            raise SandboxError(f"The sandbox was ended from outside, by signal {-status}.")
        return Finished(
            exit_status=None if watchdog.exceeded else status,
            output=_head_and_tail(output, self._limits.output).decode(errors="replace"),
            report=report[: self._limits.output],
            seconds=watchdog.clock.seconds,
            exceeded=watchdog.exceeded,
        )

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but counting the program's CPU and sleep time. Kills nothing."""
        clock = self._watchdog.clock
        own, watched = clock.seconds, clock.watched

        async def count(deadline: asyncio.Timeout) -> None:
            with suppress(SandboxError):  # raised again below
                while not is_spent(seconds, clock.seconds - own, clock.watched - watched):
                    await asyncio.sleep(_SECONDS_BETWEEN_COUNTS)
            deadline.reschedule(0)

        try:
            async with asyncio.timeout(None) as deadline:
                counting = asyncio.create_task(count(deadline))
                try:
                    yield
                finally:
                    counting.cancel()
        except TimeoutError:
            is_spent(seconds, clock.seconds - own, clock.watched - watched)
            raise

    async def _drain(self, stream: asyncio.StreamReader) -> bytes:
        received = bytearray()
        while chunk := await stream.read(_CHUNK):
            received += chunk
            if len(received) > self._limits.output:
                self._watchdog.stop_for("output")
        return bytes(received)


def _head_and_tail(output: bytes, length: int) -> bytes:
    if len(output) <= length:
        return output
    gap = b"\n[...]\n"[:length]
    half = (length - len(gap)) // 2
    return output[:half] + gap + output[len(output) - half :]
