"""Built-in benchmarks are found by their files. The example is that of the contributors' guide."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from evalsite.benchmarks.registry import BUILT_IN, SUITES, benchmark_class, expanded
from evalsite.site.i18n.declarations import in_python
from tests.manual.markdown import pages, python_of
from tests.manual.shell import commands_in
from tests.support.needs import REPOSITORY, shared

GUIDE = "docs/development/contributing.md"


@pytest.fixture
def with_example(board, tmp_path):
    """Runs Python in the board's folder, with the guide's file on the search path of builtin/."""
    (folder := tmp_path / "builtin").mkdir()
    source = python_of(GUIDE) + '\nALIASES = ["cmath_dev"]\n'
    (folder / "cmath_dev.py").write_text(source, encoding="utf-8")
    opening = f"import evalsite.benchmarks.builtin as b; b.__path__.append({str(folder)!r})\n"

    def run(code, *arguments):
        done = subprocess.run(
            [sys.executable, "-c", opening + code, *arguments],
            cwd=board.path,
            env=board.env | {"PYTHONPATH": str(REPOSITORY)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_guides_benchmark_is_listed_and_runs(with_example, board, api):
    data = shared("data/semantics/cmath/cmath_dev.jsonl")
    keys = {row["input"]: row["golden"] for row in map(json.loads, data.read_bytes().splitlines())}
    api.models["m"] = lambda call: "答案：" + keys[call.prompt.partition("\n\n请写出")[0]]
    board.env["EVALSITE_DATA"] = str(data.parents[2])
    board.configure(models={"m": api.entry()})
    command_line = "from evalsite.cli import main; main()"
    listed, previewed, _ = (
        with_example(command_line, *words[1:])
        for block in pages()[GUIDE].blocks
        for words in (commands_in(block.text) if block.language == "sh" else ())
        if words[0] == "evalsite"
    )
    assert listed.index("cmath-dev") < listed.index("semantics-open") < listed.index("humaneval")
    assert "CMATH asks arithmetic" in listed and "600" in previewed
    (result,) = json.loads(with_example(command_line, "scores", "--all", "--format", "json"))
    assert (result["benchmark"], result["score"], len(api.calls)) == ("cmath-dev", 100, 3)
    manual = with_example("from tests.manual.benchmarks import *; print(benchmark_parts())")
    assert "| [`cmath-dev`](semantics.md) | CMATH | semantics | 600 |" in manual


def test_the_guides_benchmark_has_its_chinese_in_its_own_file(with_example):
    printed = with_example(
        "from evalsite.benchmarks.registry import benchmark_class\n"
        "cls = benchmark_class('cmath-dev')\n"
        "print(cls.summary, cls.sources[0].credit, *cls.departures, sep='\\n')"
    )
    assert printed.splitlines() == [each.english for each in in_python(python_of(GUIDE))]


def test_names_and_aliases_are_found_without_importing_a_benchmark(with_example):
    printed = with_example(
        "import sys; from evalsite.benchmarks.registry import expanded\n"
        "print(*expanded(['cmath_dev', 'simple_qa']), 'pydantic' in sys.modules, end=' ')\n"
        "print([name for name in sys.modules if '.builtin.' in name])"
    )
    assert printed == "cmath-dev simpleqa False []\n"


def test_every_member_of_a_suite_is_built_in():
    assert set(expanded(SUITES)) | set(expanded(SUITES, BUILT_IN)) <= BUILT_IN.keys()


def test_the_stated_numbers_of_questions_are_right(monkeypatch):
    monkeypatch.setenv("EVALSITE_DATA", str(shared("data")))
    stated, counted = {}, {}
    for name in BUILT_IN:
        if count := (cls := benchmark_class(name)).question_count:
            benchmark = cls(name, cls.Entry(), Path(), has_judge=True)
            stated[name], counted[name] = count, len(benchmark.questions())
    assert stated and stated == counted
