"""Worker processes for math-verify, since sympy can run for ever and a thread cannot be stopped.

All benchmarks of a run share them. They start on first need, at most one for each core.
"""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

from evalsite.core.grade import HarnessError
from evalsite.util.cores import usable_cores

CPU_SECONDS = 10
# A worker that is silent for this long is not being given the CPU, which is no fault of a model's.
_PATIENCE = 600
_SCRIPT = Path(__file__).with_name("worker.py")
# The same arithmetic and the same order of sets, whatever else is installed.
_VARIABLES = {"PYTHONHASHSEED": "0", "SYMPY_GROUND_TYPES": "python", "MPMATH_NOGMPY": "1"}
_TIMED_BY_THE_CLOCK = sys.platform == "win32"

# How a worker ends by what it was given. Any other ending is somebody else's doing.
if sys.platform == "win32":
    _ENDINGS = {1: "out_of_time", 0xC00000FD: "not_an_expression"}  # the stack overflowed
else:
    _ENDINGS = {
        -signal.SIGPROF: "out_of_time",
        **dict.fromkeys([-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT], "not_an_expression"),
    }


class _Pool:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(usable_cores())
        self._living: set[Process] = set()
        self._idle: list[Process] = []
        self._cannot_start: str | None = None

    async def compare(self, key: str, answer: str | None) -> str:
        async with self._places:
            worker = self._idle.pop() if self._idle else await self._start()
            verdict = await self._next_line(worker, json.dumps([key, answer, CPU_SECONDS]) + "\n")
            if verdict:
                self._idle.append(worker)
                return verdict
        if worker.returncode in _ENDINGS:
            return _ENDINGS[worker.returncode]
        raise HarnessError(f"math-verify's process ended with status {worker.returncode}")

    async def close(self) -> None:
        await asyncio.gather(*map(self._end, list(self._living)))

    async def _start(self) -> Process:
        if self._cannot_start is None:
            try:
                worker = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", str(_SCRIPT)),
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=PIPE,
                    env=os.environ | _VARIABLES,
                    start_new_session=True,  # so that Ctrl-C reaches only us
                )
            except OSError as error:
                raise HarnessError(f"math-verify's process cannot start: {error}") from None
            self._living.add(worker)
            if await self._next_line(worker) == "ready":
                return worker
            _, said = await worker.communicate()
            self._cannot_start = said.decode(errors="replace").strip().rpartition("\n")[2]
        raise HarnessError(
            f"math-verify cannot start ({self._cannot_start or 'it gave no reason'}). "
            "Install it again: pip install --force-reinstall 'math-verify[antlr4-13-2]'"
        )

    async def _next_line(self, worker: Process, request: str = "") -> str:
        """What the worker says next. If that is nothing, the worker is gone."""
        assert worker.stdin and worker.stdout
        line = b""
        try:
            async with asyncio.timeout(_PATIENCE):
                worker.stdin.write(request.encode())
                if not (line := await worker.stdout.readline()):
                    await worker.wait()
        except TimeoutError:
            raise HarnessError(f"math-verify's process was silent for {_PATIENCE} s") from None
        finally:
            if not line:
                await self._end(worker)
        return line.decode().strip()

    async def _end(self, worker: Process) -> None:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()
        self._living.discard(worker)


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


async def compare(key: str, answer: str | None) -> str:
    """`same`, `different`, `bad_key`, `not_an_expression` or `out_of_time`.

    Without an answer the key is only read, and one that can be read is the `same`.
    """
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = _Pool()
    verdict = await _pools[loop].compare(key, answer)
    if verdict == "out_of_time" and _TIMED_BY_THE_CLOCK:  # which runs on while a machine is paused
        return await _pools[loop].compare(key, answer)
    return verdict


async def close() -> None:
    if pool := _pools.pop(asyncio.get_running_loop(), None):
        await pool.close()
