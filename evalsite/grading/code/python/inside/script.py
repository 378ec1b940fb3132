"""Calls the test functions and classes that a test script has defined."""

import sys

from evalsite.grading.code.python.inside.session import fail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from evalsite.grading.code.python.inside.session import Job


def run_tests(job: "Job", names: "dict[str, Any]", solution: "Mapping[str, Any]") -> None:
    """Run the job's tests. `names` is the namespace of the script, which has been executed."""
    entry_point = job["entry_point"]
    for name, methods in job["tests"]:
        test = names[name]
        if methods:
            _run_class(test, methods)
        elif name == "check" and test.__code__.co_argcount:
            if entry_point not in solution:
                fail("exception", f"The solution does not define {entry_point}.")
            _call(test, solution[entry_point])
        else:
            _call(test)


def _call(test: "Any", *arguments: object) -> None:
    result = test(*arguments)
    if type(result).__name__ == "coroutine":
        import asyncio

        asyncio.run(result)
    elif type(result).__name__ == "generator":
        list(result)


def _run_class(kind: "Any", methods: list[str]) -> None:
    if "unittest" in sys.modules and issubclass(kind, sys.modules["unittest"].TestCase):
        _run_test_case(kind, methods)
        return
    for method in methods:
        instance = kind()
        _run_hook(instance, "setup_method", method)
        _call(getattr(instance, method))
        _run_hook(instance, "teardown_method", method)


def _run_hook(instance: object, name: str, method: str) -> None:
    if hook := getattr(instance, name, None):
        hook(*[getattr(instance, method)][: hook.__code__.co_argcount - 1])


def _run_test_case(kind: "Any", methods: list[str]) -> None:
    import unittest

    errors, passed = [], []

    class Result(unittest.TestResult):
        def addSuccess(self, test: unittest.TestCase) -> None:
            passed.append(test)

        def addError(self, test: unittest.TestCase, err: "Any") -> None:
            errors.append(err[1])
            self.stop()

        addFailure = addError

        def addSubTest(self, test: unittest.TestCase, subtest: "Any", err: "Any") -> None:
            if err:
                self.addError(test, err)

    unittest.TestSuite([kind(method) for method in methods]).run(Result())
    if errors:
        raise errors[0]
    if len(passed) != len(methods):
        reason = f"Only {len(passed)} of {len(methods)} tests in {kind.__name__} ran and passed."
        fail("failed_test", reason)
