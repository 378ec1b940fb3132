"""The Chinese and English forms of a built-in's problem are one cluster."""

import json

import pytest

from evalsite.benchmarks.builtin.agentbench_puzzles import Puzzles, PuzzlesEntry
from evalsite.benchmarks.builtin.safetybench import SPLITS, _question
from evalsite.stats.design import Design
from tests.support.needs import shared


@pytest.fixture(autouse=True)
def official_data(monkeypatch, tmp_path):
    monkeypatch.setenv("EVALSITE_DATA", str(shared("data")))
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path))


def draws(*benchmarks):
    designs = [
        Design.of([q.category for q in questions], [q.cluster or (q.id,) for q in questions])
        for questions in benchmarks
    ]
    return Design.joined(designs, [1] * len(designs)).cluster_count


def test_a_puzzle_counts_once_in_two_languages(tmp_path):
    def puzzles(**keys):
        return Puzzles("puzzles", PuzzlesEntry(**keys), tmp_path, has_judge=True).questions()

    assert draws(puzzles(), puzzles(language="zh"), puzzles(split="dev")) == 50 + 20


def test_a_safety_question_counts_once_in_two_splits():
    # Only an excerpt of the English set is at hand, and 295 of its items are in the subset too.
    items = json.loads(shared("data/safetybench/test_en_sample.json").read_bytes())
    english = [_question(item | {"answer": 0}, "en") for item in items]
    assert draws(SPLITS["zh_subset"].read(), english) == 2100 + 1457 - 295
