"""What all environments share: the dialogue, the endings, and AgentBench's overall score."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.benchmarks.agents.dialogue import trimmed
from evalsite.benchmarks.registry import SUITES, benchmark_class, expanded
from evalsite.board.compute.combined import with_composites
from evalsite.board.compute.question_scores import QuestionScores
from evalsite.board.compute.ranking import Ranking
from evalsite.board.types import BenchmarkTable, Result
from evalsite.config.loading import load_config
from evalsite.core.description import Scale
from evalsite.errors import EvalsiteError
from evalsite.stats.design import Design
from tests.support.agents.cards import plays_cards
from tests.support.api import completion, error
from tests.support.data.shipped_tables import shipped_table
from tests.support.needs import shared

COLUMNS = {name: name.removeprefix("agentbench-") for name in SUITES["agentbench"].choosable}


def halves(call):
    low, high = 1, 7
    for message in call.body["messages"][2::2]:
        guess = (low + high) // 2
        low, high = (guess + 1, high) if "higher" in message["content"] else (low, guess - 1)
    return str((low + high) // 2)


def test_each_ending_is_counted_and_the_transcript_has_every_turn(board, api):
    api.models = {
        "halves": halves,
        "stubborn": lambda call: "4",
        "wild": lambda call: "99",
        "chatty": lambda call: completion("Well, let me", "length"),
        "small": lambda call: (
            error(400, code="context_length_exceeded") if len(call.body["messages"]) > 1 else "4"
        ),
    }
    board.configure(
        models={name: api.entry() for name in api.models}, benchmarks={"starter-guess": {}}
    )
    board("run")
    results = {result["model"]: result for result in board.scores()}
    assert results["halves"]["score"] == 100
    assert results["halves"]["metrics"]["turns"] == pytest.approx(17 / 7)
    for model, ending, episodes in [
        ("stubborn", "round_limit", 6),
        ("wild", "invalid_action", 7),
        ("chatty", "token_limit", 7),
        ("small", "context_limit", 6),
    ]:
        assert results[model]["metrics"][ending] == pytest.approx(100 * episodes / 7)
    assert (results["chatty"]["counts"]["truncated"], results["small"]["counts"]["too_long"]) == (
        7,
        6,
    )
    (answer,) = board.answers("-m", "halves", "--id", "5")
    assert [turn["content"][:13] for turn in answer["transcript"][1:]] == [
        *("4", "No, it is hig", "6", "No, it is low", "5")
    ]
    assert "agentbench" not in board("scores").stdout.lower()


@given(st.lists(st.integers(0, 1500), min_size=0, max_size=12), st.integers(0, 3))
def test_trimming_keeps_the_rules_the_task_the_last_turn_and_the_alternation(sizes, task_turn):
    sizes = [20, *sizes[: len(sizes) // 2 * 2]]
    history = [
        {"role": ("user", "assistant")[n % 2], "content": f"<{n}>" + " word" * size}
        for n, size in enumerate(sizes)
    ]
    task = min(2 * task_turn, len(history) - 1)
    shown = trimmed(history, task)
    text = "".join(message["content"] for message in shown)
    assert [text.count(f"<{n}>") for n in (0, task, len(history) - 1)] == [1, 1, 1]
    assert [message["role"] for message in shown] == [m["role"] for m in history[: len(shown)]]
    assert ("[NOTICE]" in text) == (len(shown) < len(history))
    assert text.count("word") < 3500 or len(shown) <= 3
    assert shown == history or sum(sizes) > 3400


def test_the_formula_gives_every_published_overall():
    with shipped_table("agentbench-v0.2").open() as file:
        rows = {row["model"] + row["version"]: row for row in csv.DictReader(file)}
    parts, declared = [], {}
    for name, column in COLUMNS.items():
        kind = benchmark_class(name)
        whole = declared[name] = kind(name, kind.Entry(), Path(), has_judge=True).part_of()
        common = {"dimension": "agent", "protocol": name}
        results = [
            Result(model=model, benchmark=name, origin="measured", score=row[column], **common)
            for model, row in rows.items()
        ]
        table = BenchmarkTable(
            name=name,
            title=name,
            scale=Scale(),
            part_of=whole.name,
            methodology=whole.methodology,
            results=results,
            **common,
        )
        design = Design.of(["all"], [0])
        scores = {
            r.model: QuestionScores(design, np.array([r.score / 100]), np.ones(1), False)
            for r in results
        }
        parts.append((table, Ranking(scores, table.scale)))
    overall = with_composites(parts, declared)[0][0]
    assert (overall.name, overall.labels, len(overall.results)) == ("agentbench", [], 27)
    for result in overall.results:
        assert result.score == pytest.approx(float(rows[result.model]["overall"]), abs=0.01)


def test_agentbench_stands_for_the_environments_that_the_board_lists(board):
    assert expanded(["agentbench"]) == [
        f"agentbench-{name}" for name in ("os", "db", "cards", "puzzles", "household")
    ]
    assert len(expanded(["superbench"])) == 4 + 5
    board.configure(
        benchmarks={
            "agentbench": {"sample": 3},
            "agentbench-db": {},
            "agentbench-cards": {"sample": 2},
        }
    )
    entries = load_config(board.path).benchmarks
    assert {name: entry.sample for name, entry in entries.items()} == {
        "agentbench-db": 3,
        "agentbench-cards": 2,
    }


@pytest.mark.parametrize(
    ("name", "key"),
    [("os", "command_seconds"), ("db", "statement_seconds"), ("kg", "query_seconds")],
)
@pytest.mark.parametrize("seconds", [0, 3601])
def test_every_time_limit_has_the_same_range(board, name, key, seconds):
    board.configure(benchmarks={f"agentbench-{name}": {key: seconds}})
    with pytest.raises(EvalsiteError, match=key):
        load_config(board.path)


def plays_only_cards(call):
    return plays_cards(call) if "fish" in call.body["messages"][0]["content"][:400] else "Thanks!"


def test_the_agentbench_score_waits_for_every_environment_of_the_board(board, api):
    board.env["EVALSITE_DATA"] = str(shared("data"))
    api.models = {"a": plays_only_cards, "host": lambda call: "No"}
    board.configure(
        models={"a": api.entry(), "host": api.entry(evaluate=False)},
        judge={"model": "host"},
        benchmarks={"agentbench": {"sample": 2}, "agentbench-cards": {}, "agentbench-puzzles": {}},
    )
    assert "no ranked result in agentbench-puzzles" in board("run", "-b", "agentbench-cards").stdout
    assert "2 of 8 environments" in board("run").stdout
    whole, cards, puzzles = board.scores("-b", "agentbench")
    assert (whole["benchmark"], whole["rank_best"]) == ("agentbench", 1)
    assert cards["score"] > 0
    assert whole["score"] == pytest.approx((cards["score"] / 12 + puzzles["score"] / 3.5) / 2)
    assert list(board.score("--level", "dimension")["parts"]) == ["agentbench"]
    board("build")
    assert any("methodology" in file.parts for file in board.files_containing("÷ 3.5"))
