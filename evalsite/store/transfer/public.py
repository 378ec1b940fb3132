"""The public database: a file in the format of results.db that holds releases and no results."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlalchemy import URL, NullPool, create_engine, inspect, literal, select, table
from sqlalchemy.exc import DBAPIError

from evalsite.store.bulk import insert_new
from evalsite.store.database import APPLICATION_ID, IN_MEMORY, Database, open_database
from evalsite.store.releases import restrictions
from evalsite.store.releases.releases import add_release, releases
from evalsite.store.schema.tables import PinRow, ReleaseRow, StoreRow


def as_file(
    held: Iterable[tuple[ReleaseRow, Mapping[str, bytes]]],
    pinned: Iterable[Mapping[str, str]],
    restricted: Iterable[restrictions.Restriction],
) -> bytes:
    """The bytes of a public database with these releases, pins and privacy restrictions."""
    # Built from nothing, so that no free page can hold deleted data.
    with open_database(IN_MEMORY) as database:
        with database.writing():
            insert_new(database, PinRow, pinned)
            restrictions.change(database, restricted)
            for release, blobs in held:
                add_release(database, release, dict(sorted(blobs.items())))
        connection = database.connection.connection.driver_connection
        assert isinstance(connection, sqlite3.Connection)
        return connection.serialize()


def is_public(database: Database) -> bool:
    """Whether a database has releases, and no other rows than blobs, pins and restrictions."""
    # An older one that is only read lacks some of today's tables.
    there = set(inspect(database.connection).get_table_names())

    def has_rows(name: str) -> bool:
        return name in there and database.has_any(select(literal(1)).select_from(table(name)))

    needed = ("release", "blob")
    others = StoreRow.metadata.tables.keys() - {*needed, "restriction", "pin"}
    return all(map(has_rows, needed)) and not any(map(has_rows, others))


def releases_in(path: Path) -> list[ReleaseRow] | None:
    """The releases in a public database, or None if the file is not one. It is only read."""
    address = URL.create("sqlite", database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    try:
        with create_engine(address, poolclass=NullPool).connect() as connection:
            database = Database(connection, path)
            is_ours = connection.exec_driver_sql("PRAGMA application_id").scalar() == APPLICATION_ID
            return releases(database) if is_ours and is_public(database) else None
    except DBAPIError:
        return None
