"""Part of the migration to format 2: adds the command log, and infers it for existing rows."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from evalsite.core.hashing import digest
from evalsite.store.results.reported import changed_figures

# A command stores its runs back to back, and the next takes longer than this to start.
_PAUSE_SECONDS = 0.3
_ID_DIGITS = 10

_RUNS_OF_GRADES = """
UPDATE grade SET run = (
  SELECT id FROM graded_in, answer
  WHERE answer.hash = grade.answer AND graded_in.grader = grade.grader
    AND (graded_in.model, graded_in.benchmark) = (answer.model, answer.benchmark)
    AND started_at <= grade.created_at
  ORDER BY started_at DESC LIMIT 1
)
"""
_GRADED_IN = """
CREATE TEMP TABLE graded_in AS
SELECT id, model, benchmark, grader, CASE origin WHEN 'imported' THEN '' ELSE started_at END
  AS started_at
FROM run JOIN protocol ON protocol.hash = run.protocol
"""
_RUNS_OF_IMPORTED_ANSWERS = """
UPDATE answer SET run = (
  SELECT id FROM graded_in WHERE (model, benchmark) = (answer.model, answer.benchmark)
) WHERE model IN (SELECT model FROM run WHERE origin = 'imported')
"""
_RUNS = """
SELECT run.id, model.id AS name, benchmark, started_at, finished_at,
  json_array(run.model, run.protocol, repeats) AS result,
  run.id IN (SELECT run FROM reply UNION SELECT run FROM grade UNION SELECT run FROM failure)
    AS has_rows
FROM run JOIN model ON model.hash = run.model JOIN protocol ON protocol.hash = run.protocol
WHERE origin != 'imported' ORDER BY started_at, run.id
"""
# An imported run has its log's date. Its grades and failures have that of the import.
_IMPORTS = """
SELECT 'run', id, ifnull(first, started_at) AS began, ifnull(last, started_at) FROM run LEFT JOIN (
  SELECT run, min(created_at) AS first, max(created_at) AS last
  FROM (SELECT run, created_at FROM grade UNION ALL SELECT run, created_at FROM failure)
  GROUP BY run
) ON run = id WHERE origin = 'imported'
UNION ALL
SELECT 'reported', rowid, created_at, created_at FROM reported
ORDER BY began, 2
"""


def add_history() -> None:
    _add_tables()
    op.execute(_GRADED_IN)
    op.execute("CREATE INDEX temp.ix_graded_in ON graded_in (model, benchmark, grader, started_at)")
    op.execute(_RUNS_OF_GRADES)
    op.execute(_RUNS_OF_IMPORTED_ANSWERS)
    op.execute("DROP TABLE graded_in")
    execute = op.get_bind().exec_driver_sql
    for kind, began, table, key in [*_of_runs(), *_of_imports()]:
        # From the time alone, so that copies of one database get the same ids.
        id = digest([kind, began])[:_ID_DIGITS]
        execute("INSERT OR IGNORE INTO command VALUES (?, ?, ?, 0, 0, NULL)", (id, kind, began))
        column = "id" if table == "run" else "rowid"
        execute(f"UPDATE {table} SET command = ? WHERE {column} = ?", (id, key))
    tables: dict[str, Any] = {}
    query = "SELECT rowid, name, content FROM reported ORDER BY created_at"
    for rowid, name, content in execute(query).all():
        earlier, tables[name] = tables.get(name), json.loads(content)
        if (changed := changed_figures(earlier, tables[name])) is not None:
            execute("UPDATE reported SET changed = ? WHERE rowid = ?", (json.dumps(changed), rowid))


def _of_runs() -> Iterator[tuple[str, str, str, str]]:
    last: dict[tuple[str, str], tuple[str, str]] = {}  # the result, and when its command began
    began, previous, pairs = "", None, set[tuple[str, str]]()
    for run in op.get_bind().exec_driver_sql(_RUNS).all():
        pair = run.name, run.benchmark
        if previous is None or pair in pairs or _is_after(previous, run):
            began, pairs = run.started_at, set()
        previous = run
        pairs.add(pair)
        # A run that only repeated a result joins the command that made that result.
        if run.has_rows or last.get(pair, [None])[0] != run.result:
            last[pair] = run.result, began
        yield "run", last[pair][1], "run", run.id


def _is_after(previous: Any, run: Any) -> bool:
    has_ended = previous.finished_at is not None and previous.finished_at < run.started_at
    return has_ended or _is_pause(previous.started_at, run.started_at)


def _of_imports() -> Iterator[tuple[str, str, str, str]]:
    began = ended = ""
    for table, key, first, last in op.get_bind().exec_driver_sql(_IMPORTS).all():
        if not ended or _is_pause(ended, first):
            began = first
        ended = last
        yield "import", began, table, key


def _is_pause(start: str, end: str) -> bool:
    length = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    return length.total_seconds() > _PAUSE_SECONDS


def _add_tables() -> None:
    def key(name: str) -> sa.Column[str]:
        return sa.Column(name, sa.String(), primary_key=True)

    op.create_table(
        "command",
        key("id"),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("created_at", sa.String(), nullable=False),
        sa.Column("undos", sa.Integer(), nullable=False),
        sa.Column("is_shard", sa.Boolean(), nullable=False),
        sa.Column("seed", sa.String()),
    )
    op.create_table("seed", key("board"))
    op.create_table("forgotten", key("hash"), key("created_at"))
    op.create_table("maker", key("hash"), key("run"), sqlite_with_rowid=False)
    op.create_table("arrival", key("key"), key("merge"), sqlite_with_rowid=False)
    op.create_table(
        "void",
        key("key"),
        sa.Column("is_undone", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.add_column("run", sa.Column("command", sa.String()))
    for table, name, listing in (
        ("answer", "run", "host_replies"),
        ("grade", "run", "judge_replies"),
        ("reported", "command", "changed"),
    ):
        op.add_column(table, sa.Column(name, sa.String()))
        op.add_column(table, sa.Column(listing, sa.JSON(none_as_null=True)))
