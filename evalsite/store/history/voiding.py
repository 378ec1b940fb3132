"""Working out which rows do not count: those replaced, undone or set aside, and their dependants.

Their keys go into the table `void`. It is derived from the other tables alone, so the order of
undos makes no difference.
"""

from evalsite.store.database import Database

# For each table whose rows can be undone, the SQL for a row's key in `arrival` and `void`.
KEYS = {
    "command": "command.id",
    "run": "run.id",
    "reply": "reply.hash",
    "answer": "answer.hash",
    "grade": "grade.hash",
    "discard": "(discard.hash || discard.run)",
    "opinion": "(opinion.answer || opinion.created_at || opinion.name)",
    "reported": "(reported.created_at || reported.name)",
}
SET_ASIDE = ""  # in place of the merge that brought a row

_UNDONE_COMMANDS = "SELECT id FROM command WHERE undos % 2"
_STANDS = f"merge != '{SET_ASIDE}' AND merge NOT IN ({_UNDONE_COMMANDS})"
# Merged rows that do not count: each merge that brought them is undone or set them aside.
UNMERGED = f"""
    SELECT key FROM arrival AS brought WHERE NOT ({_STANDS})
    AND NOT EXISTS (SELECT 1 FROM arrival WHERE key = brought.key AND {_STANDS})
"""
_DISCARDED = f"SELECT hash FROM discard WHERE run NOT IN gone AND {KEYS['discard']} NOT IN gone"
# Of two answers to one question, the lower counts, as in `queries.outcomes`.
_PRECEDENCE = f"""(
    {{0}}.hash IN (SELECT answer FROM suspect),
    NOT EXISTS (SELECT 1 FROM grade AS own WHERE own.answer = {{0}}.hash
        AND own.grader = grade.grader AND own.hash NOT IN gone AND own.hash NOT IN ({_DISCARDED})),
    {{0}}.replied_at, {{0}}.hash
)"""
# A merge can bring a second answer of the baseline. Grades against the one that loses are void.
_AGAINST_A_LOSER = f"""
    SELECT grade.hash FROM grade CROSS JOIN answer AS used ON used.hash = baseline_answer
    CROSS JOIN answer AS rival ON rival.hash != used.hash
      AND (rival.model, rival.question, rival.repeat) = (used.model, used.question, used.repeat)
    WHERE baseline_answer NOT NULL AND rival.hash NOT IN gone AND rival.hash NOT IN ({_DISCARDED})
      AND {_PRECEDENCE.format("rival")} < {_PRECEDENCE.format("used")}
"""
# Replaced rows, with the grades that rest on a baseline's answer that no longer counts.
_REPLACED = f"""
    {_DISCARDED} UNION SELECT hash FROM grade WHERE baseline_answer IN ({_DISCARDED})
    UNION {_AGAINST_A_LOSER}
"""
_NO_MAKER = "run IN gone AND hash NOT IN (SELECT hash FROM maker WHERE run NOT IN gone)"
# A run copies a reply that serves under other settings too. The copy keeps the original's time.
_IS_COPY = "created_at < (SELECT started_at FROM run WHERE id = reply.run)"
# A conflict over one result is no reason to doubt a verdict that another result shares with it.
_HAS_LOST_VERDICT = f"""EXISTS (
    SELECT 1 FROM json_each({{}}) JOIN reply ON reply.hash = value WHERE value IN gone
    AND NOT EXISTS (SELECT 1 FROM arrival WHERE key = reply.run AND merge = '{SET_ASIDE}')
)"""

_COMMANDS_AND_RUNS = (
    UNMERGED,
    _UNDONE_COMMANDS,
    "SELECT id FROM run WHERE command IN gone",
    f"SELECT id FROM run WHERE id IN ({_DISCARDED})",
)
_WHAT_RESTS_ON_THEM = (
    f"SELECT hash FROM reply WHERE {_NO_MAKER} AND NOT {_IS_COPY}",
    f"""SELECT hash FROM reply WHERE {_IS_COPY} AND (created_at, text) IN (
        SELECT created_at, text FROM reply WHERE hash IN gone AND NOT {_IS_COPY})""",
    f"""SELECT hash FROM answer WHERE ({_NO_MAKER}) OR reply IN gone OR EXISTS (
            SELECT 1 FROM json_each(turns) WHERE json_extract(value, '$.reply') IN gone
        ) OR {_HAS_LOST_VERDICT.format("host_replies")}""",
    f"""SELECT hash FROM grade WHERE run IN gone OR baseline_answer IN gone
        OR {_HAS_LOST_VERDICT.format("judge_replies")}""",
    f"SELECT {KEYS['reported']} FROM reported WHERE command IN gone",
)
# A request passes over a reply of which any copy is void, so a copy lasts as long as its original.
_GONE_COPIES = f"SELECT hash, created_at, text FROM reply WHERE hash IN gone AND {_IS_COPY}"
_MERGED_COPIES = f"""
    SELECT hash FROM ({_GONE_COPIES}) WHERE (created_at, text) IN (
        SELECT created_at, text FROM reply WHERE hash NOT IN gone AND NOT {_IS_COPY}
        AND created_at IN (SELECT created_at FROM ({_GONE_COPIES}))
    )
"""


def settle(database: Database) -> None:
    """Recompute `void`, the table of rows to ignore, in the transaction that changed its inputs."""
    execute = database.sql
    execute("CREATE TEMP TABLE gone (key TEXT PRIMARY KEY) WITHOUT ROWID")
    for query in _COMMANDS_AND_RUNS:
        execute(f"INSERT OR IGNORE INTO gone {query}")
    for query in _WHAT_RESTS_ON_THEM if execute("SELECT 1 FROM gone").first() else ():
        execute(f"INSERT OR IGNORE INTO gone {query}")
    if execute("SELECT 1 FROM arrival WHERE key IN gone").first():
        execute(f"DELETE FROM gone WHERE key IN ({_MERGED_COPIES})")
    # Only what differs is written, so that the other results keep their cached grades.
    execute(
        "DELETE FROM void WHERE is_undone != (key IN gone) "
        f"OR NOT (is_undone OR key IN ({_REPLACED}))"
    )
    execute("INSERT OR IGNORE INTO void SELECT key, true FROM gone")
    execute(f"INSERT OR IGNORE INTO void SELECT hash, false FROM ({_REPLACED})")
    execute("DROP TABLE gone")
