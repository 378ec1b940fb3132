"""Benchmarks and runners from files and packages.

The examples are those of docs/guides/plugins.md.
"""

import html
import re
import site
import subprocess
import sys
import tomllib
from functools import partial
from textwrap import dedent, indent

import pytest

import evalsite
from evalsite.api import plugin_types
from tests.support.api import error
from tests.support.cli import BoardFolder
from tests.support.forking.forked import run_forked
from tests.support.needs import REPOSITORY

PAGE = (REPOSITORY / "docs/guides/plugins.md").read_text()
BENCHMARK, WITH_METRICS, RUNNER, WITH_TOOLS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
BENCHMARK_ENTRY, RUNNER_ENTRY, ENTRY_POINTS = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
SOLVED = {"listen": "Silent.", "earth": "heart", "night": "thing"}
KEY = "sk-Zq81mXw04LtPvb73"
ONE_LANGUAGE = {"languages": ["en"]}  # half the pages to build


def solves_half(call):
    return next((reply for word, reply in SOLVED.items() if word in call.prompt), "No idea")


def plugin(base, body, above=""):
    head = f'from evalsite import *\n{dedent(above)}\nclass Mine({base}):\n    """Of mine."""\n'
    return head + indent(dedent(body), "    ") + "\n"


def benchmark(body="", above=""):
    """Later definitions replace these."""
    usual = """
        def questions(self): return [Question("a", "Say a.", "a"), Question("b", "Say b.", "b")]
        def grade(self, question, answer, judge): return Grade(answer.text == question.reference)
    """
    return plugin("Benchmark", dedent(usual) + dedent(body), above)


def line_of(source, text):
    return source[: source.rindex(text)].count("\n") + 1


def pages(board):
    files = (board.path / "site" / "public").rglob("*")
    return "\n".join(f.read_text() for f in files if f.suffix in (".html", ".json", ".csv"))


@pytest.fixture
def with_benchmark(board, api):
    def set_up(source, models=("m",), judge=None, **entry):
        api.models = dict.fromkeys(models, lambda call: "a") | api.models
        board.write("plugins/mine.py", source)
        listed = {name: api.entry(evaluate=name != judge) for name in models}
        entry |= {"judge": judge} if judge else {}
        benchmarks = {"mine": {"kind": "plugins/mine.py", **entry}}
        board.configure(site=ONE_LANGUAGE, models=listed, benchmarks=benchmarks)
        return board

    return set_up


@pytest.fixture
def with_runner(board):
    def set_up(source, **entry):
        board.write("plugins/mine.py", source)
        board.write_rows("q.jsonl", [{"question": f"Say {x}.", "answer": x} for x in "xy"])
        board.configure(
            site=ONE_LANGUAGE,
            models={"m": {"runner": "plugins/mine.py", **entry}},
            benchmarks={"q": {"kind": "exact", "file": "q.jsonl"}},
        )
        return board

    return set_up


def test_the_examples_are_short_and_the_page_has_every_public_name():
    assert max(BENCHMARK.count("\n"), RUNNER.count("\n"), WITH_TOOLS.count("\n")) < 30
    names = [name for name in vars(plugin_types) if name in evalsite.__all__]
    assert [n for n in names if not re.search(rf"[`=]{n}\b", PAGE)] == []


def test_importing_evalsite_loads_nothing_that_only_plugins_need():
    code = "import sys, evalsite.cli; print({'pydantic', 'runners', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_benchmark_example_runs_resumes_and_is_published_without_its_file(board, api):
    api.models["m"] = lambda call: error(400) if "night" in call.prompt else solves_half(call)
    file = board.write("plugins/anagrams.py", BENCHMARK)
    entry = BENCHMARK_ENTRY.replace("plugins/", f"{file.parent}/")
    rest = f'[models.m]\nbase_url = "{api.url}"\n[publish]\ntarget = "directory"\npath = "../out"\n'
    board.write("evalsite.toml", entry + rest)
    assert "Rearranging" in board("benchmarks").stdout
    assert "6 of 6 questions" in board("prepare").stdout
    assert board("prompts").stdout.count("Give an anagram") == 6
    board("run", "--dry-run")
    assert api.calls == []
    board("run", status=1)
    api.models["m"] = solves_half
    board("run")
    assert len(api.calls) == 7
    before = board.score()
    assert (before["score"], before["unranked_reason"]) == (50, None)
    (source,) = re.findall(r"code's hash is (\w+)", board("doctor").stdout)

    file.write_text("open('ran', 'w')\nraise SystemExit(3)")
    assert board.score() == before
    board("build")
    assert not (board.path / "ran").exists()
    file.unlink()
    board("publish")
    assert board.score() == before
    page = html.unescape(board.built("methodology/index.html", site="../out")[0].read_text())
    for text in (
        "Rearranging the letters",
        "must be in our word list",
        "plugin anagrams.py",
        source,
    ):
        assert text in page
    assert str(file.parent) not in pages(board)


def test_the_runner_example_runs_resumes_and_is_built_without_its_file(board):
    board.write("plugins/anagrams.py", BENCHMARK)
    file = board.write("plugins/program.py", RUNNER)
    script = '#!/bin/sh\necho >> calls\nif grep -q night; then cat night; else echo "heart"; fi\n'
    board.write("answer.sh", script).chmod(0o755)
    board.write("evalsite.toml", BENCHMARK_ENTRY + RUNNER_ENTRY)
    assert "the program ended with status 1" in board("run", status=1).stderr
    board.write("night", "thing")
    board("run")
    assert (board.path / "calls").read_text() == "\n" * 7
    before = board.score()
    assert before["score"] == pytest.approx(100 / 3, abs=0.01)
    file.unlink()
    assert board.score() == before
    board("build")
    assert "ran through the plugin program.py" in pages(board)
    assert "plugins/" not in pages(board)
    assert "cannot read the plugin plugins/program.py" in board("run", status=2).stderr


def test_the_site_gives_an_entry_that_repeats_the_protocol(with_benchmark, api, tmp_path):
    above = "from pathlib import Path\nclass Own(BenchmarkEntry):\n  words: Path\n  size: int = 1"
    board = with_benchmark(benchmark("Entry = Own", above), words="data/w.txt", size=2, sample=1)
    board.write("data/w.txt", "a")
    board("run")
    board("build")
    text = html.unescape(re.sub("<[^>]+>", "", pages(board).replace("</pre>", "\n\n")))
    entry = re.search(r"\[benchmarks\.mine\]\n(\w+ = .*\n?)+", text)[0]
    other = BoardFolder(tmp_path / "other")
    other.write("mine.py", (board.path / "plugins/mine.py").read_text().replace("\n", "\r\n"))
    other.write("w.txt", "a")
    other.write("evalsite.toml", entry)
    other("run", "-m", "m", "--api-url", api.url)
    assert other.score()["protocol"] == board.score()["protocol"]


def test_a_closed_benchmarks_settings_are_not_published(with_benchmark):
    source = benchmark("class Entry(BenchmarkEntry): words: list[str]")
    board = with_benchmark(source, words=["marmalade"], closed=True)
    board("run")
    board("build")
    published = pages(board)
    assert ("plugin mine.py" in published, "marmalade" in published) == (True, False)


def test_what_a_plugin_prints_stays_out_of_the_prompts(with_benchmark):
    source = benchmark(questions("print('read') or [Question('a', 'A', '')]"), "print('loaded')")
    result = with_benchmark(source)("prompts")
    assert (result.stdout.count("\n"), result.stderr) == (1, "loaded\nread\n")


def test_an_edit_regrades_without_asking_and_outdates_the_rest(with_benchmark, api):
    body = """
        Entry = Own
        def grader(self): return {"version": 1}
        def grade(self, question, answer, judge):
            import beside
            return Grade(self.entry.worth * beside.SHARE * 1.0)
    """
    above = """
        import os, sys
        sys.path.append(os.path.dirname(__file__))
        class Own(BenchmarkEntry): worth: float = 1
    """
    source, models = benchmark(body, above), ("m", "n")
    board = with_benchmark(source, models)
    board.write("plugins/beside.py", "SHARE = 1")
    board("run")
    edits = [
        lambda: with_benchmark(source, models, worth=0.8),
        lambda: board.write("plugins/mine.py", source.replace("* 1.0", "* 0.5")),
        lambda: board.write("plugins/beside.py", "SHARE = 0.5"),
    ]
    for edit, score in zip(edits, (80, 40, 20), strict=True):
        edit()
        board("run", "-m", "m")
        ranked = {
            each["model"]: each["score"] for each in board.scores() if not each["unranked_reason"]
        }
        assert ranked == {"m": score}
    assert len(api.calls) == 4
    with_benchmark("", models, worth=0.1)
    assert {each["unranked_reason"][:8] for each in board.scores("--all")} == {"outdated"}


def test_an_edited_episode_is_played_again_from_stored_replies(with_benchmark, api):
    source = benchmark("""
        async def attempt(self, question, chat):
            await chat.ask()
            chat.say("Again.")
            return {"won": (await chat.ask()).text == "a"}
        def grade(self, question, answer, judge): return Grade(answer.outcome["won"])
    """)
    for played, score in ((source, 100), (source.replace('== "a"', '== "b"'), 0)):
        board = with_benchmark(played)
        board("run")
        assert (board.score()["score"], len(api.calls)) == (score, 4)


def test_a_judge_rates_on_the_plugins_scale(with_benchmark, api):
    api.models["j"] = lambda call: "7"
    source = benchmark("""
        judge_use = "always"
        def scoring(self): return Scoring(scale=Scale(low=1, high=10, factor=1))
        async def grade(self, question, answer, judge):
            rating, reasons = await judge.verdict(f"Rate {question.id}", int)
            return Grade(rating, reasons=reasons)
    """)
    board = with_benchmark(source, ("m", "j"), judge="j")
    board("run")
    assert board.score()["score"] == 7


@pytest.mark.parametrize(
    ("method", "failing", "status"),
    [
        ("attempt(self, question, chat):\n  try: await chat.ask()", "m", "model_error"),
        ("grade(self, q, a, judge):\n  try: await judge.verdict('?', int)", "j", "judge_error"),
    ],
)
def test_a_failure_that_a_plugin_swallows_is_no_score(with_benchmark, api, method, failing, status):
    api.models[failing] = lambda call: error(400)
    fallback = "Grade(0)" if failing == "j" else "{}"
    body = f"judge_use = 'always'\nasync def {method}\n  except Exception: return {fallback}"
    board = with_benchmark(benchmark(body), ("m", "j"), judge="j")
    board("run", status=1)
    assert [(each["status"], each["score"]) for each in board.answers()] == [(status, None)] * 2


def questions(value):
    return f"def questions(self): return {value}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (questions("[]"), "mine.py, line 9: `questions` gave no questions"),
        (questions("None"), "gave NoneType in place of a list"),
        (questions("[{'id': 'a'}]"), "gave dict in place of an evalsite.Question"),
        (questions("[Question('a', 'A', '')] * 2"), "the id 'a' twice"),
        (questions("[Question(' ', 'A', '')]"), "the id ' '"),
        (questions("[Question(1, 'A', '')]"), "`id`: input should be a valid string"),
        (questions("[Question('a', '', '')]"), "without text (question number 1)"),
        (questions("[Question('a', 'A\\ud800', '')]"), "`text`"),
        (questions("[Question('a', 'A', '', details={'x': {1}})]"), "`details` cannot be stored"),
        (questions("[Question('a', 'A', '', details={'x': 1e999})]"), "`details` cannot be stored"),
        (questions("({}[n] for n in 'k')"), "mine.py, line 9: KeyError: 'k'"),
        ("async " + questions("[]"), "Remove `async`"),
        ("def grade(self, answer): pass", "must be a method grade(self, question, answer, judge)"),
        ("def attempt(self, question, chat): pass", "Write `async def`"),
        ("def prompt(self, question): return 'Hi'", "must return a list of messages"),
        ("def prompt(self, q): return [dict(role='user', content='', x=1)]", "list of messages"),
        ("def sampling(self, question): return {}", "no `max_tokens`"),
        ("def scoring(self): return Scoring(scale=Scale(high=0))", "`low` below `high`"),
        ("def __init__(self, *given, **named): pass", "pass its arguments on"),
        ("__doc__ = None", "a docstring"),
        ("transcripts = 'some'", "transcripts must be"),
        ("Entry = dict", "must be a subclass of evalsite.BenchmarkEntry"),
        ("class Entry(BenchmarkEntry): size: int", "the key 'size' is missing"),
        ("class Entry(BenchmarkEntry): sample: str = ''", "has the key 'sample' already"),
        ("class Entry(BenchmarkEntry): secret_word: str = 'x'", "is named like a key"),
        ("def questions(self) return", "mine.py, line 9: SyntaxError"),
        ("import no_such_module", "mine.py, line 9: ModuleNotFoundError"),
        ("raise SystemExit(0)", "mine.py, line 9: SystemExit"),
    ],
)
def test_a_faulty_benchmark_is_refused_before_any_request(with_benchmark, api, body, expected):
    source = benchmark(body)
    board = with_benchmark(source)
    with pytest.raises(evalsite.EvalsiteError) as raised:
        evalsite.run(directory=board.path)
    assert expected.replace("line 9", f"line {line_of(source, body)}") in str(raised.value)
    assert api.calls == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = 1", "defines no subclass of evalsite.Benchmark"),
        (plugin("Benchmark", questions("[]")), "lacks the method grade"),
        (benchmark() + "class Other(Mine): pass", 'kind = "plugins/mine.py:Mine"'),
    ],
)
def test_a_file_needs_one_whole_class(with_benchmark, source, expected):
    with pytest.raises(evalsite.EvalsiteError, match=expected):
        evalsite.run(directory=with_benchmark(source).path)


def test_a_faulty_grade_is_a_harness_error(with_benchmark):
    faults = {
        "Grade(float('nan'))": "`score`",
        "Grade(2)": "outside the benchmark's scale",
        "Grade('1')": "text as the score",
        "Grade(1, 'fine')": "`status`",
        "Grade(1, extracted=7)": "`extracted`",
        "Grade(1, label=chr(0xD800))": "`label` cannot be stored",
        "True": "gave bool in place of an evalsite.Grade",
        "1 / 0": "ZeroDivisionError",
        "next(iter([]))": "StopIteration",
        "sys.exit()": "SystemExit",
        "sqlite3.connect(':memory:').execute('x')": "OperationalError",
    }
    body = f"""
        def questions(self): return [Question(id, id, "") for id in {[*faults, "Grade(1)"]}]
        def grade(self, question, answer, judge): return eval(question.id)
        def close(self): raise OSError("stuck")
    """
    source = benchmark(body, "import sqlite3, sys")
    board = with_benchmark(source)
    assert "OSError: stuck" in board("run", status=1).stderr
    assert board.query("select score from grade") == [(1,)]
    found = board.query(
        "select question.id, status, message from failure join question on question = question.hash"
    )
    assert {
        id for id, status, text in found if status == "harness_error" and faults[id] in text
    } == {*faults}
    place = f"mine.py, line {line_of(source, 'def grade')}: "
    assert [id for id, _, text in found if not text.startswith(place)] == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("'x'", "`ask` gave str in place of an evalsite.Reply"),
        ("Reply(None)", "`text`"),
        ("Reply('x', 'eos')", "`finish_reason`"),
        ("Reply('x', prompt_tokens=-1)", "`prompt_tokens`"),
        ("request.prompt", "mine.py, line 5: AttributeError"),
    ],
)
def test_a_faulty_reply_is_a_model_error(with_runner, reply, expected):
    board = with_runner(plugin("Runner", f"async def ask(self, request): return {reply}"))
    assert not evalsite.run(directory=board.path).complete
    failures = board.query("select status, message from failure")
    assert [(status, expected in text) for status, text in failures] == [("model_error", True)] * 2
    assert board.query("select * from reply") == []


def test_a_plain_ask_runs_side_by_side(with_runner):
    body = (
        "def ask(self, request):\n  BOTH.wait(60)\n  return Reply(request.messages.pop()['role'])"
    )
    board = with_runner(plugin("Runner", body, "import threading; BOTH = threading.Barrier(2)"))
    assert evalsite.run(directory=board.path).complete


def test_a_runners_identity_has_what_decides_replies_and_nothing_private(with_runner):
    above = """
        from pathlib import Path
        from pydantic import Field, SecretStr
        class Own(RunnerSettings):
            engine: str = "small"
            weights: Path
            url: str
            api_key: str
            login: SecretStr
            timeout: int = Field(1, exclude=True)
    """
    body = """
        Settings = Own
        def identity(self): return {"home": str(self.workspace.root)}
        def ask(self, request): return Reply("x")
    """
    source, url = plugin("Runner", body, above), "http://gpu7.corp.invalid/v1"
    entry = {"weights": "vault/w.bin", "url": url, "api_key": KEY, "login": "hunter2-of-mine"}
    board = with_runner(source, model="team/family/size", **entry)
    board.write("vault/w.bin", "1")

    def asked(source=source, **changed):
        with_runner(source, model="team/family/size", **entry | changed)
        return evalsite.run(directory=board.path).replies.new

    assert asked() == 2
    assert asked(api_key="other", login="other", timeout=9, concurrency=2) == 0
    assert asked(engine="large") == 2
    board.write("vault/w.bin", "2")
    assert asked() == 2
    board.write("plugins/mine.py", source + "# a comment")
    assert "has been edited" in board("run").stderr
    assert asked(source + "# a comment") == 0
    board("build")
    published, stored = pages(board), str(board.query("select * from model, run"))
    assert '"engine":"small"' in published.replace(" ", "")
    private = [KEY, "hunter2", "gpu7", "vault", str(board.path), "plugins/"]
    assert [text for text in private if text in published + stored] == []


def test_a_benchmarks_key_is_not_published_under_any_usual_name(with_benchmark):
    secret = "Zq81mXw04LtPvb73"
    given = dict.fromkeys(("access_key", "search_token", "authorization"), secret)
    fields = "; ".join(f"{name}: str" for name in (*given, "answer_key"))
    source = benchmark(f"class Entry(BenchmarkEntry): {fields}")
    board = with_benchmark(source, **given, answer_key="ground_truth_v2")
    board("run")
    stored = str(board.query("select * from run"))
    assert "ground_truth_v2" in stored and secret not in stored

    # The gate knows it too, in case a grade's reasons repeat it.
    with_benchmark(
        source.replace(".reference)", ".reference, reasons=self.entry.access_key)"),
        **given,
        answer_key="a",
    )
    board("run")
    assert "a key from the settings of the benchmark mine" in board("release", status=1).stderr


def test_files_run_from_flags_and_in_shards(board):
    board.write("anagrams.py", BENCHMARK)
    board.write("m.py", plugin("Runner", "def ask(self, request): return Reply('heart')"))
    flags = ["-m", "m", "--runner", "m.py", "-b", "anagrams.py"]
    board("split", 2, "shards", *flags)
    for shard in (0, 1):
        board("run", *flags, "--shard", f"{shard}/2", "--db", f"shards/{shard}.db")
    board("merge", "--check", "shards/0.db", "shards/1.db")
    found = board.score()
    assert (found["benchmark"], round(found["score"])) == ("anagrams", 17)
    board.configure(benchmarks={"secret": {"kind": "./anagrams.py", "closed": True}})
    assert "Give -b secret" in board("run", *flags, status=2).stderr


def test_a_package_is_found_through_its_entry_points(board, tmp_path):
    groups = tomllib.loads(ENTRY_POINTS)["project"]["entry-points"]
    groups["evalsite.benchmarks"] |= {"simpleqa": "my_package:X", "broken": "my_package:X"}
    listing = "".join(
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
        for group, points in groups.items()
    )
    package = BoardFolder(tmp_path / "installed")
    package.write("my_package-1.dist-info/METADATA", "Name: my-package\nVersion: 1\n")
    package.write("my_package-1.dist-info/entry_points.txt", listing)
    package.write("my_package/__init__.py", "")
    package.write("my_package/anagrams.py", BENCHMARK + "from my_package.words import KNOWN\n")
    package.write("my_package/words.py", "KNOWN = {'heart'}")
    package.write("my_package/program.py", RUNNER)
    board.configure(models={"m": {"runner": "program", "command": ["echo", "heart"]}})

    def installed(*arguments):
        install = partial(site.addsitedir, str(package.path))
        return "".join(run_forked(list(arguments), board.path, board.env, 120, install)[1:])

    listed = installed("benchmarks")
    assert "Rearranging" in listed and "broken cannot be used" in listed
    assert re.search(r"plugin simpleqa.*built-in's", installed("doctor"))
    installed("run", "-b", "anagrams")
    # The board's own calls do not see the package.
    assert round(board.score()["score"]) == 17
    package.write("my_package/words.py", "KNOWN = set()")
    installed("run", "-b", "anagrams")
    assert (board.score()["score"], len(board.query("select * from reply"))) == (0, 6)
    assert "install its package" in board("run", "-b", "starter-guess", status=2).stderr


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"benchmarks": {"simpleqa": {"kind": "x.py"}}}, "name of a built-in"),
        ({"benchmarks": {"x": {"kind": "plugins/x"}}}, "ends in .py"),
        ({"benchmarks": {"x": {"kind": "x.py", "closd": True}}}, "Did you mean 'closed'?"),
        ({"models": {"m": {"runner": "x.py", "privat": True}}}, "Did you mean 'private'?"),
        ({"models": {"m": {"runner": "vllm2"}}}, "Did you mean 'vllm'?"),
        ({"benchmarks": {"tool/task": {"sample": 1}}}, "has no key 'sample'"),
    ],
)
def test_a_slip_is_caught_without_the_plugin(board, tables, expected):
    board.configure(**tables)
    with pytest.raises(evalsite.EvalsiteError, match=re.escape(expected)):
        evalsite.scores(directory=board.path)


def test_doctor_finds_questions_that_differ_each_time(with_benchmark):
    source = benchmark(questions("[Question('a', uuid.uuid4().hex, '')]"), "import uuid")
    assert "differ each time" in with_benchmark(source)("doctor", status=1).stdout


def test_the_manuals_example_of_metrics(board, api):
    api.models["sunny"] = lambda call: "The sun is on the river."
    board.write("plugins/rules.py", WITH_METRICS)
    board.configure(models={"sunny": api.entry()})
    board("run", "-b", "plugins/rules.py")
    assert board.score()["metrics"] == pytest.approx({"words": 100 * 2 / 6, "length": 24})
