"""Worker processes for work that blocks or may never end, since a thread cannot be stopped.

A worker reads one JSON request a line and writes one JSON reply a line. Its script must exit when
its input closes, so that it cannot outlive evalsite.
"""

import asyncio
import json
import os
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any, Generic, Protocol, TypeVar

from evalsite.errors import EvalsiteError

LONGEST_REPLY = 16 * 2**20  # bytes


class WorkerError(EvalsiteError):
    """A worker failed, and its process is gone."""


class WorkerEnded(WorkerError):
    """A worker's process exited instead of replying."""

    def __init__(self, name: str, status: int, stderr: bytes) -> None:
        super().__init__(f"{name} ended with status {status}")
        self.status = status
        self.last_error_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]


class ReplyTooLong(WorkerError):
    """A worker's reply exceeded `LONGEST_REPLY`."""


class CannotStart(WorkerError):
    """A worker failed to start for a lasting reason, so its pool tries no other."""


class Worker:
    """A child process that answers one request at a time.

    `name` is the subject of error messages, `variables` are added to the environment, and
    `timeout` is the longest wait for a reply, in seconds. A subclass may extend `start` with a
    handshake.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        variables: Mapping[str, str] = {},
        timeout: float | None = None,
    ) -> None:
        self._name = name
        self._command = command
        self._variables = variables
        self._timeout = timeout
        self._process: Process | None = None
        self._resources = ExitStack()

    async def start(self) -> None:
        # A file, since a pipe that nobody reads would fill up and block the worker.
        self._stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = await asyncio.create_subprocess_exec(
            *self._command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=self._stderr,
            env={**os.environ, **self._variables},
            limit=LONGEST_REPLY,
            start_new_session=True,  # so that Ctrl-C reaches only evalsite
        )

    async def ask(self, request: Any) -> Any:
        """Send a request and return its reply. Any exception while waiting kills the process."""
        assert self._process and self._process.stdin
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        return await self.receive()

    async def receive(self) -> Any:
        """The worker's next reply. Any exception, cancellation included, kills the process."""
        assert self._process
        try:
            return json.loads(await self._read_line(self._process))
        except BaseException:
            self._kill()
            await self._process.communicate()  # unread output would block `wait`
            raise

    async def end(self) -> None:
        """Kill the process, if it still runs, and free what it held."""
        with self._resources:
            self._kill()
            if self._process:
                await self._process.wait()

    async def _read_line(self, process: Process) -> bytes:
        assert process.stdout
        try:
            async with asyncio.timeout(self._timeout):
                with suppress(asyncio.IncompleteReadError):
                    return await process.stdout.readuntil()
                status = await process.wait()
        except TimeoutError:
            raise WorkerError(f"{self._name} was silent for {self._timeout} s") from None
        except asyncio.LimitOverrunError:
            raise ReplyTooLong(f"{self._name} sent too long a reply") from None
        stderr = b""
        if not self._stderr.closed:  # `end` may have been called meanwhile
            self._stderr.seek(0)
            stderr = self._stderr.read()
        raise WorkerEnded(self._name, status, stderr)

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()


class Poolable(Protocol):
    """The two methods that `WorkerPool` needs of a worker. `end` may be called more than once."""

    async def start(self) -> None: ...

    async def end(self) -> None: ...


WorkerT = TypeVar("WorkerT", bound=Poolable)


class WorkerPool(Generic[WorkerT]):
    """Up to `size` workers, each made by `new_worker` and started when it is first needed."""

    def __init__(self, size: int, new_worker: Callable[[], WorkerT]) -> None:
        self._size = size
        self._new_worker = new_worker
        self._places = asyncio.Semaphore(size)
        self._living: set[WorkerT] = set()
        self._idle: list[WorkerT] = []
        self._cannot_start: str | None = None

    @asynccontextmanager
    async def borrow(self, *, fresh: bool = False) -> AsyncIterator[WorkerT]:
        """Lend one worker exclusively: a newly started one, if `fresh`.

        If the block raises, the worker is ended, and a later call starts its replacement.
        """
        async with self._places:
            worker = self._idle.pop() if self._idle and not fresh else await self._start()
            try:
                yield worker
            except BaseException:
                await self._end(worker)
                raise
            self._idle.append(worker)

    async def close(self) -> None:
        """End all workers, busy ones too."""
        self._idle.clear()
        await asyncio.gather(*map(self._end, list(self._living)))

    async def _start(self) -> WorkerT:
        if self._cannot_start is not None:
            raise CannotStart(self._cannot_start)
        if self._idle and len(self._living) >= self._size:
            await self._end(self._idle.pop())
        self._living.add(worker := self._new_worker())
        try:
            await worker.start()
        except BaseException as error:
            if isinstance(error, CannotStart):
                self._cannot_start = str(error)
            await self._end(worker)
            raise
        return worker

    async def _end(self, worker: WorkerT) -> None:
        self._living.discard(worker)
        await worker.end()
