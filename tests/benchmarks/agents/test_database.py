"""agentbench-db, on real MariaDB in the sandbox."""

import asyncio
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.benchmarks.agents.database.servers import (
    EpisodeDatabase,
    MariaDBPool,
    Overrun,
    check_installed,
)
from evalsite.benchmarks.builtin.agentbench_db import (
    DatabaseEntry,
    DatabaseTasks,
    Operation,
    is_right,
    read_reply,
)
from evalsite.core.grade import HarnessError
from tests.support.agents.database import final, idle, official_tasks, operation, solver
from tests.support.api import error
from tests.support.needs import shared
from tests.support.processes import descendants, pause, running, survivors

TABLE = {"name": "a_b `c`", "columns": ["n", "50% `off`"], "rows": [[1, "it's"], ["2", "\\ %s"]]}
NAME = "`a_b ``c```"
ROWS = repr([("1", "it's"), ("2", "\\ %s")])


@pytest.fixture(scope="module")
def mariadb():
    try:
        check_installed()
    except HarnessError as missing:
        pytest.skip(str(missing))


@pytest.fixture
def play(board, api, mariadb):
    def run(models, **entry):
        api.models = models
        board.env["EVALSITE_DATA"] = str(shared("data"))
        board.configure(
            models={name: api.entry() for name in models}, benchmarks={"agentbench-db": entry}
        )
        board("run")
        return {result["model"]: result for result in board.scores("-b", "agentbench-db")}

    return run


@pytest.fixture(scope="module")
def pool(mariadb):
    """A function that runs a coroutine, and servers that belong to its loop."""
    with asyncio.Runner() as runner:
        servers = MariaDBPool(statement_seconds=60)
        yield runner.run, servers
        sandboxed = running("mariadbd", os.getpid())
        runner.run(servers.close())
        assert not survivors(sandboxed)


def program_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def test_a_pause_does_not_count_against_a_statement(mariadb):
    async def work():
        servers, others = MariaDBPool(statement_seconds=1), set(descendants(os.getpid()))
        try:
            await servers.check_starts()
            started = sorted(set(descendants(os.getpid())) - others)
            statement = asyncio.create_task(
                EpisodeDatabase(servers, TABLE).run("SELECT SLEEP(0.5)")
            )
            await asyncio.sleep(0.25)
            await asyncio.to_thread(pause, started, 1.5)
            # A statement that ran out of time would have been tried again on a new server.
            return await statement, survivors(started) == started
        finally:
            await servers.close()

    assert asyncio.run(work()) == ("[(0,)]", True)


def test_the_score_is_the_mean_of_three_groups_and_each_ending_is_kept(play, board):
    solve = solver(official_tasks())

    def has_finished(call):
        return "Final Answer" in solve(call)

    results = play(
        {
            "solver": solve,
            "idle": idle,
            "reader": lambda call: idle(call) if "INSERT" in solve(call) else solve(call),
            "chatty": lambda call: "All done!" if has_finished(call) else solve(call),
            "small": lambda call: (
                error(400, code="context_length_exceeded") if has_finished(call) else solve(call)
            ),
            "restless": lambda call: operation("SELECT 1"),
        },
        sample=7,
    )
    assert (results["solver"]["score"], results["idle"]["score"]) == (100, 0)
    assert results["reader"]["score"] == pytest.approx(200 / 3)
    for model, ending in [("chatty", "invalid_format"), ("small", "context_limit")]:
        assert results[model]["metrics"][ending] == 100
        assert results[model]["categories"] == {"SELECT": 0, "INSERT": 100, "UPDATE": 100}
    assert results["restless"]["metrics"]["round_limit"] == 100
    assert results["restless"]["metrics"]["turns"] == 16
    turns = [turn["content"] for turn in board.answers("-m", "restless")[0]["transcript"]]
    assert turns.count("[(1,)]") == 15


def test_an_agent_that_drops_the_database_or_never_ends_spoils_only_its_own_episode(play, board):
    solve = solver(official_tasks())

    def first(statement):
        return lambda call: operation(statement) if len(call.body["messages"]) == 3 else idle(call)

    results = play(
        {
            "vandal": first("EXECUTE IMMEDIATE CONCAT('DROP DATABASE `', DATABASE(), '`')"),
            "sleeper": first("SET STATEMENT max_statement_time = 0 FOR SELECT SLEEP(9999)"),
            "solver": solve,
        },
        categories=["INSERT"],
        sample=1,
        statement_seconds=1,
    )
    assert {name: result["score"] for name, result in results.items()} == {
        "vandal": 0,
        "sleeper": 0,
        "solver": 100,
    }
    assert results["sleeper"]["metrics"]["invalid_action"] == 100
    assert board.answers("-m", "vandal")[0]["transcript"][-2]["content"] == "[]"
    assert "more than 1 s" in board.answers("-m", "sleeper")[0]["transcript"][-1]["content"]


def test_tasks_that_cannot_be_set_up_or_won_are_left_out(mariadb, monkeypatch, tmp_path):
    monkeypatch.setenv("EVALSITE_DATA", str(shared("data")))
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path))
    database = DatabaseTasks("agentbench-db", DatabaseEntry(), tmp_path, has_judge=False)
    questions = database.questions()
    chosen = [questions[number] for number in (0, 13, 17, 150, 225, 278, 295)]

    async def screen():
        try:
            return await database.screen(chosen)
        finally:
            await database.close()

    reasons = asyncio.run(screen())
    assert list(reasons) == ["13", "17", "225"]
    assert "Duplicate column" in reasons["13"] and "expected table" in reasons["225"]
    monkeypatch.setattr(MariaDBPool, "run", None)  # the second time needs no server
    assert asyncio.run(screen()) == reasons


def test_a_server_that_cannot_start_is_no_score_and_costs_nothing(board, api, mariadb):
    program = board.write("opt/bin/mariadbd", "#!/bin/sh\necho No room at all.\nexit 1\n")
    program.chmod(0o755)
    board.env |= {
        "EVALSITE_DATA": str(shared("data")),
        "PATH": f"{program.parent}:{board.env['PATH']}",
    }
    api.models = {"idle": idle}
    board.configure(models={"idle": api.entry()}, benchmarks={"agentbench-db": {"sample": 2}})
    assert "apt install mariadb-server-core" in board("run", status=1).stderr
    board.write("opt/share/mysql/mysql_system_tables.sql", "")
    assert "MariaDB did not start: No room at all." in board("run", status=1).stderr
    assert board.score("-b", "agentbench-db")["counts"]["harness_error"] == 2
    assert not api.calls


@pytest.mark.parametrize(
    ("statement", "start"),
    [
        (f"SELECT * FROM {NAME}", ROWS),
        ("SHOW DATABASES", repr([("a_b `c`",), ("information_schema",)])),
        ("SELECT 'É' = 'e', 'a ' = 'a'", "[(1, 0)]"),
        ("SELECT '\ud800', x'ff'", "[('\ufffd', b'\\xff')]"),
        ("SELECT 1; SELECT 2", "1064: "),
        ("SELECT LOAD_FILE('/etc/passwd')", "[(None,)]"),
        ("SELECT 1 INTO OUTFILE '/tmp/made'", "1227: Access denied"),
        (f"LOAD DATA LOCAL INFILE '/etc/passwd' INTO TABLE {NAME}", "4166: "),
        ("SET GLOBAL max_connections = 10", "1227: Access denied"),
        ("SHUTDOWN", "1227: Access denied"),
        # An error makes our own session look at the server, so that session must have survived.
        ("BEGIN NOT ATOMIC KILL USER admin; DO SLEEP(0.1); DROP TABLE missing; END", "1051: "),
        ("KILL CONNECTION_ID()", "1927: "),
        ("SELECT * FROM mysql.global_priv", "1142: "),
        ("CREATE DATABASE `axb ``c```", "1044: Access denied"),
        ("CREATE FUNCTION f() RETURNS INT RETURN 1", "1044: Access denied"),
        ("SET PASSWORD = PASSWORD('mine')", "[]"),
        ("SELECT * FROM seq_1_to_99999999999", "[(1,), (2,), "),
        ("SELECT REPEAT('x', 1000000)", "[('" + "x" * 797 + "[TRUNCATED]"),
        (
            f"BEGIN NOT ATOMIC XA START 'x'; DELETE FROM {NAME}; XA END 'x'; XA PREPARE 'x'; END",
            "[]",
        ),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_what_a_statement_may_do_and_that_the_next_episode_is_unharmed(pool, statement, start):
    run, servers = pool
    output = run(EpisodeDatabase(servers, TABLE).run(statement))
    assert output.startswith(start) and len(output) <= 811
    assert run(EpisodeDatabase(servers, TABLE).run(f"SELECT * FROM {NAME}")) == ROWS


def test_an_episode_keeps_its_changes_and_sees_no_other_episodes(pool):
    run, servers = pool
    mine, other = EpisodeDatabase(servers, TABLE), EpisodeDatabase(servers, TABLE)
    run(mine.run(f"CREATE TABLE notes SELECT RAND(), NOW(6) FROM {NAME}"))
    notes = run(mine.run("SELECT * FROM notes"))
    assert notes.count("datetime.datetime") == 2
    assert run(other.run("SELECT * FROM notes")).startswith("1146: ")
    run(other.run(f"DROP DATABASE {NAME}"))
    assert run(other.fingerprint()).startswith("1049: Unknown database")
    assert run(mine.run("SELECT * FROM notes")) == notes


def test_the_statement_that_fills_the_server_is_blamed_and_a_death_from_outside_is_not(pool):
    run, servers = pool
    bystander = EpisodeDatabase(servers, TABLE)
    run(bystander.run(f"DELETE FROM {NAME} WHERE n = 1"))
    hoard = "CREATE TABLE hoard ENGINE = MEMORY SELECT seq, REPEAT('x', 200) FROM seq_1_to_99999999"
    with pytest.raises(Overrun, match="512 MiB"):
        run(
            EpisodeDatabase(servers, TABLE).run(
                f"SET STATEMENT max_heap_table_size = 1 << 40 FOR {hoard}"
            )
        )
    assert run(bystander.run(f"SELECT n FROM {NAME}")) == "[('2',)]"
    ours = [pid for pid in descendants(os.getpid()) if program_of(pid) == "mariadbd"]
    assert ours
    for pid in ours:
        os.kill(pid, signal.SIGKILL)
    assert run(bystander.run(f"SELECT n FROM {NAME}")) == "[('2',)]"


def test_a_cancelled_statement_does_not_answer_the_next(pool):
    run, servers = pool
    run(servers.check_starts())
    with pytest.raises(TimeoutError):
        run(asyncio.wait_for(EpisodeDatabase(servers, TABLE).run("SELECT SLEEP(50)"), 0.3))
    assert run(EpisodeDatabase(servers, TABLE).run("SELECT 7")) == "[(7,)]"


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        (operation("SELECT `a`\nFROM t;") + "\n" + final([1]), Operation("SELECT `a` FROM t;")),
        ("**Action:** operation\n```SQL\nSELECT *, '２*３*'\n```", Operation("SELECT *, '２*３*'")),
        ("Action: Operation\nSELECT 1", None),
        ("```sql\nSELECT 1\n```", None),
        ('Action: Answer\n```sql\nDROP TABLE t\n```\nFinal Answer: ["a: b"]', '["a: b"]'),
        ('Ac\u200btion: Answer\n**Final answer:** `["1½"]`', '["1½"]'),
        ("Action: Answer\nFinal Answer:", ""),
        ("Action: Answer", None),
        ("action " * 50_000 + " " * 200_000, None),
    ],
    ids=range(9),
)
def test_reading_a_reply(reply, move):
    assert read_reply(reply) == move


@pytest.mark.parametrize(
    ("answer", "key", "expected"),
    [
        ('["1"]', ["1.0"], True),
        ("[2, 1]", ["1", "2.0"], True),
        ("['b', 'a', 'a']", ["a", "b"], True),
        ("Giza", ["Giza"], True),
        ('"Giza"', ["Giza"], True),
        ("3,729.7", ["3,729.7"], True),
        ('["giza"]', ["Giza"], False),
        ('["a"]', ["a", "b"], False),
        ("[]", ["none"], False),
        ("[1 + 1]", ["2"], False),
        ("[str(2)]", ["2"], False),
        ("[" * 5000, ["2"], False),
        ("[" + "-" * 9000 + "2]", ["2"], False),
        ("[0x" + "f" * 9000 + "]", ["2"], False),
    ],
    ids=range(14),
)
def test_comparing_an_answer(answer, key, expected):
    assert is_right(answer, key) is expected


@given(st.lists(st.text(), min_size=1))
def test_any_key_survives_being_answered(key):
    assert is_right(read_reply(final(key[::-1])), key)
