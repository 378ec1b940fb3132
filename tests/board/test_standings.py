"""Only like is ranked with like."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from evalsite.core.question import Question
from evalsite.datasets.sampling import draw_sample
from tests.support.api import adds, error, number_of, sums


def right_below(count):
    return lambda call: adds(call) if number_of(call) < count else "Answer: 0"


def ranks(rows):
    return {row["model"]: (row["rank_best"], row["rank_worst"]) for row in rows}


def test_scores_have_intervals_categories_and_honest_ranks(sums_board):
    board = sums_board(100, a=right_below(80), b=right_below(78), c=right_below(29))
    board("run")
    rows = board.scores()
    assert ranks(rows) == {"a": (1, 2), "b": (1, 2), "c": (3, 3)}
    assert [row["score"] for row in rows] == [80, 78, 29]
    wilson = binomtest(80, 100).proportion_ci(method="wilson")
    assert (rows[0]["low"], rows[0]["high"]) == pytest.approx((100 * wilson.low, 100 * wilson.high))
    assert rows[2]["categories"] == {"easy": 30, "hard": 28}
    assert (rows[0]["origin"], rows[0]["unranked_reason"]) == ("measured", None)
    assert ranks(board.scores("-m", "c")) == {"c": (3, 3)}
    first = next(csv.DictReader(io.StringIO(board("scores", "--format", "csv").stdout)))
    assert (first["model"], first["score"], first["counts.graded"]) == ("a", "80.0", "100")


def test_a_trial_run_is_labelled_and_never_ranked_beside_a_full_one(sums_board, api):
    board = sums_board(40, a=right_below(20), b=adds)
    board("run", "-m", "a")
    board("run", "--limit", 6)
    full, trial = board.scores()
    assert (full["model"], full["limit"], full["rank_best"], full["score"]) == ("a", None, 1, 50)
    assert (trial["limit"], trial["rank_best"], trial["counts"]["questions"]) == (6, None, 6)
    assert "--limit 6" in trial["unranked_reason"]
    assert sorted(map(number_of, api.calls_to("b"))) != list(range(6))
    assert len(api.calls_to("a")) == 40
    assert len(board.scores("--all")) == 3


def test_freezing_a_trial_run_is_warned_of(sums_board):
    board = sums_board(4, a=adds)
    board("run", "--limit", 2)
    assert "sums has only a trial run (--limit 2)" in board("release").stderr
    board("run")
    assert "Warning" not in board("release").stderr


def test_results_on_other_questions_are_outdated_until_they_are_run_again(sums_board):
    board = sums_board(a=adds, b=adds)
    board("run")
    board.write_rows("sums.jsonl", sums(12))
    board("run", "-m", "b")
    current, outdated = board.scores()
    assert (current["model"], current["rank_worst"]) == ("b", 1)
    assert (outdated["rank_best"], outdated["unranked_reason"][:8]) == (None, "outdated")
    assert outdated["protocol"] != current["protocol"]
    assert "2 new" in board("run").stdout
    assert ranks(board.scores()) == {"a": (1, 2), "b": (1, 2)}


def test_going_back_to_earlier_settings_brings_their_results_back(sums_board):
    sums_board(a=adds)("run")
    board = sums_board(a=adds, benchmark={"sample": 4})
    board("run")
    assert board.score()["labels"] == ["a sample of 4 of 10 questions"]
    result = sums_board(a=adds, benchmark={"title": "Sums", "dimension": "code"}).score()
    assert (result["counts"]["questions"], result["rank_best"], result["dimension"]) == (
        10,
        1,
        "code",
    )


def test_an_unfinished_new_take_does_not_displace_a_complete_result(sums_board):
    sums_board(a=right_below(7))("run")
    board = sums_board(
        a=lambda call: error(400) if number_of(call) else adds(call), model={"take": 2}
    )
    board("run", status=1)
    assert (board.score()["score"], board.score()["complete"]) == (70, True)
    assert "other settings than its entry" in board("scores").stdout


def test_a_flag_does_not_displace_the_result_of_the_models_entry(sums_board, api):
    board = sums_board(a=lambda call: adds(call) if call.body["max_tokens"] > 1 else "An")
    board("run")
    board("run", "-m", "a", "--max-tokens", 1)
    assert [(row["score"], row["rank_best"]) for row in board.scores("--all")] == [
        (100, 1),
        (0, None),
    ]


def test_a_model_leaves_with_its_entry_unless_it_came_from_the_command_line(sums_board, api):
    board = sums_board(a=adds, b=adds)
    api.models["guest"] = adds
    board("run")
    board("run", "-m", "guest", "--api-url", api.url)
    assert [row["model"] for row in sums_board(a=adds).scores()] == ["a", "guest"]
    assert [row["model"] for row in sums_board(a=adds, b=adds).scores()] == ["a", "b", "guest"]


def test_a_model_that_lacks_a_benchmark_has_no_overall_score(sums_board, api):
    board = sums_board(a=right_below(9), b=right_below(9))
    board.write_rows("more.jsonl", sums(14)[4:])
    board.configure(
        models={"a": api.entry(), "b": api.entry()},
        benchmarks={
            "sums": {"kind": "number", "file": "sums.jsonl"},
            "more": {"kind": "number", "file": "more.jsonl", "dimension": "legal"},
        },
        dimensions={"legal": {"weight": 3}},
    )
    board("run", "-b", "sums")
    board("run", "-m", "a", "-b", "more", "--limit", 2)
    assert [row["score"] for row in board.scores("--level", "overall")] == [90, 90]
    board("run", "-m", "b")
    whole, lacking = board.scores("--level", "overall")
    assert (whole["model"], whole["score"], whole["rank_best"]) == ("b", (90 + 3 * 50) / 4, 1)
    assert (lacking["score"], lacking["rank_best"]) == (None, None)
    assert lacking["parts"] == {"semantics": 90, "legal": None}
    by_dimension = [
        (r["dimension"], r["model"], r["score"]) for r in board.scores("--level", "dimension")
    ]
    assert by_dimension == [
        ("semantics", "a", 90),
        ("semantics", "b", 90),
        ("legal", "b", 50),
        ("legal", "a", None),
    ]
    assert "no ranked result in legal" in board("scores", "--level", "overall").stdout


def test_related_questions_widen_the_interval(sums_board):
    board = sums_board(100, a=right_below(50))
    board.write_rows("sums.jsonl", [row | {"cluster": n // 50} for n, row in enumerate(sums(100))])
    board("run")
    result = board.score()
    assert result["low"] < 10
    assert result["high"] > 90


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6), st.integers(1, 60), st.integers(0, 9))
def test_a_sample_spans_the_categories_and_a_larger_one_contains_it(sizes, size, seed):
    questions = [
        Question(f"{category}-{n}", "?", "!", str(category))
        for category, count in enumerate(sizes)
        for n in range(count)
    ]
    sample = draw_sample(questions, size, seed)
    ids = {question.id for question in sample}
    assert len(ids) == min(size, len(questions))
    assert len({question.category for question in sample}) == min(size, len(sizes))
    assert ids < {q.id for q in draw_sample(questions, size + 1, seed)} or size >= len(questions)
    assert ids == {question.id for question in draw_sample(questions[::-1], size, seed)}
