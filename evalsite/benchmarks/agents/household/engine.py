"""The processes that run ALFWorld's games, since its engine is slow and blocks.

A game is idle while its model thinks, so each process holds several.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from evalsite.core.grade import HarnessError
from evalsite.util.cores import usable_cores
from evalsite.util.workers import Worker, WorkerEnded, WorkerError

PYTHON_VARIABLE = "EVALSITE_HOUSEHOLD_PYTHON"
MOST_WORKERS = 8
MOST_GAMES = 32
# A worker that is silent for this long is stuck, which is no fault of a model's.
_PATIENCE = 600
_SCRIPT = Path(__file__).with_name("worker.py")
_PROBE = (
    "import sys, importlib.util as u; "
    "sys.exit(not all(map(u.find_spec, ['alfworld', 'textworld', 'fast_downward'])))"
)
# The hash seed fixes the order of sets, and so of the things that an observation lists.
_VARIABLES = {"PYTHONHASHSEED": "0", "PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class RoomState:
    """What the game shows after a command."""

    text: str
    commands: list[str]  # the commands that are admissible now
    is_won: bool


def find_python() -> str:
    """The path of a Python that has ALFWorld. Raises `HarnessError` if there is none."""
    if sys.platform == "win32":
        raise HarnessError("ALFWorld needs Linux or macOS. On Windows, use WSL.")
    named = os.environ.get(PYTHON_VARIABLE)
    python = str(Path(named).expanduser()) if named else sys.executable
    try:
        probe = subprocess.run([python, "-c", _PROBE], capture_output=True, timeout=_PATIENCE)
    except (OSError, subprocess.TimeoutExpired):
        raise HarnessError(
            f"{PYTHON_VARIABLE} names no Python that can be run. Correct it, or unset it."
        ) from None
    if probe.returncode == 0:
        return python
    if named:
        raise HarnessError(
            f"The Python that {PYTHON_VARIABLE} names has no ALFWorld. Install it: "
            f"\"${PYTHON_VARIABLE}\" -m pip install 'alfworld>=0.4.2,<0.5'"
        )
    raise HarnessError(
        "ALFWorld is not installed. Install it, which needs a C++ compiler: pip install "
        f"'evalsite[household]'. Or name a Python that has it in {PYTHON_VARIABLE}."
    )


class _GameWorker(Worker):
    """An engine process that holds several games, and takes their requests in order."""

    def __init__(self, python: str) -> None:
        super().__init__("ALFWorld's process", [python, str(_SCRIPT)], _VARIABLES, _PATIENCE)
        self.games = 0
        self.failure: str | None = None
        self._turn = asyncio.Lock()
        self._exchanges: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="evalsite-household-")
        self._command = [*self._command, self._resources.enter_context(scratch)]
        await super().start()

    def send(self, episode: int, verb: str, argument: str = "") -> asyncio.Task[Any]:
        """Queue a request. The task gives its reply, or None if the process has failed."""
        exchange = asyncio.create_task(self._exchange([episode, verb, argument]))
        self._exchanges.add(exchange)
        exchange.add_done_callback(self._exchanges.discard)
        return exchange

    async def view_after(self, episode: int, verb: str, argument: str) -> RoomState:
        # Shielded, since a cancelled request would kill the process and its other games.
        if (reply := await asyncio.shield(self.send(episode, verb, argument))) is None:
            raise HarnessError(self.failure)
        return RoomState(**reply)

    async def close(self) -> None:
        self.failure = self.failure or "ALFWorld's process was ended"
        for exchange in self._exchanges:
            exchange.cancel()
        await asyncio.gather(*self._exchanges, return_exceptions=True)
        await self.end()

    async def _exchange(self, request: list[Any]) -> Any:
        try:
            async with self._turn:
                if self.failure:
                    return None
                if not self._process:
                    await self.start()
                return await self.ask(request)
        except WorkerEnded as ended:
            cause = ended.last_error_line or f"status {ended.status}"
            self.failure = f"ALFWorld's process ended ({cause})"
        except WorkerError as error:
            self.failure = str(error)
        except OSError as error:
            self.failure = f"ALFWorld's process failed: {error.strerror or error}"
        except asyncio.CancelledError:  # by `close`: a game that still waits gets a harness error
            return None
        await self.end()
        return None


@dataclass
class HouseholdGame:
    view: RoomState
    _worker: _GameWorker
    _episode: int

    async def do(self, command: str) -> bool:
        """Run a command if the game now lists it as allowed. Returns whether it was run."""
        if command not in self.view.commands:
            return False
        self.view = await self._worker.view_after(self._episode, "step", command)
        return True


class Engine:
    """A pool of ALFWorld processes, started as games need them, up to one for each core."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MOST_GAMES)
        self._workers: list[_GameWorker] = []
        self._episodes = count()

    @asynccontextmanager
    async def game(self, content: str) -> AsyncIterator[HouseholdGame]:
        """Start a fresh game from the text of its file, and end it on leaving the context."""
        async with self._places:
            worker, episode = self._least_busy(), next(self._episodes)
            worker.games += 1
            try:
                view = await worker.view_after(episode, "start", content)
                yield HouseholdGame(view, worker, episode)
            finally:
                worker.games -= 1
                worker.send(episode, "end")

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers))

    @cached_property
    def _python(self) -> str:
        return find_python()

    def _least_busy(self) -> _GameWorker:
        self._workers = [worker for worker in self._workers if not worker.failure]
        has_room = len(self._workers) < min(usable_cores(), MOST_WORKERS)
        if has_room and all(worker.games for worker in self._workers):
            self._workers.append(_GameWorker(self._python))
        return min(self._workers, key=lambda worker: worker.games)
