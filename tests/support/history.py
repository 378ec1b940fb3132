"""Reading a board's history and scores in tests of undoing and merging."""

import json

from tests.support.api import adds, number_of


def history(board, *arguments):
    return json.loads(board("history", "--format", "json", *arguments).stdout)


def ids(board, *arguments):
    return [entry["id"] for entry in history(board, *arguments)]


def standing(board, *arguments):
    """Each complete result's score, and None for any other."""
    return {
        (result["model"], result["benchmark"]): result["score"] if result["complete"] else None
        for result in board.scores(*arguments)
    }


def copy_database(board, name):
    return board.write(name, (board.path / "results.db").read_bytes())


def right_below(count):
    """A model that gets the first `count` questions of `sums` right."""
    return lambda call: adds(call) if number_of(call) < count else f"Answer: -{count + 1}"
