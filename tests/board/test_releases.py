"""Freezing by hand, what moved and why, and the maintainer's say over a release."""

import json
import zlib

import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from tests.support.api import adds, error, number_of, sums

NUMBERS = {"kind": "number", "file": "sums.jsonl", "dimension": "semantics"}


def below(limit):
    return lambda call: adds(call) if number_of(call) < limit else "Answer: -1"


def blobs(board):
    return [zlib.decompress(content) for (content,) in board.query("SELECT content FROM blob")]


def diff(board, *arguments):
    return json.loads(board("diff", *arguments, "--format", "json").stdout)


def test_a_release_by_hand_keeps_its_name_and_its_numbers(sums_board):
    board = sums_board(a=adds, b=below(5))
    assert "no results" in board("release", "one", status=2).stderr
    board("run", "-m", "a")
    for name in ("latest", "a/b", "..", "index.html", "-", "新", "x" * 61):
        assert "name" in board("release", "--", name, status=2).stderr.lower()
    assert "no release to compare" in board("diff", status=2).stderr
    assert "Froze the release One" in board("release", "One").stdout
    assert "Nothing to do" in board("release", "One").stdout
    assert "Nothing to do" in board("release").stdout
    assert "No score moved: the release One holds today's results" in board("diff").stdout
    board("run")
    assert "never changes" in board("release", "one", status=2).stderr
    assert "New models: b" in board("diff").stdout
    board("release")
    (_, (dated,)) = board.query("SELECT name FROM release ORDER BY position")
    assert dated == board.query("SELECT substr(max(created_at), 1, 10) FROM grade")[0][0]
    assert [row["model"] for row in board.scores("--release", "One")] == ["a"]
    (went,) = diff(board, dated, "One")
    assert (went["model"], went["old"], went["new"], went["causes"]) == ("b", 50, None, [])
    assert "Did you mean 'One'" in board("diff", "Onee", dated, status=2).stderr


def test_the_diff_names_each_true_cause_and_no_other(board, api):
    def cooler(call):
        return below(2 if call.body["temperature"] else 6)(call)

    api.models = {"steady": below(8), "again": below(4), "warmer": cooler}
    models = {name: api.entry() for name in api.models}

    def release(name, questions, **benchmark):
        board.write_rows("sums.jsonl", questions)
        board.configure(models=models, benchmarks={"sums": NUMBERS | benchmark})
        board("run")
        board("release", name)

    def causes(*arguments):
        return {move["model"]: move["causes"] for move in diff(board, *arguments)}

    release("1", sums(10))
    api.models["again"] = below(7)
    models["again"]["take"] = 2
    models["warmer"]["sampling"] = {"temperature": 1}
    release("2", sums(10))
    assert causes("1", "2") == {"again": ["rerun"], "warmer": ["settings"]}
    assert causes("1", "2", "--level", "overall") == causes("1", "2")

    release("3", sums(13)[3:], closed=True)
    assert causes("2", "3") == {model: ["questions"] for model in models}
    moves = {move["model"]: move for move in diff(board, "1", "3")}
    assert moves["again"]["causes"] == ["questions", "rerun"]
    steady, again = moves["steady"], moves["again"]["shared"]
    assert (steady["benchmark"], steady["old"], steady["new"]) == ("sums", 80, 50)
    assert steady["shared"]["questions"] == 7
    assert steady["shared"]["old"] == steady["shared"]["new"] == pytest.approx(500 / 7)
    assert (again["old"], again["new"]) == pytest.approx((100 / 7, 400 / 7))
    assert "+42.9 (" in board("diff", "1", "3").stdout


def test_failures_count_wrong_only_by_choice_and_the_result_says_so(sums_board):
    def blocked(call):
        return error(400) if number_of(call) < 2 else adds(call)

    board = sums_board(a=blocked, dead=lambda call: error(400))
    board("run", status=1)
    assert board.score("-m", "a")["rank_best"] is None
    sums_board(a=blocked, dead=adds, model={"count_failures_wrong": ["sums"]})
    counted, dead = board.scores()
    assert (counted["score"], counted["rank_best"], counted["counted_wrong"]) == (80, 1, 2)
    assert (dead["score"], dead["counted_wrong"]) == (None, 0)
    assert "2 failed requests counted wrong" in board("scores").stdout
    assert "2 failed requests counted wrong" in board("release").stderr
    flaky = {"a": adds, "dead": lambda call: error(400) if number_of(call) else adds(call)}
    sums_board(**flaky, model={"count_failures_wrong": True})("run", status=1)
    assert board.score("-m", "dead")["rank_best"] is None
    assert [move["causes"] for move in diff(board) if move["model"] == "a"] == [["rerun"]]
    sums_board(a=blocked, model={"count_failures_wrong": ["sum"]})
    assert "Did you mean 'sums'" in board("scores", status=2).stderr


def test_a_closed_set_shows_each_models_gap_to_its_public_part(board, api):
    api.models = {"crammed": below(24)}
    board.write_rows("sums.jsonl", sums(20))
    board.write_rows("secret.jsonl", sums(40)[20:])
    secret = NUMBERS | {"file": "secret.jsonl", "closed": True, "validation": "sums"}
    board.configure(models={"crammed": api.entry()}, benchmarks={"sums": NUMBERS, "secret": secret})
    board("run")
    found = board.score("-b", "secret")["validation_gap"]
    low, high = confint_proportions_2indep(20, 20, 4, 20, method="newcomb")
    assert found == pytest.approx({"public": 100, "gap": 80, "low": 100 * low, "high": 100 * high})
    board.configure(benchmarks={"sums": NUMBERS, "secret": secret | {"validation": "secret"}})
    assert "not closed" in board("scores", status=2).stderr


def test_a_closed_set_keeps_its_clusters_with_an_open_one_and_hides_their_names(board, api):
    api.models = {"a": below(7), "b": below(3)}
    rows = [row | {"cluster": f"shared-{row['id']}"} for row in sums(10)]
    board.write_rows("sums.jsonl", rows)
    forms = [row | {"question": f"{n} 加 1000 等于多少？"} for n, row in enumerate(rows)]
    board.write_rows("secret.jsonl", [*forms[1:], forms[0] | {"cluster": "canary"}])
    secret = NUMBERS | {"file": "secret.jsonl", "closed": True}
    models = {name: api.entry() for name in api.models}
    board.configure(models=models, benchmarks={"sums": NUMBERS, "secret": secret})
    board("run")
    board("release", "one")
    today, frozen = (board.scores("--level", "overall", *how) for how in ([], ["--release", "one"]))
    for field in ("low", "high", "rank_worst"):
        assert [row[field] for row in frozen] == pytest.approx([row[field] for row in today])
    assert not any(b"canary" in blob for blob in blobs(board))


def test_a_reworded_reason_a_failed_run_and_a_private_judge_do_no_harm(board, api):
    api.models = {"a": adds, "b": adds, "canary-judge": lambda call: "Verdict: correct"}
    board.write_rows("sums.jsonl", sums(4))
    models = {"a": api.entry(), "b": api.entry()}
    judge = {"canary-judge": api.entry(evaluate=False, private=True)}

    def configure(reason, **keys):
        entry = NUMBERS | {"exclude": {"q0": reason}} | keys
        facts = {"kind": "factual", "file": "sums.jsonl"} | (
            {"judge": "canary-judge"} if judge else {}
        )
        board.configure(models=models | judge, benchmarks={"sums": entry, "facts": facts})

    configure("First wording")
    board("run")
    judge.clear()
    configure("Second wording")
    assert board.score("-m", "a", "-b", "sums")["rank_best"] == 1
    board("run", "-b", "sums")
    board("release", "one")
    assert not any(b"First wording" in blob or b"canary" in blob for blob in blobs(board))

    api.models["b"] = lambda call: error(400)
    configure("Second wording", template="{question} Please.")
    board("run", "-b", "sums", status=1)
    (move,) = diff(board)
    assert (move["model"], move["old"], move["new"], move["causes"]) == ("b", 100, 100, [])
    assert "outdated" in move["new_unranked_reason"]


def test_a_score_on_another_scale_is_not_given_as_a_change(board, api):
    api.models["a"] = lambda call: "Fine."
    board.configure(models={"a": api.entry()}, benchmarks={"mood": {"kind": "mood.py"}})
    for name, high, factor in (("percent", 1, 100), ("rating", 10, 1)):
        board.write(
            "mood.py",
            f"""from evalsite import Benchmark, Grade, Question, Scale, Scoring
class Mood(Benchmark):
    "How it feels."
    def questions(self): return [Question("1", "How are you?", "")]
    def scoring(self): return Scoring(scale=Scale(high={high}, factor={factor}))
    def grade(self, question, answer, judge): return Grade({high} / 2)
""",
        )
        board("run")
        board("release", name)
    (move,) = diff(board, "percent", "rating")
    assert (move["old"], move["new"], move["rescaled"]) == (50, 5, True)
    assert "-45" not in board("diff", "percent", "rating").stdout
