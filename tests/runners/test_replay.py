import csv
import io
import json

import openpyxl
import pytest

from tests.support.api import sums, tool

SUMMANDS = {"a": 1, "b": 2.5}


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


@pytest.fixture
def with_tools(board):
    """The rows that `prompts` gives for three questions with tools, and one without."""
    add, total = tool("add", a="integer", b="number"), tool("total", a="integer", b="number")
    chat = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
    questions = [
        {"question": "Add up.", "tools": [each], "answer": [{"name": name, "arguments": SUMMANDS}]}
        for name, each in {"add": add, "total": total}.items()
    ]
    questions += [
        {"messages": [*chat, {"role": "user", "content": "Bye."}], "tools": [add], "answer": []},
        {"question": "Say yes.", "kind": "contains", "answer": "yes"},
    ]
    board.write_rows("calls.jsonl", questions)
    board.configure(
        models={"web": {"runner": "replay", "file": "replies"}},
        benchmarks={"calls": {"kind": "tools", "file": "calls.jsonl"}},
    )
    rows = [json.loads(line) for line in board("prompts").stdout.splitlines()]
    assert (rows[2]["messages"], rows[2]["tools"]) == (questions[2]["messages"], [add])
    assert list(rows[3]) == ["benchmark", "id", "prompt", "reply"]
    rows[2]["reply"], rows[3]["reply"] = "Goodbye.", "yes"
    return rows


def test_calls_are_replayed_from_each_format(board, with_tools):
    rows, written = with_tools, {"name": "total", "arguments": json.dumps(SUMMANDS)}
    rows[0]["tool_calls"] = [{"name": "add", "arguments": SUMMANDS}]
    rows[1] |= {"tool_calls": [{"id": "c", "function": written}], "finish_reason": "tool_calls"}
    printed = next(csv.DictReader(io.StringIO(board("prompts", "--format", "csv").stdout)))
    assert (json.loads(printed["tools"]), printed["tool_calls"]) == (rows[0]["tools"], "")
    columns = list(rows[1])
    cells = [[str(row[c]) if row.get(c) else None for c in columns] for row in rows]  # as pandas
    as_csv, as_excel, book = io.StringIO(), io.BytesIO(), openpyxl.Workbook()
    csv.writer(as_csv).writerows([columns, *cells])
    for line in [columns, *cells]:
        book.active.append(line)
    book.save(as_excel)
    for content in ("\n".join(map(json.dumps, rows)), as_csv.getvalue(), as_excel.getvalue()):
        board.write("replies", content)
        board("run")
        assert board.score()["score"] == 100
    assert len(board.query("SELECT * FROM model")) == 1

    rows[0]["tool_calls"][0]["arguments"] = "{not JSON"
    rows[0]["id"], rows[1]["id"] = rows[1]["id"], rows[0]["id"]  # only their tools tell them apart
    board.write_rows("replies", rows)
    board("run")
    assert [each["label"] for each in board.answers()[:2]] == ["invalid_arguments", "right_call"]


def test_calls_that_are_missing_or_malformed_earn_no_score(board, with_tools):
    for changes, cause in [
        ({"reply": ""}, "nothing in a column `tool_calls`"),
        ({"reply": "", "tool_calls": "add(1, 2.5)"}, "line 1: the cell `tool_calls` is not valid"),
        ({"reply": "", "tool_calls": [{"name": "add", "args": SUMMANDS}]}, "must be like"),
        ({"reply": "", "tool_calls": [], "tools": [tool("old")]}, "collected with other tools"),
    ]:
        board.write_rows("replies", [with_tools[0] | changes, *with_tools[2:]])
        assert cause in " ".join(board("run", status=1).stderr.split())
        assert board.answers()[0]["score"] is None


def test_a_column_of_calls_changes_nothing_for_questions_without_tools(board):
    rows = [{"id": f"q{n}", "reply": str(1000 + n)} for n in range(4)]
    for further in ({}, {"tool_calls": 3, "tools": "web search"}, {"tool_calls": []}):
        board.write_rows("replies.jsonl", [row | further for row in rows])
        board("run")
    assert (board.score()["score"], len(board.query("SELECT * FROM model"))) == (100, 1)
