"""The board that comes with the repository. Tests work on a copy."""

import shutil

import pytest

from tests.support.needs import REPOSITORY

MODELS = {f"SmolLM2-{size}-Instruct" for size in ("135M", "360M", "1.7B")}


@pytest.fixture
def clone(board):
    for folder in ("site/pages", "evalsite/demo/questions"):
        shutil.copytree(REPOSITORY / folder, board.path / folder)
    for file in ("evalsite.toml", "results.db"):
        shutil.copy(REPOSITORY / file, board.path)
    return board


def test_it_builds_a_site_that_verifies_and_leaves_the_database_alone(clone):
    clone("build")
    clone("verify", "site/public")
    [about] = clone.built("pages/about/index.html")
    assert "SmolLM2" in about.read_text()
    assert clone.built("reported/index.html")
    assert (clone.path / "results.db").read_bytes() == (REPOSITORY / "results.db").read_bytes()


def test_it_holds_only_whole_runs_of_real_weights_on_the_starter_sets(clone):
    assert (clone.path / "results.db").stat().st_size < 5_000_000
    assert clone.query("SELECT DISTINCT runner FROM run") == [("vllm",)]
    results = clone.query("SELECT DISTINCT model, benchmark FROM answers")
    assert {model for model, _ in results} == MODELS
    assert all(benchmark.startswith("starter-") for _, benchmark in results)
    assert len(results) == 3 * 6
    assert clone.query("SELECT count(*) FROM answers WHERE score IS NULL") == [(0,)]
