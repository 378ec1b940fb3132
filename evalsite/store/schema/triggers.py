"""The SQL triggers that delete a result's cached grades when a row behind them changes."""

from itertools import product

from sqlalchemy import Connection

_OF_ANSWER = "(model, benchmark) = (SELECT model, benchmark FROM answer WHERE hash = {})"
_OF_RUN = "(model, protocol) = (SELECT model, protocol FROM run WHERE id = {})"
_ANSWER_OF_KEY = "ifnull((SELECT answer FROM grade WHERE hash = {row}.key), {row}.key)"
_CACHED_FOR = {
    "answer": "model = {row}.model AND benchmark = {row}.benchmark",
    "grade": _OF_ANSWER.format("{row}.answer"),
    "suspect": "protocol = {row}.protocol AND " + _OF_ANSWER.format("{row}.answer"),
    "void": _OF_ANSWER.format(_ANSWER_OF_KEY) + " OR " + _OF_RUN.format("{row}.key"),
    "failure": _OF_RUN.format("{row}.run"),
    "protocol_question": "protocol = {row}.protocol",
}
_ROWS_OF = {"insert": ["new"], "update": ["old", "new"], "delete": ["old"]}
# Inserting a protocol's questions needs no trigger: it has no cached grades at that time.
_WATCHED = [p for p in product(_CACHED_FOR, _ROWS_OF) if p != ("protocol_question", "insert")]


def create_triggers(connection: Connection) -> None:
    connection.exec_driver_sql("DELETE FROM tally")  # no trigger has kept these up to date
    for table, event in _WATCHED:
        conditions = (_CACHED_FOR[table].format(row=row) for row in _ROWS_OF[event])
        body = " ".join(f"DELETE FROM tally WHERE {condition};" for condition in conditions)
        connection.exec_driver_sql(
            f"CREATE TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN {body} END"
        )


def drop_triggers(connection: Connection) -> None:
    for table, event in _WATCHED:
        connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS {table}_{event}")
