"""Every later version opens these boards whole. Never edit a fixture: write a migration."""

import json
import shutil
from pathlib import Path

import pytest

from evalsite.store.database import FORMAT
from tests.released.freeze import NOWHERE, birch
from tests.released.observing import observe


@pytest.fixture(params=range(1, FORMAT + 1))
def fixture(request, board):
    folder = Path(__file__).with_name(f"format_{request.param}")
    shutil.copytree(folder / "board", board.path, dirs_exist_ok=True)
    return folder


def lost(then, now, place=""):
    """Where `now` departs from `then`. It may have more fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from lost(value, now.get(key, "(missing)"), f"{place}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from lost(*pair, f"{place}/{number}")
    elif now != (pytest.approx(then) if isinstance(then, float) else then):
        yield f"{place}: {then!r} became {now!r}"


def test_it_gives_the_same_scores_answers_fields_and_addresses(fixture, board):
    then, now = json.loads((fixture / "seen.json").read_text()), observe(board)
    # Metrics that the last release lacks, such as a majority vote, make a draft of the next one.
    if len(versions := now["versions.json"]) > len(then["versions.json"]):
        draft = versions.pop(0)
        versions[0]["aliases"] = draft["aliases"]
    assert list(lost(then, now)) == []
    board("publish")
    board("verify", "published")


def test_a_run_asks_again_only_for_what_had_failed(fixture, board, api):
    api.models = {"aster": None, "birch": birch, "grader": None}
    settings = (board.path / "evalsite.toml").read_text()
    board.write("evalsite.toml", settings.replace(NOWHERE, api.url))
    replies = board.query("SELECT count(*) FROM reply")
    planned = board("run", "--dry-run").stdout.split("\n\n")[0].splitlines()
    assert [line.split()[:3] for line in planned[1:]] == [["birch", "sums", "2"]]
    board("run")
    assert [(call.model, "700" in call.prompt) for call in api.calls] == [("birch", True)] * 2
    assert board.query("SELECT count(*) FROM reply") == replies


def test_its_public_database_is_exported_again(fixture, board):
    shutil.copy(board.path / "results.db", board.path / "public.db")
    for (table,) in board.query("SELECT name FROM sqlite_master WHERE type = 'table'"):
        if table not in ("release", "blob", "alembic_version"):
            board.query(f'DELETE FROM "{table}"', "public.db")
    before = (board.path / "public.db").read_bytes()
    board("export", "--public")
    assert (board.path / "public.db").read_bytes() != before
