"""Checking a judge against people's grades and against a second judge."""

import csv
import json
import re

import pytest
from statsmodels.stats.inter_rater import cohens_kappa


def number(text):
    return int(re.search(r"Fact (\d+)", text)[1])


@pytest.fixture
def audited(board, api):
    """Two models answer 20 questions, and the judge passes the first 12 of each."""
    api.models = {
        "alpha": lambda call: "=1+1, so Oslo",
        "beta": lambda call: "奥斯陆",
        "grader": lambda call: "A" if number(call.prompt) < 12 else "B",
        "strict": lambda call: "A" if number(call.prompt) < 8 else "B",
    }
    board.write_rows("q.jsonl", [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(20)])

    def set_up(judge="grader", kind="factual"):
        board.configure(
            models={name: api.entry(evaluate=name in ("alpha", "beta")) for name in api.models},
            judge={"model": judge},
            benchmarks={"q": {"kind": kind, "file": "q.jsonl"}},
        )
        board("run")
        return board

    return set_up


def read_sheet(board):
    with (board.path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(board, grade):
    """As a spreadsheet on a European Windows saves it."""
    rows = [row | {"grade": grade(number(row["question"]))} for row in read_sheet(board)]
    with (board.path / "graded.csv").open("w", encoding="utf-16", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def published_agreements(board):
    board("build")
    (file,) = board.built("data/board.json")
    return json.loads(file.read_text())["benchmarks"][0]["agreements"]


def test_people_grade_a_blind_sample_and_it_also_checks_the_next_judge(audited, api):
    board = audited()
    board("audit", "sample", "sheet.csv", "-b", "q")
    assert "may hold grades" in board("audit", "sample", "sheet.csv", "-b", "q", status=2).stderr
    rows = read_sheet(board)
    assert {row["reply"] for row in rows} == {"'=1+1, so Oslo", "奥斯陆"}
    assert {row["grade"] for row in rows} == {""}
    assert not re.search("alpha|beta", str(rows))
    assert [number(row["question"]) for row in rows[:20]] != list(range(20))

    fill_in(
        board,
        lambda n: "Correct" if n < 10 else "b" if n < 18 else "not attempted" if n < 19 else "",
    )
    printed = board("audit", "read", "graded.csv", "--by", "our team").stdout
    confusion = [[20, 4, 0], [0, 12, 2], [0, 0, 0]]
    expected = cohens_kappa(confusion)
    figures = f"84.2%, kappa {expected.kappa:.2f} ({expected.kappa_low:.2f} to"
    assert figures in printed
    assert f"our team on 38 answers: {figures}" in board("scores").stdout
    (found,) = published_agreements(board)
    assert (found["confusion"], found["kappa"]) == (confusion, pytest.approx(expected.kappa))
    assert any("dimensions" in file.parts for file in board.files_containing("agree in 84.2%"))

    audited("strict")
    assert published_agreements(board)[0]["confusion"] == [[16, 0, 0], [4, 16, 2], [0, 0, 0]]


def test_a_sheet_with_one_bad_grade_stores_nothing(audited):
    board = audited()
    board("audit", "sample", "sheet.csv", "-b", "q")
    assert "has no grades" in board("audit", "read", "sheet.csv", status=2).stderr
    fill_in(board, lambda n: "maybe" if n == 7 else "correct")
    message = board("audit", "read", "graded.csv", status=2).stderr
    assert re.search(r"line \d+: 'maybe' is no grade. Write correct, incorrect or", message)
    assert board.query("SELECT * FROM opinion") == []


def test_a_second_judge_changes_no_score_and_is_paid_once(audited, api):
    board = audited()
    before = board.scores()
    board("audit", "judge", "strict", "-b", "q", "--size", 10)
    assert "strict on 40 answers: 80.0%" in board("audit", "judge", "strict", "-b", "q").stdout
    assert [len(api.calls_to(name)) for name in ("strict", "alpha")] == [40, 20]
    assert board.scores() == before
    assert published_agreements(board)[0]["confusion"] == [[16, 8, 0], [0, 16, 0], [0, 0, 0]]
    assert "own judge" in board("audit", "judge", "grader", "-b", "q", status=2).stderr
    board("audit", "forget", "strict", "-b", "q")
    assert published_agreements(board) == []


def test_opinions_leave_with_their_answers_and_with_their_judges_entry(audited, api):
    board = audited()
    board("audit", "judge", "strict", "-b", "q")
    board.write_rows("q.jsonl", [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(5)])
    board("run")
    assert "strict on 10 answers" in board("scores").stdout
    del api.models["strict"]
    assert "strict" not in audited()("scores").stdout


def test_ratings_get_a_weighted_kappa(audited, api):
    api.models["grader"] = lambda call: json.dumps({"overall": 1 + number(call.prompt) % 10})
    board = audited(kind="rubric")
    board("audit", "sample", "sheet.csv", "-b", "q")
    fill_in(board, lambda n: 11)
    assert "Write 1 to 10" in board("audit", "read", "graded.csv", status=2).stderr
    fill_in(board, lambda n: f"{1 + n % 10},0" if n < 10 else min(10, 2 + n % 10))
    assert "55.0%, within one point 100.0%" in board("audit", "read", "graded.csv").stdout
    (found,) = published_agreements(board)
    assert found["kappa"] == pytest.approx(cohens_kappa(found["confusion"], wt="quadratic").kappa)


def test_a_second_judge_without_an_entry_takes_the_flags_of_run(audited, api):
    board = audited()
    api.models["other"] = api.models["strict"]
    audit = ["audit", "judge", "other", "-b", "q", "--size", 2]
    assert "give --api-url URL or --provider NAME" in board(*audit, status=2).stderr
    flags = ["--provider", "openai", "--api-url", api.url, "--max-tokens", 9, "--set", "body.a=1"]
    assert "other on 2 answers" in board(*audit, *flags).stdout
    sent = api.calls_to("other")[0].body
    assert (sent["max_completion_tokens"], sent["a"]) == (9, 1)
