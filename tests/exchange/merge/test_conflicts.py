"""A merge replaces no result that the board has, and still takes what the board asked for."""

import csv

import pytest

from tests.support.api import adds, completion, error, number_of, sums
from tests.support.cli import BoardFolder
from tests.support.data.peer_logs import LOGS
from tests.support.folders import contents_of
from tests.support.history import copy_database, history, ids, right_below, standing

A, B = ("a", "sums"), ("b", "sums")
NUMBERS = {"kind": "number", "file": "sums.jsonl"}
THEIRS = "../theirs/results.db"


@pytest.fixture
def theirs(board, api):
    """Runs another board beside ours."""
    other = BoardFolder(board.path.with_name("theirs"))

    def run(*arguments, questions=8, model=None, benchmark=None, **models):
        api.models |= models
        other.write_rows("sums.jsonl", sums(questions))
        other.configure(
            models={name: api.entry(**(model or {})) for name in models},
            benchmarks={"sums": NUMBERS | (benchmark or {})},
        )
        other("run", *arguments)
        return other

    return run


def ours(board):
    return board.scores("-m", "a"), board.answers("-m", "a")


def test_earlier_replies_under_our_models_identity_replace_none(sums_board, theirs, api):
    theirs(a=right_below(1), guest=adds)
    board = sums_board(8, a=right_below(5))
    board("run")
    answers, (run,) = board.answers(), ids(board)
    said = board("merge", "--check", THEIRS, status=1).stdout
    assert f"Conflict: a on sums: {THEIRS} has 7 other answers for questions" in said
    assert f"`evalsite undo` the board's ({run})" in said
    assert board.answers("-m", "a") == answers
    assert {r["model"]: (r["score"], r["origin"]) for r in board.scores()} == {
        "a": (62.5, "measured"),
        "guest": (100, "submitted"),
    }
    assert "nothing new" in board("merge", "--check", THEIRS, status=1).stdout
    assert [entry["models"] for entry in history(board)] == [["a"], ["guest"]]
    board("build")
    assert not [f for f in board.files_containing("guest") if "public" in f.parts]

    # A corrected key has the stored replies graded again: ours.
    sums_board(8, benchmark={"corrections": {"q4": {"answer": "7", "reason": "A slip."}}}, a=None)
    board("run")
    assert standing(board)[A] == 50


def test_after_undoing_ours_the_other_result_merges_whole(sums_board, theirs):
    theirs(a=right_below(1))
    board = sums_board(8, a=right_below(5))
    board("run")
    board("merge", THEIRS)
    (run,) = ids(board)
    board("undo", run)
    assert board.scores() == []
    board("merge", "--check", THEIRS)
    assert standing(board) == {A: 12.5}


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({}, "7 other answers"),
        ({"model": {"take": 2}}, "differs in the model's `take`"),
        ({"benchmark": {"repeats": 3}}, "differs in the repeats"),
        ({"questions": 9}, "differs in the questions"),
    ],
)
def test_nor_does_a_newer_run_of_any_kind(sums_board, theirs, how, said):
    board = sums_board(8, a=right_below(5))
    board("run")
    before = ours(board), board.query("SELECT * FROM answers")
    theirs(a=right_below(1), **how)
    assert said in board("merge", "--check", THEIRS, status=1).stdout
    assert (ours(board), board.query("SELECT * FROM answers")) == before
    assert len(ids(board)) == 1


def test_another_models_other_questions_do_not_take_over_the_table(sums_board, theirs):
    board = sums_board(8, a=adds, b=adds)
    board("run", "-m", "a")
    before = ours(board)
    theirs(b=adds, questions=3)
    assert "under other questions" in board("merge", "--check", THEIRS, status=1).stdout
    assert (ours(board), standing(board)) == (before, {A: 100})


def test_another_boards_entry_for_our_benchmark_changes_nothing_here(sums_board, theirs):
    board = sums_board(8, a=adds, b=adds)
    board("run", "-m", "a")
    before = board.score()["dimension"], board("scores").stdout.splitlines()[0]
    theirs(b=adds, benchmark={"title": "Ours now", "dimension": "safety", "transcripts": "all"})
    board("merge", "--check", THEIRS)
    assert standing(board) == {A: 100, B: 100}
    assert (board.score("-m", "a")["dimension"], board("scores").stdout.splitlines()[0]) == before


def test_an_earlier_served_name_on_another_benchmark_unranks_nothing(sums_board, theirs, api):
    other = theirs(questions=2, a=lambda call: completion(adds(call), model="a-old"))
    board = sums_board(a=adds)
    board.write_rows("more.jsonl", sums(20)[10:])
    board.write_rows("sums.jsonl", sums(2))
    benchmarks = {"sums": NUMBERS, "more": NUMBERS | {"file": "more.jsonl"}}
    board.configure(models={"a": api.entry()}, benchmarks=benchmarks)
    board("run", "-b", "more")
    before = ours(board)
    said = board("merge", "--check", other.path / "results.db", status=1).stdout
    assert ("would leave it unranked" in said, ours(board)) == (True, before)


def test_a_copys_discards_and_undos_take_nothing_away(sums_board, api):
    board = sums_board(4, a=adds, b=adds)
    for model in "ab":
        board("run", "-m", model)
    before, (_, of_b) = board.scores(), ids(board)
    copy_database(board, "copy.db")
    api.models["a"] = right_below(0)
    board("run", "--again", "-m", "a", "--db", "copy.db")
    board("undo", of_b, "--db", "copy.db")
    said = board("merge", "--check", "copy.db", status=1).stdout
    assert ("4 other answers" in said, f"evalsite undo {of_b}" in said) == (True, True)
    assert (board.scores(), len(ids(board))) == (before, 2)


def test_a_changed_row_under_one_of_our_keys_is_ignored(sums_board):
    board = sums_board(4, a=adds)
    board("run")
    before = ours(board)
    copy_database(board, "copy.db")
    board.query("UPDATE grade SET score = 0", "copy.db")
    board.query(
        "INSERT INTO suspect SELECT answer.hash, protocol.hash, 'x' FROM answer, protocol",
        "copy.db",
    )
    board("merge", "copy.db")
    assert ours(board) == before


def test_an_incomplete_result_is_completed_and_keeps_what_it_had(sums_board, theirs):
    theirs(a=right_below(0))
    board = sums_board(8, a=lambda call: adds(call) if number_of(call) < 6 else error(400))
    board("run", status=1)
    assert "6 other answers" in board("merge", THEIRS).stdout
    assert standing(board) == {A: 75}


@pytest.mark.parametrize("is_seeded", [False, True])
@pytest.mark.parametrize(
    "new",
    [{"count": 4, "model": {"take": 2}}, {"count": 8}, {"count": 4, "benchmark": {"repeats": 2}}],
)
def test_shards_bring_what_evalsite_toml_asks_for(sums_board, is_seeded, new):
    board = sums_board(4, a=adds, b=adds)
    board("run")
    sums_board(**new, a=adds, b=adds)
    if is_seeded:
        board("split", 2, "s")
    for index in range(2):
        board("run", "--shard", f"{index}/2", "--db", f"s/{index}.db")
    assert "Conflict" not in board("merge", "s/1.db").stdout
    board("merge", "--check", "s/0.db")
    result = board.score("-m", "a")
    assert (result["setup"]["identity"].get("take"), result["counts"]["graded"]) == (
        (2, 4) if "model" in new else (None, 8)
    )


def test_seeded_shards_may_ask_afresh_and_only_for_their_own_board(sums_board, api):
    board = sums_board(4, a=right_below(1))
    board("run")
    copy_database(board, "colleague.db")
    board("split", 2, "s", "-m", "a")
    api.models["a"] = adds
    for index in range(2):
        board("run", "--again", "-m", "a", "--shard", f"{index}/2", "--db", f"s/{index}.db")
    board("merge", "--check", "--db", "colleague.db", "s/0.db", "s/1.db", status=1)
    assert standing(board, "--db", "colleague.db") == {A: 25}
    board("merge", "--db", "pair.db", "s/1.db", "s/0.db")
    before = contents_of(board.path)
    said = board("merge", "--dry-run", "--check", "pair.db").stdout
    assert ["a", "sums", "25.0", "100.0"] in map(str.split, said.splitlines())
    board("merge", "--dry-run", "--db", "new.db", "pair.db")
    assert contents_of(board.path) == before
    board("merge", "--check", "pair.db")
    assert standing(board) == {A: 100}
    board("undo", ids(board)[-1])
    assert standing(board) == {A: 25}


def test_imported_results_and_reported_tables_are_kept(board):
    for score, log, db in ((10, "good.eval", "results.db"), (20, "weak.json.gz", "other.db")):
        board.write("paper.csv", f"model,score\nx,{score}\n")
        board("import", "paper.csv", "-b", "sums", "--source", "a paper", "--db", db)
        board("import", LOGS / f"inspect/sums-{log}", "-m", "x", "--db", db)
    before = board.scores()
    said = board("merge", "--check", "other.db", status=1).stdout
    assert (said.count("Conflict"), board.scores()) == (2, before)


def test_a_strangers_release_does_not_become_ours(sums_board, theirs):
    theirs(guest=adds)("release", "v9")
    board = sums_board(8, a=adds)
    board("run")
    assert "releases (v9) are left out" in board("merge", "--check", THEIRS, status=1).stdout
    assert board.query("SELECT name FROM release") == []
    board("merge", "--check", "--no-releases", THEIRS)


@pytest.fixture
def graded(board, api):
    """Has people grade a judged board's answers."""
    api.models = {"a": lambda call: "Oslo", "judge": lambda call: "A"}
    board.write_rows("q.jsonl", [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(3)])
    board.configure(
        models={"a": api.entry(), "judge": api.entry(evaluate=False)},
        judge={"model": "judge"},
        benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}},
    )
    board("run")
    board("audit", "sample", "sheet.csv", "-b", "q")
    with (board.path / "sheet.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))

    def grade(name, verdict):
        board.write("graded.csv", "id,grade\n" + "".join(f"{r['id']},{verdict}\n" for r in rows))
        board("audit", "read", "graded.csv", "--by", name)

    return grade


def test_forgotten_opinions_and_their_graders_name_stay_away(board, graded):
    graded("the night shift", "A")
    copy_database(board, "old.db")
    board("audit", "forget", "the night shift", "-b", "q")
    copy_database(board, "new.db")
    board("merge", "--check", "old.db")
    board("merge", "--db", "fresh.db", "old.db", "new.db")
    for database in ("results.db", "fresh.db"):
        assert board.query("SELECT * FROM opinion", database) == []
    assert b"night shift" not in (board.path / "fresh.db").read_bytes()
    assert "withdrawn in another" in board("merge", "--db", "old.db", "new.db").stdout
    graded("the night shift", "B")
    board("merge", "--db", "fresh.db", "results.db")
    assert board.query("SELECT count(*) FROM opinion", "fresh.db") == [(3,)]


def test_a_copys_newer_opinions_replace_none_and_others_come_in(board, graded):
    graded("our team", "A")
    before = (board.path / "results.db").read_bytes()
    graded("our team", "B")
    graded("visitors", "B")
    (board.path / "results.db").rename(board.path / "copy.db")
    board.write("results.db", before)
    assert "other grades by 'our team'" in board("merge", "--check", "copy.db", status=1).stdout
    lines = board("scores").stdout.splitlines()
    assert ["100" in line for line in lines if "our team" in line] == [True]
    assert any("visitors" in line for line in lines)
    board("undo", ids(board)[-1])
    assert "visitors" not in board("scores").stdout
