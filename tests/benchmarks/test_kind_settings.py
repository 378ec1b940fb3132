"""An own benchmark's system message, examples and weights, and `preview`."""

import html
import json
import subprocess

import pytest

from evalsite.config.loading import load_config
from evalsite.errors import EvalsiteError
from evalsite.evaluate.plan.protocol import define_protocol
from evalsite.evaluate.plan.selection import choose_benchmarks
from tests.support.api import adds
from tests.support.needs import shared
from tests.support.tables import as_xlsx

SECRET = "A zeppelin carries eleven walruses and takes on four more at dawn. How many ride along?"
EXAMPLES = [
    {"question": SECRET, "answer": 15},
    {"question": "2 + 2?", "answer": 4, "reply": "Two and two.\nAnswer: 4"},
]


def posed(board, **entry):
    board.configure(benchmarks={"b": {"file": "q.jsonl", **entry}})
    (chosen,) = choose_benchmarks(load_config(board.path), ["b"])
    return define_protocol(chosen.questions, None, None)


def methodology_page(board):
    config = board.path / "evalsite.toml"
    config.write_text(f'site.languages = ["en"]\n{config.read_text()}')  # half the pages
    board("build")
    page = max(board.built("methodology/index.html"))
    return html.unescape(page.read_text())


def test_the_model_gets_the_system_message_and_examples_that_preview_and_the_site_show(
    sums_board, api
):
    keys = {"system": "Be brief.", "template": "Q: {question}", "sampling": {"max_tokens": 9}}
    board = sums_board(1, benchmark={**keys, "examples": EXAMPLES}, a=adds)
    shown = board("preview").stdout
    board("run")
    sent = api.calls[-1].body["messages"]
    assert [(message["role"], message["content"]) for message in sent[:-1]] == [
        ("system", "Be brief."),
        *(("user", f"Q: {SECRET}"), ("assistant", "Answer: 15")),
        *(("user", "Q: 2 + 2?"), ("assistant", "Two and two.\nAnswer: 4")),
    ]
    lines = [line.partition("| ")[2] for line in shown.splitlines() if "| " in line]
    assert lines == [*"\n".join(message["content"] for message in sent).split("\n"), "1000"]
    assert '"max_tokens": 9' in shown
    page = methodology_page(board)
    assert all(text in page for text in ("[system]\nBe brief.", SECRET, "2-shot"))


@pytest.mark.parametrize("examples", [EXAMPLES, "shots.jsonl"], ids=["inline", "file"])
def test_the_examples_of_a_set_that_was_closed_later_stay_secret(sums_board, examples):
    board = sums_board(3, benchmark={"examples": examples}, a=adds)
    board.write_rows("shots.jsonl", EXAMPLES)
    board("run")
    sums_board(3, benchmark={"examples": examples, "closed": True}, a=adds)
    assert "2-shot" in methodology_page(board)
    assert [file for file in board.files_containing("walruses") if "site" in file.parts] == []
    subprocess.run("git init -q && git add shots.jsonl", shell=True, cwd=board.path, check=True)
    assert "git tracks closed text. Run `git rm --cached -- shots.jsonl`" in (
        " ".join(board("doctor").stdout.split())
    )


CODE = {"tests": "assert f() == 1", "solution": "f = lambda: 1"}


@pytest.mark.parametrize(
    ("kind", "cells", "reply"),
    [
        ("number", {"question": "一加一等于几？", "answer": "2"}, "答案：2"),
        ("math", {"answer": r"\pi"}, r"Answer: \pi"),
        ("choice", {"options": ["x", "y"], "answer": "y"}, "Answer: B"),
        ("exact", {"answer": "007"}, "Answer: 007"),
        ("factual", {"answer": "Oslo"}, "Oslo"),
        ("rubric", {"answer": "An essay."}, "An essay."),
        ("code", CODE, "```python\nf = lambda: 1\n```"),
    ],
)
def test_every_kind_takes_the_settings(board, kind, cells, reply):
    board.write_rows("q.jsonl", [cells | {"question": "Asked?", "category": "c"}])
    keys = {"system": "S", "examples": [{"question": "Shown?"} | cells], "weights": {"c": 2}}
    protocol, description = posed(board, kind=kind, **keys)
    system, _, shown, asked = (message["content"] for message in protocol.questions[0].prompt)
    assert (system, shown, "Asked?" in asked) == ("S", reply, True)
    assert description.scoring.tree.weights == {"c": 2}
    plain, plain_description = posed(board, kind=kind)
    assert description.scoring.model_copy(update={"tree": None}) == plain_description.scoring
    assert plain.hash != protocol.hash


def test_shots_are_of_the_questions_category_and_never_the_question_itself(board):
    def rows(*texts):
        return [{"question": text, "answer": 1, "category": text[0]} for text in texts]

    board.write_rows("q.jsonl", rows("a1", "a9", "b2"))
    examples = rows("a1", "b1", "a2", "b2", "a3", "a4")
    protocol, description = posed(
        board, kind="number", template="{question}", examples=examples, shots=2
    )
    assert [[turn["content"] for turn in each.prompt[::2]] for each in protocol.questions] == [
        ["a2", "a3", "a1"],
        ["a1", "a2", "a9"],
        ["b1", "b2"],
    ]
    assert description.labels == ["2-shot"]


def test_repeated_questions_are_pointed_out(board):
    board.write("q.csv", "question,answer,cluster\nA?,1,\nA?,2,\nA?,1,\nB?,1,b\nB?,1,b\nA?,3,\n")
    entry = {"kind": "number", "file": "q.csv", "exclude": {"6": "A repeat."}}
    board.configure(benchmarks={"b": entry})
    assert "question 2 repeats 1 with another answer; 3 repeats 1. " in board("preview").stderr


def test_weights_change_the_score_and_nothing_is_asked_again(board, api):
    api.models["a"] = lambda call: "1"
    cells = [("easy", 1), ("easy", 1), ("easy", 1), ("hard", 2)]
    rows = [{"question": f"Q{n}?", "category": c, "answer": a} for n, (c, a) in enumerate(cells)]
    board.write_rows("q.jsonl", rows)
    found = []
    for keys in ({}, {"weights": {"easy": 1, "hard": 3}}):
        entry = {"kind": "number", "file": "q.jsonl", **keys}
        board.configure(models={"a": api.entry()}, benchmarks={"b": entry})
        board("run")
        result = board.score()
        found.append((result["score"], result["protocol"], len(api.calls)))
        board("release", f"v{len(found)}")
    assert found == [(75, *found[0][1:]), (25, *found[0][1:])]
    assert json.loads(board("diff", "v1", "v2", "--format", "json").stdout)[0]["causes"] == [
        "weights"
    ]
    assert "with the weights easy × 1, hard × 3." in methodology_page(board)
    board("verify", "site/public")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"examples": [{"question": " ONE? ", "answer": 5}]}, "item 1: this example is also the q"),
        ({"examples": "q.jsonl"}, "line 1: this example is also the question 1"),
        (
            {"examples": [{"question": "New?", "answer": "many"}]},
            "item 1: the answer 'many' is not",
        ),
        ({"examples": ["New?"]}, "examples must be a file, or a list like"),
        (
            {"kind": "factual", "confidence": True, "examples": [{"question": "N?", "answer": 1}]},
            "Give it a `reply`",
        ),
        ({"shots": 1}, "`shots` needs `examples`"),
        ({"shots": 1, "examples": EXAMPLES}, "0 examples of the category 'sums'"),
        ({"examples_split": "dev", "shots": 1}, "`examples_split` goes with `dataset`"),
        ({"weights": {"sums": 1}}, "leave out parts"),
        ({"weights": {"sum": 1, "parts": 1}}, "no category 'sum'.*Did you mean 'sums'"),
        (
            {"weights": {"sums": 0, "parts": 1}},
            "weights must be .* greater than 0 for each category",
        ),
        ({"columns": {"body": "question"}}, "reads no column 'body'"),
        ({"first_index": 0}, 'is for kind = "choice"'),
        ({"split": "test"}, "`split` goes with `dataset`"),
        ({"dataset": "org/name"}, "both `file` and `dataset`"),
    ],
)
def test_a_slip_in_an_entry_is_named(board, keys, message):
    board.write_rows(
        "q.jsonl",
        [
            {"question": "One?", "answer": 1, "category": "sums"},
            {"question": "Half?", "answer": 0.5, "category": "parts"},
        ],
    )
    with pytest.raises(EvalsiteError, match=message):
        posed(board, **{"kind": "number", **keys})


def facts(output):
    return dict(line.split(None, 1) for line in output.split("\nQuestion")[0].splitlines()[1:])


def test_preview_takes_a_bare_file_to_the_board(board):
    text = (
        "三月\n题号;问题;Target;备注;类别\n7;一加一等于几？;2;容易;算术\n8;Half of 7?;3,5;;算术\n"
    )
    board.write("our sums.csv", text.encode("gbk"))
    assert "give its --kind" in board("preview", "our sums.csv", status=2).stderr
    output = board("preview", "our sums.csv", "--kind", "number").stdout
    assert facts(output) == {
        "file": "our sums.csv",
        "format": "CSV",
        "encoding": "GBK",
        "separator": "semicolon",
        "header": "line 2",
        "ignored": "`备注`",
        "rows": "2",
        "questions": "2",
        "columns": "id from `题号`, question from `问题`, answer from `Target`, "
        "category from `类别`",
        "categories": "算术 2",
        "languages": "zh 1, en 1",
    }
    board.write("evalsite.toml", output.partition("evalsite.toml:")[2])
    only = board("preview", "our-sums", "--id", "8").stdout
    assert ("key         | 3.5" in only, "Question 7" in only) == (True, False)
    assert "asks no question '9'" in board("preview", "--id", "9", status=2).stderr


def test_preview_says_how_a_file_was_read_before_it_refuses_it(board):
    board.write("q.xlsx", as_xlsx(Ours=[["March"], ["Task\u202e", "Answer"], ["1 + 1?", 2]]))
    result = board("preview", "q.xlsx", "--kind", "number", status=2)
    found = facts(result.stdout)
    assert [found[key] for key in ("sheet", "header", "ignored")] == [
        "Ours",
        "row 2",
        "`Task\ufffd`",
    ]
    assert "no column `question`" in result.stderr


def test_preview_shows_a_built_in(board):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    output = board("preview", "simpleqa").stdout
    assert (facts(output)["questions"], output.count("\nQuestion ")) == ("4,326", 3)
