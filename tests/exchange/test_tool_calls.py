"""Tools, calls and log-probabilities on their way between boards."""

import csv
import json

import pyarrow.parquet as pq
import pytest

from tests.support.api import calling, tool
from tests.support.cli import BoardFolder
from tests.support.data.eee_schema import validators
from tests.support.submissions import clone_of, read_lines, write_lines

ADD = tool("add", a="integer", b="integer")
SIGNATURE = "signed-by-the-provider"
KEY = "sk-" + "Qm7Zt4Lp9Xw2Rv6B" * 2
PLUGINS = '''
from evalsite import Benchmark, Grade, Question, Reply, Runner, arguments_of


class Twice(Benchmark):
    """Adding in two steps."""

    def questions(self):
        return [Question(id="twice", text="Add twice.", reference="7")]

    def tool_definitions(self, question):
        return [{"name": "add", "description": "Add.", "parameters": {"type": "object"}}]

    async def attempt(self, question, chat):
        for _ in range(4):
            if not (calls := (await chat.ask()).tool_calls):
                return
            for call in calls:
                chat.give_result(call, str(sum((arguments_of(call) or {}).values())))

    def grade(self, question, answer, judge):
        return Grade(question.reference in answer.text)


class Terse(Runner):
    async def ask(self, request):
        return Reply("Yes.")

    async def score_continuations(self, request):
        return Reply("", logprobs=[-0.1 * len(each) for each in request.continuations])
'''
SAID = {
    "Add 1 and 2.": [("add", '{"b":2,  "a":1}')],
    "把 3 和 4 相加。": [("add", {"a": "三", "b": [4, None]}), ("add", '{"a": \\ud83d')],
}


def caller(call):
    signed = {"reasoning_details": [{"type": "reasoning.encrypted", "data": SIGNATURE}]}
    if call.body["messages"][0]["content"] == "Add twice.":
        steps = [calling(("add", {"a": 1, "b": 2}), **signed), calling(("add", {"a": 3, "b": 4}))]
        return [*steps, "It is 7."][len(call.results)]
    return calling(*SAID[call.prompt], **signed) if call.prompt in SAID else "Hello."


@pytest.fixture
def board(board, api):
    expected = [{"name": "add", "arguments": {"a": 1, "b": 2}}]
    rows = [{"question": text, "tools": [ADD], "answer": expected} for text in SAID]
    rows += [{"question": "Say hello.", "tools": [ADD], "answer": []}]
    board.write_rows("calls.jsonl", rows)
    options = [["ab", "abc"], ["abcd", "a"], ["x", "xyz"]]
    choices = [{"question": "Which?", "options": each, "answer": "A"} for each in options]
    board.write_rows("choices.jsonl", choices)
    board.write_rows("plain.jsonl", [{"question": "Greet me.", "answer": "Hello"}])
    board.write("plugins.py", PLUGINS)

    def configure(**calls):
        board.configure(
            models={"caller": api.entry(), "terse": {"runner": "plugins.py:Terse"}},
            benchmarks={
                "calls": {"kind": "tools", "file": "calls.jsonl", **calls},
                "twice": {"kind": "plugins.py:Twice"},
                "plain": {"kind": "contains", "file": "plain.jsonl"},
                "choices": {"kind": "choice", "file": "choices.jsonl", "method": "likelihood"},
            },
        )

    configure()
    board.reconfigure = configure
    api.models["caller"] = caller
    board("run", "-m", "caller", "-b", "calls", "-b", "twice", "-b", "plain")
    return board


def said(answers):
    fields = "id", "status", "score", "tools", "tool_calls", "transcript", "given_turns"
    return sorted(json.dumps([each.get(field) for field in fields]) for each in answers)


def test_exports_have_the_calls_and_no_provider_data(board, tmp_path):
    assert board.query(f"SELECT 1 FROM reply WHERE provider_data LIKE '%{SIGNATURE}%'")
    board("run", "-m", "terse", "-b", "calls", status=1)
    for form in ("csv", "jsonl", "parquet", "eee"):
        board("export", "--format", form)
    exports = board.path / "exports"
    assert not [file for file in board.files_containing(SIGNATURE) if exports in file.parents]
    rows = list(map(json.loads, (exports / "jsonl/answers.jsonl").read_text().splitlines()))
    calls = [row for row in rows if (row["model"], row["benchmark"]) == ("caller", "calls")]
    assert [row["tools"] for row in calls] == [[ADD]] * 3
    assert sorted(len(row["tool_calls"]) for row in calls) == [0, 1, 2]
    with (exports / "csv/answers.csv").open(encoding="utf-8-sig") as file:
        flat = [list(csv.DictReader(file)), pq.read_table(exports / "parquet/answers.parquet")]
    for table in (flat[0], flat[1].to_pylist()):
        for column in ("tools", "tool_calls", "transcript"):
            assert [json.loads(row[column] or "null") for row in table] == [r[column] for r in rows]

    files = exports.glob("eee/data/twice/*/caller/*.jsonl")
    (episode,) = (json.loads(file.read_text()) for file in files)
    _, call, result, *_ = episode["messages"]
    assert call["tool_calls"] == [
        {"id": "call_0", "name": "add", "arguments": {"a": "1", "b": "2"}}
    ]
    assert (result["role"], result["tool_call_id"]) == ("tool", ["call_0"])
    other = BoardFolder(tmp_path / "other")
    other("import", exports / "eee")
    assert said(other.answers("-m", "caller")) == said(board.answers("-m", "caller"))
    assert {each["status"] for each in other.answers("-m", "terse")} == {"unsupported"}
    other("build")
    other("verify", "site/public")
    for file in exports.glob("eee/data/*/*/*/*.jsonl"):
        for line in file.read_text().splitlines():
            validators()[1].validate(json.loads(line))


def test_calls_are_withheld_like_replies(board, api):
    api.models["caller"] = lambda call: calling(("add", {"note": f"see\n{KEY}"}))
    board("run", "-m", "caller", "-b", "calls", "--again", "--id", "1")
    refusal = board("export", "--submission", "-m", "caller", status=1)
    assert "calls, question 1" in refusal.stderr
    board.reconfigure(closed=True)
    for form in ("jsonl", "eee"):
        board("export", "--format", form, "-b", "calls", "-o", f"exports/public/{form}")
        board("export", "--format", form, "--include-withheld")

    def exported(text):
        paths = (file.relative_to(board.path).parts for file in board.files_containing(text))
        return {path[1] for path in paths if path[0] == "exports"}

    assert exported(KEY) == set()
    assert exported("u4e09") == exported("integer") == {"jsonl", "eee"}


def test_a_submission_is_regraded_to_the_same_scores(board):
    board("run", "-m", "terse", "-b", "choices")
    host = clone_of(board, "host")
    for model in ("caller", "terse"):
        board("export", "--submission", "-m", model)
        host("import", board.path / f"submissions/{model}.jsonl", "-m", f"guest-{model}")
        assert said(host.answers("-m", f"guest-{model}")) == said(board.answers("-m", model))
    scores = {each["benchmark"]: round(each["score"]) for each in host.scores()}
    assert scores == {"calls": 67, "twice": 100, "plain": 100, "choices": 67}
    assert host.files_containing(SIGNATURE) == []

    def forged(model, benchmark, **changes):
        header, answers = read_lines(board.path / f"submissions/{model}.jsonl")
        next(each for each in answers if each["benchmark"] == benchmark)["turns"][0] |= changes
        return write_lines(host.path / f"forged-{len(refusals)}.jsonl", header, answers)

    call, refusals = {"id": "c", "name": "add", "arguments": "{}"}, {}
    for cause, model, benchmark, changes in [
        ("arguments is not valid", "caller", "calls", {"tool_calls": [call | {"arguments": {}}]}),
        ("an id of its own", "caller", "calls", {"tool_calls": [call, call]}),
        ("the question offers none", "caller", "plain", {"tool_calls": [call]}),
        ("one log-probability for each", "terse", "choices", {"logprobs": [-1.0]}),
        ("logprobs.0 is not valid", "terse", "choices", {"logprobs": [float("nan"), -1]}),
    ]:
        refusals[cause] = forged(model, benchmark, **changes)
    for cause, file in refusals.items():
        assert cause in " ".join(
            host("import", "--dry-run", file, "-m", "x", status=1).stderr.split()
        )

    questions = host.path / "calls.jsonl"
    questions.write_text(
        questions.read_text().replace('"description": "add"', '"description": "+"')
    )
    refusal = host(
        "import", "--dry-run", board.path / "submissions/caller.jsonl", "-m", "x", status=1
    )
    assert "with its tools" in " ".join(refusal.stderr.split())


def test_shards_and_merges_carry_every_column(board):
    board("run", "-m", "terse", "-b", "choices")
    board("split", 2, "shards")
    fresh = clone_of(board, "fresh")
    fresh("merge", board.path / "shards/0.db", board.path / "shards/1.db")
    for column, table in [
        ("tools", "question"),
        ("tool_calls", "reply"),
        ("provider_data", "reply"),
        ("logprobs", "reply"),
        ("turns", "answer"),
    ]:
        query = f"SELECT hash, {column} FROM {table} WHERE {column} NOT NULL ORDER BY hash"
        assert fresh.query(query) == board.query(query) != []
    assert said(fresh.answers()) == said(board.answers())
