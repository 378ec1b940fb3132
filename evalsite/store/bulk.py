"""Fast reading and inserting of many rows, bypassing SQLAlchemy's per-row processing."""

import json
from collections import namedtuple
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import JSON, Boolean, select
from sqlalchemy.dialects import sqlite

from evalsite.store.database import Database
from evalsite.store.file.connections import as_stored_json, from_stored_json
from evalsite.store.schema.tables import StoreRow

ROWS_AT_ONCE = 1000

RowT = TypeVar("RowT", bound=StoreRow)


def columns(table: type[StoreRow], *names: str) -> list[Any]:
    """A table's columns of these names, for `select`."""
    return [getattr(table, name) for name in names]


def insert_new(
    database: Database, table: type[StoreRow], rows: Iterable[Mapping[str, Any]]
) -> None:
    """Insert the rows whose keys the table lacks. Each row must give every column."""
    statement, names, json_places = _prepared(table)
    values_of, remaining = itemgetter(*names), iter(rows)

    def encoded(row: Mapping[str, Any]) -> tuple[Any, ...]:
        values = list(values_of(row))
        for place in json_places:
            if values[place] is not None:
                values[place] = as_stored_json(values[place])
        return tuple(values)

    while batch := list(map(encoded, islice(remaining, ROWS_AT_ONCE))):
        database.sql(statement, batch)


@cache
def _prepared(table: type[StoreRow]) -> tuple[str, list[str], list[int]]:
    described = StoreRow.metadata.tables[str(table.__tablename__)]
    compiled = sqlite.insert(described).on_conflict_do_nothing().compile(dialect=sqlite.dialect())
    names = list(compiled.positiontup or ())
    places = [n for n, name in enumerate(names) if isinstance(described.c[name].type, JSON)]
    return str(compiled), names, places


def plain_rows(
    database: Database, table: type[RowT], keys: Iterable[Any] | None = None
) -> dict[Any, RowT]:
    """A table's rows (all, or `keys`) by primary key, as fast named tuples typed as `table`."""
    statement, key, shape, json_places, truth_places = _selection(table)
    values: tuple[str, ...] = ()
    if keys is not None:
        statement += f' WHERE "{key}" IN (SELECT value FROM json_each(?))'
        values = (json.dumps(list(keys)),)
    found = {}
    for row in database.sql(statement, values).all():
        cells = list(row)
        for place in json_places:
            if cells[place] is not None:
                cells[place] = from_stored_json(database.path, cells[place])
        for place in truth_places:
            cells[place] = bool(cells[place])
        decoded = shape._make(cells)
        found[getattr(decoded, key)] = decoded
    return found


@cache
def _selection(table: type[StoreRow]) -> tuple[str, str, Any, list[int], list[int]]:
    described = StoreRow.metadata.tables[str(table.__tablename__)]
    (key,) = described.primary_key
    shape = namedtuple("PlainRow", described.c.keys())  # type: ignore[misc]
    json_places, truth_places = (
        [place for place, column in enumerate(described.c) if isinstance(column.type, kind)]
        for kind in (JSON, Boolean)
    )
    statement = str(select(described).compile(dialect=sqlite.dialect()))
    return statement, key.name, shape, json_places, truth_places
