"""What a runner in the sandbox is told of a problem. No reply has a part in it."""

import ast
from functools import lru_cache
from typing import Any

from evalsite.grading.code.python import checks, syntax
from evalsite.grading.code.python.inside import rewriting
from evalsite.grading.code.python.needs import Needs, needs_of
from evalsite.grading.code.python.separable import is_separable
from evalsite.grading.code.toolchain import Problem
from evalsite.util.text import encodable

# As in NaturalCodeBench, tests see the solution's names, its imports included.
_STAR_IMPORT = 'import pytest; __import__("_solution").star_import()\n'


@lru_cache(maxsize=1024)
def script_job(problem: Problem) -> tuple[str, dict[str, Any]]:
    """The runner for a script of tests, and its job."""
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
