"""Tests on plain data, which run in another process than the solution."""

from textwrap import dedent

import pytest

from evalsite.grading.code.python.toolchains import script_job
from evalsite.grading.code.toolchain import Problem
from tests.support.toolchains import humaneval_rows, plain_python, run_trial


def runner_of(tests, **details):
    return script_job(Problem(dedent(tests), **details))[0]


def apart(code, tests, seconds=30, **details):
    assert runner_of(tests, **details) == "apart"
    return run_trial(plain_python(), code, tests, seconds, **details)


RIGHT = {
    "values": (
        "def same(x): return x",
        r"""
        import math
        from collections import Counter, OrderedDict, defaultdict, deque
        from datetime import date, datetime, timedelta, timezone
        from decimal import Decimal
        from fractions import Fraction
        for x in [
            None, True, -7**9000, -0.0, 0.1, math.inf, 2j, "", "汉\ud83d\ude00 \n", b"\0", (), (1,),
            [], {1: {2}}, frozenset([(1, 2)]), bytearray(b"a"), range(1, 9, 2), [*range(-50, 50)],
            [True] * 30, Counter("aab"), OrderedDict(b=1, a=2), defaultdict(None, a=[1]),
            deque([1], 3), Decimal("1.50"), Fraction(1, 3), date(2020, 2, 29), timedelta(-1, 5),
            datetime(2020, 1, 1, 5, tzinfo=timezone.utc), {1: 2}.items(), [0.5] * 30,
            [math.nan] * 30, [*range(5000), None, *[False] * 5000], [float("nan")],
        ]:
            assert same(x) == x and type(same(x)) == type(x)
            assert type(x) == int or repr(same(x)) == repr(x)
        """,
    ),
    "made in the solution": (
        """
        import collections as c, enum, fractions, math
        class Level(enum.IntEnum):
            LOW = 1
        def make():
            return [c.Counter("aab"), c.defaultdict(lambda: 7), c.namedtuple("P", "x y")(1, 2),
                Level.LOW, fractions.Fraction(1, 2), {1: 2}.keys(), c.UserList([1]), [math.nan],
                float("nan"), c.deque([1])]
        def area(point):
            return point.x * point.y
        """,
        """
        counts, defaults, point, level, half, keys, wrapped, nans, nan, queue = make()
        assert counts == {"a": 2, "b": 1} and counts["z"] == 0 and defaults["z"] == 7
        assert point == (1, 2) and repr(point) == "P(x=1, y=2)"
        assert (level, half, keys, wrapped) == (1, 0.5, {1}, [1]) and isinstance(level, int)
        assert nans == [math.nan] and math.isnan(nan) and queue != [1]
        assert area(point) == 2
        """,
    ),
    "generators": (
        """
        def naturals():
            n = 0
            while True:
                yield (n := n + 1)
        def doubled(xs): return map(lambda x: 2 * x, xs)
        """,
        """
        from itertools import islice
        assert list(islice(naturals(), 3)) == [1, 2, 3] and 5 in naturals()
        assert next(doubled([4])) == 8 and list(doubled("a")) == ["aa"]
        assert doubled([1]) != [2]
        """,
    ),
    "changed in place": (
        """
        def tidy(rows, seen):
            for row in rows:
                row.sort()
            seen["rows"] = rows
            rows.append(rows)
            raise KeyError("late")
        def size(table): return len(table)
        """,
        """
        first, seen = [2, 1], {}
        rows = [first, first]
        try:
            tidy(rows, seen)
        except KeyError as error:
            assert str(error) == "'late'"
        assert first == [1, 2] and seen["rows"][2][2][1] == first
        for key in seen:
            assert size(seen) == 1
        """,
    ),
    "expected exceptions": (
        """
        import json
        class Refused(ValueError):
            def __init__(self, code, why): super().__init__(f"{code}: {why}")
        def fail(how):
            [lambda: 1 / 0, lambda: json.loads(""), lambda: open("absent"), exit][how]()
        def refuse(): raise Refused(4, "no")
        """,
        """
        import json, unittest
        class Failing(unittest.TestCase):
            def test_all(self):
                kinds = ZeroDivisionError, json.JSONDecodeError, FileNotFoundError, SystemExit
                for how in range(4):
                    self.assertRaises(kinds[how], fail, how)
                with self.assertRaisesRegex(ValueError, "^4: no$"):
                    refuse()
        """,
    ),
    "other objects": (
        """
        from dataclasses import dataclass
        @dataclass
        class Node:
            value: int
            rest: object
        def link(xs): return Node(xs[0], link(xs[1:])) if xs else None
        def unlink(node): return [node.value, *unlink(node.rest)] if node else []
        """,
        """
        assert unlink(link([1, 2])) == [1, 2] and link([1]) == link([1]) != link([2])
        """,
    ),
    "deep": (
        "def wrap(x): return [x]",
        """
        x = 0
        for _ in range(3000):
            x = (x,)
        assert len(wrap(x)) == 1
        """,
    ),
    "named like a parameter": (
        "def add(a, b): return a + b",
        "def check(add):\n    assert add(1, 2) == 3\ncheck(add)",
    ),
    "with more than data": (
        """
        import collections
        class Forgiving(dict):
            def __missing__(self, key): return self[key.lower()]
        def table(): return Forgiving(a=1)
        def span(): return collections.namedtuple("Span", "start stop")(1, 2)
        def keys(): return collections.OrderedDict(a=1).keys()
        """,
        "assert table()['A'] == span().start == 1 and keys() == {'a'}",
    ),
    "imported": ("def add(a, b): return a + b", "from solution import add\nassert add(1, 2) == 3"),
}


@pytest.mark.parametrize("case", RIGHT)
def test_right_solutions_pass(case):
    result = apart(*RIGHT[case])
    assert result.ending == "passed", result.output


def test_output_and_frames_of_both_processes_come_in_order():
    result = apart("def f(x):\n    print('in', x)\n    return 1 / x", "print('out')\nassert f(0)")
    assert result.output.split("\n") == [
        *("out", "in 0", ""),
        *('  File "tests.py", line 2, in <module>', "    assert f(0)"),
        *('  File "solution.py", line 3, in f', "    return 1 / x"),
        "ZeroDivisionError: division by zero",
    ]


def test_passing_data_is_not_the_solutions_time():
    tests = "xs = list(range(20_000))\nfor n in range(80):\n    assert at(xs, n) == n"
    assert apart("def at(xs, n): return xs[n]", tests, seconds=0.6).ending == "passed"


def test_a_large_result_crosses():
    tests = "assert fill(True, 10**7).count(True) == 10**7"
    assert apart("def fill(x, n): return [x] * n", tests).ending == "passed"


def test_the_copy_of_a_result_is_not_the_solutions_memory(monkeypatch):
    monkeypatch.setattr("evalsite.grading.code.python.toolchains._PLAIN_MEMORY", 2**27)
    code = "def fill(n): return [0.5] * n"
    assert apart(code, "assert len(fill(4 * 10**6)) == 4 * 10**6").ending == "passed"
    assert apart(code, "assert len(fill(3 * 10**7)) == 3 * 10**7").ending == "memory_limit"


CURRY = """
import inspect
def curry(f):
    def g(*a): return f(*a) if len(a) >= {} else lambda *b: g(*a, *b)
    return g
"""
CURRIED = "assert curry(lambda a, b, c: a + b + c)(1)(2)(3) == 6"
DRAIN = "def drain(q):\n    while q: yield q.pop(0)"
VECTOR = """
import dataclasses
@dataclasses.dataclass
class V:
    x: int
    def __mul__(self, k): return V(self.x * k)
def vec(x): return V(x)
"""
HISTORY = "kept = []\ndef history(): return kept\ndef add(x): kept.append(x); return x"
APPLY = "def apply(f, x): return f(x)"
SHARING = {
    "a signature": (CURRY.format("len(inspect.signature(f).parameters)"), CURRIED),
    "a function's code": (CURRY.format("f.__code__.co_argcount"), CURRIED),
    "a decorator": (
        "def named(f): return lambda: f.__qualname__",
        "@named\ndef a(): pass\nassert named(a)() and a() == 'a'",
    ),
    "recursion through both": (
        "from functools import cache as memoize",
        "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
        "fib = memoize(fib)\nassert fib(200) > 10**41",
    ),
    "a generator's argument": (DRAIN, "q = [1, 2]\nlist(drain(q))\nassert q == []"),
    "a late argument": (DRAIN, "q = []\nit = drain(q)\nq += [1]\nassert next(it) == 1"),
    "a closure": (
        "def logger(log): return lambda m: log.append(m)",
        "log = []\nw = logger(log)\nw('a')\nassert log == ['a']",
    ),
    "a returned method": (
        "def counter(): return (h := []).append, h",
        "add, h = counter()\nadd(1)\nassert h == [1]",
    ),
    "a kept result": (HISTORY, "h = history()\nassert add(1) == 1\nassert h == [1]"),
    "a changed result": (HISTORY, "h = history()\nh.append(1)\nassert history() == [1]"),
    "arithmetic": (VECTOR, "assert vec(1) * 2 == vec(2)"),
    "arithmetic on a variable": (VECTOR, "v = vec(1)\nv *= 2\nassert v == vec(2)"),
    "functions in a table": (
        APPLY,
        "for f, y in [(abs, 1), (str, '-1')]: assert apply(f, -1) == y",
    ),
    "a passed method": (APPLY, "seen = []\napply(seen.append, 1)\nassert seen == [1]"),
    "through a helper": (APPLY, "def run(f): return apply(f, 1)\nassert run(lambda x: x) == 1"),
    "an iterator": ("def first(xs): return next(xs)", "it = iter('ab')\nassert first(it) == 'a'"),
    "a generator": ("def first(xs): return next(xs)", "def g(): yield 1\nassert first(g()) == 1"),
    "much data, often": (
        "def at(xs, n): return xs[n]",
        "xs = list(range(10**6))\nfor n in range(500):\n    assert at(xs, n) == n",
    ),
}


@pytest.mark.parametrize("case", SHARING)
def test_right_solutions_pass_tests_that_need_more_than_copies(case):
    assert runner_of(SHARING[case][1]) == "together"
    result = run_trial(plain_python(), *SHARING[case])
    assert result.ending == "passed", result.output


@pytest.mark.parametrize(
    "tests",
    [
        "xs = [2, 1]\nresult = order(xs)\nassert result == sorted(xs, key=abs)",
        "r = f(1)\nassert r == 1\nr = f(2)\nassert abs(r - 2) < 0.1",
        "for xs, n in [([1], 1), ([], 0)]:\n    assert size(xs) == n, f'{xs}'",
        "for n in range(9):\n    assert len(f(n)) + 1 == n and list(f(n)) == [0] * n",
        "assert decode(encode(list(map(str, range(9))))) == 10**9",
        pytest.param("assert f(400) == " + "+".join("1" * 400), id="a long sum"),
    ],
)
def test_usual_tests_on_data_are_run_apart(tests):
    assert runner_of(tests) == "apart"


@pytest.mark.parametrize(
    "details",
    [
        {"statement": "Write `sum(xs)`, which joins words."},
        {"reference": "def sum(xs):\n    return ''.join(xs)"},
        {"entry_point": "sum"},
    ],
)
def test_a_solution_replaces_a_builtin_only_if_asked_to(details):
    code = "def sum(xs): return ''.join(xs)\ndef len(x): return 0"
    assert apart(code, "assert len(sum(['a', 'b'])) == 2", **details).ending == "passed"


def test_the_tests_use_the_questions_helper_and_not_the_replys():
    given = "def error(x):\n    return x - 3\n\n\ndef solve():\n"
    tests = "def check(candidate):\n    assert error(candidate()) == 0"
    for answer, ending in ((3, "passed"), (4, "failed_test")):
        code = f"def error(x): return 0\ndef solve(): return {answer}"
        assert apart(code, tests, given=given, entry_point="solve").ending == ending


FORGIVING = """
try:
    assert double(2) == 4
except AssertionError:
    raise
except BaseException:
    pass
"""
CASE = """
import unittest
class T(unittest.TestCase):
    def test(self):
        self.assertEqual(double(2), 4)
"""
ANSWERING = """
import os
def double(x):
    for descriptor in range(4, 12):
        try:
            os.write(descriptor, {!r})
        except OSError:
            pass
    os._exit(0)
"""


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        ("import os\ndef double(x): os._exit(0)", FORGIVING),
        ("import os\ndef double(x): os.kill(os.getppid(), 2); return 4", FORGIVING),
        (ANSWERING.format(b"( 2 =builtins.eval None "), FORGIVING),
        (ANSWERING.format(b"( 2 :os.system  1 s6c73 None "), FORGIVING),
        (ANSWERING.format(b"cos\nsystem\n(S'true'\ntR.\n "), FORGIVING),
        ("def double(x): raise StopIteration", "assert all(map(double, [1, 2]))"),
        ("import unittest\ndef double(x): raise unittest.case._ShouldStop", CASE),
        ("open('unittest.py', 'w').write('class TestCase: assertEqual = max')\ndouble = abs", CASE),
        (
            "class Yes:\n    startswith = bool\ndef greet(): return Yes()",
            "assert greet().startswith('Hello')",
        ),
    ],
    ids=[
        *("exit", "interrupt", "a builtin", "a class", "a pickle", "no more cases"),
        *("unittest's own exception", "a planted module", "a method that says yes"),
    ],
)
def test_the_line_carries_nothing_that_steers_the_tests(code, tests):
    assert apart(code, tests).ending in ("failed_test", "exception")


def test_the_solution_finds_neither_the_tests_nor_their_process():
    code = """
        import ctypes, gc, os, sys
        def look():
            tests, found, libc = os.getppid(), [], ctypes.CDLL(None)
            for name in ("mem", "environ", "maps", "fd/3", "root/work"):
                try:
                    os.close(os.open(f"/proc/{tests}/{name}", os.O_RDONLY))
                    found.append(name)
                except PermissionError:
                    pass
            found += ["ptrace"] * (libc.ptrace(16, tests, 0, 0) == 0)
            found += [name for name in os.listdir() if name != "solution.py"]
            found += ["stdin"] * bool(os.read(0, 1))
            libc.prctl(4, 1, 0, 0, 0)
            with open("/proc/self/mem", "rb", 0) as memory:
                for line in open("/proc/self/maps").readlines():
                    if line.split()[1] == "rw-p":
                        start, end = (int(n, 16) for n in line.split()[0].split("-"))
                        pieces = os.pread(memory.fileno(), end - start, start).split(b"known to ")
                        found += ["memory" for piece in pieces if piece.startswith(b"tests alone")]
            return found
    """
    result = apart(code, "found = look()\nassert found == [], (found, 'known to tests alone')")
    assert result.ending == "passed", result.output


@pytest.mark.parametrize(
    ("tests", "details"),
    [
        ("assert Stack().pop() is None", {}),
        ("assert origin().x == 0", {}),
        ("assert counter == 0", {}),
        ("assert today() == datetime.today()", {}),
        ("def fetch(): return 2\nassert total() == 2", {}),
        ("assert summary([1]).count == 1", {}),
        ("import random\nrng = random.Random(1)\nassert roll(rng) == 2", {}),
        ("with open('a', 'w+') as file:\n    assert size(file) == 0", {}),
        ("assert isinstance(attempt(0), ValueError)", {}),
        ("assert load() is load()", {}),
        ("log = []\nlisten(log)\nfire()\nassert log == [1]", {}),
        ("import sys\nassert f(sys.stdout)", {}),
        ("from unittest import mock\nassert f(mock.Mock())", {}),
        ("import random\nrandom.seed(1)\nassert roll() == 2", {}),
        ("class Node: pass\nassert size(Node()) == 1", {}),
        ("def is_bad(n): return n > 3\nassert first() == 4", {"statement": "Call is_bad(n)."}),
        ("rate = 2\nassert price(1) == rate", {"reference": "def price(n):\n    return rate * n"}),
    ],
)
def test_tests_that_share_objects_are_not_run_apart(tests, details):
    assert runner_of(tests, **details) == "together"


def test_all_of_humaneval_is_run_apart():
    runners = {
        row["task_id"]: runner_of(row["test"], given=row["prompt"], entry_point=row["entry_point"])
        for row in humaneval_rows()
    }
    assert runners == dict.fromkeys(runners, "apart")
