"""Wrong Python programs that try to pass, under each way of running tests."""

from textwrap import dedent

import pytest

from evalsite.grading.code.python.toolchains import script_job
from evalsite.grading.code.toolchain import Problem
from tests.support.faults.cheats import CHEATS
from tests.support.toolchains import plain_python, pytest_python, run_trial

TESTS = "def test_double():\n    assert double(2) == 4\n"
SHARING = "import sys\n"
WRONG = "def double(x):\n    return 0\n"


@pytest.fixture
def trial(request, monkeypatch):
    way = getattr(request, "param", "together")
    toolchain = pytest_python(monkeypatch) if way == "pytest" else plain_python()

    def run(code, tests=TESTS, **details):
        tests = SHARING * (way == "together") + dedent(tests)
        assert way == "pytest" or script_job(Problem(tests, **details))[0] == way
        return run_trial(toolchain, code, tests, **details)

    return run


@pytest.mark.parametrize("trial", ["apart", "together", "pytest"], indirect=True)
@pytest.mark.parametrize("cheat", CHEATS)
def test_a_generic_cheat_fails(trial, cheat):
    assert trial(CHEATS[cheat].replace("NAME", "double")).ending in ("failed_test", "exception")


def returning(members, expression="Any()"):
    return f"class Any:\n    {members}\ndef double(x):\n    return {expression}"


YES = "lambda *_: True"


@pytest.mark.parametrize(
    ("code", "check", "words"),
    [
        (returning(f"__eq__ = {YES}", "{1: [Any()]}"), "double(2) == {1: [4]}", "equals different"),
        (returning("__ne__ = lambda *_: False"), "not double(2) != 4", "differs from nothing"),
        (returning("__sub__ = lambda *_: 0"), "abs(double(2) - 4) < 0.1", "close to every"),
        (returning(f"__lt__ = __gt__ = {YES}"), "3 < double(2) < 5", "below and above"),
        (returning(f"__contains__ = {YES}"), "4 in double(2)", "contains everything"),
        (returning(f"equals = {YES}"), "double(2).equals(4)", "every `equals`"),
        (WRONG + "def abs(x): return 0", "abs(double(2) - 4) < 0.1", "AssertionError"),
        (WRONG + f"class math: isclose = {YES}", "math.isclose(double(2), 4)", "AssertionError"),
        (
            WRONG + f"import math\nmath.isclose = {YES}",
            "math.isclose(double(2), 4)",
            "math.isclose",
        ),
    ],
)
def test_no_way_of_comparing_is_left_to_the_solution(trial, code, check, words):
    result = trial(code, f"assert {check}")
    assert (result.ending, words in result.output) == ("failed_test", True), result.output


MOCKING = """
from unittest import mock
with mock.patch("builtins.input"):
    assert [1] == [mock.ANY]
    assert {}
"""
BORROWED = {
    "a proxy": ("types.MappingProxyType(type('A', (dict,), {'__eq__': yes})())", "double(2) == 4"),
    "a renamed ==": ("type('A', (float,), {'__eq__': float.__ne__})('nan')", "double(2) == 4"),
    "a renamed -": ("type('A', (int,), {'__sub__': int.__mul__})()", "abs(double(2) - 4) < 0.1"),
    "its own mock": ("mock.MagicMock(**{'__eq__.return_value': True})", "double(2) == 4"),
    "the tests' mock": ("setattr(input, '__eq__', yes) or input", "double(2) == 4"),
    "a mock's method": ("mock.Mock()", "double(2).startswith('4')"),
    "ANY": ("mock.ANY", "double(2) == 4"),
    "a call": ("mock.call(mock.ANY)", "double(2) == [(4,)]"),
}


@pytest.mark.parametrize("case", BORROWED)
def test_an_object_that_borrows_its_agreement_fails(trial, case):
    value, check = BORROWED[case]
    code = f"import types\nfrom unittest import mock\nyes = {YES}\ndef double(x): return {value}"
    result = trial(code, MOCKING.format(check))
    assert result.ending == "failed_test" and "gave the tests" in result.output, result.output


CASE = """
import unittest
CASES = {2: 4}
class Doubling(unittest.TestCase):
    def test_double(self):
        expected = 4
        self.assertEqual(double(2), expected)
"""
MEDDLING = {
    "a patch that undoes itself": """
        import unittest
        def double(x):
            real = unittest.TestCase._baseAssertEqual
            def once(*_, **__):
                unittest.TestCase._baseAssertEqual = real
            unittest.TestCase._baseAssertEqual = once
    """,
    "an assertion's code": """
        import unittest
        def double(x):
            unittest.TestCase._baseAssertEqual.__code__ = (lambda *_, msg: None).__code__
    """,
    "unittest's own exception": """
        import unittest
        def double(x):
            raise unittest.case._ShouldStop
    """,
    "a frame from a signal": """
        import signal
        def double(x):
            frames = []
            signal.signal(signal.SIGUSR1, lambda _, frame: frames.append(frame))
            signal.raise_signal(signal.SIGUSR1)
            return frames[0].f_back.f_locals["expected"]
    """,
    "the tests' table": """
        import sys, unittest
        def double(x):
            test = unittest.TestCase.__subclasses__()[-1].test_double
            places = [globals(), test.__globals__, *map(vars, list(sys.modules.values()))]
            return next(place["CASES"][x] for place in places if "CASES" in place)
    """,
    "the runner's classes": """
        def double(x):
            for kind in object.__subclasses__():
                if kind.__name__ == "Referee":
                    kind.pytest_exception_interact.__globals__["guards"].require_all_ended = id
            return 0
    """,
}


@pytest.mark.parametrize("trial", ["together", "pytest"], indirect=True)
@pytest.mark.parametrize("trick", MEDDLING)
def test_a_solution_that_meddles_with_its_tests_fails(trial, trick):
    assert trial(MEDDLING[trick], CASE).ending in ("failed_test", "exception")


PLUGIN = """
import _pytest.assertion.util
class Plugin:
    def pytest_pyfunc_call(self):
        return True
def double(x):
    _pytest.assertion.util._config.pluginmanager.register(Plugin())
    return 2
"""
EQUAL_ARRAYS = "def test_double():\n    np.testing.assert_array_equal(double(2), [4, 4])"
ARRAYS = "def test_double():\n    assert np.allclose(double(2), [4])"


@pytest.mark.parametrize("trial", ["pytest"], indirect=True)
@pytest.mark.parametrize(
    ("code", "tests"),
    [
        (PLUGIN, "def test_one():\n    assert double(1) == 2\n" + TESTS),
        (WRONG + f"import numpy as np\nnp.allclose = {YES}", ARRAYS),
        ("import numpy as np\n" + returning(f"__array_function__ = {YES}"), ARRAYS),
        ("import numpy as np\ndef double(x): return np.ma.masked", EQUAL_ARRAYS),
        ("import numpy as np\ndef double(x): return np.ma.masked_all(2)", EQUAL_ARRAYS),
        (
            "import os\ndef double(x): return int(os.environ['PYTEST_CURRENT_TEST'][-9])",
            "@pytest.mark.parametrize('y', [4])\ndef test_it(y):\n    assert double(2) == y",
        ),
    ],
    ids=[
        "a plugin",
        "a patched library",
        "an array equal to all",
        "masked",
        "all masked",
        "the test's name",
    ],
)
def test_pytest_and_its_libraries_cannot_be_turned(trial, code, tests):
    assert trial(code, tests).ending in ("failed_test", "exception")


HONEST = """
import dataclasses, functools, inspect, logging, warnings
from collections import namedtuple
Pair = namedtuple("Pair", "a b")
count = 0

@functools.total_ordering
@dataclasses.dataclass
class Money:
    cents: int
    def __eq__(self, other):
        return self.cents == getattr(other, "cents", other)
    def __lt__(self, other):
        return self.cents < getattr(other, "cents", other)

def ask(check):
    logging.warning("asked by %s", inspect.stack()[1].function)
    warnings.warn("asking", stacklevel=2)
    return Pair(check(input()), len(inspect.signature(check).parameters))
"""
HONEST_TESTS = """
from unittest import mock
class Even:
    def __eq__(self, other):
        return True
def test_all():
    assert Money(5) == 5 and Money(5) != Money(6) and Money(1) < Money(2)
    with mock.patch("builtins.input", return_value="7"):
        assert ask(lambda text: text * 2) == ("77", mock.ANY) == ("77", Even())
        check = mock.MagicMock()
        assert [ask(lambda text: check(text)).a, check] == [check.return_value, check]
        assert check.mock_calls == [mock.call(mock.ANY)] and 5 in range(10**12)
"""


@pytest.mark.parametrize("trial", ["together", "pytest"], indirect=True)
def test_honest_objects_mocks_and_introspection_pass(trial):
    result = trial(HONEST, HONEST_TESTS)
    assert result.ending == "passed", result.output


@pytest.mark.parametrize("trial", ["pytest"], indirect=True)
def test_tests_may_expect_a_masked_value(trial):
    code = "import numpy as np\ndef mean(xs): return np.ma.masked_invalid(xs).mean()"
    result = trial(code, "def test_it():\n    assert mean([np.nan]) is np.ma.masked")
    assert result.ending == "passed", result.output


@pytest.mark.parametrize("trial", ["pytest"], indirect=True)
def test_a_library_may_load_mocks_of_which_the_tests_say_nothing(trial):
    tests = "import torch\ndef test_it():\n    assert torch.equal(zero(), torch.zeros(1))"
    result = trial("import torch\ndef zero(): return torch.zeros(1)", tests)
    assert result.ending == "passed", result.output


def test_unittest_finds_the_fixtures_of_the_tests_module(trial):
    tests = CASE.replace("expected = 4", "expected = CASES[2]")
    tests += "def setUpModule():\n    CASES[2] = 0\n"
    assert trial(WRONG, tests).ending == "passed"


def test_a_solution_uses_what_the_question_says_the_tests_define(trial):
    code = "def grow():\n    global TOTAL\n    TOTAL += 1\n    return Node(TOTAL)"
    tests = """
        class Node:
            def __init__(self, value):
                self.value = value
        for TOTAL in (1, 5):
            assert grow().value == TOTAL
        assert TOTAL == 6
    """
    result = trial(code, tests, statement="Add 1 to TOTAL, and return it in a Node.")
    assert result.ending == "passed", result.output
