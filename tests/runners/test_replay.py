import csv
import io
import json

import pytest

from tests.support.api import sums


@pytest.fixture
def board(board):
    board.write_rows("sums.jsonl", sums(4))

    def replaying(file):
        board.configure(
            models={"web": {"runner": "replay", "file": file}},
            benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}},
        )

    replaying("replies.jsonl")
    board.replaying = replaying
    return board


def test_prompts_are_filled_in_bit_by_bit_and_read_anew_each_run(board):
    rows = [json.loads(line) for line in board("prompts", "-b", "sums").stdout.splitlines()]
    assert [row["id"] for row in rows] == ["q0", "q1", "q2", "q3"]
    rows[0]["reply"], rows[1]["reply"] = "1000", "7"
    board.write_rows("replies.jsonl", rows)
    assert "has no reply to them yet" in board("run", status=1).stderr
    result = board.score()
    assert (result["counts"]["pending"], result["origin"]) == (2, "submitted")

    rows[1]["reply"], rows[2]["reply"] = "1001", ""
    rows[3] |= {"reply": "1003", "finish_reason": "length"}
    board.write_rows("replies.jsonl", rows)
    board("run")
    assert [(a["status"], a["score"]) for a in board.answers()] == [
        *[("ok", 1), ("ok", 1), ("empty", 0), ("truncated", 0)]
    ]


def test_a_spreadsheet_of_prompts_comes_back_and_a_changed_question_is_not_served(board):
    rows = list(csv.DictReader(io.StringIO(board("prompts", "--format", "csv").stdout)))
    saved = io.StringIO()
    writer = csv.DictWriter(saved, rows[0], delimiter=";")
    writer.writeheader()
    writer.writerows(row | {"reply": str(1000 + n)} for n, row in enumerate(rows))
    board.write("replies.csv", saved.getvalue().encode("utf-8-sig"))
    board.replaying("replies.csv")
    board("run")
    assert board.score()["score"] == 100
    board.write_rows("sums.jsonl", [*sums(3), sums(6)[5] | {"id": "q3"}])
    assert "earlier wording" in board("run", status=1).stderr


def test_repeated_and_stale_rows_count_once_or_not_at_all(board):
    ids = ["q0", "q0", "q99", "q1", "q2", "q3"]
    board.write_rows(
        "replies.jsonl", [{"benchmark": "sums", "id": id, "reply": "1000"} for id in ids]
    )
    board("run")
    result = board.score()
    assert (result["counts"]["graded"], result["score"]) == (4, 25)


def test_questions_with_one_text_keep_their_own_replies(board):
    board.write_rows("sums.jsonl", [sums(1)[0] | {"id": id} for id in ("x", "y")])
    board.write_rows("replies.jsonl", [{"id": "x", "reply": "1000"}, {"id": "y", "reply": "3"}])
    board("run")
    assert board.score()["score"] == 50
    board.write_rows("replies.jsonl", [{"id": "y", "reply": "3"}])
    board("run", status=1)
    assert (board.score()["score"], board.score()["complete"]) == (0, False)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"id": "q0", "reply": "1"}\n{"id": "q0", "reply": "2"}\n', "line 2: a second, different"),
        ('{"id": "q0", "reply": "1"}\n{"id": "q1", "rep', "line 2"),
        ('{"id": "q0", "reply": "1", "finish_reason": "error"}\n', "unknown `finish_reason`"),
        ('{"id": "q0", "text": "1"}\n', "no column `reply`"),
    ],
)
def test_a_doubtful_file_is_refused(board, content, expected):
    board.write("replies.jsonl", content)
    assert expected in board("run", status=2).stderr
