"""The processes that run ALFWorld's games, since its engine is slow and blocks.

A game is idle while its model thinks, so each process holds several.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from evalsite.core.grade import HarnessError
from evalsite.util.cores import usable_cores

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
class View:
    text: str
    commands: list[str]  # those that are admissible now
    is_won: bool


def find_python() -> str:
    """The interpreter that has the engine."""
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


class _Worker:
    def __init__(self, python: str) -> None:
        self.games = 0
        self._requests: asyncio.Queue[str] = asyncio.Queue()
        self._replies: deque[asyncio.Future[Any]] = deque()
        self._failure = "ALFWorld's process was ended"
        self.life = asyncio.create_task(self._live(python))
        self.life.add_done_callback(self._abandon_replies)

    def send(self, episode: int, verb: str, argument: str = "") -> asyncio.Future[Any]:
        """The reply is None if the process has ended. Cancelling it disturbs no other."""
        reply = asyncio.get_running_loop().create_future()
        if self.life.done():
            reply.set_result(None)
        else:
            self._replies.append(reply)
            self._requests.put_nowait(json.dumps([episode, verb, argument]) + "\n")
        return reply

    async def view_after(self, episode: int, verb: str, argument: str) -> View:
        if (reply := await self.send(episode, verb, argument)) is None:
            raise HarnessError(self._failure)
        return View(**reply)

    async def _live(self, python: str) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="evalsite-household-") as folder:
                await self._run(python, folder)
        except TimeoutError:
            self._failure = f"ALFWorld's process was silent for {_PATIENCE} s"
        except OSError as error:
            self._failure = f"ALFWorld's process failed: {error.strerror or error}"

    async def _run(self, python: str, folder: str) -> None:
        with tempfile.TemporaryFile() as complaints:
            process = await asyncio.create_subprocess_exec(
                *(python, str(_SCRIPT), folder),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                env=os.environ | _VARIABLES,
                start_new_session=True,  # so that Ctrl-C reaches only us
            )
            try:
                await self._converse(process)
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        process.kill()
                await process.wait()
            complaints.seek(0)
            said = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
        self._failure = f"ALFWorld's process ended ({said or f'status {process.returncode}'})"

    async def _converse(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        while True:
            process.stdin.write((await self._requests.get()).encode())
            async with asyncio.timeout(_PATIENCE):
                line = await process.stdout.readline()
                if not line.endswith(b"\n"):
                    await process.wait()
                    return
            if not (reply := self._replies.popleft()).cancelled():
                reply.set_result(json.loads(line))

    def _abandon_replies(self, _life: object) -> None:
        for reply in self._replies:
            if not reply.cancelled():
                reply.set_result(None)


@dataclass
class Game:
    view: View
    _worker: _Worker
    _episode: int

    async def do(self, command: str) -> bool:
        """Says whether the command was admissible. No other text reaches the engine."""
        if command not in self.view.commands:
            return False
        self.view = await self._worker.view_after(self._episode, "step", command)
        return True


class Engine:
    """It starts workers as games need them, up to one for each core."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MOST_GAMES)
        self._workers: list[_Worker] = []
        self._episodes = count()

    @asynccontextmanager
    async def game(self, content: str) -> AsyncIterator[Game]:
        """A fresh game, from the text of its file."""
        async with self._places:
            worker, episode = self._least_busy(), next(self._episodes)
            worker.games += 1
            try:
                yield Game(await worker.view_after(episode, "start", content), worker, episode)
            finally:
                worker.games -= 1
                worker.send(episode, "end")

    async def close(self) -> None:
        for worker in self._workers:
            worker.life.cancel()
        await asyncio.gather(*(worker.life for worker in self._workers), return_exceptions=True)

    @cached_property
    def _python(self) -> str:
        return find_python()

    def _least_busy(self) -> _Worker:
        self._workers = [worker for worker in self._workers if not worker.life.done()]
        has_room = len(self._workers) < min(usable_cores(), MOST_WORKERS)
        if has_room and all(worker.games for worker in self._workers):
            self._workers.append(_Worker(self._python))
        return min(self._workers, key=lambda worker: worker.games)
