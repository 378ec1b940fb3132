"""Seeding a shard's database with the stored rows that its part of a run can reuse."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import insert

from evalsite.store.bulk import insert_new
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.history.voiding import SET_ASIDE, settle
from evalsite.store.releases import pins
from evalsite.store.results.turns import REPLIES_OF_ANSWERS
from evalsite.store.schema.tables import ArrivalRow, SeedRow
from evalsite.store.transfer.merge import merge_into

_MODELS = "SELECT hash FROM model WHERE id IN temp.asked"
_RUNS = f"SELECT id FROM run WHERE model IN ({_MODELS})"
_OWN_ANSWER = f"model IN ({_MODELS}) AND question NOT IN temp.elsewhere"
_OTHER_ANSWER = f"model IN ({_MODELS}) AND question IN temp.elsewhere"
# A reply that led to no answer, or is a judge's, belongs to no known question. Each shard gets it.
_OWN_REPLY = f"""
    (model IN ({_MODELS}) OR run IN ({_RUNS}))
    AND (hash NOT IN ({REPLIES_OF_ANSWERS.format(_OTHER_ANSWER)})
         OR hash IN ({REPLIES_OF_ANSWERS.format(_OWN_ANSWER)}))
"""
_OWN_RUN = f"model IN ({_MODELS}) OR id IN (SELECT run FROM reply WHERE model IN ({_MODELS}))"
_PROTOCOLS = f"SELECT protocol FROM run WHERE {_OWN_RUN}"
_QUESTIONS = f"SELECT question FROM protocol_question WHERE protocol IN ({_PROTOCOLS})"
_CONDITIONS = {
    "model": "true",
    "protocol": f"hash IN ({_PROTOCOLS})",
    "protocol_question": f"protocol IN ({_PROTOCOLS})",
    "question": f"hash IN ({_QUESTIONS})",
    "run": _OWN_RUN,
    "reply": _OWN_REPLY,
    "answer": _OWN_ANSWER,
    "grade": f"answer IN (SELECT hash FROM answer WHERE {_OWN_ANSWER})",
    "suspect": f"answer IN (SELECT hash FROM answer WHERE {_OWN_ANSWER})",
    "discard": "true",
    "maker": "true",
    "command": "true",
}
_UNDONE = "SELECT key FROM void WHERE is_undone AND key NOT IN (SELECT id FROM command)"
_REUSABLE = "SELECT count(*) FROM reply WHERE hash NOT IN (SELECT key FROM void)"


def seed(
    shard: Database, results: Database, models: Collection[str] | None, elsewhere: Collection[str]
) -> int:
    """Copy these models' rows (all models', if None) into a shard, and return the reply count.

    The questions in `elsewhere` belong to other shards, so their answers are left out.
    """
    if models is None:
        models = results.sql("SELECT id FROM model").scalars().all()
    with (
        _listed(results, "asked", models),
        _listed(results, "elsewhere", elsewhere),
        results.snapshot(),
        shard.writing(),
    ):
        merge_into(shard, results, _CONDITIONS)
        pins.take(shard, results)
        shard.execute(insert(SeedRow), {"board": command_log.mark(results)})
        # The shard may lack the rows that this follows from, so tell it which rows are undone.
        undone = results.sql(_UNDONE).scalars()
        insert_new(shard, ArrivalRow, ({"key": key, "merge": SET_ASIDE} for key in undone))
        settle(shard)
        return int(shard.sql(_REUSABLE).scalar_one())


@contextmanager
def _listed(database: Database, name: str, values: Collection[str]) -> Iterator[None]:
    database.sql(f"CREATE TEMP TABLE {name} (value TEXT PRIMARY KEY) WITHOUT ROWID")
    if values:
        with database.snapshot():
            database.sql(f"INSERT INTO temp.{name} VALUES (?)", [(each,) for each in set(values)])
    yield
    database.sql(f"DROP TABLE temp.{name}")
