"""A file whose rows have their own kinds, system prompts, dialogues, tools and criteria."""

import csv
import gzip
import io
import json
import re
import shutil
import sqlite3
import subprocess
import tomllib
from contextlib import closing

import pytest

from tests.manual.markdown import pages
from tests.support.api import calling, completion, tool
from tests.support.tables import as_csv, as_xlsx

TRACK = tool("track", order="integer")
OPENING = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]


def user(text):
    return {"role": "user", "content": text}


def set_up(board, api, rows=None, **entry):
    if rows:
        board.write_rows("q.jsonl", rows)
    models = {name: api.entry(evaluate=name != "j") for name in api.models}
    judge = {"judge": {"model": "j"}} if "j" in models else {}
    board.configure(models=models, benchmarks={"q": {"file": "q.jsonl", **entry}}, **judge)


def five_rows(n):
    dialogue = [user(f"My code is c{n}."), OPENING[1], user("What is my code?")]
    call = [{"name": "track", "arguments": {"order": n}}]
    return [
        ["checklist", "Be kind.", f"Open {n}", None, None, None, "It is polite.\nIt is short."],
        ["contains", None, None, json.dumps(dialogue), None, f"c{n}", None],
        ["JSON", None, f"Record {n}", None, None, json.dumps({"n": n}), None],
        ["tools", None, f"Track {n}", None, json.dumps([TRACK]), json.dumps(call), None],
        [None, None, f"Echo {n}", None, None, n, None],
    ]


def errs_by_kind(call):
    """Fails every 2nd open row by half, and every 3rd, 4th, 5th and 6th row of the other kinds."""
    asked = next(each["content"] for each in call.body["messages"] if each["role"] == "user")
    word, n = asked.split()[0], int(re.search(r"\d+", asked)[0])
    return {
        "Open": "Gladly." if n % 2 else "Gladly, at length.",
        "My": f"It is c{n}." if n % 3 else "I forget.",
        "Record": json.dumps({"n": n if n % 4 else str(n)}),
        "Track": calling(("track", {"order": n if n % 5 else -1})),
        "Echo": f"Answer: {n if n % 6 else 'no'}",
    }[word]


def test_a_workbook_of_300_rows_goes_from_preview_to_a_site(board, api):
    header = ["Kind", "System message", "Question", "Messages", "Tools", "Answer", "Criteria"]
    records = [record for n in range(60) for record in five_rows(n)]
    board.write("team.xlsx", as_xlsx([header, *records]))
    api.models["a"] = errs_by_kind
    api.models["j"] = lambda call: (
        f"Verdict 1: yes\nVerdict 2: {'no' if 'at length' in call.prompt else 'yes'}"
    )

    shown = board("preview", "team.xlsx", "--kind", "exact").stdout
    assert "checklist 60, contains 60, json 60, tools 60, exact 60" in shown
    assert re.findall(r"graded +as (\w+)", shown) == [
        "checklist",
        "contains",
        "json",
        "tools",
        "exact",
    ]
    assert '| {"name": "track"' in shown and "| 2. It is short." in shown
    set_up(board, api, **tomllib.loads(shown[shown.index("[benchmarks") :])["benchmarks"]["team"])

    board("run")
    assert (len(api.calls_to("a")), len(api.calls_to("j"))) == (300, 60)
    sent = [(call.body["messages"], call.tools) for call in api.calls_to("a")]
    assert ([{"role": "system", "content": "Be kind."}, user("Open 7")], []) in sent
    assert (json.loads(five_rows(7)[1][3]), []) in sent
    assert ([user("Track 7")], [TRACK]) in sent
    assert board.score()["score"] == pytest.approx(100 * (45 + 40 + 45 + 48 + 50) / 300)

    board("build")
    (data,) = board.built("data/benchmarks/q.json")
    table = json.loads(data.read_text())
    (result,) = table["results"]
    assert not table["outcomes"]  # the kinds' labels would not add up
    assert not any("outcome-chart" in page.read_text() for page in board.built("**/index.html"))
    by_kind = {kind: round(score) for kind, score in result["breakdowns"]["kind"].items()}
    assert by_kind == {"checklist": 75, "contains": 67, "json": 75, "tools": 80, "exact": 83}
    chinese = "".join(page.read_text() for page in board.built("zh/methodology/**/*.html"))
    assert all(f"{kind} 类型的题目" in chinese for kind in by_kind)


def test_the_example_of_the_guide(board, api):
    blocks = {block.language: block.text for block in pages()["docs/guides/team-sheet.md"].blocks}
    board.write("support.csv", blocks["csv"])
    assert board("preview", "support.csv").stdout.endswith(blocks["toml"])
    replies = {
        "My": "Sorry!",
        "Who": "You are Ada.",
        "Give": '{"count": 2, "item": "bell"}',
        "Where": calling(("track", {"order": 17})),
        "Which": "Answer: Sunday",
    }
    api.models |= {
        "a": lambda call: replies[call.prompt.split()[0]],
        "j": lambda _: "Verdict 1: yes",
    }
    set_up(board, api, file="support.csv")
    board("run")
    assert board.score()["score"] == 80


def test_a_new_kind_of_row_costs_only_itself_and_ratings_are_rescaled(board, api):
    api.models["a"] = lambda call: "Answer: 4" if "2 + 2" in call.prompt else "A poem."
    api.models["j"] = lambda call: (
        "{'Requirement 1': 9, 'Clarity': 8, 'overall': 7}"
        if "rhymes" in call.prompt
        else "{'Clarity': 8, 'overall': 4}"
    )
    rows = [
        {"question": "A poem?", "answer": "Roses."},
        {"messages": [*OPENING, user("A poem?")], "answer": "Roses.", "system": "Be a poet."},
    ]
    rows[1]["criteria"] = ["It rhymes.", "clarity"]
    set_up(board, api, rows, kind="rubric", criteria=["clarity"], sampling={"temperature": 1})
    assert "repeats" not in board("run").stderr
    assert board.score()["score"] == 5.5
    with_dialogue, plain = sorted((c.prompt for c in api.calls_to("j")), key=len, reverse=True)
    assert "<question>\nA poem?\n</question>" in plain
    assert (
        "[system]\nBe a poet.\n\n[user]\nHi.\n\n[assistant]\nHello.\n\n[user]\nA" in with_dialogue
    )
    assert "1. Requirement 1: It rhymes.\n2. Clarity" in with_dialogue

    api.calls.clear()
    board.write_rows("q.jsonl", [{"kind": "number", "question": "2 + 2?", "answer": 4}, *rows])
    board("run")
    assert [call.model for call in api.calls] == ["a"]
    assert board.score()["score"] == pytest.approx(100 * (1 + 3 / 9 + 6 / 9) / 3)

    board("audit", "sample", "grades.csv", "-b", "q")
    audited = csv.DictReader(io.StringIO((board.path / "grades.csv").read_text("utf-8-sig")))
    questions = sorted(row["question"] for row in audited)
    assert questions[0] == "A poem?" and "Be a poet." in questions[1] and len(questions) == 2


def test_each_kinds_metrics_keys_and_criteria_survive_a_failed_reply(board, api):
    replies = {"Track 1": calling(("track", {"order": 2})), "Record 1": "1", "Open": "Hello."}
    api.models["a"] = lambda call: replies.get(call.prompt.split("\n")[0], completion("", "length"))
    api.models["j"] = lambda _: "Verdict 1: yes"
    call, pattern = {"name": "track", "arguments": {"order": 1}}, r"\(\d+\) \[a_b\]"
    rows = [
        {"kind": "tools", "question": "Track 1", "tools": [TRACK], "answer": call},
        *({"kind": "json", "question": f"Record {n}", "answer": "1"} for n in (1, 2)),
        {"kind": "regex", "question": "Match", "answer": pattern},
        {"kind": "checklist", "question": "Open"},
    ]
    set_up(board, api, rows, criteria=["It greets."])
    board("run")
    metrics = board.score()["metrics"]
    assert (metrics["valid_json"], metrics["all_criteria_met"]) == (50, 100)
    assert (metrics["wrong_arguments"], metrics["needless_call"]) == (100, None)

    board("audit", "sample", "grades.csv", "-b", "q")
    assert "1. It greets." in (board.path / "grades.csv").read_text("utf-8-sig")
    board("build")
    files = (board.path / "site/public/transcripts").glob("*.json.gz")
    shown = [each for file in files for each in json.loads(gzip.decompress(file.read_bytes()))]
    (truncated,) = (each for each in shown if each["reference"] == pattern)
    assert "reference" not in truncated.get("html", {})
    assert not any("<math" in page.read_text() for page in board.built("transcripts/**/*.html"))


def test_each_kind_gets_its_own_settings_and_a_judge_only_if_needed(board, api):
    api.models["a"] = lambda _: completion("Answer: 4\n\nQuestion: What is 5 + 5?\nAn", "length")
    rows = [
        {"question": "Question: What is 2 + 2?", "answer": 4},
        {"kind": "choice", "question": "Pick.", "options": list("uvwxyz"), "answer": "A"},
        {"kind": "factual", "question": "Who?", "answer": "Ada"},
    ]
    entry = {"kind": "number", "template": "{question}!", "shuffle": True, "grader": "rules"}
    set_up(board, api, rows, examples=[{"question": "1 + 1?", "answer": 2}], **entry)
    board("run")
    sent = {call.prompt[:4]: call.body["messages"] for call in api.calls}
    assert [each["content"] for each in sent["Ques"]][::2] == ["1 + 1?!", f"{rows[0]['question']}!"]
    (choice,) = sent["Pick"]
    options = re.findall(r"\) (\w)", choice["content"])
    assert options != sorted(options) == list("uvwxyz")
    assert [answer["status"] for answer in board.answers()] == ["ok", "unparsed", "truncated"]

    set_up(board, api, [*rows, {"kind": "rubric", "question": "Why?", "answer": "So."}], **entry)
    assert "q needs a judge" in board("run", status=2).stderr
    set_up(board, api, rows[:1], **entry)
    assert '`grader` is for kind = "factual", which no row has' in board("run", status=2).stderr


def test_the_rows_of_a_closed_set_stay_off_the_site(board, api):
    api.models |= {"a": lambda _: "Fine.", "j": lambda _: "Verdict 1: yes"}
    row = {"system": "Say zebrafish.", "messages": [user("Say axolotl."), OPENING[1], user("Go.")]}
    row |= {"kind": "checklist", "tools": [tool("narwhal")], "criteria": "It says quokka."}
    set_up(board, api, [row, {"question": "1?", "answer": 1}], kind="exact", closed=True)
    board("run")
    board("release", "first")
    board("build")
    public = board.path / "site" / "public"
    assert board.built("methodology/**/*.html")
    for secret in ("zebrafish", "axolotl", "narwhal", "quokka"):
        assert not [f for f in board.files_containing(secret) if public in (board.path / f).parents]
        assert board.files_containing(secret)


def test_dialogues_that_end_alike_are_told_apart(board, api):
    def row(name):
        return {"messages": [user(f"I am {name}."), OPENING[1], user("Who?")], "answer": name}

    api.models["a"] = lambda _: "Answer: Ada"
    entry = {"kind": "exact", "exclude": {"2": "Unclear."}, "examples": [row("Eve")]}
    set_up(board, api, [row("Ada"), row("Bob")], **entry)
    assert "repeats" not in board("run").stderr
    board.write_rows("q.jsonl", [row("Ada"), row("Cyril the Second")])
    assert "exclude" in board("run", status=2).stderr

    set_up(board, api, [row("Ada"), row("Bob")], kind="exact")
    new = row("Dee") | {"kind": "contains", "system": "Hi.", "tools": [TRACK]}
    board.write_rows("pool.jsonl", [row("Ada"), new])
    board("refresh", "q", "--pool", "pool.jsonl", "--retire", "0.5")
    set_up(board, api, kind="exact", file="q-edition-2.jsonl")
    api.calls.clear()
    board("run")
    (asked,) = (call for call in api.calls if call.tools)
    assert asked.body["messages"] == [{"role": "system", "content": "Hi."}, *new["messages"]]


def test_an_upgrade_pays_for_no_column_that_was_ignored(board, api):
    api.models["a"] = lambda _: "Answer: 1"
    rows = [{"question": f"{n}?", "answer": 1} for n in range(2)]
    set_up(board, api, rows, kind="number")
    board("run")
    with closing(sqlite3.connect(board.path / "results.db")) as connection, connection:
        connection.execute("UPDATE run SET evalsite_version = '0.1.0'")
    shutil.copy(board.path / "results.db", board.path / "old.db")

    set_up(board, api, [row | {"system": "Heart and lungs"} for row in rows], kind="number")
    assert "add columns = { system = false }" in board("run", status=2).stderr
    set_up(board, api, kind="number", columns={"system": False})
    board("run")

    shutil.copy(board.path / "old.db", board.path / "results.db")
    labels = {"kind": "algebra", "system": "cardiovascular", "tools": "ruler", "messages": 3}
    set_up(board, api, [row | labels | {"criteria": "none"} for row in rows], kind="number")
    assert board("run").stderr.count("so it is not read") == 4
    assert len(api.calls) == 2


def test_a_pattern_of_files_with_equal_weights(board, api):
    api.models["a"] = lambda _: "Answer: 1"
    board.write("qs/ones.csv", as_csv([["question", "answer"], *([f"{n}?", 1] for n in range(3))]))
    board.write("qs/~$ones.csv", b"\x05Excel")
    set_up(board, api, kind="number", file="qs/*.csv", weights="equal")
    board("run")
    board.write("qs/more.csv", "id,kind,prompt,target\nx,exact,Two?,2\n")
    assert "*.csv" in board("build").stderr
    board("run")
    assert len(api.calls) == 4
    assert [answer["id"] for answer in board.answers()] == ["more/x", "ones/1", "ones/2", "ones/3"]
    assert board.score()["score"] == 50


def test_patterns_are_released_from_their_last_folder_on(board, api):
    api.models["a"] = lambda _: "Answer: 1"
    for split, question in (("test", "1?"), ("dev", "One?")):
        board.write(f"heron/qs/ones/{split}.csv", f"question,answer\n{question},1\n")
    board.write("qs/ones.csv", "question,answer\n1?,1\n")
    nested = {"kind": "number", "file": "heron/qs/*/test.csv", "examples": "heron/qs/*/dev.csv"}
    benchmarks = {"flat": {"kind": "number", "file": "qs/*.csv"}, "nested": nested}
    board.configure(models={"a": api.entry()}, benchmarks=benchmarks)
    board("run")
    board("release", "first")
    board("build")
    pages = "".join(page.read_text() for page in board.built("models/a/*.html"))
    assert all(pattern in pages for pattern in ("qs/*.csv", "qs/*/test.csv", "qs/*/dev.csv"))
    assert "keep their names" in pages and "save it as" not in pages and "heron" not in pages


def test_a_closed_sets_file_that_git_tracks_is_found_by_its_pattern(board, api):
    api.models["a"] = lambda _: "Answer: 1"
    board.write("qs/ones.csv", "question,answer\n1?,1\n")
    set_up(board, api, kind="number", file="qs/*.csv", closed=True)
    board("run")
    for command in ("init", "add qs"):
        subprocess.run(["git", *command.split()], cwd=board.path, check=True, capture_output=True)
    assert "qs/ones.csv" in board("doctor").stdout
