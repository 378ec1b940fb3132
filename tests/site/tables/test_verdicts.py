"""The sentences on who leads where, from results whose leaders are known."""

import html
import re

CATEGORIES = ["adding", "<b>counting</b>", "dividing"]
RIGHT = {"broad": [30, 4, 25], "narrow": [0, 30, 24]}  # of 30 in each category


def test_sentences_name_clear_leads_open_races_and_where_the_first_is_behind(board):
    questions = [(place, n) for place in range(3) for n in range(30)]
    board.write_rows(
        "q.jsonl",
        [
            {"id": f"{p}-{n}", "question": f"{p}-{n}?", "answer": 1, "category": CATEGORIES[p]}
            for p, n in questions
        ],
    )
    for model, right in RIGHT.items():
        board.write_rows(
            f"{model}.jsonl",
            [
                {"benchmark": "q", "id": f"{p}-{n}", "reply": f"Answer: {int(n < right[p])}"}
                for p, n in questions
            ],
        )
    board.configure(
        models={model: {"runner": "replay", "file": f"{model}.jsonl"} for model in RIGHT},
        benchmarks={"q": {"kind": "number", "file": "q.jsonl", "dimension": "semantics"}},
    )
    board("run")
    board("build")
    (page,) = board.built("dimensions/semantics/index.html")
    (findings,) = re.findall(r'<ul class="findings".*?</ul>', page.read_text())
    assert "<b>" not in findings
    assert {html.unescape(each) for each in re.findall("<li>(.*?)</li>", findings)} == {
        "broad has a clear lead in “adding”.",
        "narrow has a clear lead in “<b>counting</b>”.",
        "In “dividing”, no model has a clear lead.",
        "broad has the highest score, but is behind another model in “<b>counting</b>”.",
    }
