"""`merge` and `split`."""

import asyncio
import json
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import evalsite
from evalsite.store.database import open_database
from evalsite.store.schema.tables import StoreRow
from evalsite.store.transfer.merge import ADDED, LOCAL, SCREENED, merge_into, merge_releases
from tests.support.api import adds, completion, number_of, sums, two_in_three
from tests.support.folders import contents_of

JOINED = [*ADDED, "release", "blob"]
TABLES = {name: StoreRow.metadata.tables[name] for name in JOINED}
NUMBERS = {"kind": "number", "file": "sums.jsonl"}


def rows(file, query):
    with closing(sqlite3.connect(file)) as connection:
        return sorted(connection.execute(query), key=repr)


def contents(file):
    found = {name: rows(file, f"SELECT * FROM {name}") for name in TABLES}
    return found | {"command": [row for row in found["command"] if row[1] != "merge"]}


def untimed(results):
    times = {"median_seconds": None, "tokens_per_second": None}
    return [result | {"usage": result["usage"] | times} for result in results]


def run_shard(board, index, total, *arguments):
    return board("run", "--shard", f"{index}/{total}", "--db", f"s/{index}.db", *arguments)


def test_shards_merge_to_the_result_of_one_run_in_any_grouping(sums_board):
    board = sums_board(12, a=adds, b=two_in_three)
    board("run", "--db", "whole.db")
    odd = ["-a b.db", "q?mode=ro#'\".db", "分片%20.db"]
    for index, name in enumerate(odd):
        board("run", "--shard", f"{index}/3", f"--db={name}")
    said = board("merge", "--check", "--", *odd[:2], status=1)
    assert "-a b.db: 2 runs, 8 replies, 8 answers, 8 grades." in said.stdout
    assert "Incomplete: b on sums, 8 of 12 answers graded (4 pending)." in said.stdout
    said = board("merge", "--check", "--", *odd)
    assert "-a b.db: nothing new." in said.stdout
    assert ("Complete: 2 results." in said.stdout, said.stderr) == (True, "")
    assert untimed(board.scores()) == untimed(board.scores("--db", "whole.db"))
    assert board.answers("--db", "whole.db")[0]["reply"] == board.answers()[0]["reply"]
    assert (
        board("compare", "a", "b", "--db", "whole.db").stdout == board("compare", "a", "b").stdout
    )
    part = evalsite.scores("a", db=board.path / odd[0], directory=board.path)
    assert [result.complete for result in part] == [False]
    assert "no database" in board("scores", "--db", "typo.db", status=2).stderr

    board("merge", "--db", "pair.db", odd[2], odd[1])
    board("merge", "--db", "other/results.db", "--", "pair.db", odd[0])
    assert contents(board.path / "other/results.db") == contents(board.path / "results.db")
    pinned = "SELECT benchmark, subject, id, content FROM pin"
    assert board.query(pinned) == board.query(pinned, "other/results.db") != []
    shutil.copy(board.path / "evalsite.toml", board.path / "other")
    shutil.copy(board.path / "sums.jsonl", board.path / "other")
    # A release holds all that the site is made from.
    board("release", "v1")
    board("-C", "other", "release", "v1")
    frozen = "SELECT files, excerpts, results FROM release"
    assert board.query(frozen) == board.query(frozen, "other/results.db")


def test_every_table_has_a_rule():
    assert sorted([*ADDED, *SCREENED, *LOCAL]) == sorted(StoreRow.metadata.tables)


@cache
def empty_database():
    with TemporaryDirectory() as folder:
        with open_database(Path(folder, "empty.db")):
            pass
        return Path(folder, "empty.db").read_bytes()


def row_of(table, draw):
    """Of two keys, with any values: rows of different databases clash all the time."""
    row = {}
    for column in table.columns:
        choices = [0, 1] if column.primary_key or column.foreign_keys else [0, 1, 2]
        value = draw.choice(choices + [None] * column.nullable)
        is_json = type(column.type).__name__ == "JSON"
        row[column.name] = json.dumps([value]) if is_json and value is not None else value
    if table.name == "run":  # these are fixed when it starts
        row["id"] = row["started_at"] = draw.randrange(4)
        row["protocol"] = row["id"] % 2
    if table.name == "question":
        row["closed"] = draw.random() < 0.3
    if table.name == "release":
        grades = draw.choice([[], ["full"]])
        row["files"] = "{}"
        row["excerpts"] = json.dumps({"q": "all" if grades else draw.choice("ab")})
        row["results"] = json.dumps([{"grades": grades, "transcripts": "examples"}])
    return row


def random_database(file, draw):
    file.write_bytes(empty_database())
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("PRAGMA foreign_keys = ON")
        for table in StoreRow.metadata.sorted_tables:
            for _ in range(draw.randrange(7)):
                row = row_of(table, draw)
                try:
                    places = ", ".join("?" * len(row))
                    columns = ", ".join(f'"{name}"' for name in row)
                    statement = f"INSERT INTO {table.name} ({columns}) VALUES ({places})"
                    connection.execute(statement, list(row.values()))
                except sqlite3.IntegrityError:
                    continue
    return file


@settings(max_examples=20, phases=[Phase.generate])
@given(st.randoms(use_true_random=True))
@pytest.mark.slow
def test_every_key_comes_in_and_no_row_of_the_target_gives_way(draw):
    with TemporaryDirectory() as folder:
        names = (Path(folder, f"{number}.db") for number in count())

        def merged(first, *others):
            with open_database(shutil.copy(first, result := next(names))) as target:
                for other in others:
                    with open_database(other) as source, target.writing():
                        merge_into(target, source)
                        merge_releases(target, source)
            return result

        a, b, c = sources = [random_database(next(names), draw) for _ in range(3)]
        expected = contents(merged(a, b, c))
        assert contents(merged(a, b, a, c, b)) == expected
        others = [f"SELECT * FROM {name}" for name in ("pin", "restriction", "arrival", "seed")]
        assert [rows(merged(a, b), query) for query in others] == [rows(a, q) for q in others]
        offered = [contents(source) for source in sources]
        # A run may end, a question be closed, and a release's fuller copy come.
        for name in TABLES.keys() - {"run", "question", "release"}:
            assert set(offered[0][name]) <= set(expected[name])
        for name in TABLES.keys() - {"protocol_question", "maker"}:
            width = len(TABLES[name].primary_key)
            keys = {row[:width] for each in offered for row in each[name]}
            assert {row[:width] for row in expected[name]} == keys


def test_of_two_rows_the_boards_own_the_finished_and_the_closed_are_kept(sums_board, api):
    board = sums_board(4, a=adds)
    board("run", "--db", "early.db")
    early = contents(board.path / "early.db")
    shutil.copy(board.path / "early.db", board.path / "midway.db")
    board.query("UPDATE run SET finished_at = NULL", "midway.db")
    board.write_rows("sums.jsonl", sums(4)[::-1])
    board.configure(models={"a": api.entry()}, benchmarks={"sums": NUMBERS | {"closed": True}})
    board("run")
    own = contents(board.path / "results.db")
    assert own["protocol_question"] != early["protocol_question"]
    board("merge", "midway.db", "early.db", "./midway.db")
    merged = contents(board.path / "results.db")
    for table in ("reply", "answer", "protocol_question"):
        assert merged[table] == own[table]
    assert board.query("SELECT count(finished_at) FROM run") == [(2,)]
    assert board.query("SELECT closed FROM question") == [(1,)] * 4
    assert board.score()["score"] == 100


def test_releases_come_in_whole_and_only_two_contents_conflict(sums_board):
    board = sums_board(4, a=adds, b=two_in_three)
    results = board.path / "results.db"
    board("run", "-m", "a")
    board("release", "v1")
    board("export", "--public")
    full = contents(results)
    results.rename(board.path / "full.db")
    for order in (["public.db", "full.db"], ["full.db", "public.db"]):
        board("merge", *order)
        assert contents(results)["release"] == full["release"]
        results.unlink()
    assert "for publishing" in board("merge", "--db", "public.db", "full.db", status=2).stderr

    board("run", "-m", "b")
    board("release", "V1")
    before = contents(results)
    board("run", "-m", "a", "--db", "harmless.db")
    said = board("merge", "harmless.db", "full.db", status=2).stderr
    assert "release 'v1' has one content in" in said
    assert "results.db and another in full.db" in said
    assert contents(results) == before
    board("merge", "--no-releases", "full.db")
    assert (contents(results)["release"], len(board.scores())) == (before["release"], 2)


def test_a_killed_runs_log_is_merged_and_no_source_is_touched(sums_board, api):
    async def stalls(call):
        await asyncio.sleep(60 * (number_of(call) == 5))
        return adds(call)

    board = sums_board(6, a=stalls, model={"concurrency": 1})
    with board.start("run", "--db", "s/0.db") as process:
        api.wait_for_replies(5)
        while len(api.calls) < 6:
            assert process.poll() is None
        board("merge", "--db", "live.db", "s/0.db")
        process.kill()
    before = contents_of(board.path / "s")
    assert before["0.db-wal"]
    board("merge", *(board.path / "s").iterdir())
    for database in ("results.db", "live.db"):
        assert board.query("SELECT count(*) FROM reply", database) == [(5,)]
    assert contents_of(board.path / "s") == before
    board.write("alone.db", before["0.db"])
    assert "copy its -wal file" in board("merge", "alone.db", status=2).stderr


def test_a_bad_source_is_named_and_nothing_changes(sums_board):
    board = sums_board(4, a=adds)
    board("run", "--db", "good.db")
    good = (board.path / "good.db").read_bytes()
    for name in ("newer.db", "orphans.db"):
        board.write(name, good)
    board.query("UPDATE alembic_version SET version_num = '99'", "newer.db")
    board.query("DELETE FROM reply", "orphans.db")
    board.query("CREATE TABLE notes (text)", "foreign.db")
    board.write("empty.db", "")
    board.write("cut.db", good[: len(good) // 2])
    board.write("torn.db", good[:-8192] + b"\xff" * 8192)
    before = contents_of(board.path)
    for name, problem in {
        "missing.db": "does not exist",
        "..": "is no file",
        "empty.db": "is empty",
        "sums.jsonl": "is no SQLite database",
        "foreign.db": "is another program's",
        "newer.db": "was written by a newer version",
        "cut.db": "is damaged",
        "torn.db": "is damaged",
        "orphans.db": "is damaged",
    }.items():
        assert f"Error: {name} {problem}" in board("merge", "good.db", name, status=2).stderr
    assert contents_of(board.path) == before
    (board.path / "link.db").symlink_to("good.db")
    assert "others go into" in board("merge", "--db", "good.db", "link.db", status=2).stderr


@pytest.mark.parametrize(
    ("model", "benchmark", "difference"),
    [
        ({"model": "other"}, {}, "differ in the model's `name`"),
        ({}, {"exclude": {"q0": "unfair"}}, "differ in the questions left out"),
        ({"model": "a"}, {}, "a answered under different names (a, a-v2)"),
    ],
)
def test_shards_that_were_not_run_alike_are_pointed_out(
    sums_board, api, model, benchmark, difference
):
    board = sums_board(4, a=adds)
    run_shard(board, 0, 2)
    api.models["other"] = adds
    if model == {"model": "a"}:
        api.models["a"] = lambda call: completion(adds(call), model="a-v2")
    board.configure(models={"a": api.entry(**model)}, benchmarks={"sums": NUMBERS | benchmark})
    run_shard(board, 1, 2)
    assert difference in board("merge", "--check", "s/0.db", "s/1.db", status=1).stderr
    if "other" in model.values():
        board("merge", "--db", "stepwise.db", "s/0.db")
        assert difference in board("merge", "--db", "stepwise.db", "s/1.db").stderr


def test_split_gives_each_shard_the_replies_of_its_own_questions(sums_board, api):
    board = sums_board(12, a=adds, b=adds)
    board("run", "--limit", 7)
    board("release", "v1")
    for arguments, problem in [
        (["--db", "x.db"], "--db is not for all shards"),
        (["--limmit", 3], "No such option"),
        (["-m", "c"], "unknown model"),
    ]:
        assert problem in board("split", 2, "s", *arguments, status=2).stderr
    board("split", 2, "s", "-m", "a")
    seeds = [contents(board.path / f"s/{index}.db") for index in range(2)]
    assert sum(len(seed["reply"]) for seed in seeds) == 7
    assert not any(seed["blob"] for seed in seeds)
    assert "already holds shards" in board("split", 2, "s", status=2).stderr
    for index in range(2):
        run_shard(board, index, 2, "-m", "a")
    assert board("merge", "--check", "s/0.db", "s/1.db").stderr == ""
    assert sorted(map(number_of, api.calls_to("a"))) == list(range(12))
    assert board.score("-m", "a")["complete"]


def test_a_seed_has_all_turns_of_its_own_episodes_and_every_verdict(board, api):
    api.models = {"a": lambda call: f"I say {call.prompt}", "judge": lambda call: "A"}
    board.write_rows("q.jsonl", [{"question": f"Fact {n}?", "answer": "Oslo"} for n in range(4)])
    board.configure(
        models={"a": api.entry(), "judge": api.entry(evaluate=False)},
        judge={"model": "judge"},
        benchmarks={"q": {"kind": "factual", "file": "q.jsonl"}},
    )
    board("run")
    # Each answer becomes an episode whose reply is not its last turn.
    turns = "json_array(json_object('reply', reply), json_object('user', 'Go on'))"
    board.query(f"UPDATE answer SET turns = {turns}, reply = NULL")
    board("split", 2, "s")
    by_model = "SELECT id, count(*) FROM reply JOIN model ON model = model.hash GROUP BY id"
    assert board.query(by_model, "s/1.db") == [("a", 2), ("judge", 4)]


def test_memory_does_not_grow_with_the_source(tmp_path):
    for name in ("big.db", "results.db"):
        (tmp_path / name).write_bytes(empty_database())
    with closing(sqlite3.connect(tmp_path / "big.db")) as connection, connection:
        connection.execute("INSERT INTO model VALUES ('m', 'm', '{}')")
        connection.executemany(
            "INSERT INTO reply (hash, request, model, created_at, finish_reason, text) "
            "VALUES (?, '', 'm', '', 'stop', ?)",
            ((number, "x" * 2000) for number in range(10_000)),
        )
    with (
        open_database(tmp_path / "results.db") as target,
        open_database(tmp_path / "big.db") as big,
    ):
        tracemalloc.start()
        with target.writing():
            added = merge_into(target, big)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert (added["reply"], peak < 3e6) == (10_000, True)


def test_a_shard_that_lowers_the_repeats_is_a_conflict(sums_board):
    board = sums_board(2, a=adds)
    board("run", "--repeats", 2)
    board("run", "--db", "unseeded.db")
    assert "differs in the repeats" in board("merge", "unseeded.db", "--check", status=1).stdout
    assert board.score()["repeats"] == 2
    assert '"0-7"' in board("split", 2, "shards", "--gpus", "9-x", status=2).stderr
