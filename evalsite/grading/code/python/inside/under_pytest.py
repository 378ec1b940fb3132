"""Runs pytest on a file of tests that star-imports the solution.

The file is on disk only before the solution is loaded, and again to explain a failure.
"""

import re
import sys
import unittest  # noqa: F401  (loaded now, so that it is watched)
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import _pytest.assertion.rewrite
import _pytest.runner
import pytest

from evalsite.grading.code.python.inside import guards, session
from evalsite.grading.code.python.inside.rewriting import rewrite

if TYPE_CHECKING:
    from evalsite.grading.code.python.inside.session import Job

# With these names a module steers pytest. The solution's do not reach the tests' module.
STEERING = re.compile(r"__.*|pytest(mark|_.*)?|(setup|teardown)_?(module|function)", re.IGNORECASE)
UNUSED_PLUGINS = ("cacheprovider", "doctest", "faulthandler", "junitxml", "nose", "pastebin")


class Referee:
    """A pytest plugin that lets only the problem's own tests run, and records how each ends."""

    def __init__(self, job: "Job") -> None:
        self.tests: dict[str, list[str]] = dict(job["tests"])
        self.waiting: set[str] = set()
        self.passed: set[tuple[str, ...]] = set()
        self.ending: str | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: object, name: str) -> list[object] | None:
        return [] if isinstance(collector, pytest.Module) and name not in self.tests else None

    def pytest_collection_finish(self, session: Any) -> None:
        self.waiting = {item.nodeid for item in session.items}
        guards.watch_classes({item.cls for item in session.items} - {None})
        if not {"__name__", "pickle", _file().stem} & _job["words"]:
            sys.modules.pop(_file().stem, None)

    def pytest_exception_interact(self, call: Any) -> None:
        error = call.excinfo.value
        failed = isinstance(error, pytest.fail.Exception)
        self.ending = self.ending or ("failed_test" if failed else session.ending_of(error))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        if call.excinfo:
            guards.raised()
            with suppress(OSError):
                _file().write_text(_job["source"], encoding="utf-8")
        report = (yield).get_result()
        if report.when == "call" and report.passed and not hasattr(report, "wasxfail"):
            self.waiting.discard(item.nodeid)
            self.passed.add((*([item.parent.name] if item.cls else []), item.originalname))

    def pytest_sessionfinish(self) -> None:
        if not self.ending:
            guards.verify()  # no later, as pytest changes its own classes when it winds down

    def missing(self) -> list[str]:
        expected = [
            (name, method) if method else (name,)
            for name, methods in self.tests.items()
            for method in methods or [""]
        ]
        return ["::".join(test) for test in expected if test not in self.passed] or sorted(
            self.waiting
        )


_job: "Job" = {}


def prepare() -> Callable[["Job"], None]:
    return _run


def _run(job: "Job") -> None:
    _job.update(job, path=Path(job["file"]).absolute())
    _file().write_text(job["source"], encoding="utf-8")
    door = sys.modules["_solution"] = ModuleType("_solution")
    vars(door)["star_import"] = _star_import
    _adapt_pytest()
    referee = Referee(job)
    options = ["-s", "-x", "-qq", "-rN", "--tb=short", "--disable-warnings", "--noconftest"]
    options += ["-c", "/dev/null", "--rootdir=.", "--import-mode=append"]
    options += [*(f"-pno:{name}" for name in UNUSED_PLUGINS)]
    status = pytest.main([*options, job["file"]], plugins=[referee])
    if referee.ending:
        session.fail(referee.ending)
    if missing := referee.missing():
        session.fail("failed_test", f"{missing[0]} was skipped, or did not finish.")
    if status != 0:
        session.fail("failed_test")
    guards.require_all_ended()


def _file() -> Path:
    path: Path = _job["path"]
    return path


def _adapt_pytest() -> None:
    rewrite_asserts = _pytest.assertion.rewrite.rewrite_asserts

    def rewrite_tests(module: Any, *arguments: Any) -> None:
        _pytest.assertion.rewrite.rewrite_asserts = rewrite_asserts
        rewrite_asserts(module, *arguments)  # first, so that its messages show the tests as written
        rewrite(module, _job["followed"], lends=False)

    vars(_pytest.assertion.rewrite)["rewrite_asserts"] = rewrite_tests
    # It would put the test's parameters, the expected value among them, in a variable.
    vars(_pytest.runner)["_update_current_test_var"] = lambda *_: None


def _star_import() -> None:
    """Load the solution into the tests' module, and delete the tests' file."""
    del sys.modules["_solution"]
    _file().unlink()  # pytest has read it, since its first line calls this
    tests = sys.modules.pop(_file().stem)
    session.attempt(lambda _: _load_into(vars(tests)), _job)
    sys.modules[_file().stem] = tests


def _load_into(tests: dict[str, Any]) -> None:
    guards.begin(_job, str(_file()))
    names = vars(session.load_solution(session.compile_solution(), pytest=pytest, sys=sys))
    public = names.get("__all__", [name for name in names if not name.startswith("_")])
    for name in map(str.__str__, public):
        value = names[name]
        if guards.is_offered(name) and not STEERING.fullmatch(name) and not _is_fixture(value):
            tests[name] = guards.offered(name, value)
    guards.join(tests, names, live=False)


def _is_fixture(value: object) -> bool:
    return type(value) is type(_is_fixture) and hasattr(value, "_pytestfixturefunction")
