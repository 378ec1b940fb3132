"""Tracking the rows that one merge brings, and setting aside those that conflict with the board's.

A row that is set aside is stored, so that nothing is lost, but does not count.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.history.voiding import KEYS, SET_ASIDE, UNMERGED, settle
from evalsite.store.results.turns import REPLIES_OF_ANSWERS
from evalsite.store.transfer.merge import ROWS_AT_ONCE, merge_into

_VOID = "(SELECT key FROM void)"
_NEW = "(SELECT key FROM arrived)"
_LISTED = "(SELECT value FROM json_each(?))"
_IS_OURS = "{0} NOT IN " + _NEW + " AND {0} NOT IN " + _VOID
_RIVAL = """
SELECT arrived.key, arrived.source, model.id, answer.benchmark, {counts}, {is_suspect}
FROM arrived {joins} JOIN model ON model.hash = answer.model
"""
_IS_GRADED = (
    "EXISTS (SELECT 1 FROM grade WHERE grade.answer = {} AND " + _IS_OURS.format("grade.hash") + ")"
)
_RIVAL_ANSWERS = _RIVAL.format(
    counts=f"answer.hash NOT IN {_VOID}",
    is_suspect="ours.hash IN (SELECT answer FROM suspect)",
    joins=f"""
        CROSS JOIN answer ON arrived.kind = 'answer' AND answer.hash = arrived.key
        CROSS JOIN answer AS ours ON (ours.model, ours.question, ours.repeat)
            = (answer.model, answer.question, answer.repeat)
        AND {_IS_OURS.format("ours.hash")} AND {_IS_GRADED.format("ours.hash")}""",
)
_SAID = (
    "({0}.status, {0}.score, {0}.label, {0}.measures, {0}.extracted, {0}.reasons, {0}.judged_by)"
)
_RIVAL_GRADES = _RIVAL.format(
    # A judge that comes to the same verdict in other words is in no conflict.
    counts=f"""theirs.hash NOT IN {_VOID} AND theirs.answer NOT IN {_VOID}
        AND (theirs.status, theirs.score, theirs.label) IS NOT (ours.status, ours.score, ours.label)
    """,
    is_suspect="false",
    joins=f"""
        CROSS JOIN grade AS theirs ON arrived.kind = 'grade' AND theirs.hash = arrived.key
        CROSS JOIN grade AS ours ON (ours.answer, ours.grader) = (theirs.answer, theirs.grader)
        AND {_IS_OURS.format("ours.hash")}
        AND {_SAID.format("theirs")} IS NOT {_SAID.format("ours")}
        CROSS JOIN answer ON answer.hash = ours.answer""",
)
# Discards of the board's rows, by any run except one in a shard that this board seeded.
_FOREIGN_DISCARDS = f"""
SELECT arrived.key, arrived.source, model.id, answer.benchmark,
  answer.hash IS NOT NULL AND {_IS_GRADED.format("answer.hash")},
  ifnull(answer.hash IN (SELECT answer FROM suspect), false)
FROM discard CROSS JOIN arrived ON arrived.key = {KEYS["discard"]}
LEFT JOIN answer ON answer.hash
  = ifnull((SELECT answer FROM grade WHERE hash = discard.hash), discard.hash)
LEFT JOIN model ON model.hash = answer.model
WHERE {_IS_OURS.format("discard.hash")} AND discard.run NOT IN {_LISTED}
"""
_OPINIONS = f"""
SELECT {KEYS["opinion"]} AS key, opinion.*, benchmark FROM opinion
CROSS JOIN answer ON answer.hash = opinion.answer WHERE key NOT IN {_VOID} ORDER BY created_at
"""
_REPLIES_OF_ANSWERS = REPLIES_OF_ANSWERS.format(f"hash IN {_LISTED}")
_OF_RUNS_SET_ASIDE = """
SELECT hash FROM arrived CROSS JOIN {} ON hash = key
WHERE key IN (SELECT key FROM void WHERE is_undone)
  AND run IN (SELECT key FROM arrived WHERE kind IS NULL)
"""


class Rival(NamedTuple):
    """An incoming row that conflicts with a graded answer that the board already has."""

    key: str
    source: str
    model: str
    benchmark: str
    would_count: bool
    ours_is_suspect: bool


class Arrivals:
    """The rows that one merge brings in. Use it within one transaction, and end with `close`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._execute = database.sql
        self._command = command_log.new_command(database, "merge")
        self._mark = command_log.mark(database)
        self._execute(
            "CREATE TEMP TABLE arrived (key TEXT PRIMARY KEY, kind TEXT, source TEXT) WITHOUT ROWID"
        )
        self._unmerged: dict[str, set[str]] = {}  # with the merges that brought each
        for key, merge in self._execute(f"SELECT * FROM arrival WHERE key IN ({UNMERGED})"):
            self._unmerged.setdefault(key, set()).add(merge)

    def take_in(self, name: str, source: Database) -> Counter[str]:
        """Copy in the rows of `source`, labelled `name`. Returns how many are new, by table."""
        last = {
            table: self._execute(f"SELECT ifnull(max(rowid), 0) FROM {table}").scalar()
            for table in (*KEYS, "suspect")
        }
        added = merge_into(self._database, source)
        for table, key in KEYS.items():
            statement = f"INSERT OR IGNORE INTO arrived SELECT {key}, ?, ? FROM {table}"
            self._execute(f"{statement} WHERE rowid > ?", (table, name, last[table]))
        # Whether the board's own answers look like a broken server's is for the board to find.
        about_ours = f"rowid > {last['suspect']} AND answer NOT IN {_NEW}"
        self._execute(f"DELETE FROM suspect WHERE {about_ours}")
        if self._unmerged:
            self._offer_again(name, source)
        theirs = source.sql(UNMERGED).scalars()
        for keys in theirs.partitions(ROWS_AT_ONCE):
            self.set_aside(keys, of_source=name)
        return added

    def _offer_again(self, name: str, source: Database) -> None:
        """Count the source's rows as new if this board ignores them after an earlier merge."""
        # A row is skipped if the source is a copy of this board from after that row's merge.
        merges = set(command_log.commands(source))
        for table, column in KEYS.items():
            query = f"SELECT {column} FROM {table} WHERE {column} NOT IN ({UNMERGED})"
            keys = source.sql(query).scalars()
            again = (k for k in keys if k in self._unmerged and not self._unmerged[k] & merges)
            if rows := [(key, table, name) for key in again]:
                self._execute("INSERT OR IGNORE INTO arrived VALUES (?, ?, ?)", rows)

    def settle(self) -> None:
        """Put the merged rows into effect, except those that were set aside for a conflict."""
        new = "SELECT key, ? FROM arrived WHERE kind IS NOT NULL"
        self._execute(f"INSERT OR IGNORE INTO arrival {new}", (self._command.id,))
        settle(self._database)

    def set_aside(self, keys: Iterable[str], of_source: str | None = None) -> None:
        """Mark this merge's rows among `keys` to be ignored, as of the next `settle`."""
        chosen = f"SELECT key FROM arrived WHERE key IN {_LISTED} AND source = ifnull(?, source)"
        values = json.dumps(list(keys)), of_source
        aside = f"SELECT key, '{SET_ASIDE}' FROM ({chosen})"
        brought = f"key IN ({chosen}) AND merge = ?"
        self._execute(f"INSERT OR IGNORE INTO arrival {aside}", values)
        self._execute(f"DELETE FROM arrival WHERE {brought}", (*values, self._command.id))
        self._execute(f"UPDATE arrived SET kind = NULL WHERE key IN ({chosen})", values)

    def set_answers_aside(self, answers: Collection[str]) -> None:
        """Mark these merged answers to be ignored, with their replies, so no run reuses those."""
        replies = self._execute(_REPLIES_OF_ANSWERS, (json.dumps(list(answers)),) * 2).scalars()
        self.set_aside([*answers, *replies])

    def sources(self, table: str) -> dict[str, str]:
        """By key, the database that each new row of a table came from, unless it is set aside."""
        rows = self._execute("SELECT key, source FROM arrived WHERE kind = ?", (table,))
        return {row.key: row.source for row in rows}

    def seeded_runs(self) -> set[str]:
        """Ids of the runs that were made in shards split from this database."""
        query = "SELECT run.id FROM run JOIN command ON command.id = run.command WHERE seed = ?"
        return set(self._execute(query, (self._mark,)).scalars())

    def rival_answers(self) -> list[Rival]:
        return list(map(Rival._make, self._execute(_RIVAL_ANSWERS)))

    def rival_grades(self) -> list[Rival]:
        return list(map(Rival._make, self._execute(_RIVAL_GRADES)))

    def foreign_discards(self) -> list[Rival]:
        """Incoming records that replace this board's rows, except those from its own shards.

        Call it before the first `settle`, while the replaced rows still count.
        """
        seeded = json.dumps(list(self.seeded_runs()))
        return list(map(Rival._make, self._execute(_FOREIGN_DISCARDS, (seeded,))))

    def opinions(self) -> list[Any]:
        """All second opinions that count, oldest first, each with its `key` and `benchmark`."""
        return list(self._execute(_OPINIONS))

    def counting(self) -> Counter[tuple[str, str]]:
        """The number of merged rows that take effect, by source database and table."""
        query = f"""
            SELECT source, kind, count(*) FROM arrived WHERE key NOT IN {_VOID} AND NOT EXISTS (
                SELECT 1 FROM grade WHERE hash = arrived.key
                AND answer IN (SELECT key FROM void WHERE is_undone)
            ) GROUP BY source, kind
        """
        return Counter({(source, kind): count for source, kind, count in self._execute(query)})

    def close(self, *, has_conflicts: bool) -> str | None:
        """Log the merge in the history and return its id, or None if it changed no result."""
        for table in ("reply", "answer", "grade") if has_conflicts else ():
            self.set_aside(self._execute(_OF_RUNS_SET_ASIDE.format(table)).scalars().all())
        kinds = set(self._execute("SELECT DISTINCT kind FROM arrived").scalars())
        if has_conflicts:
            kinds = {kind for _, kind in self.counting()}
        if has_changed := bool(kinds - {None, "command", "discard"}):
            command_log.add(self._database, self._command)
        elif has_conflicts or kinds:
            self.set_aside(self._execute(f"SELECT key FROM {_NEW}").scalars().all())
            self.settle()
        self._execute("DROP TABLE arrived")
        return self._command.id if has_changed else None
