"""A small board with a judge."""

import pytest

from tests.support.api import adds, sums


@pytest.fixture
def facts_board(board, api):
    """Sets it up. `models` has each entry's keys. Models a and b give the same replies."""
    api.models = {"a": adds, "b": adds, "grader": lambda call: "Grade: CORRECT"}
    board.write_rows("facts.jsonl", sums(6))

    def set_up(models=None, judge_id="grader", judge=(), **benchmark):
        entries = {id: api.entry(**keys) for id, keys in (models or {"a": {}, "b": {}}).items()}
        entries[judge_id] = api.entry(**{"model": "grader", "evaluate": False, **dict(judge)})
        facts = {"kind": "factual", "file": "facts.jsonl", **benchmark}
        board.configure(models=entries, judge={"model": judge_id}, benchmarks={"facts": facts})
        return board

    return set_up


def ranks(board):
    return {result["model"]: result["rank_best"] for result in board.scores()}
