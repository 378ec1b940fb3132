"""What is public: unlisted and private models and benchmarks, closed sets, and the preview."""

import json
import re
import shutil

import pytest

from tests.support.agents.puzzles import literal_host
from tests.support.api import adds, sums, two_in_three
from tests.support.canaries import holding
from tests.support.data.peer_logs import LOGS, copied
from tests.support.needs import REPOSITORY, shared

SUMS = {"kind": "number", "file": "sums.jsonl", "dimension": "semantics"}
TARGET = {"target": "directory", "path": "../www"}


def signed(canary):
    return lambda call: f"{canary} says\n{adds(call)}"


class Site:
    """A board with one listed model and one listed benchmark, published to a folder."""

    def __init__(self, board, api):
        self.board, self.api = board, api
        api.models = {"aster": two_in_three, "trial-x1": signed("trial-canary")}
        board.write_rows("sums.jsonl", sums(6))
        self.models, self.benchmarks, self.others = {"aster": api.entry()}, {"sums": SUMS}, {}

    def __call__(self, *arguments, **options):
        tables = {"models": self.models, "benchmarks": self.benchmarks, "publish": TARGET}
        self.board.configure(**tables, site={"languages": ["en"]}, **self.others)
        return self.board(*arguments, **options)

    def try_out(self, name="trial-x1", *flags):
        return self("run", "-m", name, "--api-url", self.api.url, *flags)

    def publish(self):
        self("build")
        self("publish")

    def holding(self, text, folder="../www"):
        return holding(self.board.path / folder, text)

    def built_with(self, text):
        self("build")
        return self.holding(text, "site/public")

    def newest(self):
        top = self.board.path / "site/public"
        name = json.loads((top / "versions.json").read_text())[0]["version"]
        return json.loads((top / name / "data/board.json").read_text())


@pytest.fixture
def site(board, api):
    return Site(board, api)


def figures_of(model, score=0.5):
    config = {"model": "hf-causal", "model_args": f"pretrained={model}", "num_fewshot": 0}
    tasks = {"adding": {"acc": score, "acc_stderr": 0.01}}
    return json.dumps({"results": tasks, "versions": {"adding": 0}, "config": config})


def test_a_model_tried_from_the_command_line_waits_for_an_entry(site):
    site("run")
    assert "lack of an entry in evalsite.toml: trial-x1." in site.try_out().stderr
    site.publish()
    assert site.holding("trial-") == []
    assert {result["model"] for result in site.board.scores()} == {"aster", "trial-x1"}
    site("build", "--private")
    assert site.holding("trial-canary", "site/preview")
    assert (
        "--include-withheld" in site("export", "--format", "csv", "-m", "trial-x1", status=2).stderr
    )

    site.models["trial-x1"] = site.api.entry()
    site.publish()
    assert site.holding("trial-canary")
    assert len(site.api.calls) == 12

    del site.models["trial-x1"]
    assert site.built_with("trial-canary"), "the release that holds it keeps its transcripts"
    assert list(site.newest()["models"]) == ["aster"]


def test_deleting_the_last_entry_lists_nothing(site):
    site.try_out()
    site.models = {}
    site.try_out("aster")
    assert site.built_with("trial-") == []
    assert list(site.newest()["models"]) == ["aster"]


def test_a_board_that_lists_no_model_publishes_what_it_runs(site):
    site.models = {}
    site.try_out()
    site.models = {"aster": site.api.entry()}
    site("run")
    assert site.built_with("trial-canary")


@pytest.mark.parametrize("was_published", [False, True])
@pytest.mark.parametrize("noting", [["build"], ["run"], ["release"], ["build", "--private"]])
def test_a_private_model_stays_private_when_its_entry_is_deleted(site, noting, was_published):
    site.models = {}
    site.try_out()
    site.models = {"aster": site.api.entry()}
    site("run")
    if was_published:
        site("release")
    site.models["trial-x1"] = site.api.entry(private=True)
    site(*noting)
    del site.models["trial-x1"]
    assert site.built_with("trial-canary" if was_published else "trial-") == []
    assert list(site.newest()["models"]) == ["aster"]
    site.models["trial-x1"] = site.api.entry()
    assert site.built_with("trial-canary")


@pytest.mark.parametrize("keys", [{"closed": True}, {"private": True}, {"transcripts": "none"}])
def test_an_import_stays_shut_when_its_entry_is_deleted(site, keys):
    site("run")
    site("import", copied(LOGS / "lm-eval/small-chat", site.board), "-b", "colours")
    question = site.board.answers("-b", "lm-eval/colours")[0]["question"].split("\n")[0]
    assert site.built_with(question)
    site.benchmarks["lm-eval/colours"] = keys
    assert site.built_with(question) == []
    del site.benchmarks["lm-eval/colours"]
    assert site.built_with(question) == []
    site.benchmarks["lm-eval/colours"] = {"closed": False}
    assert site.built_with(question)


def test_a_set_closed_after_its_run_needs_closed_false_to_open(site):
    site("run")
    site.benchmarks["sums"] = SUMS | {"closed": True}
    site("build")
    site.benchmarks["sums"] = SUMS
    assert site.built_with("+ 1000") == []
    site("release")
    site.benchmarks["sums"] = SUMS | {"closed": False}
    assert "replies that become public: sums" in site("build").stderr
    assert site.built_with("+ 1000")


@pytest.mark.parametrize("name", ["acme/heron-v7", "heron-v7", "old-heron"])
def test_a_private_model_is_private_under_its_other_names(site, name):
    site.api.models |= dict.fromkeys(["acme/heron-v7", name], signed("heron-canary"))
    site.models = {}
    site.try_out(name)
    keys = {"model": "acme/heron-v7", "formerly": ["old-heron"]}
    site.models = {"aster": site.api.entry(), "next": site.api.entry(private=True, **keys)}
    site("run", "-m", "aster")
    assert site.built_with("heron") == []
    del site.models["next"]
    site.publish()
    assert site.holding("heron") == []


def test_a_name_that_a_public_entry_bears_too_is_no_secret(site):
    site.models["variant"] = site.api.entry(model="aster", private=True)
    site("run")
    site("import", site.board.write("log.json", figures_of("lab/aster")))
    site.publish()
    assert site.holding("lab/aster")


@pytest.mark.parametrize("again", [["a.json"], ["a.json", "-m", "heron-v7"], ["b.json"]])
def test_a_private_models_log_is_private_without_its_flag_too(site, again):
    site.models["next"] = {"evaluate": False, "private": True}
    site("run")
    site.board.write("a.json", figures_of("acme/heron-v7"))
    site.board.write("b.json", figures_of("acme/heron-v7", 0.7))
    site("import", "a.json", "-m", "next")
    site("import", *again)
    site("import", site.board.write("c.json", figures_of("lab/open-2b")))
    site.publish()
    assert site.holding("heron") == []
    assert site.holding("lab/open-2b")


def test_an_import_does_not_bring_back_runs_that_left_with_their_entry(site):
    site.models["trial-x1"] = site.api.entry()
    site("run")
    del site.models["trial-x1"]
    site("import", copied(LOGS / "lm-eval/small-chat", site.board), "-m", "trial-x1")
    assert site.built_with("trial-canary") == []
    assert "trial-x1" in site.newest()["models"]


def test_a_benchmark_tried_on_one_model_enters_no_overall_score(site):
    site.api.models["worst"] = lambda call: "Answer: -1"
    site.models["worst"] = site.api.entry()
    site("run")
    site("run", "-m", "worst", "-b", "starter-guess")
    overall = site.board.scores("--level", "overall")
    assert {s["model"]: round(s["score"]) for s in overall} == {"aster": 67, "worst": 0}
    assert site.board.score("-b", "starter-guess")["model"] == "worst"
    assert site.built_with("starter-guess") == []
    site("build", "--private")
    assert site.holding("starter-guess", "site/preview")

    site.benchmarks["starter-guess"] = {"private": True}
    assert site.built_with("starter-guess") == []
    assert site.newest()["overall"]["standings"][0]["rank_best"] == 1
    asked = len(site.api.calls_to("worst"))
    site("run")
    assert len(site.api.calls_to("worst")) == asked
    site.benchmarks["starter-guess"] = {}
    assert site.built_with("starter-guess")


def test_a_draft_is_not_published_once_a_model_in_it_has_lost_its_entry(site):
    site.models["trial-x1"] = site.api.entry()
    site("run")
    site("build")
    del site.models["trial-x1"]
    assert "trial-x1 on sums, which has left" in site("publish", status=1).stderr
    site.publish()
    assert site.holding("trial-") == []


@pytest.mark.parametrize("is_private_at_first", [True, False])
def test_a_private_judges_words_are_not_published(site, is_private_at_first):
    site.api.models["grader"] = lambda call: "judge-canary\nGRADE: A"
    site.models["grader"] = site.api.entry(evaluate=False, private=is_private_at_first)
    site.benchmarks["sums"] = SUMS | {"kind": "factual", "judge": "grader"}
    site("run")
    site.publish()
    assert bool(site.holding("judge-canary")) != is_private_at_first
    site.models["grader"]["private"] = True
    site.publish()
    assert site.holding("judge-canary") == []
    assert site.holding("Answer: 1001")
    site("export", "--format", "jsonl")
    assert site.holding("judge-canary", "exports") == []
    assert site.holding("Answer: 1001", "exports")
    site("export", "--format", "jsonl", "--include-withheld")
    assert site.holding("judge-canary", "exports")
    site("build", "--private")
    assert site.holding("judge-canary", "site/preview")


def test_a_private_hosts_episodes_are_not_published(site):
    site.board.env["EVALSITE_DATA"] = str(shared("data/agentbench").parent)
    site.api.models |= {"aster": lambda call: "Was it player-canary?", "host": literal_host}
    site.models["host"] = site.api.entry(evaluate=False)
    site.benchmarks = {"agentbench-puzzles": {"judge": "host", "sample": 1, "transcripts": "all"}}
    site("run")
    assert site.built_with("player-canary")
    site.models["host"]["private"] = True
    assert site.built_with("player-canary") == []


@pytest.mark.parametrize("keys", [{"closed": True}, {"transcripts": "none"}, {"private": True}])
def test_the_preview_shows_the_team_every_transcript(site, keys):
    site.board.write_rows("exam.jsonl", [{"question": "exam-canary 7 + 8", "answer": "15"}])
    site.benchmarks["exam"] = {"kind": "number", "file": "exam.jsonl", **keys}
    site("run")
    site.publish()
    site("build", "--private")
    assert [file for file in site.holding("exam-canary", "site/preview") if file.suffix == ".html"]
    site.publish()
    assert site.holding("exam-canary") == []


def test_what_a_release_of_format_1_holds_needs_no_entry(board):
    shutil.copytree(REPOSITORY / "tests/released/format_1/board", board.path, dirs_exist_ok=True)
    board.query(
        "UPDATE run SET model_configured = 0 "
        "WHERE model IN (SELECT hash FROM model WHERE id IN ('aster', 'parrot'))"
    )
    settings = (board.path / "evalsite.toml").read_text()
    board.write("evalsite.toml", re.sub(r"\[models\.(aster|parrot)\]\n(.+\n)+", "", settings))
    assert {"aster", "parrot"} <= {result["model"] for result in board.scores()}
    board("release", "next")
    assert {result["model"] for result in board.scores("--release", "next")} >= {"aster", "birch"}
    assert "parrot" not in board("scores", "--release", "next").stdout


def test_a_public_database_keeps_what_a_deleted_entry_had_said(site):
    site.models["trial-x1"] = site.api.entry()
    site("run")
    site("release", "first")
    site.models["trial-x1"]["private"] = True
    site.models["never-seen"] = site.api.entry(private=True)
    site("release", "second")
    del site.models["trial-x1"], site.models["never-seen"]
    site("export", "--public")
    public = (site.board.path / "public.db").replace(site.board.path / "results.db")
    assert b"never-seen" not in public.read_bytes()
    assert "Never run" not in site("build").stderr
    assert site.holding("trial-", "site/public/second") == []


def test_undoing_a_released_run_does_not_show_its_private_judges_words(site):
    site.api.models["grader"] = lambda call: "judge-canary\nGRADE: A"
    site.models["grader"] = site.api.entry(evaluate=False, private=True)
    site.benchmarks["sums"] = SUMS | {"kind": "factual", "judge": "grader"}
    site("run")
    site("release")
    site("undo", json.loads(site("history", "--format", "json").stdout)[0]["id"])
    assert site.built_with("judge-canary") == []


def test_a_draft_is_not_published_once_a_run_behind_it_is_undone(site):
    site("run", "--limit", 3)
    site("run")
    site("build")
    site("undo", json.loads(site("history", "--format", "json").stdout)[0]["id"])
    assert "evalsite build" in site("publish", status=2).stderr


def test_a_log_imported_under_the_wrong_model_makes_no_name_public(site):
    site.models["next"] = {"evaluate": False, "private": True}
    site("run")
    site("import", site.board.write("a.json", figures_of("acme/heron-v7")), "-m", "aster")
    site("undo", json.loads(site("history", "--format", "json").stdout)[-1]["id"])
    site("import", "a.json", "-m", "next")
    later = site("import", site.board.write("b.json", figures_of("acme/heron-v7", 0.7)))
    assert "stays off the site" in later.stderr
    assert site.built_with("heron") == []


def test_a_release_that_moves_no_score_says_so(site):
    site("run")
    site("release")
    site.models["aster"]["title"] = "Aster"
    assert "No score moves" in site("build").stderr
