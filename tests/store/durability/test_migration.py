"""Migrating to a format that these tests supply, so that they can have it fail."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from evalsite.store import database
from evalsite.store.database import FORMAT
from tests.store.durability.conftest import QUESTIONS, database_files, scores
from tests.support.faults.disks import small_disk
from tests.support.faults.mishaps import in_turn, use_next_format

NEXT = f"""
from alembic import op

revision, down_revision = "{FORMAT + 1}", "{FORMAT}"

def upgrade():
    op.execute("CREATE TABLE note (text)")
    op.execute("UPDATE grade SET score = score / 2")
    {{}}
"""
FIRST_BACKUP = f"results.db.format-{FORMAT}.backup"


def upgrade_evalsite(board, last_step=""):
    folder = board.path.parent / "migrations"
    shutil.copytree(Path(database.__file__).with_name("migrations"), folder)
    (folder / "versions/next.py").write_text(NEXT.format(last_step))
    board.prepare = partial(in_turn, board.prepare, partial(use_next_format, folder))


def test_a_migration_first_makes_a_whole_backup_and_overwrites_none(built):
    built.write(FIRST_BACKUP, "an earlier one")
    (built.path / "results.db").chmod(0o600)
    upgrade_evalsite(built)
    with closing(sqlite3.connect(built.path / "results.db", isolation_level=None)) as other:
        other.execute("UPDATE grade SET label = 'only in the log'")
        assert f"kept as {FIRST_BACKUP}-2" in built("scores").stderr
    assert scores(built) == {"a": 50}
    assert set(database_files(built)) == {"results.db", FIRST_BACKUP, f"{FIRST_BACKUP}-2"}
    assert (built.path / FIRST_BACKUP).read_text() == "an earlier one"
    assert (built.path / f"{FIRST_BACKUP}-2").stat().st_mode & 0o777 == 0o600

    (built.path / f"{FIRST_BACKUP}-2").replace(built.path / "results.db")
    built.prepare = None
    assert scores(built) == {"a": 100}
    assert built.query("SELECT label FROM grade") == [("only in the log",)] * QUESTIONS


@pytest.mark.parametrize("last_step", ["op.execute('DROP TABLE absent')", "1 / 0"])
def test_a_failed_migration_leaves_the_original_as_it_was(built, last_step):
    before = database_files(built)
    upgrade_evalsite(built, last_step)
    stderr = built("scores", status=2).stderr
    assert f"could not be migrated from format {FORMAT} to {FORMAT + 1}" in stderr
    assert database_files(built) == before


def test_without_room_for_a_backup_nothing_is_migrated(built):
    before = database_files(built)
    with small_disk(built) as leave_free:
        leave_free(len(before["results.db"]) // 2)
        upgrade_evalsite(built)
        assert "its backup cannot be made" in built("scores", status=2).stderr
    assert database_files(built) == before


def test_a_merge_migrates_its_copy_of_a_source_without_a_backup(built):
    source = Path(shutil.copy(built.path / "results.db", built.path / "old.db"))
    before = source.read_bytes()
    upgrade_evalsite(built)
    assert built("merge", "old.db").stderr.count("Migrated") == 1
    assert [file.name for file in built.path.rglob("*.backup*")] == [FIRST_BACKUP]
    assert (source.read_bytes(), scores(built)) == (before, {"a": 50})
