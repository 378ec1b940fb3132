"""Reading and storing pins without creating or migrating results.db."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import inspect

from evalsite.store.database import IN_MEMORY, Database, open_database
from evalsite.store.file.connections import connect
from evalsite.store.file.read_only import take_copy
from evalsite.store.releases import pins
from evalsite.store.schema.tables import PinRow

_PINS = str(PinRow.__tablename__)


@contextmanager
def open_unchanged(path: Path) -> Iterator[Database]:
    """For reading. Of a database of an older format, it is a migrated copy."""
    tables = _tables(path)
    if _PINS in tables or not tables:
        with open_database(path if tables else IN_MEMORY) as database:
            yield database
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        take_copy(path, copy)
        with open_database(copy) as database:
            yield database


def store(path: Path, benchmark: str, by_subject: Mapping[str, pins.Pins]) -> None:
    """Only in a database that is there and has today's format. Not within a transaction on it."""
    if by_subject and _PINS in _tables(path):
        with open_database(path) as database:
            for subject, pinned in by_subject.items():
                pins.pin(database, benchmark, subject, pinned)


def _tables(path: Path) -> list[str]:
    if not path.exists():
        return []
    with connect(path) as connection:
        return inspect(connection).get_table_names()
