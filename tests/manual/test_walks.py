"""The pages that a newcomer follows, carried out as they are written.

Only the addresses change: the model's server is the scripted one, and the remote is a local one.
"""

import re

import pytest

from tests.manual.markdown import pages, python_of
from tests.manual.shell import commands_in, stop_serving_at_once
from tests.support.api import adds
from tests.support.git import git
from tests.support.needs import shared

SERVER, REMOTE = "http://localhost:8000/v1", "git@github.com:YOU/board.git"


@pytest.fixture
def follow(board, api, remote):
    """Carries out blocks, and gives all that their commands printed."""
    board.prepare = stop_serving_at_once

    def carry_out(block):
        text = block.text.replace(SERVER, api.url).replace(REMOTE, str(remote.path))
        if block.language == "sh":
            return "".join(map(run, commands_in(text)))
        verb, name = re.search(r"(Put|Add) this (?:in|to)\s`(.+?)`", block.lead_in).groups()
        before = (board.path / name).read_text() if verb == "Add" else ""
        board.write(name, before + text)
        return ""

    def run(words):
        assert words[0] == "evalsite"
        any_port = ["--port", "0"] if words[1] == "serve" else []
        return board(*words[1:], *any_port).stdout

    return lambda blocks: "".join(map(carry_out, blocks))


@pytest.mark.quick
def test_the_first_board_reaches_its_second_release(follow, board, api, remote):
    api.models = {"my-model": adds, "other-model": lambda _call: "Answer: 85"}
    printed = follow(pages()["docs/tutorial/first-board.md"].blocks)

    first, second = re.findall(r"Published the release (\S+) to", printed)
    assert second == "2027-spring"
    assert "other-model" not in remote.read(f"{first}/data/board.json")
    assert "other-model" in remote.read(f"{second}/data/board.json")
    assert {result["model"]: result["score"] for result in board.scores()} == pytest.approx(
        {"my-model": 100, "other-model": 100 / 6}
    )
    assert len(api.calls_to("my-model")) == 6, "the page says that no reply is asked for twice"


def test_the_readmes_own_board_and_the_same_from_python(follow, board, api, remote, monkeypatch):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    api.models = {"my-model": lambda _call: "I do not know."}
    printed = follow(block for block in pages()["README.md"].blocks if SERVER in block.text)
    assert "Published the release" in printed
    assert "index.html" in remote.files()

    git(board.path, "init")
    git(board.path, "remote", "add", "origin", remote.path)
    monkeypatch.chdir(board.path)
    for name in ("EVALSITE_DATA", "EVALSITE_CACHE"):
        monkeypatch.setenv(name, board.env[name])
    names = {}
    exec(python_of("docs/reference/python.md").replace(SERVER, api.url), names)
    assert (names["report"].replies.reused, names["result"].model) == (10, "my-model")
    exec(python_of("docs/reference/database.md"), names)
    names["connection"].close()
    assert [score for *_, score in names["answers"]] == [0] * 10
