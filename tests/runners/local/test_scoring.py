"""Scoring continuations in the transformers worker, against reading each sequence by itself."""

from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runners import RequestFailed
from runners.continuations import opening_tokens, split_tokens
from runners.local.transformers.worker.prefix_tree import PrefixTree, ScoredSequence
from runners.local.transformers.worker.sharing import SHARING_ARCHITECTURES
from tests.support.engines.arc import (
    agreement,
    arc_rows,
    base_model_folder,
    stored_logprobs,
    write_arc_board,
)
from tests.support.engines.checkpoints import TEMPLATE, tiny_checkpoint
from tests.support.engines.scoring import few_shot_sequences, naive_scores, random_network

pytestmark = pytest.mark.filterwarnings("error:`past_key_values` is deprecated")
needs_torch = pytest.mark.skipif(not find_spec("transformers"), reason="needs transformers")
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 10_000,
    "short_factor": [1] * 4,
    "long_factor": [9] * 4,
}
# lm-eval 0.4.13's numbers for Pythia-160M in float32, on ARC-Challenge's first questions.
LM_EVAL = [
    [-26.96, -34.17, -34.72, -30.42],
    [-24.03, -26.25, -24.94, -27.30],
    [-32.54, -24.96, -36.36, -25.17],
    [-14.85, -23.04, -40.25, -38.50],
    [-35.93, -41.93, -40.07, -47.81],
    [-34.53, -39.17, -23.13, -25.16],
]


def scorer_of(network):
    from runners.local.transformers.worker.scoring import Scorer

    scorer = Scorer(network)
    scorer._pass_tokens = 17  # so that passes end within examples, questions and options
    return scorer


def check(scorer, network, sequences):
    found = dict(scorer.scores(sequences))
    in_order = [found[index] for index in range(len(sequences))]
    assert in_order == pytest.approx(naive_scores(network, sequences), abs=2e-3)


@needs_torch
@pytest.mark.slow
def test_a_base_checkpoint_gets_the_numbers_of_lm_eval(board):
    rows = arc_rows()[: len(LM_EVAL)]
    entry = {"model": base_model_folder(), "runner": "transformers", "dtype": "float32"}
    write_arc_board(board.path, {"pythia": entry}, rows)

    assert "plain template" not in board("run").stdout

    alike, difference = agreement(rows, stored_logprobs(board.path, "pythia"), LM_EVAL)
    assert (alike, difference) == (1, pytest.approx(0, abs=0.02))


@needs_torch
@pytest.mark.slow
def test_running_out_of_memory_costs_only_the_question_that_cannot_fit(tmp_path):
    from runners.local.transformers.worker.model import ChatModel
    from runners.local.transformers.worker.scoring_queue import ScoringQueue

    model = ChatModel(
        str(tiny_checkpoint(tmp_path / "m", "llama")), chat_template=TEMPLATE, dtype="float32"
    )
    texts = {n: [f"{n}" + " a" * n + end for end in ("", " b c", " d")] for n in (20, 30, 90)}

    def answers():
        sent = []
        queue = ScoringQueue(model, sent.append)
        queue.waiting = dict(texts)
        queue.run()
        return {each["id"]: each.get("failed") or each["result"]["logprobs"] for each in sent}

    def limit(_network, _arguments, inputs):
        if inputs["attention_mask"].shape[-1] > 60:
            raise RuntimeError("CUDA out of memory")

    usual = answers()
    model.network.register_forward_pre_hook(limit, with_kwargs=True)
    pressed = answers()

    assert "out of memory" in pressed.pop(90)
    assert pressed == {n: pytest.approx(usual[n], abs=1e-3) for n in (20, 30)}


@given(st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=6), min_size=1, max_size=8))
def test_a_tree_has_each_prefix_once_and_shows_a_token_only_those_before_it(lists):
    tree = PrefixTree([ScoredSequence(tokens, 1) for tokens in lists])

    assert len(tree.tokens) == len({tuple(x[:n]) for x in lists for n in range(1, len(x))})
    for tokens, nodes in zip(lists, tree.predictors, strict=True):
        assert [tree.positions[node] for node in nodes] == list(range(len(tokens) - 1))
        for length, node in enumerate(nodes, 1):
            seen = [tree.tokens[a] for a in range(node + 1) if node < tree.ends[a]]
            assert seen == tokens[:length]


@needs_torch
@pytest.mark.slow
@pytest.mark.parametrize("architecture", SHARING_ARCHITECTURES)
def test_a_listed_architecture_reads_each_prefix_once_and_scores_alike(architecture):
    network = random_network(architecture)
    scorer, first, later = scorer_of(network), few_shot_sequences(0), few_shot_sequences(1)

    check(scorer, network, first)
    check(scorer, network, later)

    prefixes = {tuple(x.tokens[:n]) for x in first + later for n in range(1, len(x.tokens))}
    assert scorer.tokens_read == len(prefixes)


@needs_torch
@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "shape"),
    [
        ("bloom", {}),  # ALiBi
        ("gpt_neo", {"attention_types": [[["global", "local"], 1]], "window_size": 5}),
        ("mamba", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("phi3", {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 27}),
        ("mistral", {"sliding_window": None}),
        ("qwen3", {"use_sliding_window": False, "layer_types": None}),
    ],
)
def test_other_architectures_and_settings_score_alike(architecture, shape):
    network = random_network(architecture, **shape)
    scorer = scorer_of(network)
    scorer._pass_tokens = 100

    check(scorer, network, few_shot_sequences(0))


@pytest.mark.parametrize(
    ("marked", "encoded", "expected"),
    [
        ([7], [[1, 2], [1, 2, 3, 4]], ([1, 2], [[3, 4]])),
        ([0, 7], [[1, 2], [1, 2, 3]], ([0, 1, 2], [[3]])),  # BOS
        ([0, 7], [[0, 2], [0, 2, 3]], ([0, 2], [[3]])),  # the prompt spells BOS out
        ([8, 9, 7, 0], [[1], [1, 3]], ([8, 9, 1], [[3]])),  # two opening tokens, and an EOS
    ],
)
def test_a_prompt_opens_once_with_what_its_tokenizer_puts_first(marked, encoded, expected):
    assert split_tokens(encoded, opening_tokens(marked, [7])) == expected


def test_a_continuation_without_a_token_gets_no_probability_of_one():
    with pytest.raises(RequestFailed, match="no token"):
        split_tokens([[1, 2], [1, 5]], [])
