"""The two Python toolchains, and the jobs that they send to a runner in the sandbox."""

import ast
import platform
from functools import lru_cache
from typing import Any

from evalsite.core.grade import HarnessError
from evalsite.grading.code.python import checks, environment, extraction, syntax
from evalsite.grading.code.python.inside import rewriting
from evalsite.grading.code.python.separable import is_separable
from evalsite.grading.code.python.shared_names import Needs, needs_of
from evalsite.grading.code.python.trial import OWN_PYTHON, Interpreter, run_trial
from evalsite.grading.code.toolchain import Problem, Toolchain, Trial
from evalsite.sandbox import Limits
from evalsite.util.text import encodable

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
    """Runs a test script in evalsite's own Python, with the standard library only."""

    extract = staticmethod(extraction.extract)

    def declared(self) -> dict[str, Any]:
        return {"python": "3, standard library only", "memory": _PLAIN_MEMORY}

    def installed(self) -> dict[str, Any]:
        return {"python": platform.python_version()}

    def check_tests(self, problem: Problem) -> None:
        checks.require_standard_library(problem.tests, problem.name)
        checks.script_plan(problem.tests, problem.entry_point)

    def runs_apart(self, problem: Problem) -> bool:
        return script_job(problem)[0] == "apart"

    async def run(self, code: str, problem: Problem, seconds: float) -> Trial:
        runner, job = script_job(problem)
        limits = Limits(seconds, memory=_PLAIN_MEMORY)
        return await run_trial(Interpreter(OWN_PYTHON), runner, job, code, problem, limits)


class PytestPython(Toolchain):
    """Runs pytest with pinned libraries, as NaturalCodeBench does."""

    extract = staticmethod(extraction.extract)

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

    async def run(self, code: str, problem: Problem, seconds: float) -> Trial:
        _require_environment()
        job = pytest_job(problem)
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


# As in NaturalCodeBench, tests see the solution's names, its imports included.
_STAR_IMPORT = 'import pytest; __import__("_solution").star_import()\n'


@lru_cache(maxsize=1024)
def script_job(problem: Problem) -> tuple[str, dict[str, Any]]:
    """Choose the runner of a problem's test script, and build its input, which suits any reply. The
    runner is `apart` (tests and solution in two processes) or `together` (in one).
    """
    code, tests = checks.script_plan(problem.tests, problem.entry_point)
    names = {name for name, _ in tests}
    needs = needs_of(problem, code, names)
    job = _job(checks.SCRIPT, problem.tests, code, tests, needs)
    runner = "apart"
    if problem.shares_objects or not is_separable(problem, code, needs, names):
        runner = "together"
        rewriting.rewrite(ast.Module(code, []), job["followed"], lends=bool(needs.lent))
    # Compiled here, as the sandbox runs this very version of Python.
    return runner, job | {"script": checks.compiled(code), "entry_point": problem.entry_point}


def pytest_job(problem: Problem) -> dict[str, Any]:
    tests, code = checks.pytest_tests(problem.tests), syntax.statements(problem.tests)
    source = _STAR_IMPORT + problem.tests
    needs = needs_of(problem, code, {name for name, _ in tests})
    return _job(f"test_{problem.name}.py", source, code, tests, needs)


def _job(
    file: str, source: str, code: list[ast.stmt], tests: list[checks.Test], needs: Needs
) -> dict[str, Any]:
    names = [each for name, methods in tests for each in methods or [name]]
    followed = rewriting.followed(code, names)
    job = {"file": file, "source": encodable(source), "tests": tests, "followed": followed}
    return job | vars(needs)
