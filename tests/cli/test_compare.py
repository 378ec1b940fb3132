import csv
import json

import pytest
from statsmodels.stats.contingency_tables import mcnemar

from tests.support.api import adds, error, number_of


def right_on(numbers):
    return lambda call: adds(call) if number_of(call) in numbers else "Answer: -1"


def test_compare_gives_the_paired_difference_and_the_questions_behind_it(sums_board):
    board = sums_board(
        40,
        model={"price": {"input": 2, "output": 10}},
        benchmark={"dimension": "semantics"},
        a=right_on(range(2, 34)),
        b=right_on(range(14)),
        c=right_on(range(1, 32)),
        broken=lambda call: error(400) if number_of(call) == 0 else adds(call),
    )
    board("run", status=1)

    def compare(*arguments):
        return json.loads(board("compare", *arguments, "--format", "json").stdout)

    overall, dimension, sums = compare("a", "b")
    assert [each["level"] for each in (overall, dimension)] == ["overall", "dimension"]
    assert (sums["score_a"], sums["score_b"], sums["difference"]) == (80, 35, 45)
    assert 0 < sums["low"] < 45 < sums["high"] and sums["differs"]
    assert sums["p_value"] == pytest.approx(mcnemar([[12, 20], [2, 6]], exact=True).pvalue)
    assert (len(sums["a_better"]), sums["b_better"]) == (20, ["q0", "q1"])
    (reverse,) = compare("b", "a", "-b", "sums")
    assert (reverse["difference"], reverse["high"]) == (-45, pytest.approx(-sums["low"]))

    assert "a is ahead" in board("compare", "b", "a").stdout
    assert "cannot be told apart" in board("compare", "a", "c").stdout
    *_, unranked = csv.DictReader(
        board("compare", "a", "broken", "--format", "csv").stdout.splitlines()
    )
    assert unranked["difference"] == ""
    assert unranked["incomparable_reason"] == "broken: incomplete: 39 of 40 answers graded"
    assert "Did you mean 'broken'" in board("compare", "a", "brokn", status=2).stderr
    assert "two different" in board("compare", "a", "a", status=2).stderr

    first, second, third, last = board.scores()
    assert [each["tier"] for each in (first, second, third, last)] == [1, 1, 2, None]
    assert first["usage"]["cost"] == pytest.approx(40 * (11 * 2 + 7 * 10) / 1e6)
    assert last["usage"]["cost"] is None
    # 16 of 20 right, with its Wilson interval.
    assert first["intervals"]["categories"]["easy"] == pytest.approx([58.398, 91.934], abs=0.001)
    assert 0 < first["detectable_gap"] < first["separating_gap"]
    assert "Smallest detectable gap" in board("scores").stdout
    assert "intervals.categories.easy.low" in board("scores", "--format", "csv").stdout
