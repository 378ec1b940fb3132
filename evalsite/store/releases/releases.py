"""Storing and reading releases, and the compressed blobs that hold their files."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.dialects.sqlite import insert

from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database
from evalsite.store.file.errors import damaged
from evalsite.store.results.queries import by_key
from evalsite.store.schema.tables import BlobRow, ReleaseRow


def releases(database: Database) -> list[ReleaseRow]:
    """All releases, oldest first. Those frozen in different databases may share a position."""
    found = by_key(database, ReleaseRow).values()
    return sorted(found, key=lambda release: (release.position, release.created_at, release.name))


def blob_keys(
    files: Mapping[str, str], excerpts: Mapping[str, str], results: Iterable[Mapping[str, Any]]
) -> list[str]:
    """The hashes of all the blobs that a release with these fields uses."""
    of_results = (key for each in results for key in (*each["grades"], each["questions"]) if key)
    return [*files.values(), *excerpts.values(), *of_results]


def blobs(database: Database, hashes: Iterable[str]) -> dict[str, bytes]:
    rows = plain_rows(database, BlobRow, hashes)
    try:
        return {key: zlib.decompress(row.content) for key, row in rows.items()}
    except zlib.error:
        raise damaged(database.path, "a release's file in it fails its checksum") from None


def has_grades(database: Database, grades: Sequence[str]) -> bool:
    """Whether the database has all these grades. Each hash must be given once."""
    query = "SELECT count(*) FROM grade WHERE hash IN (SELECT value FROM json_each(?))"
    return bool(database.sql(query, (json.dumps(grades),)).scalar_one() == len(grades))


def add_release(database: Database, release: ReleaseRow, held: Mapping[str, bytes]) -> None:
    """Store a release and its blobs (`held`, by hash). Call it within a transaction."""
    rows = [{"hash": key, "content": zlib.compress(content)} for key, content in held.items()]
    database.execute(insert(BlobRow).on_conflict_do_nothing(), rows)
    # Positions have gaps where a merge or a public database left releases out.
    last = database.connection.scalar(select(func.max(ReleaseRow.position))) or 0
    position = {"position": max(release.position, last)}
    database.execute(insert(ReleaseRow), release.model_dump() | position)
