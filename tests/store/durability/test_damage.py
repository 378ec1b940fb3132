"""Files that are damaged, or no database at all."""

import random

import pytest

from tests.store.durability.conftest import WRITERS, database_files, scores

PAGE = 4096


def overwritten(content, start, length):
    return content[:start] + random.Random(0).randbytes(length) + content[start + length :]


def page_of(board, name):
    ((number,),) = board.query(f"SELECT rootpage FROM sqlite_master WHERE name = '{name}'")
    return (number - 1) * PAGE


DAMAGE = {
    "header": lambda board, content: overwritten(content, 0, 100),
    "a middle page": lambda board, content: overwritten(content, page_of(board, "grade"), PAGE),
    "half of it": lambda board, content: content[: len(content) // 2],
    "its last bytes": lambda board, content: content[:-100],
    "one byte": lambda board, content: b"\n",
    "a table": lambda board, content: b"model,score\n" * 100,
}


def damage(board, how):
    board.write("results.db", how(board, (board.path / "results.db").read_bytes()))
    return database_files(board)


@pytest.mark.parametrize("kind", DAMAGE)
def test_each_command_names_the_damage_and_adds_none(built, kind):
    site = (built.path / "site/public/contents.json").read_bytes()
    before = damage(built, DAMAGE[kind])
    for command in (*WRITERS, ("build",)):
        said = built(*command, status=2).stderr
        assert "results.db: " in said, command
        assert "damaged. Restore a backup" in said, command
        assert database_files(built) == before, command
    assert built.api.calls == []
    assert not built.www.exists()
    assert (built.path / "site/public/contents.json").read_bytes() == site


def test_nothing_is_written_beside_a_damaged_page_that_the_command_does_not_need(built):
    before = damage(built, lambda board, data: overwritten(data, page_of(board, "blob"), PAGE))
    assert "damaged" in built("run", status=2).stderr
    assert (built.api.calls, database_files(built)) == ([], before)


@pytest.mark.parametrize(
    ("change", "command"),
    [
        ("UPDATE run SET description = substr(description, 1, 50)", ["scores"]),
        ("UPDATE reply SET text = CAST(x'ff' AS TEXT)", ["answers"]),
        ("UPDATE blob SET content = substr(content, 1, 20)", ["scores", "--release", "v1"]),
    ],
)
def test_a_damaged_value_in_a_sound_page_is_named(built, change, command):
    built("release", "v1")
    built.query(change)
    assert "damaged. Restore a backup" in built(*command, status=2).stderr


def test_a_damaged_grade_cache_is_passed_over(built):
    built.query("UPDATE tally SET content = substr(content, 1, 50)")
    assert scores(built) == {"a": 100}


def test_a_grade_cache_that_cannot_be_kept_fails_no_finished_run(built):
    built.query("CREATE TRIGGER full BEFORE INSERT ON tally BEGIN SELECT RAISE(FAIL, 'full'); END")
    assert "75.0" in built("run", "-m", "b").stdout
    assert built.query("SELECT count(*) FROM tally") == [(1,)]
    assert scores(built) == {"a": 100, "b": 75}
