"""Published figures are shown apart, with their source, and never ranked."""

import csv
import json
from hashlib import sha256

import pytest

from evalsite.benchmarks.registry import BUILT_IN
from evalsite.board.releases.built_ins import benchmark_notes
from evalsite.site.i18n.words import Words
from tests.support.api import adds
from tests.support.data.shipped_tables import shipped_table

# Most of these scores are published as pictures, so no download can confirm them. For each
# benchmark: how many there are, and a hash of their sorted list, both from a transcription.
PUBLISHED = {
    "simpleqa": (31, "198117cb863d2f13"),
    "safetybench": (27, "8a2e28e6856337fe"),
    "naturalcodebench": (78, "96da273894ee93cd"),
    "agentbench": (27, "15c9a938169266c2"),
}


def test_importing_superbenchs_categories_gives_its_order_and_a_site(board):
    with shipped_table("superbench-2024-03").open(encoding="utf-8") as table:
        header, *rows = (row[:1] + row[5:] for row in csv.reader(table))
    # Two models' cells are illegible, and the last column is none of the benchmark's.
    lines = [[*header, "note"], *([cell or "unknown" for cell in row] + [""] for row in rows)]
    file = board.write("superbench.csv", "".join(",".join(line) + "\n" for line in lines))
    arguments = ["import", file, "-b", "alignbench", "--source", "SuperBench report"]
    assert "12 scores on alignbench; none for GLM-4, KimiChat (web)" in board(*arguments).stdout
    assert "Unchanged" in board(*arguments).stdout
    rows = board.scores()
    assert [(row["model"], round(row["score"], 2)) for row in rows[:3]] == [
        ("GPT-4 (web)", 7.77),
        ("GPT-4 Turbo", 7.74),
        ("ERNIE Bot 4.0", 7.74),
    ]
    assert {(r["origin"], r["source"], r["rank_best"], r["low"]) for r in rows} == {
        ("reported", "SuperBench report", None, None)
    }
    board("build")
    (page,) = board.built("reported/index.html")
    assert "SuperBench report" in page.read_text()


def test_the_shipped_tables_are_the_published_ones_and_leave_the_ranks_alone(sums_board, api):
    board = sums_board(a=adds)
    board("run")
    before = board.scores(), board.scores("--level", "overall")
    with (board.path / "evalsite.toml").open("a") as file:
        file.write('reported = { show = ["all"] }\n')
    rows = board.scores()
    assert (rows[:1], board.scores("--level", "overall")) == before
    for benchmark, expected in PUBLISHED.items():
        scores = sorted(float(r["score"]) for r in rows if r["benchmark"] == benchmark)
        assert (len(scores), sha256(json.dumps(scores).encode()).hexdigest()[:16]) == expected
    assert len([row for row in rows if row["benchmark"] == "alignbench"]) == 14 + 23 + 17 + 17
    assert "GPT-4 (web)" in board("scores", "-b", "alignbench").stdout
    board("build")
    (page,) = board.built("reported/index.html")
    assert "Baidu · China · API · Ernie-bot-4" in page.read_text()
    assert "ERNIE" not in (page.parent.parent / "index.html").read_text()


def test_a_corrected_table_replaces_the_old_and_can_be_hidden(board):
    board.write(
        "t.csv", "Model;Score;Source;Maths\n<b>x</b>;71,5 %;My paper;n/a\ny;80;My paper;3\n"
    )
    board("import", "t.csv", "-b", "mine")
    assert [(r["model"], r["score"], r["metrics"]) for r in board.scores()] == [
        ("y", 80, {"maths": 3}),
        ("<b>x</b>", 71.5, {"maths": None}),
    ]
    board("build")
    assert not [f for f in board.files_containing("<b>x</b>") if f.suffix == ".html"]
    board.write("t.csv", "model,score,source\ny,81,My paper\n")
    board("import", "t.csv", "-b", "mine")
    assert board.score()["score"] == 81
    assert "Give a new --name" in board("import", "t.csv", "-b", "SimpleQA", status=2).stderr
    board.write("t.v2.csv", "model,hits,params\ny,0.4,7\nz,0.3,8x7B\nTotal,0.7,\n")
    arguments = ["import", "t.v2.csv", "--source", "x", "--score-column", "hits", "-b"]
    assert "Multiply them by 100" in board(*arguments, "SimpleQA", status=2).stderr
    assert "Imported t.v2: 2 scores" in board(*arguments, "other").stdout
    board.configure(reported={"hide": ["t", "other"]})
    assert board.scores() == []


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("model,score\na,7\n", "line 2: no source. Give --source"),
        ("model,score,source\na,77,x\n", "not on alignbench's scale, 1 to 10"),
        ("model,score,source\na,7,x\nb,7-8,x\n", "line 3: `score` is '7-8'"),
        ("model,score,source\na,7,x\na,8,x\n", "listed twice"),
        ("model,math,source\na,7,x\n", "give every category"),
        ("model,total,correct,source\na,9,7,x\n", "which column is the score?"),
        ('model,score,source\na,"1,287",x\n', "not plainly one number"),
        ("model,score,math,source\na,7,17.5,x\n", "17.5 is not on"),
        ("question,answer\na,7\n", "no table of scores"),
    ],
)
def test_a_doubtful_table_is_refused_whole(board, table, expected):
    board.write("t.csv", table)
    assert expected in board("import", "t.csv", "-b", "alignbench", status=2).stderr
    assert not (board.path / "results.db").exists()


def test_every_built_in_benchmark_is_described_for_its_reported_tables_in_both_languages():
    notes = benchmark_notes([*BUILT_IN, "agentbench"])
    assert {name for name, each in notes.items() if each.summary} == {*BUILT_IN, "agentbench"}
    texts = [text for each in notes.values() for text in (each.summary, each.scale) if text]
    assert [text for text in texts if Words("zh").translate(text) == text] == []
