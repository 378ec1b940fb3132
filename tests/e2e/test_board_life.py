"""Random lives of a board. `python -m tests.tools.lives` lives more and longer ones."""

import pytest

from tests.support.boards.board_life import BoardLife


@pytest.mark.parametrize(("seed", "stale_copy"), [(4, "published"), (5, "was refused")])
@pytest.mark.slow
def test_nothing_leaks_changes_or_is_paid_twice(tmp_path, api, seed, stale_copy):
    counts = BoardLife(tmp_path, api, seed).live(25)
    # A life in which nothing happens would prove nothing.
    assert counts["ours published"] > 1 and counts[f"theirs {stale_copy}"]
    assert counts["canaries taken down"]
