"""Reading a row's kind, system prompt, dialogue and tools, and the files that a pattern names."""

import json
from pathlib import Path

import pytest

from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.errors import EvalsiteError
from tests.support.api import tool
from tests.support.tables import as_csv, as_jsonl, as_parquet, as_xlsx, read_questions

HI, HELLO = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
WHY, BRIEF = {"role": "user", "content": "Why?"}, {"role": "system", "content": "Be brief."}
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": {"n": 1}}}]}
RESULT = {"role": "tool", "content": {"ok": True}}
LIMITED = {
    "name": "f",
    "description": "Says “hi” twice",
    "parameters": {"type": "object", "properties": {"n": {"type": "integer", "maximum": 5}}},
}
OTHER = tool("g", city="string")["function"]


@pytest.fixture
def read(tmp_path):
    def read(content, kind="exact", **keys):
        if isinstance(content, dict):
            content = json.dumps(content)
        (tmp_path / "q").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(tmp_path / "q", kind, **keys)

    return read


def written(table, write):
    return [[write(c) if isinstance(c, list) else c for c in record] for record in table]


def curled(cell):
    text = json.dumps(cell, ensure_ascii=False).split('"')
    return "".join(part + "“”"[n % 2] for n, part in enumerate(text))[:-1]


def as_numpy_prints(cell):
    items = (repr(item).replace("['city']", "array(['city'], dtype=object)") for item in cell)
    return "[" + "\n ".join(items) + "]"


SAVED = {
    "JSON Lines": as_jsonl,
    "Parquet": as_parquet,
    "CSV": lambda table: as_csv(written(table, json.dumps)),
    "semicolons": lambda table: as_csv(written(table, json.dumps), delimiter=";"),
    "Excel": lambda table: as_xlsx(written(table, lambda cell: json.dumps(cell, indent=2))),
    "pandas": lambda table: as_csv(written(table, repr)),
    "NumPy": lambda table: as_csv(written(table, as_numpy_prints)),
    "curly quotes": lambda table: as_xlsx(written(table, curled)),
    "fenced": lambda table: as_csv(written(table, lambda c: f"```json\n{json.dumps(c)}\n```")),
}


@pytest.mark.parametrize("form", SAVED)
def test_dialogues_and_tools_as_they_are_saved(read, form):
    call = {"role": "assistant", "tool_calls": CALL["tool_calls"]}
    table = [
        ["messages", "tools", "answer"],
        [[HI, call, {"role": "tool", "content": "7"}], [LIMITED], "a"],
        [[BRIEF, HI, HELLO, WHY], [OTHER], "b"],
    ]
    first, second = read(SAVED[form](table))
    made = {"id": "call00001", "name": "f", "arguments": '{"n": 1}'}
    assert first.text == "Hi" and first.details == {
        "messages": [
            HI,
            {"role": "assistant", "content": "", "tool_calls": [made]},
            {"role": "tool", "content": "7", "tool_call_id": "call00001"},
        ],
        "tools": [{"type": "function", "function": LIMITED}],
    }
    assert second.text == "Why?" and second.details == {
        "system": "Be brief.",
        "messages": [HI, HELLO, WHY],
        "tools": [{"type": "function", "function": OTHER}],
    }


@pytest.mark.parametrize(
    ("row", "text", "details", "answer"),
    [
        ({"messages": [HI, HELLO]}, "Hi", {}, "Hello"),
        ({"messages": [HI, HELLO], "question": "Hi", "answer": "a"}, "Hi", {}, "a"),
        (
            {"messages": [], "tools": [], "system": " ", "question": "Hi", "answer": "a"},
            "Hi",
            {},
            "a",
        ),
        (
            {"messages": [HI, HELLO], "question": "Why?", "answer": "a"},
            *("Why?", {"messages": [HI, HELLO, WHY]}, "a"),
        ),
        (
            {"system": "Be kind.", "messages": [BRIEF, HI, HELLO]},
            *("Hi", {"system": "Be kind.\n\nBe brief."}, "Hello"),
        ),
        (
            {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": 4}]},
            *("Hi", {}, "4"),
        ),
    ],
)
def test_what_a_row_asks(read, row, text, details, answer):
    (question,) = read(row)
    assert (question.text, question.details, question.reference) == (text, details, answer)


def test_the_calls_that_end_a_fine_tuning_row_are_its_answer(read):
    (question,) = read({"messages": [HI, CALL], "tools": [LIMITED]}, "tools")
    assert json.loads(question.reference) == [{"name": "f", "arguments": {"n": 1}}]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"messages": [HI, CALL, WHY]}, "the call of 'f' has no result"),
        ({"messages": [HI, RESULT]}, "message 2 is a tool's result, but answers no call"),
        ({"messages": [BRIEF, HI, RESULT]}, "message 3 is a tool's result"),
        ({"messages": [BRIEF]}, "no user message"),
        ({"messages": [HI, HELLO, HELLO]}, "nothing to reply to"),
        ({"messages": [HI], "question": "Why?"}, "the question 'Why\\?' is another"),
        ({"messages": [{"role": "bot", "content": "Hi"}]}, "message 1 .* role must be one of"),
        ({"messages": [{"role": "user", "content": [{"image_url": "a.png"}]}]}, "no image"),
        ({"messages": '[{"role": "user", "content": "Hi"'}, "`messages` is not valid JSON"),
        ({"messages": "Hi"}, "`messages` is not valid JSON"),
        ({"messages": [{"text": "Hi"}]}, "in a form that cannot be read"),
        ({"question": "Hi", "tools": [{"name": "a b"}]}, "the tool name 'a b'"),
        ({"question": "Hi", "tools": "[" * 5000 + "{"}, "`tools` is not valid JSON"),
        ({"question": "Hi", "kind": "jsno"}, "the kind 'jsno'. Did you mean 'json'"),
        ({"question": "Hi", "kind": "pairwise"}, "cannot have the kind 'pairwise'"),
    ],
)
def test_a_faulty_row_is_named(read, row, message):
    with pytest.raises(EvalsiteError, match=f"q, line 1: .*{message}"):
        read(row | {"answer": "a"})


@pytest.mark.parametrize(
    ("kind", "answer", "remedy"),
    [
        ("contains", '["refund", "30 days"]', "Use the kind `regex`"),
        ("json", '{"type": "object", "required": ["age"]}', "Move it to a column `schema`"),
        ("tools", "f(order=17)", "Write a list such as"),
    ],
)
def test_a_key_that_no_reply_would_meet_is_refused(read, kind, answer, remedy):
    with pytest.raises(EvalsiteError, match=remedy):
        read({"question": "Hi", "kind": kind, "answer": answer, "tools": [{"name": "f"}]})


def test_an_open_question_is_pointed_to_its_kinds(read):
    with pytest.raises(EvalsiteError, match="write `checklist` with criteria"):
        read("kind,question,answer\nexact,A?,a\nOpen,B?,\n", "mixed")


def test_without_a_default_every_row_needs_a_kind(read):
    with pytest.raises(EvalsiteError, match="line 3: the kind is empty"):
        read("kind,question,answer\nexact,A?,a\n,B?,b\n", "mixed")


@pytest.mark.parametrize(
    ("column", "cells", "keys", "is_read"),
    [
        ("kind", ["math", "history"], {}, False),
        ("kind", ["Math", ""], {}, True),
        ("kind", ["number", "exact"], {"columns": {"category": "kind"}}, False),
        ("kind", ["number", "exact"], {"columns": {"kind": False}}, False),
        ("system", ["renal", "nervous system"], {}, False),
        ("system", ["心血管系统", "神经系统"], {}, False),
        ("system", ["renal", "renal"], {"columns": {"system": "system"}}, True),
        ("system", ["Be brief", "请简短回答"], {}, True),
        ("System prompt", ["Be brief.", ""], {"columns": {"system": False}}, False),
        ("tools", ['["ruler"]', "[]"], {}, False),
    ],
)
def test_a_column_that_means_something_else(read, column, cells, keys, is_read):
    table = [["question", "answer", column], ["A?", 1, cells[0]], ["B?", 2, cells[1]]]
    question = read(as_csv(table), **keys)[0]
    assert bool(question.details or question.tags) == is_read


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("d/*.csv", "a [1]/1 b/1"),
        ("d/*", "a [1]/1 b/1 c/1"),
        ("d/a [1]*", "a [1]/1"),
        ("d/*/test.csv", "e/1"),
        ("d/**/*.csv", "a [1]/1 b/1 e/test/1"),
        ("d/**.csv", "a [1]/1 b/1"),
        ("d/*.xlsx", "no file matches"),
        ("*/twice.*", "would both be the category 'x/twice'"),
    ],
)
def test_the_files_of_a_pattern(tmp_path, pattern, found):
    names = ["b.csv", "a [1].csv", "c.tsv", "e/test.csv", "shots.csv", "._b.csv", "~$b.xlsx"]
    names += ["README.md", "b-edition-2.jsonl", "../x/twice.csv", "../x/twice.tsv"]
    for path in (tmp_path / "d" / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("question,answer\nA?,a\n")
    entry = OwnEntry(kind="exact", file=Path(pattern), examples=Path("d/shots.csv"))
    try:
        assert " ".join(question.id for question in entry.read_questions(tmp_path)) == found
    except EvalsiteError as error:
        assert found in str(error)
