"""What `build`, `release` and `publish` say that readers will see change."""

import os
import tomllib

import pytest
import tomli_w

import evalsite
from evalsite.board.releases.releases import frozen
from evalsite.config.loading import load_config
from evalsite.publishing.news.gather import gather
from evalsite.store.database import open_results
from tests.support.api import adds, error, number_of, sums
from tests.support.boards.released_board import solving

HOST = {"target": "directory", "path": "../host"}
SUMS = {"kind": "number", "file": "sums.jsonl"}
COMMANDS = [["build"], ["publish", "--dry-run"], ["publish"]]
PLUGIN = """
from evalsite import Benchmark, Grade, Question, Reply, Runner

class Seven(Runner):
    async def ask(self, request):
        return Reply("7", "stop")

class Lucky(Benchmark):
    "Whether it picks seven."

    def questions(self):
        return [Question(id="one", text="Name a number.", reference="7")]

    async def grade(self, question, answer, judge):
        return Grade(float(answer.text == "7"))
"""


@pytest.fixture
def configure(board, api):
    """Writes an evalsite.toml of tables, to which printed entries can be added."""
    board.write_rows("sums.jsonl", sums(50))

    def write(models, benchmarks=None, **tables):
        entries = {name: api.entry(retries=0, **keys) for name, keys in models.items()}
        benchmarks = benchmarks or {"sums": SUMS}
        settings = {"models": entries, "benchmarks": benchmarks, "publish": HOST, **tables}
        board.write("evalsite.toml", tomli_w.dumps(settings | {"site": {"languages": ["en"]}}))

    return write


def first(count):
    return lambda call: adds(call) if number_of(call) < count else f"Answer: -{number_of(call)}"


def age(board):
    """So that the next build can be skipped if nothing changes."""
    os.utime(board.path / "results.db", (1e9, 1e9))


def paste_entries(board, said):
    entries = said[said.index("# To put") :]
    with (board.path / "evalsite.toml").open("a") as settings:
        settings.write(f"\n{entries}")
    return tomllib.loads(entries)


def test_all_that_comes_is_named_and_then_there_is_silence(board, api, configure):
    api.models = dict.fromkeys(["aster", "birch", "canary"], adds)
    configure({"aster": {}, "birch": {}, "canary": {"private": True}})
    board("run")
    age(board)
    said = [board(*command).stderr for command in (["build"], *COMMANDS)]
    assert len(set(said)) == 1
    assert said[0].splitlines()[1:] == ["  New models: aster, birch", "  New benchmarks: sums"]
    assert [board(*command).stderr for command in COMMANDS] == ["", "", ""]

    api.models["cedar"] = adds
    renamed = {"model": "aster", "formerly": ["aster"]}
    configure({"aster-1": renamed, "cedar": {}}, {"more": SUMS})
    board("run")
    assert board("release", "second").stderr.splitlines()[1:] == [
        "  New models: cedar",
        "  New benchmarks: more",
        "  Renamed: aster to aster-1",
        "  Models that leave: birch",
        "  Benchmarks that leave: sums",
        "  Scores that rest on other parts or weights: semantics",
    ]


def test_a_release_that_the_target_lacks_is_news_though_it_is_frozen(board, api, configure):
    api.models = dict.fromkeys(["aster", "birch"], adds)
    for name, models in (("spring", {"aster": {}}), ("summer", {"aster": {}, "birch": {}})):
        configure(models)
        board("run")
        board("release", name)
    config = load_config(board.path)
    with open_results(config.database) as database:
        came = [
            gather(database, config, frozen(database), None, at_target).models_came
            for at_target in ([], ["spring"], ["spring", "summer"])
        ]
    assert came == [["aster", "birch"], ["birch"], []]


def test_a_fall_a_result_without_grades_and_an_edited_file_are_told(board, api, configure):
    api.models = {"aster": first(31), "birch": first(20), "mute": lambda call: error(400)}
    configure({"aster": {}, "birch": {}})
    board("run")
    board("release", "spring")
    api.models |= {"aster": first(0), "birch": first(21)}
    configure({"aster": {"take": 2}, "birch": {"take": 2}, "mute": {}, "idle": {}})
    board("run", "-m", "aster", "-m", "birch", "-m", "mute", status=1)
    board.write_rows("sums.jsonl", sums(51))
    for command in COMMANDS[:2]:
        said = board(*command).stderr
        assert "Warning: 1 score falls steeply" in said
        assert "\n  aster on sums: from 62.0 to 0.0 (rerun)\n" in said
        assert "Moves:\n    birch on sums: from 40.0 to 42.0 (rerun)\n" in said
        assert "No graded answer: mute on sums (" in said
        assert "Never run: idle (" in said
        assert "sums.jsonl was edited since sums was run" in said

    news = evalsite.build(directory=board.path).news
    assert (news.since, news.edited) == ("spring", {"sums": "sums.jsonl"})
    assert [(move.model, move.old, move.new) for move in news.moves] == [
        ("aster", 62, 0),
        ("birch", 40, 42),
    ]


def test_many_moves_are_cut_short_and_larger_rises_hide_no_fall(board, api, configure):
    names = [f"m{number:02}" for number in range(14)]
    board.write_rows("sums.jsonl", sums(10))
    api.models = dict.fromkeys(names, first(3))
    configure({name: {} for name in names})
    board("run")
    assert ", ".join(names) in board("release", "spring").stderr
    api.models = dict.fromkeys(names, adds) | {"m13": first(0)}
    configure({name: {"take": 2} for name in names})
    board("run")
    said = board("release", "summer").stderr
    assert said.count("from 30.0 to 100.0") == 5
    assert "and 8 more: see `evalsite diff`" in said
    assert said.endswith("steeply in summer:\n  m13 on sums: from 30.0 to 0.0 (rerun)\n")


def test_ranks_that_are_lost_are_told_with_the_reason(board, api, configure):
    api.models = {"aster": solving(15), "birch": solving(10)}
    models, two = {"aster": {}, "birch": {}}, {"sums": SUMS | {"dimension": "code"}}
    configure(models, two)
    board("run")
    board("release", "spring")
    configure(models, two | {"more": SUMS | {"dimension": "agent"}})
    board("run", "-m", "aster")
    assert "Ranks lost:\n    overall: birch (no ranked" in board("release", "summer").stderr
    configure(models, {"sums": SUMS | {"sample": 5}})
    assert "    sums: aster, birch (outdated: " in board("release", "autumn").stderr


def test_an_edit_is_seen_by_a_build_that_has_nothing_else_to_do(board, api, configure):
    api.models["aster"] = adds
    fix = {"q1": {"answer": "7", "reason": "A slip."}}
    amended = {"categories": ["hard"], "corrections": fix, "exclude": {"q3": "Unclear."}}
    configure({"aster": {}}, {"sums": SUMS | amended})
    board("run")
    board("release")
    age(board)
    rows = sums(50)

    def is_told(rows):
        board.write_rows("sums.jsonl", rows)
        return "was edited" in board("build").stderr

    assert not is_told(rows)
    assert is_told([*rows[:5], rows[5] | {"answer": "0"}, *rows[6:]])
    assert is_told([rows[0], rows[1] | {"question": "What is 3 + 4?"}, *rows[2:]])
    assert is_told(rows[:-1])
    assert is_told([{"no": "question"}])
    assert not is_told(rows[:0:-1])  # another order, without a row that was never asked
    (board.path / "sums.jsonl").unlink()
    assert board("build").stderr == ""


def test_older_releases_that_hold_what_is_now_kept_back_are_named(board, api, configure):
    api.models = dict.fromkeys(["aster", "heron", "canary"], adds)
    configure({"aster": {}, "heron": {}, "canary": {"private": True}})
    board("run")
    board("release", "spring")
    board("release", "summer")
    hidden = {"canary": {"private": True}, "canary-2": {"private": True, "formerly": ["heron"]}}
    models, closed = {"aster": {}, **hidden}, {"sums": SUMS | {"closed": True}}
    configure(models, closed)
    for command in COMMANDS:
        said = board(*command).stderr
        assert "spring, summer: the private model heron (" in said
        assert "spring, summer: the closed benchmark sums (" in said
        assert "retracted = true" in said
        assert "canary" not in said

    notices = [{"release": n, "retracted": True, "text": "Gone."} for n in ("spring", "summer")]
    configure(models, closed, notices=notices)
    assert "heron" not in board("build").stderr


def test_printed_entries_put_what_is_unlisted_on_the_site_without_a_request(board, api, configure):
    name = 'acme/tri"al.v2'
    api.models = {"aster": adds, name: adds}
    board.env["TRIAL_KEY"] = "canary-key"
    configure({"aster": {}})
    board("run")
    flags = ["--api-url", f"{api.url}?key=canary-query", "--api-key-env", "TRIAL_KEY"]
    flags += ["--max-tokens", 99, "--set", "headers.x-team=canary-header", "--set", "body.user=lab"]
    board("run", "-m", name, *flags, "--set", "take=2")
    board("run", "-m", "aster", "-b", "starter-guess", "--limit", 1)
    said = board("build").stderr
    assert "canary" not in said
    for told in (said, board("publish", "--dry-run").stderr):
        assert f"Unlisted: {name}, the benchmark starter-guess (" in told

    entries = paste_entries(board, said)
    assert entries["benchmarks"] == {"starter-guess": {}}
    assert entries["models"][name] == {
        "model": name,
        "base_url": api.url,
        "api_key_env": "TRIAL_KEY",
        "take": 2,
        "body": {"user": "lab"},
        "sampling": {"max_tokens": 99},
    }
    asked = len(api.calls)
    board("run", "-b", "sums")
    result = board.score("-m", name, "-b", "sums")
    assert (len(api.calls), result["rank_best"], result["differs_from_entry"]) == (asked, 1, False)
    said = board("build").stderr
    assert f"New models: {name}, aster\n" in said
    assert "nlisted" not in said


def test_with_nothing_to_show_the_error_has_the_entries_of_plugins_and_replies(board, configure):
    configure({"idle": {}})
    board.write("plugins/own.py", PLUGIN)
    board.write_rows("replies.jsonl", [{"id": "one", "reply": "7"}])
    lucky = ["-b", "plugins/own.py:Lucky"]
    board("run", "-m", "seven", "--runner", "./plugins/own.py:Seven", *lucky)
    board("run", "-m", "typed", "--runner", "replay", "--set", "file=replies.jsonl", *lucky)
    said = board("build", status=2).stderr
    assert "nothing to show" in said
    assert paste_entries(board, said) == {
        "models": {
            "seven": {"runner": "./plugins/own.py:Seven", "model": "seven"},
            "typed": {"runner": "replay", "model": "typed", "file": "replies.jsonl"},
        },
        "benchmarks": {"Lucky": {"kind": "plugins/own.py:Lucky"}},
    }
    board("run", "-m", "seven", "-m", "typed", "-b", "Lucky")
    assert board.query("SELECT count(*) FROM reply") == [(2,)]
    said = board("build").stderr
    assert "New models: seven, typed\n" in said
    assert "Warning" not in said


def test_an_outsiders_model_stays_submitted_however_it_is_listed(board, api, configure):
    api.models = {"aster": first(31), "guest": first(40)}
    configure({"guest": {}})
    board("run", "--db", "theirs.db")
    configure({"aster": {}})
    board("run")
    board("merge", "theirs.db")
    said = board("build")
    assert "[models.guest]\nevaluate = false\n" in said.stdout + said.stderr
    configure({"aster": {}, "guest": {}})
    board("run")
    assert (board.score("-m", "guest")["origin"], len(api.calls_to("guest"))) == ("submitted", 50)
    board.configure(models={"guest": {"evaluate": False, "title": "Guest"}})
    board("doctor")


@pytest.mark.parametrize(
    "dimension, weight, named",
    [("code", 3, "overall"), ("safety", 1, "overall, safety, code")],
)
def test_a_change_of_weights_or_dimensions_is_no_detail(
    board, api, configure, dimension, weight, named
):
    api.models = {"aster": adds}
    benchmarks = {"sums": SUMS | {"dimension": "semantics"}, "more": SUMS | {"dimension": "code"}}
    configure({"aster": {}}, benchmarks)
    board("run")
    board("release", "one")
    benchmarks["more"]["dimension"] = dimension
    configure({"aster": {}}, benchmarks, dimensions={"code": {"weight": weight}})
    board("run")
    said = board("build").stderr
    assert f"Scores that rest on other parts or weights: {named}\n" in said
    assert "No score moves" not in said
