"""Running math-verify in worker processes, since sympy can run for ever.

All benchmarks of a run share them. They start on first need, at most one for each core.
"""

import asyncio
import signal
import sys
from pathlib import Path

from evalsite.core.grade import as_harness_error
from evalsite.util.cores import usable_cores
from evalsite.util.workers import CannotStart, Worker, WorkerEnded, WorkerError, WorkerPool

CPU_SECONDS = 10
# A worker that is silent for this long is not being given the CPU, which is no fault of a model's.
_TIMEOUT = 600
_SCRIPT = Path(__file__).with_name("worker.py")
# The same arithmetic and the same order of sets, whatever else is installed.
_VARIABLES = {"PYTHONHASHSEED": "0", "SYMPY_GROUND_TYPES": "python", "MPMATH_NOGMPY": "1"}
_TIMED_BY_THE_CLOCK = sys.platform == "win32"

# Exit statuses that an answer can cause, with their verdicts. Any other is a harness error.
if sys.platform == "win32":
    _ENDINGS = {1: "out_of_time", 0xC00000FD: "not_an_expression"}  # the stack overflowed
else:
    _ENDINGS = {
        -signal.SIGPROF: "out_of_time",
        **dict.fromkeys([-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT], "not_an_expression"),
    }


class _MathWorker(Worker):
    def __init__(self) -> None:
        command = [sys.executable, "-P", str(_SCRIPT)]
        super().__init__("math-verify's process", command, _VARIABLES, _TIMEOUT)

    async def start(self) -> None:
        try:
            await super().start()
            await self.receive()  # "ready"
        except OSError as error:
            raise WorkerError(f"math-verify's process cannot start: {error}") from None
        except WorkerEnded as ended:
            raise CannotStart(
                f"math-verify cannot start ({ended.last_error_line or 'it gave no reason'}). "
                "Install it again: pip install --force-reinstall 'math-verify[antlr4-13-2]'"
            ) from None


_pools: dict[asyncio.AbstractEventLoop, WorkerPool[_MathWorker]] = {}


async def compare(key: str, answer: str | None) -> str:
    """Compare two LaTeX expressions in a worker. Without an answer, only parse the key.

    Returns `same`, `different`, `bad_key`, `not_an_expression` or `out_of_time`. A lone key that
    parses is `same`.
    """
    verdict = await _compare_once(key, answer)
    if verdict == "out_of_time" and _TIMED_BY_THE_CLOCK:  # which runs on while a machine is paused
        return await _compare_once(key, answer)
    return verdict


async def close() -> None:
    """End the math-verify worker processes of the running event loop."""
    if pool := _pools.pop(asyncio.get_running_loop(), None):
        await pool.close()


async def _compare_once(key: str, answer: str | None) -> str:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = WorkerPool(usable_cores(), _MathWorker)
    with as_harness_error():
        try:
            async with _pools[loop].borrow() as worker:
                return str(await worker.ask([key, answer, CPU_SECONDS]))
        except WorkerEnded as ended:
            if ended.status not in _ENDINGS:
                raise
            return _ENDINGS[ended.status]
