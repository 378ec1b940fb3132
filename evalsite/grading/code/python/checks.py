"""Finding and validating a problem's Python tests from their source, without running them."""

import ast
import sys
import warnings
from types import CodeType
from typing import TypeGuard

from evalsite.core.grade import HarnessError
from evalsite.grading.code.python import syntax

SCRIPT = "tests.py"

# The name of a test function or class, and the class's test methods.
Test = tuple[str, list[str]]


def pytest_tests(source: str) -> list[Test]:
    """The test functions and methods that pytest must run. Raises `HarnessError` if none."""
    code = _parse(source)
    compiled(code)  # only compiling finds some errors
    tests = _tests(code)
    if not tests:
        raise HarnessError(
            "The tests hold no test_* function and no Test* class with test methods."
        )
    return list(tests.values())


def script_plan(source: str, entry_point: str | None) -> tuple[list[ast.stmt], list[Test]]:
    """Split a test script into the statements to execute and the tests to call afterwards.

    Raises `HarnessError` if it checks nothing, or has checks that would never run.
    """
    code = [statement for statement in _parse(source) if not _starts_unittest(statement)]
    running = [statement for statement in code if not syntax.is_main_guard(statement)]
    tests = {
        node: test
        for node, test in _tests(running).items()
        if not (isinstance(node, syntax.FUNCTIONS) and _takes_arguments(node))
    }
    check = {node.name: node for node in running if isinstance(node, syntax.FUNCTIONS)}.get("check")
    if check and check not in _reached(running, list(tests)):
        if _takes_arguments(check) and not entry_point:
            raise HarnessError(
                "The tests define check(), but nothing calls it. "
                "Call it at their end, or name the function to check as entry_point."
            )
        tests[check] = (check.name, [])
    _require_that_checks_run(code, _reached(running, list(tests)), list(tests))
    compiled(code)  # only compiling finds some errors
    return running, list(tests.values())


def require_standard_library(source: str, solution: str) -> None:
    for node in _parse(source):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        for name in names:
            if name.partition(".")[0] not in (*sys.stdlib_module_names, solution):
                raise HarnessError(
                    f"The tests import {name}, which is not in the standard library. "
                    'Remove that, or set toolchain = "pytest".'
                )


def _require_that_checks_run(
    code: list[ast.stmt], reached: list[ast.stmt], tests: list[ast.stmt]
) -> None:
    guards = [statement for statement in code if syntax.is_main_guard(statement)]
    called, called_in_guards = syntax.used(reached), syntax.used(guards)
    idle = guards + [
        node
        for node in code
        if isinstance(node, syntax.DEFINITIONS) and node not in reached
        if node.name.lower().startswith("test") or node.name in called_in_guards
    ]
    idle += [
        node
        for statement in reached
        if not isinstance(statement, ast.ClassDef)
        for node in ast.walk(statement)
        if isinstance(node, syntax.FUNCTIONS) and node not in tests
        if node.name not in called and not node.decorator_list
        if node.name.startswith(("test", "check"))
    ]
    if unrun := next(filter(_checks, idle), None):
        raise HarnessError(
            f"The checks from line {unrun.lineno} of the tests would never run. A test function "
            'stands at the top level and takes no arguments; `if __name__ == "__main__"` is false.'
        )
    if not tests and not any(map(_checks, reached)):
        raise HarnessError("The tests check nothing: they run no assert, raise or test function.")


def _parse(source: str) -> list[ast.stmt]:
    try:
        return syntax.parse(source).body
    except SyntaxError as error:
        raise _invalid(error) from error


def _invalid(error: SyntaxError) -> HarnessError:
    return HarnessError(f"The tests are not valid Python: {error.msg} in line {error.lineno}.")


def _tests(code: list[ast.stmt]) -> dict[ast.stmt, Test]:
    latest = {node.name: node for node in code if isinstance(node, syntax.DEFINITIONS)}
    methods: dict[str, list[str]] = {}
    cases = set()
    tests: dict[ast.stmt, Test] = {}
    for name, node in latest.items():
        if not isinstance(node, ast.ClassDef):
            if _is_test_function(node):
                tests[node] = (name, [])
            continue
        bases = [ast.unparse(base) for base in node.bases]
        inherited = [method for base in bases for method in methods.get(base, [])]
        own = [part.name for part in node.body if _is_test_function(part)]
        methods[name] = list(dict.fromkeys(inherited + own))
        if any(base.endswith("TestCase") or base in cases for base in bases):
            cases.add(name)
        if methods[name] and (name in cases or name.startswith("Test")):
            tests[node] = (name, methods[name])
    return tests


def _is_test_function(node: ast.stmt) -> TypeGuard[ast.FunctionDef | ast.AsyncFunctionDef]:
    return (
        isinstance(node, syntax.FUNCTIONS)
        and node.name.startswith("test")
        and not any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)
    )


def _takes_arguments(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    # A decorator, such as mock.patch, may supply them.
    required = len(function.args.posonlyargs + function.args.args) - len(function.args.defaults)
    return required > 0 and not function.decorator_list


def _starts_unittest(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("unittest"), "main"))):
            return True
    return False


def _reached(code: list[ast.stmt], tests: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that run directly or as tests, and the definitions that they refer to."""
    waiting = [node for node in code if isinstance(node, syntax.DEFINITIONS) and node not in tests]
    found = [node for node in code if node not in waiting]
    new = found
    while waiting and (names := syntax.used(new)):
        new = [node for node in waiting if node.name in names]
        waiting = [node for node in waiting if node.name not in names]
        found = found + new
    return found


def _checks(statement: ast.stmt) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or (isinstance(node, ast.Attribute) and node.attr.startswith("assert"))
        for node in ast.walk(statement)
    )


def compiled(code: list[ast.stmt]) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        try:
            return compile(ast.Module(code, []), SCRIPT, "exec", dont_inherit=True, optimize=0)
        except SyntaxError as error:
            raise _invalid(error) from error
