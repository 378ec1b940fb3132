"""The two ways to test Python."""

import platform
from typing import Any

from evalsite.core.grade import HarnessError
from evalsite.grading.code.python import checks, environment, jobs
from evalsite.grading.code.python.extraction import extract
from evalsite.grading.code.python.trial import OWN_PYTHON, Interpreter, run_trial
from evalsite.grading.code.toolchain import Problem, Toolchain, Trial
from evalsite.sandbox import Limits

_PLAIN_MEMORY, _PYTEST_MEMORY = 2**30, 2**31
_LIBRARY_SETTINGS = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "OPENCV_FOR_THREADS_NUM": "1",
    "LOKY_MAX_CPU_COUNT": "1",
    "MPLBACKEND": "Agg",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PY_IGNORE_IMPORTMISMATCH": "1",  # the tests' file is gone by the time that pytest looks again
    "HOME": "/tmp",  # libraries' caches stay out of the folder that tests look at
}
_INPUT = "1\n" * 1000  # as in NaturalCodeBench


class PlainPython(Toolchain):
    """A script of tests, run by evalsite's own Python without its packages."""

    def declared(self) -> dict[str, Any]:
        return {"python": "3, standard library only", "memory": _PLAIN_MEMORY}

    def installed(self) -> dict[str, Any]:
        return {"python": platform.python_version()}

    def check_tests(self, problem: Problem) -> None:
        checks.require_standard_library(problem.tests, problem.name)
        checks.script_plan(problem.tests, problem.entry_point)

    def extract(self, reply: str, problem: Problem) -> str | None:
        return extract(reply, problem)

    def runs_apart(self, problem: Problem) -> bool:
        return jobs.script_job(problem)[0] == "apart"

    async def run(self, code: str, problem: Problem, seconds: float) -> Trial:
        runner, job = jobs.script_job(problem)
        limits = Limits(seconds, memory=_PLAIN_MEMORY)
        return await run_trial(Interpreter(OWN_PYTHON), runner, job, code, problem, limits)


class PytestPython(Toolchain):
    """NaturalCodeBench's protocol."""

    def declared(self) -> dict[str, Any]:
        libraries = dict(environment.pins())
        return {"python": environment.PYTHON, "libraries": libraries, "memory": _PYTEST_MEMORY}

    def installed(self) -> dict[str, Any]:
        _require_environment()
        return environment.versions()

    def prepare(self) -> None:
        environment.build()

    def check_tests(self, problem: Problem) -> None:
        checks.pytest_tests(problem.tests)

    def extract(self, reply: str, problem: Problem) -> str | None:
        return extract(reply, problem)

    async def run(self, code: str, problem: Problem, seconds: float) -> Trial:
        _require_environment()
        job = jobs.pytest_job(problem)
        python = Interpreter(environment.base_python(), environment.libraries(), _LIBRARY_SETTINGS)
        # PyTorch maps far more than it uses.
        limits = Limits(seconds, memory=_PYTEST_MEMORY, limit_address_space=False)
        return await run_trial(python, "under_pytest", job, code, problem, limits, _INPUT)


def _require_environment() -> None:
    if not environment.is_built():
        raise HarnessError(
            "The Python environment with pytest and the pinned libraries has not been built. "
            "Run `evalsite prepare`."
        )
