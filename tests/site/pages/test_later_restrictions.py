"""What the pages of releases say of a set that is closed, or a model that is private, since."""

import pytest
from playwright.sync_api import expect

from tests.site.conftest import opened
from tests.support.api import ScriptedApi, sums
from tests.support.boards.released_board import solving
from tests.support.cli import BoardFolder


@pytest.fixture(scope="module")
def restricted(tmp_path_factory, browser):
    api, board = ScriptedApi(), BoardFolder(tmp_path_factory.mktemp("restricted") / "board")
    api.models = {"aster": solving(8), "birch": solving(4), "hushed": solving(2)}
    api.models["departed"] = solving(1)
    models = {name: api.entry() for name in api.models}
    models["hushed"] |= {"title": "Quiet One"}
    board.write_rows("exam.jsonl", [row | {"id": f"sealed-{row['id']}"} for row in sums(10)])
    exam = {
        "kind": "number",
        "file": "exam.jsonl",
        "corrections": {"sealed-q1": {"answer": 987654, "reason": "A sealed correction."}},
        "exclude": {"sealed-q2": "A sealed exclusion."},
    }
    board.configure(models=models, benchmarks={"exam": exam})
    try:
        board("run")
    finally:
        api.close()
    board("release", "one")
    models["hushed-2"] = models.pop("hushed") | {"model": "hushed", "formerly": ["hushed"]}
    models["hushed-2"] |= {"private": True}
    departed = models.pop("departed") | {"private": True}
    notices = [
        {"release": "one", "model": "hushed", "withdrawn": True, "text": "Stale."},
        {"release": "one", "benchmark": "exam", "questions": ["sealed-q3"], "text": "Unclear."},
    ]
    board.configure(models=models, benchmarks={"exam": exam | {"closed": True}}, notices=notices)
    board("release", "two")
    models["departed"] = departed
    board.configure(models=models, benchmarks={"exam": exam | {"closed": True}}, notices=notices)
    board("build")
    with opened(board, browser) as site:
        yield site


def holding(site, text):
    files = (file for file in site.board.files_containing(text) if file.is_relative_to(site.public))
    return [file.relative_to(site.public).as_posix() for file in files]


@pytest.mark.parametrize(
    "text", ["sealed-q", "987654", "A sealed correction", "A sealed exclusion"]
)
def test_only_frozen_data_files_keep_the_ids_keys_and_reasons_of_a_closed_set(restricted, text):
    files = holding(restricted, text)
    assert "one/data/board.json" in files
    assert [file for file in files if not file.startswith("one/data/")] == []


def test_an_older_comparison_numbers_the_questions_of_a_closed_set(restricted):
    with restricted.open() as page:
        page.goto("one/compare/?a=aster&b=birch#benchmark-exam")
        expect(page.locator("summary.question-line")).to_have_count(4)
        assert "sealed" not in page.content()


@pytest.mark.parametrize("name", ["hushed", "Quiet One"])
def test_a_private_model_is_named_only_in_the_release_that_holds_it(restricted, name):
    assert {file.partition("/")[0] for file in holding(restricted, name)} == {"one"}


def test_a_model_that_left_before_it_became_private_is_on_no_later_page(restricted):
    later = [file for file in holding(restricted, "departed") if not file.startswith("one/")]
    assert later == ["two/data/changes.json"]


def test_a_private_models_result_stays_marked_as_withdrawn_in_its_release(restricted):
    with restricted.open() as page:
        page.goto("one/")
        expect(page.locator("table.main [data-model=hushed] .withdrawn")).to_be_visible()


@pytest.mark.parametrize("release", ["one", "two"])
def test_such_a_site_is_verified(restricted, release):
    restricted.board("verify", "site/public", "--release", release)
