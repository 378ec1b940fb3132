"""Random lives of a board. `python -m tests.perf.lives` lives more and longer ones."""

import pytest

from tests.support.board_life import BoardLife


@pytest.mark.parametrize("seed", [0, 1])
def test_nothing_leaks_changes_or_is_paid_twice(tmp_path, api, seed):
    counts = BoardLife(tmp_path, api, seed).live(25)
    assert counts["ours published"] > 1
    assert counts["canaries taken down"]
