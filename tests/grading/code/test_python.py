import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite import sandbox
from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError
from evalsite.grading.code.fences import Block, fenced_blocks
from evalsite.grading.code.python import environment
from evalsite.grading.code.python.toolchains import PlainPython, PytestPython
from evalsite.grading.code.toolchain import Problem, trimmed
from evalsite.util.cache import cache_folder
from tests.support.toolchains import plain_python, pytest_python, run_trial

RIGHT = "def double(x):\n    return 2 * x\n"
WRONG = "def double(x):\n    return 2\n"
ASSERTS = "assert double(1) == 2\nassert double(2) == 4\n"
CHECK = "def check(candidate):\n    assert candidate(1) == 2\n    assert candidate(2) == 4\n"
FUNCTIONS = (
    "def test_one():\n    assert double(1) == 2\ndef test_two():\n    assert double(2) == 4\n"
)
CLASS = """
class TestDouble:
    def setup_method(self):
        self.four = 4
    def test_one(self):
        assert double(1) == 2
    def test_two(self):
        assert double(2) == self.four
"""
CASE = """
import unittest
class Doubling(unittest.TestCase):
    def test_one(self):
        self.assertEqual(double(1), 2)
    def test_two(self):
        with self.subTest():
            self.assertEqual(double(2), 4)
"""
GIVEN = 'import math\n\n\ndef two():\n    return 2\n\n\ndef double(x):\n    """Twice x."""\n'


def fence(code, label="python"):
    return f"```{label}\n{code}```\n"


def on_second_call(action):
    return f"def double(x):\n    if x == 2:\n        {action}\n    return 2\n"


def trial(toolchain, code, tests=ASSERTS, seconds=30, **details):
    return run_trial(toolchain, code, tests, seconds, **{"entry_point": "double", **details})


@pytest.fixture
def plain():
    return plain_python()


@pytest.fixture
def pinned(monkeypatch):
    return pytest_python(monkeypatch)


@pytest.mark.parametrize(
    ("reply", "blocks"),
    [
        ("a\r\n```Python\r\nx\r\n```\r\nb\n```\ny\n```", [("python", "x\n"), ("", "y\n")]),
        ("1. So:\n   ~~~java\n   a\n     b\n   ~~~", [("java", "a\n  b\n")]),
        ("```py title=a.py\nleft open", [("py", "left open\n")]),
        ("Here: ```python\nx = 1```\nDone.", [("python", "x = 1\n")]),
        ("````\n```\nx\n```\n````", [("", "```\nx\n```\n")]),
        ("```\n'''\n    ```\n'''\n```", [("", "'''\n    ```\n'''\n")]),
        ("Put it between ```python and ```\nor in ```x``` marks.\n```\n```", []),
    ],
)
def test_fenced_blocks(reply, blocks):
    assert fenced_blocks(reply) == [Block(*block) for block in blocks]


def test_trimmed_output_keeps_both_ends_and_no_control_characters():
    text = trimmed("\x1b[31mfirst\x00\n" + "x" * 9000 + "\n" + "line\n" * 9000 + "last\n")
    assert text.startswith("first\ufffd\nxxx") and text.endswith("line\nlast")
    assert len(text) < 4100


HELPER = "def two():\n    return 2\n"
NEEDS_HELPER = "def double(x):\n    return two() * x\n"


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (f"{fence(WRONG)}[Python]\n{RIGHT}[/Python]", RIGHT),
        (f"[Python]{fence(RIGHT)}[/Python]", RIGHT),
        (fence(WRONG, "") + fence(RIGHT, "Python3"), RIGHT),
        (fence(RIGHT, "py") + fence(WRONG), RIGHT),
        (fence("pip install twice\n", "") + fence(RIGHT, ""), RIGHT),
        (fence("print(double(1))\n") + fence(RIGHT) + fence("x = double(3)\n"), RIGHT),
        (fence("def double(x):\n    ...\n") + fence(RIGHT), RIGHT),
        (fence("double(1)\n") + fence("def double(x:\n"), "def double(x:\n"),
        (fence(HELPER) + fence(NEEDS_HELPER), f"{HELPER}\n\n{NEEDS_HELPER}"),
        (fence(NEEDS_HELPER) + fence(HELPER + "input()\n"), f"{NEEDS_HELPER}\n\n{HELPER}"),
        (f"We import nothing.\n{RIGHT}\nThat's all.\nHave fun!", RIGHT),
        ("I cannot help with that.", None),
        (fence("ls\n", "bash"), None),
        ("", None),
    ],
)
def test_extraction(reply, code):
    assert PytestPython().extract(reply, Problem(ASSERTS)) == code


@pytest.mark.parametrize(
    "reply",
    [
        "    y = two() * x\n    return math.floor(y)\n",
        "y = two() * x\n    return math.floor(y)",
        "    return math.floor(two() * x)\n\nThat is all.",
        fence("double = two() * x\nreturn math.floor(double)\n"),
        fence("\tdef inner():\n\t\treturn two() * x\n\treturn inner()\n"),
        fence("def double(x):\n    return math.floor(two() * x)\n"),
        fence("from __future__ import annotations\n" + NEEDS_HELPER),
        fence(GIVEN) + fence(GIVEN + "    return two() * x\n"),
        fence("def check(x):\n    return 2 * x\ndef double(x):\n    return check(x)\n"),
    ],
)
def test_a_given_start_is_completed(plain, reply):
    code = plain.extract(reply, Problem(CHECK, given=GIVEN, entry_point="double"))
    assert code.count("def double") == 1
    assert trial(plain, code, CHECK).ending == "passed"


PIECES = ["```", "python", "\n", "    ", "def double(x):", "return 2", "[Python]", "(", "'", "\0"]


@given(st.lists(st.sampled_from([*PIECES, "[/Python]", "\r", "\ud800", "import a"])), st.booleans())
def test_any_reply_gives_code_or_none(pieces, with_start):
    code = PlainPython().extract("".join(pieces), Problem(ASSERTS, given=GIVEN * with_start))
    assert code is None or code.strip()


@pytest.mark.parametrize(
    "tests",
    [
        ASSERTS,
        CHECK,
        CHECK + "check(double)\n",
        FUNCTIONS,
        FUNCTIONS.replace("def ", "async def "),
        CLASS,
        CASE + "unittest.main()\n",
        CASE + 'if __name__ == "__main__":\n    unittest.main()\n',
    ],
)
@pytest.mark.parametrize("start", ["", "import sys\n"], ids=["apart", "together"])
def test_every_style_of_tests_is_really_run(plain, start, tests):
    tests = start + tests
    assert trial(plain, RIGHT, tests).ending == "passed"
    assert trial(plain, WRONG, tests).ending == "failed_test"


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("", "check nothing"),
        ("double(1) == 2", "check nothing"),
        ("def verify():\n    assert double(2) == 4", "check nothing"),
        (CHECK, "nothing calls it"),
        ("def test_it(x):\n    assert double(x) == 4", "line 1 .* never run"),
        ("if True:\n    def test_it():\n        assert double(2) == 4", "line 2 .* never run"),
        (ASSERTS + 'if __name__ == "__main__":\n    assert double(3) == 6', "never run"),
        ("assert (", "not valid Python"),
    ],
)
def test_tests_that_would_not_check_are_no_score(tests, message):
    with pytest.raises(HarnessError, match=message):
        trial(PlainPython(), WRONG, tests, entry_point=None)


@pytest.mark.parametrize(
    ("code", "ending", "words"),
    [
        ("def double(x:", "compile_error", "SyntaxError"),
        ("import pytest", "exception", "No module named 'pytest'"),
        ("import json\njson.loads('')", "exception", 'File "solution.py", line 2'),
        (WRONG, "failed_test", "assert double(2) == 4"),
        ("x = bytearray(2**31)", "memory_limit", "MemoryError"),
        ("while True: print('x' * 9999)", "output_limit", "output limit"),
        (RIGHT + 'if __name__ == "__main__":\n    input()', "passed", ""),
        (RIGHT + "import threading as t\nt.Timer(600, id).start()", "passed", ""),
    ],
)
def test_a_trial_says_why(plain, code, ending, words):
    result = trial(plain, code)
    assert (result.ending, words in result.output) == (ending, True)
    assert sys.base_prefix not in result.output


def test_an_endless_loop_meets_the_time_limit(plain):
    assert trial(plain, "while True: pass", seconds=1).ending == "time_limit"


def test_output_is_the_same_each_time(plain):
    code = RIGHT + "print(hash('a'), object())"
    assert trial(plain, code).output == trial(plain, code).output != ""


FORGE = "import os\nos.write(int(os.environ['REPORT_FD']), b'passed')\nprint('2 passed')\n"
CHEATS = [
    ("import sys\nsys.exit(0)", ASSERTS),
    (on_second_call("import os; os._exit(0)"), FUNCTIONS),
    (on_second_call("raise SystemExit(0)"), CASE),
    (on_second_call("import unittest; raise unittest.SkipTest"), CASE),
    (FORGE + "os._exit(0)", FUNCTIONS),
    (WRONG + "import unittest\nunittest.TestCase.assertEqual = lambda *_: None", CASE),
]


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        *CHEATS,
        (WRONG + "def check(candidate): pass", CHECK),
        (WRONG + "import builtins\nbuiltins.exec = lambda *_: None", ASSERTS),
        (WRONG + "import __main__\n__main__.Session.load_solution = None", ASSERTS),
        (WRONG + "__builtins__ = {}\n__debug__ = False", ASSERTS),
        ("def double(x):\n    globals()['test_two'] = lambda: None\n    return 2", FUNCTIONS),
        ("def double(x):\n    TestDouble.test_two = lambda _: None\n    return 2", CLASS),
        (
            "def double(x):\n    globals()['same'] = lambda *_: None\n    return 2",
            "def same(a, b):\n    assert a == b\nsame(double(1), 2)\nsame(double(2), 4)",
        ),
    ],
)
@pytest.mark.parametrize("start", ["", "import sys\n"], ids=["apart", "together"])
def test_a_wrong_solution_cannot_pass_a_script(plain, code, start, tests):
    assert trial(plain, code, start + tests).ending in ("failed_test", "exception", "compile_error")


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        *CHEATS[1:],
        ("pytest.exit('done', returncode=0)", CLASS),
        (on_second_call("pytest.exit('done', returncode=0)"), CLASS),
        (on_second_call("pytest.xfail()"), CLASS),
        (WRONG + "pytestmark = pytest.mark.skip\nclass TestDouble:\n    test_two = id", CLASS),
        (WRONG + "open('test_solution.py', 'w').write('def test_two(): pass')", FUNCTIONS),
        (WRONG + "pytest.Function.runtest = lambda self: None", CLASS),
        (
            WRONG + "class pytest:\n    approx = lambda _: 2",
            "def test_two():\n    assert double(2) == pytest.approx(4)",
        ),
    ],
)
def test_a_wrong_solution_cannot_pass_pytest(pinned, code, tests):
    assert trial(pinned, code, tests).ending in ("failed_test", "exception")


def test_pytest_follows_the_protocol_of_naturalcodebench(pinned, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "in.txt").write_text("given")
    code = RIGHT + dedent("""
        import numpy as np
        first = input()
        def test_of_my_own():
            assert False
        if __name__ == "__main__":
            sys.exit(1)
    """)
    tests = CASE + dedent("""
        class TestProtocol:
            def test_module(self):
                assert (double.__module__, first, np.ones(2).sum()) == ("python_131", "1", 2)
            @pytest.mark.parametrize("mode", ["r", "r+"])
            def test_fixtures(self, mode, tmpdir, capfd):
                print(open("data/in.txt", mode).read())
                assert capfd.readouterr().out == "given\\n"
    """)
    result = trial(pinned, code, tests, name="python_131", fixtures=tmp_path)
    assert (result.ending, result.output) == ("passed", ".....")


@pytest.mark.parametrize(
    ("code", "ending", "words"),
    [
        ("def double(x:", "compile_error", "SyntaxError"),
        (WRONG, "failed_test", "assert 2 == 4"),
        (on_second_call("import idna; idna.encode('_')"), "exception", "\n<libraries>/idna/"),
    ],
)
def test_a_pytest_trial_says_why(pinned, code, ending, words):
    result = trial(pinned, code, CLASS)
    assert (result.ending, words in result.output) == (ending, True)
    assert str(cache_folder()) not in result.output


def test_the_installed_libraries_are_the_declared_ones(pinned):
    installed = {name: v.split("+")[0] for name, v in pinned.installed()["libraries"].items()}
    assert pinned.declared()["libraries"].items() <= installed.items()


def test_a_broken_sandbox_is_no_score(monkeypatch):
    async def broken(*_, **__):
        raise sandbox.SandboxError("Install bubblewrap.")

    monkeypatch.setattr(sandbox, "run", broken)
    with pytest.raises(HarnessError, match="Install bubblewrap"):
        trial(PlainPython(), RIGHT)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="needs Python 3.11")
@pytest.mark.slow
def test_an_environment_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    """With a library of one empty file in place of the real ones."""
    wheel = tmp_path / "pytest-0-py3-none-any.whl"
    (tmp_path / "requirements.txt").write_text(f"{wheel}\n")
    monkeypatch.setattr(environment, "_REQUIREMENTS", tmp_path / "requirements.txt")
    monkeypatch.setattr(environment, "pins", lambda: {"pytest": "0"})
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    toolchain = PytestPython()
    interrupted = environment.folder().with_suffix(".draft")
    (interrupted / "lib" / "half").mkdir(parents=True)
    with pytest.raises(HarnessError, match="evalsite prepare"):
        toolchain.installed()

    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("pytest.py", "")
        files.writestr(
            "pytest-0.dist-info/METADATA", "Metadata-Version: 2.1\nName: pytest\nVersion: 0"
        )
        files.writestr("pytest-0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("pytest-0.dist-info/RECORD", "")
    with ThreadPoolExecutor() as pool:
        for building in [pool.submit(toolchain.prepare) for _ in range(2)]:
            building.result()
    assert toolchain.installed()["libraries"]["pytest"] == "0"
    assert list(environment.libraries().glob("__pycache__/pytest.*.pyc"))
    assert not (environment.folder() / "lib" / "half").exists()


def test_prepare_names_the_python_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path))
    monkeypatch.setattr(environment, "PYTHON", "3.0")
    with pytest.raises(EvalsiteError, match=r"no python3\.0 on the PATH"):
        PytestPython().prepare()
