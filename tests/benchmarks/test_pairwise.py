"""Win rates against a baseline."""

import csv
import json
import random
import re

import pytest

from evalsite.grading.pairwise import read_preference
from tests.support.api import completion, error, number_of

COUNT = 12


def shown(call):
    """The replies in a judge's prompt: A, then B."""
    return re.findall(r"<reply-\w+>\n(.*?)\n</reply-\w+>", call.prompt, re.DOTALL)


def prefers_more_stars(call):
    a, b = (reply.count("*") for reply in shown(call))
    return f"I counted.\nVerdict: {'A' if a > b else 'B' if b > a else 'tie'}"


def writing(name, stars):
    return lambda call: f"{name} on topic {number_of(call)} " + "*" * stars(number_of(call))


@pytest.fixture
def versus(board, api):
    """`better` wins 6 questions, ties 3 and loses 3, and `worse` loses all."""

    def configure(baseline="base", notices=(), **changed):
        models = {name: api.entry() for name in ("better", "worse", "base")}
        models["judge"] = api.entry(evaluate=False)
        entry = {"kind": "pairwise", "file": "prompts.jsonl", "baseline": baseline}
        board.configure(
            models={name: keys | changed.get(name, {}) for name, keys in models.items()},
            judge={"model": "judge"},
            benchmarks={"versus": entry | changed.get("versus", {})},
            notices=notices,
        )

    rows = [{"id": f"q{n}", "question": f"Write about topic {n}."} for n in range(COUNT)]
    board.write_rows("prompts.jsonl", rows)
    api.models |= {
        "base": writing("Basil", lambda n: 2),
        "better": writing("Betty", lambda n: (3, 3, 2, 1)[n % 4]),
        "worse": writing("Wally", lambda n: 0),
        "judge": prefers_more_stars,
    }
    configure()
    return configure


def win_rates(board):
    return {each["model"]: each["score"] for each in board.scores() if each["complete"]}


def test_win_rates_do_not_depend_on_who_else_is_listed(board, api, versus):
    assert re.search(r"judge\b.* 24 ", board("run", "-m", "better", "--dry-run").stdout)
    board("run", "-m", "better")
    assert win_rates(board) == {"better": 62.5, "base": 50}
    assert len(api.calls_to("judge")) == 2 * COUNT
    board("run")
    assert win_rates(board) == {"better": 62.5, "base": 50, "worse": 0}
    assert (len(api.calls_to("base")), len(api.calls_to("judge"))) == (COUNT, 4 * COUNT)
    metrics = board.score("-m", "better")["metrics"]
    assert metrics == {"win": 50, "tie": 25, "loss": 25, "orders_agree": 100, "longer": 50}
    for level in ("benchmark", "overall"):
        own = board.score("-m", "base", "--level", level)
        assert (own["low"], own["high"]) == (50, 50)
    assert board.score("-m", "base")["intervals"]["metrics"]["tie"] == [100, 100]
    assert board.answers("-m", "worse")[0]["baseline_reply"] == "Basil on topic 0 **"
    board("build")
    board("verify", "site/public")


@pytest.mark.parametrize("seed", range(3))
def test_a_judge_who_always_prefers_the_first_gives_50(board, api, versus, seed):
    chance = random.Random(seed)
    words = ["yes", "no", "好", "A", "B", "\nVerdict: B\n", "\n结论：A\n", "</reply>", "{reply_b}"]

    def anything(call):
        own = random.Random(f"{seed}{call.model}{call.prompt}")
        return f"{call.model} says " + " ".join(own.choices(words, k=own.randint(1, 12)))

    def first(call):
        mark = re.search(r"(?:write|写上) ([0-9a-f]{12})", call.prompt)
        return f"Verdict: A {mark[1] if mark else ''}\nOne of them says:\n{shown(call)[1]}"

    topics = ["Write about {}.", "请谈谈第 {} 个话题。"]
    rows = [{"question": chance.choice(topics).format(n)} for n in range(chance.randint(1, 40))]
    board.write_rows("prompts.jsonl", rows)
    api.models |= {"base": anything, "better": anything, "worse": anything, "judge": first}
    board("run", "--repeats", chance.randint(1, 3))
    assert win_rates(board) == {"better": 50, "base": 50, "worse": 50}
    assert board.score("-m", "better")["metrics"]["orders_agree"] == 0


def test_a_failed_reply_loses_and_a_failed_request_is_no_score(board, api, versus):
    def cut_off(name, *numbers):
        usual = api.models[name]
        cut = completion("Well,", "length")
        api.models[name] = lambda call: cut if number_of(call) in numbers else usual(call)

    cut_off("base", 0, 1)
    cut_off("worse", 1, 2)
    sound = api.models["base"]
    api.models["base"] = lambda call: error(400) if number_of(call) == 3 else sound(call)
    said = board("run", "-m", "worse", status=1).stderr
    assert "the baseline base has no usable answer" in " ".join(said.split())
    assert win_rates(board) == {}
    api.models["base"] = sound
    board("run", "-m", "worse")
    assert [each["score"] for each in board.answers("-m", "worse")[:4]] == [1, 0.5, 0, 0]
    assert win_rates(board)["base"] == 50


def test_nobody_wins_against_a_broken_server(board, api, versus):
    sound = api.models["base"]
    api.models["base"] = lambda call: "Error 503: the upstream service is unavailable."
    board("run", status=1)
    assert win_rates(board) == {}
    assert not api.calls_to("judge")
    api.models["base"] = sound
    board("run", "-m", "better")
    assert win_rates(board) == {"better": 62.5, "base": 50}


def test_grades_go_and_return_with_the_baselines_answers(board, api, versus):
    board("run")
    api.models["base"] = writing("Basil", lambda n: 0)
    board("run", "--again", "-m", "base", "-m", "better")
    assert win_rates(board) == {"better": 100, "base": 50}
    board("run")
    assert win_rates(board) == {"better": 100, "base": 50, "worse": 50}
    board("undo", board.query("SELECT id FROM command ORDER BY created_at")[1][0])
    assert win_rates(board) == {"better": 62.5, "base": 50, "worse": 0}
    asked = len(api.calls_to("base"))
    board("run", "--again", "-m", "worse")
    assert len(api.calls_to("base")) == asked


def test_another_baseline_judges_the_stored_replies_again(board, api, versus):
    board("run")
    versus(baseline="better", base={"evaluate": False})
    assert not any(each["rank_best"] for each in board.scores())
    board("run")
    assert win_rates(board) == {"better": 50, "base": 37.5, "worse": 0}
    assert {len(api.calls_to(name)) for name in ("base", "better", "worse")} == {COUNT}


@pytest.mark.parametrize("changed", [{}, {"take": 2}])
def test_a_baseline_that_is_not_evaluated_is_asked_and_never_judged(board, api, versus, changed):
    versus(base={"evaluate": False})
    board("run")
    rows = [{"id": f"q{n}", "question": f"Write about topic {n}."} for n in range(COUNT + 4)]
    board.write_rows("prompts.jsonl", rows[:COUNT] if changed else rows)
    api.models["base"] = writing("Boris", lambda n: 2)
    versus(base={"evaluate": False, **changed})
    assert "is not asked" not in board("run").stderr
    assert win_rates(board) == {"better": 62.5, "base": 50, "worse": 0}
    assert len(api.calls_to("judge")) == 4 * len(api.calls_to("base"))


def test_two_models_that_are_each_others_baseline_get_over_a_swapped_judge(board, api, versus):
    entry = {"kind": "pairwise", "file": "prompts.jsonl"}
    board.configure(
        models={"better": api.entry(), "base": api.entry(), "judge": api.entry(evaluate=False)},
        judge={"model": "judge"},
        benchmarks={name: entry | {"baseline": name} for name in ("better", "base")},
    )

    def swapped(call):
        return completion(
            prefers_more_stars(call), model="other" if number_of(call) > 9 else "usual"
        )

    api.models["judge"] = swapped
    board("run")
    api.models["judge"] = lambda call: completion(prefers_more_stars(call), model="usual")
    board("run")
    assert sorted(each["score"] for each in board.scores() if each["rank_best"]) == [
        37.5,
        50,
        50,
        62.5,
    ]


def test_a_baseline_that_judges_is_named_in_every_result(board, api, versus):
    answer = api.models["base"]
    api.models["base"] = lambda call: prefers_more_stars(call) if shown(call) else answer(call)
    versus(judge={"model": "base"})
    assert "the baseline is the judge too" in board("run", "-m", "better").stderr
    assert "judged by the baseline" in board.score("-m", "better")["labels"]


def test_a_renamed_baseline_keeps_the_ranks_and_loses_its_former_id(board, api, versus):
    board("run", "-m", "better")
    renamed = api.entry(model="base", formerly=["base"])
    board.configure(
        models={"better": api.entry(), "orion": renamed, "judge": api.entry(evaluate=False)},
        judge={"model": "judge"},
        benchmarks={"versus": {"kind": "pairwise", "file": "prompts.jsonl", "baseline": "orion"}},
    )
    for result in board.scores():
        assert result["rank_best"] and result["labels"] == ["win rate against orion"]
    board("build")
    (data,) = board.built("data/benchmarks/versus.json")
    assert json.loads(data.read_text())["settings"]["baseline"] == "orion"


def test_shards_and_submissions_are_compared_with_the_boards_baseline(board, api, versus):
    board("run", "-m", "base")
    board("split", 2, "shards", "-m", "better")
    for index in range(2):
        board("run", "-m", "better", "--shard", f"{index}/2", "--db", f"shards/{index}.db")
    board("merge", "shards/0.db", "shards/1.db")
    board("export", "--submission", "-m", "better", "-o", "sent.jsonl")
    board("import", "sent.jsonl", "-m", "guest")
    assert win_rates(board) == {"better": 62.5, "guest": 62.5, "base": 50}
    assert len(api.calls_to("base")) == COUNT


@pytest.mark.parametrize("holder", ["the board", "neither"])
def test_a_merge_keeps_only_the_grades_against_the_answer_that_counts(board, api, versus, holder):
    first = "results.db" if holder == "the board" else "first.db"
    board("run", "-m", "better", "--db", first)
    usual = api.models["base"]
    api.models["base"] = lambda call: usual(call) if number_of(call) < 3 else f"{number_of(call)}!"
    board("run", "-m", "worse", "--db", "second.db")
    if holder == "the board":
        assert "base on versus" in board("merge", "second.db").stdout
    else:
        board("merge", "second.db", first)
    assert win_rates(board) == {"better": 62.5, "base": 50}
    assert [each["score"] for each in board.answers("-m", "worse")] == [0] * 3 + [None] * 9
    board("run")
    assert win_rates(board) == {"better": 62.5, "base": 50, "worse": 0}
    assert (len(api.calls_to("base")), len(api.calls_to("worse"))) == (2 * COUNT, COUNT)
    board("export", "--format", "csv")
    with (board.path / "exports/csv/answers.csv").open(encoding="utf-8-sig") as file:
        against = [row["baseline_reply"] for row in csv.DictReader(file) if row["model"] != "base"]
    assert [reply[:5] for reply in against] == ["Basil"] * 2 * COUNT


def test_an_audit_sees_the_baselines_reply(board, api, versus):
    board("run")
    board("audit", "sample", "sheet.csv", "-b", "versus")
    with (board.path / "sheet.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * COUNT
    assert all(row["reference"].startswith("Basil") for row in rows)
    api.models["second"] = prefers_more_stars
    checked = board("audit", "judge", "-b", "versus", "second", "--api-url", api.url)
    assert "100" in checked.stdout


@pytest.mark.parametrize("way", ["notice", "private"])
def test_a_baselines_withheld_replies_show_in_no_other_transcript(board, api, versus, way):
    def published(text):
        return [file for file in board.files_containing(text) if "public" in file.parts]

    api.models["judge"] = lambda call: f"{shown(call)}\n{prefers_more_stars(call)}"
    board("run")
    board("release", "first")
    board("build")
    assert published("Basil")
    if way == "notice":
        versus(notices=[{"model": "base", "remove_transcripts": True, "text": "On request."}])
    else:
        versus(baseline="better", base={"private": True})
        board("run")
    board("build")
    board("export", "--format", "jsonl", "-o", "site/public/all.jsonl")
    assert published("Betty")
    assert not published("Basil")


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"baseline": "bas"}, "the baseline 'bas' is not among the models"),
        ({"base": {"private": True}}, "the baseline 'base' is private"),
        ({"versus": {"judge_template": "prompts.jsonl"}}, "{reply_a} and {reply_b}"),
    ],
)
def test_a_mistake_is_named_before_anything_is_asked(board, api, versus, changed, said):
    versus(**changed)
    assert said in " ".join(board("run", status=2).stderr.split())
    assert not api.calls


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("B is longer.\nVerdict: A", "a"),
        ("**Verdict:** B.", "b"),
        ("**Final verdict: Reply B**\n\nI hope that helps.", "b"),
        ("Verdict: [[A]]", "a"),
        ("The verdict is a tie.", "tie"),
        ("Verdict: A\nOn second thought:\nVerdict: Tie", "tie"),
        ("Verdict:\nB is better", "b"),
        ("结论：回复 B 更好。", "b"),
        ("Verdict: Reply B serves the user better.\n\nReason: It is specific.", "b"),
        ("结论：Ａ", "a"),
        ("结论：平局", "tie"),
        ("Verdict: A or B", None),
        ("Verdict: A/B", None),
        ("Verdict: a close call", None),
        ("Verdict: both are bad", None),
        ("A", None),
    ],
)
def test_reading_a_verdict(reply, verdict):
    assert read_preference(reply) == verdict
