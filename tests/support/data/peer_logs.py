"""The logs that other tools made for our tests, and ways to copy and alter them."""

import json
import shutil

from tests.support.needs import REPOSITORY

LOGS = REPOSITORY / "tests" / "peer_logs"
PLANTED_KEY = "planted-key-5e1f07c2"
PLANTED_FOLDER = "/home/planted-user"


def only(folder, pattern):
    (file,) = folder.glob(pattern)
    return file


def copied(folder, board):
    return shutil.copytree(folder, board.path.parent / "logs" / folder.name)


def edit_json(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def edit_lines(file, change):
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    for line in lines:
        change(line)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))


def assert_nothing_planted(board, logs):
    """Blobs in the database are compressed, so what it shows is searched too."""
    written = "".join(file.read_text() for file in logs.rglob("*") if file.is_file())
    shown = json.dumps([board.answers(), board.scores()])
    for planted in (PLANTED_KEY, PLANTED_FOLDER, "127.0.0.1"):
        assert planted in written
        assert planted not in shown
        assert board.files_containing(planted) == []
