"""Opening, creating and migrating results.db, and its transactions."""

import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, MetaData, Select, String, Table
from sqlalchemy.schema import CreateTable

from evalsite.errors import EvalsiteError
from evalsite.store.file.connections import connect, is_cut_short, is_read_only, when_unlocked
from evalsite.store.file.errors import StoreError, damaged
from evalsite.store.schema.tables import StoreRow
from evalsite.store.schema.triggers import create_triggers, drop_triggers
from evalsite.store.schema.views import create_views, drop_views
from evalsite.util.board_files import DATABASE_NAME
from evalsite.util.text import numbered_names
from evalsite.version import __version__

# Alembic's revisions are numbered from 1, and this is the newest.
FORMAT = 2
MIGRATIONS = f"{__package__}:migrations"
APPLICATION_ID = int.from_bytes(b"evls")
PUBLIC_NAME = "public.db"
IN_MEMORY = Path(":memory:")

_SLOW_TO_CHECK = 500_000_000
_PRAGMAS = (
    "synchronous = NORMAL",
    # Hashes scatter each commit over the indexes, so the defaults would copy the same pages often.
    "wal_autocheckpoint = 8000",
    "cache_size = -8000",
)

log = logging.getLogger(__name__)


class Database:
    """An open results database. `execute` runs an SQLAlchemy statement, and `sql` plain SQL."""

    def __init__(self, connection: Connection, path: Path) -> None:
        self.connection = connection
        self.execute, self.sql = connection.execute, connection.exec_driver_sql
        self.path = path
        self.has_written = False

    def has_any(self, statement: Select[*tuple[Any, ...]]) -> bool:
        return self.execute(statement.limit(1)).first() is not None

    def snapshot(self) -> AbstractContextManager[None]:
        """A read transaction: all reads in it see one state, whatever other processes write."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """A write transaction. The file is checked for damage before the first one."""
        if not self.has_written:
            # Writing to a damaged file can spread the damage, and what is written may be lost too.
            self.check()
            self.has_written = True
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        """A write transaction that is always rolled back, for dry runs."""
        with self.writing():
            yield
            self.connection.rollback()

    @contextmanager
    def trying(self) -> Iterator[Callable[[], object]]:
        """A savepoint within a transaction. It yields a function that rolls the block back."""
        self._execute("SAVEPOINT trying")
        yield lambda: self._execute("ROLLBACK TO trying")
        self._execute("RELEASE trying")

    def check(self) -> None:
        """Run SQLite's integrity check on the whole file, and raise an error if it is damaged."""
        if self.path.is_file() and self.path.stat().st_size > _SLOW_TO_CHECK:
            log.info("Checking %s.", self.path)
        found = self._execute("PRAGMA quick_check(1)")
        if found != "ok":
            raise damaged(self.path, str(found).splitlines()[-1])

    def _execute(self, statement: str) -> object:
        def attempt() -> object:
            result = self.sql(statement)
            return result.scalar() if result.returns_rows else None

        return when_unlocked(self.path, attempt)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self._execute(begin)
        try:
            yield
            self.connection.commit()
        except BaseException:
            self.connection.rollback()
            raise


@contextmanager
def open_database(path: Path, *, is_copy: bool = False) -> Iterator[Database]:
    """Open a database, creating or migrating it if needed.

    It is backed up before a migration, unless `is_copy` says that it is a temporary copy.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with connect(path) as connection:
        database = Database(connection, path)
        found = when_unlocked(path, lambda: _prepare(database, is_copy))
        if found < FORMAT:
            _bring_up_to_date(database, is_copy)
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        try:
            yield database
        except Exception as error:
            # A damaged page can give wrong rows in place of an error.
            if not isinstance(error, EvalsiteError | OSError) and not connection.invalidated:
                database.check()
            raise
        finally:
            # The last connection to close empties the WAL, but a viewer may stay open for days.
            if database.has_written and not connection.invalidated:
                with suppress(StoreError):
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")


def open_results(path: Path) -> AbstractContextManager[Database]:
    """Open a database that must already exist."""
    if not path.exists():
        if path.name != DATABASE_NAME:
            raise EvalsiteError(f"there is no database {path}. Correct the path.")
        remedy = (
            f"Start with `evalsite run`. If this board has run elsewhere, copy its {path.name}."
        )
        if path.with_name(PUBLIC_NAME).is_file():
            remedy = f"To use the releases in {PUBLIC_NAME}, copy that file to {path.name}."
        raise EvalsiteError(f"there are no results in {path.parent} yet. {remedy}")
    return open_database(path)


def open_or_empty(path: Path) -> AbstractContextManager[Database]:
    """Open a database, or an empty one in memory if there is none, so as to create no file."""
    return open_database(path if path.exists() else IN_MEMORY)


def _prepare(database: Database, is_copy: bool) -> int:
    """Check the file, set SQLite's options and return the format number (0 if it is empty)."""
    connection, path = database.connection, database.path
    # Nothing may be written before the file is known to be evalsite's.
    with database.snapshot():
        found = _read_format(connection, path)
    if is_cut_short(path):
        raise damaged(path, "it ends in the middle of a page")
    if is_copy and not found:
        raise StoreError(f"{path} is empty.", "empty")
    if not is_read_only(path):
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    for pragma in _PRAGMAS:
        connection.exec_driver_sql(f"PRAGMA {pragma}")
    return found


def _bring_up_to_date(database: Database, is_copy: bool) -> None:
    connection, path, backup = database.connection, database.path, None
    with database.writing():
        found = _read_format(connection, path)  # another process may have done it meanwhile
        if not found:
            _create(connection)
        elif found < FORMAT:
            backup = None if is_copy else back_up(path, found)
            try:
                migrate(connection)
            except Exception as error:
                if backup:
                    backup.unlink()  # or each new try would leave another
                raise StoreError(
                    f"{path} could not be migrated from format {found} to {FORMAT}, and is as it "
                    f"was, so the evalsite that wrote it still opens it. The cause: {error}"
                ) from error
    if backup:
        log.info("Migrated %s to format %d. The old one is kept as %s.", path, FORMAT, backup.name)


def _read_format(connection: Connection, path: Path) -> int:
    if not connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar():
        return 0
    if connection.exec_driver_sql("PRAGMA application_id").scalar() != APPLICATION_ID:
        raise StoreError(
            f"{path} is another program's database. Move it away, and a new one will be made.",
            "foreign",
        )
    found = str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
    if not found.isdecimal() or int(found) > FORMAT:
        raise StoreError(
            f"{path} was written by a newer version of evalsite: it has format {found}, and "
            f"evalsite {__version__} reads up to format {FORMAT}. Upgrade evalsite to open it."
        )
    return int(found)


def _create(connection: Connection) -> None:
    """Create the newest schema directly, for speed. A test checks it against the migrations."""
    version = Table("alembic_version", MetaData(), Column("version_num", String, primary_key=True))
    for table in (*StoreRow.metadata.sorted_tables, version):
        connection.execute(CreateTable(table))
        # In a fixed order, so that equal contents give equal files.
        for index in sorted(table.indexes, key=lambda index: str(index.name)):
            index.create(connection)
    create_views(connection)
    create_triggers(connection)
    connection.execute(version.insert().values(version_num=str(FORMAT)))
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", MIGRATIONS)
    drop_views(connection)
    drop_triggers(connection)
    command.upgrade(config, "head")
    create_views(connection)
    create_triggers(connection)


def back_up(path: Path, old_format: int) -> Path:
    """Copy a database before it is migrated, and return the copy's path.

    Call it while holding the write lock, so that the copy is exactly what gets migrated.
    """
    stem = f"{path}.format-{old_format}"
    names = map(Path, numbered_names(f"{stem}.backup"))
    backup = next(name for name in names if not name.exists())
    partial = Path(f"{stem}.partial")
    try:
        partial.write_bytes(b"")
        shutil.copymode(path, partial)
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(partial)) as copy:
            source.backup(copy)
        return partial.rename(backup)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"{path} has format {old_format} and must be migrated, but its backup cannot be made: "
            f"{error}. Nothing was changed. Make room beside it for a copy, then try again."
        ) from None
    finally:
        partial.unlink(missing_ok=True)
