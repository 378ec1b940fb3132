"""One board with every kind of result, for the tests of exports and views to copy."""

import json
import shutil
from contextlib import closing
from functools import cache

from tests.support.api import ScriptedApi, adds, error, number_of, sums
from tests.support.boards.sample_board import sample_board
from tests.support.cli import BoardFolder

TREE = {"name": "all", "members": ["easy", {"name": "upper", "members": ["hard", "odd"]}]}


def copied(original, board):
    shutil.copytree(original.path, board.path, dirs_exist_ok=True)
    return board


@cache
def varied_board(folder):
    """Ratings, labels, metrics, repeats, clusters, episodes, a closed set and a missing reply."""
    return sample_board(made(folder / "varied"), models=4, size=6)


@cache
def rough_board(folder):
    """A weighted tree, an excluded question, failures of every consequence, and a private model."""
    board = BoardFolder(made(folder / "rough") / "board")
    board.write_rows("sums.jsonl", sums(11, ("easy", "easy", "easy", "hard", "odd")))
    with closing(ScriptedApi()) as api:

        def slips(call):
            return "Answer: 0" if number_of(call) in (3, 4, 5) else adds(call)

        def stalls(call):
            message = f"No such file /srv/models/weights.bin at {api.url}/chat"
            return error(400, message) if number_of(call) == 2 else slips(call)

        api.models |= {"slips": slips, "stalls": stalls, "forfeits": stalls, "unreleased": adds}
        board.configure(
            models={
                "slips": api.entry(organization="Example Lab"),
                "stalls": api.entry(),
                "forfeits": api.entry(count_failures_wrong=True),
                "unreleased": api.entry(private=True),
            },
            benchmarks={
                "sums": {"kind": "number", "file": "sums.jsonl", "exclude": {"q7": "Too easy."}}
            },
        )
        board("run", status=1)
    # As some built-in benchmarks have them, whose data is too large for here.
    board.query("UPDATE question SET tags = json_object('digits', '' || (length(id) - 1))")
    tree = json.dumps(TREE | {"weights": {"upper": 3}})
    board.query(
        f"UPDATE run SET description = json_set(description, '$.scoring.tree', json('{tree}'))"
    )
    return board


def made(folder):
    folder.mkdir()
    return folder
