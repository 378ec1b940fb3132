"""Running code tests: one per core, each distinct program once, reference solutions cached."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from evalsite.core.grade import HarnessError
from evalsite.core.hashing import digest, sha256
from evalsite.grading.code.toolchain import Problem, Toolchain, Trial, read_fixtures
from evalsite.sandbox import SandboxError, check_sandbox
from evalsite.util.cache import cache_folder
from evalsite.util.cores import usable_cores
from evalsite.util.files import write_whole

CODE_VERSION = 2  # raise it with any change that can alter a verdict
SHORTEST_LIMIT = 10.0
TIMES_THE_REFERENCE = 10
REFERENCE_LIMIT = 120.0

# Shared by all benchmarks of a run: more programs than cores would only take more memory.
_cores: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


class Tester:
    """Runs programs against their tests with one toolchain, and each distinct program only once."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain
        self._trials: dict[str, asyncio.Task[Trial]] = {}

    def check_ready(self) -> None:
        """Raise `HarnessError` if the sandbox or the toolchain is unusable on this machine."""
        if isinstance(self._environment, HarnessError):
            raise HarnessError(str(self._environment))

    async def test(self, code: str, problem: Problem, reference: Trial | None) -> Trial:
        """Test a model's code, with a time limit set by the `reference` solution's run time."""
        limit = max(SHORTEST_LIMIT, TIMES_THE_REFERENCE * reference.seconds if reference else 0)
        if reference and reference.shares_objects:
            problem = replace(problem, shares_objects=True)
        return await self._once(self._key(code, problem), lambda: self._run(code, problem, limit))

    async def test_reference(self, code: str, problem: Problem) -> Trial:
        """Test a reference solution. The result is cached on disk for this environment."""
        key = self._key(code, problem)
        return await self._once(f"reference {key}", lambda: self._run_reference(key, code, problem))

    async def close(self) -> None:
        trials, self._trials = self._trials.values(), {}
        for trial in trials:
            trial.cancel()
        await asyncio.gather(*trials, return_exceptions=True)

    @cached_property
    def _environment(self) -> str | HarnessError:
        try:
            check_sandbox()
            return digest([CODE_VERSION, self.toolchain.declared(), self.toolchain.installed()])
        except (SandboxError, HarnessError) as error:
            return HarnessError(str(error))

    def _key(self, code: str, problem: Problem) -> str:
        self.check_ready()
        files = problem.fixtures and fingerprint_files(problem.fixtures)
        return digest([self._environment, code, asdict(replace(problem, fixtures=None)), files])

    async def _once(self, key: str, start: Callable[[], Coroutine[Any, Any, Trial]]) -> Trial:
        if key not in self._trials:
            self._trials[key] = asyncio.create_task(start())
        return await asyncio.shield(self._trials[key])

    async def _run_reference(self, key: str, code: str, problem: Problem) -> Trial:
        file = cache_folder() / "references" / f"{key}.json"
        with suppress(OSError, ValueError, TypeError):  # absent or damaged
            return Trial(**json.loads(file.read_bytes()))
        trial = await self._run(code, problem, REFERENCE_LIMIT)
        if trial.ending != "passed":
            # Leaving a problem out changes the protocol, which one unlucky run should not do.
            trial = await self._run(code, problem, REFERENCE_LIMIT)
        if trial.ending != "passed" and self.toolchain.runs_apart(problem):
            shared = await self._run(code, replace(problem, shares_objects=True), REFERENCE_LIMIT)
            trial = replace(shared, shares_objects=True)
        if trial.ending != "time_limit":  # which a faster machine with this cache may not meet
            write_whole(file, json.dumps(asdict(trial)).encode())
        return trial

    async def _run(self, code: str, problem: Problem, seconds: float) -> Trial:
        cores = _cores.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(usable_cores()))
        async with cores:
            return await self.toolchain.run(code, problem, seconds)


def fingerprint_files(folder: Path) -> str:
    """Hash of the names and contents of all files in a folder."""
    return digest({path: sha256(content) for path, content in read_fixtures(folder).items()})
