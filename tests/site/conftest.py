"""Built sites, each made once through the command line, and one Chromium to read them."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.support.boards.hostile_board import hostile_board
from tests.support.boards.sample_board import sample_board
from tests.support.browser import chromium, reader, served


@pytest.fixture(scope="package")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def hostile(tmp_path_factory, browser):
    with opened(hostile_board(tmp_path_factory.mktemp("hostile")), browser) as site:
        yield site


@pytest.fixture(scope="package")
def sample(tmp_path_factory, browser):
    board = sample_board(tmp_path_factory.mktemp("sample"), models=5)
    board("build")
    with opened(board, browser) as site:
        yield site


@contextmanager
def opened(board, browser):
    public = board.path / "site/public"
    names = [each["version"] for each in json.loads((public / "versions.json").read_text())]
    with served(public) as address:
        yield SimpleNamespace(
            board=board,
            public=public,
            newest=names[0],
            older=names[-1],
            address=address,
            open=lambda **options: reader(browser, address, **options),
        )
