"""gpt-oss and Mistral, whose prompts vLLM writes without a chat template."""

import json
from itertools import pairwise

import pytest

from runners import ModelUnusable
from runners.local.checkpoints.checkpoint import HubCheckpoint
from runners.local.checkpoints.download import download, needed_files
from tests.support.engines.checkpoints import TEMPLATE, local_runner, stub_checkpoint
from tests.support.engines.stand_in_vllm import recorded, stand_in_vllm

FILES = {
    "plain": {},
    "gpt-oss": {"config.json": '{"model_type": "gpt_oss"}'},
    "mistral": {"consolidated.safetensors": "weights", "tekken.json": "{}"},
    "older-mistral": {"consolidated-1.safetensors": "weights", "tokenizer.model.v3": "words"},
}
EFFORT = {"reasoning_effort": "high"}
BRIEF = {"enable_thinking": False}


def write_model(root, family):
    (root / "chat.jinja").write_text(TEMPLATE)
    folder = stub_checkpoint(root / "model")
    for name, content in FILES[family].items():
        (folder / name).write_text(content)


@pytest.mark.parametrize(
    ("family", "keys", "fields", "tokenizer_mode"),
    [
        ("plain", {"chat_template_args": EFFORT}, {"chat_template_kwargs": EFFORT}, None),
        ("gpt-oss", {"chat_template_args": EFFORT}, EFFORT, None),
        ("mistral", {}, {}, None),
        ("mistral", {"chat_template_args": EFFORT}, EFFORT, None),
        ("mistral", {"chat_template_args": BRIEF}, {"chat_template_kwargs": BRIEF}, "hf"),
        ("older-mistral", {"chat_template": "chat.jinja"}, {}, "hf"),
    ],
)
def test_what_is_in_the_identity_reaches_the_prompt(
    sums_board, family, keys, fields, tokenizer_mode
):
    board = sums_board(1)
    write_model(board.path, family)
    vllm = stand_in_vllm(board.path)
    entry = {"runner": "vllm", "model": "model", "executable": vllm} | keys
    board.configure(models={"m": entry}, benchmarks={"s": {"kind": "number", "file": "sums.jsonl"}})
    board("run")
    start, *_, chat = recorded(vllm)
    assert {key: chat[key] for key in chat.keys() & {*EFFORT, "chat_template_kwargs"}} == fields
    assert dict(pairwise(start["arguments"])).get("--tokenizer-mode") == tokenizer_mode
    assert start["date"] == "2025-08-05"


@pytest.mark.parametrize(
    ("family", "keys", "message"),
    [
        ("gpt-oss", {"chat_template": "chat.jinja"}, "`chat_template` would have no effect"),
        ("gpt-oss", {"chat_template_args": EFFORT | BRIEF}, r"args\.enable_thinking` would"),
        (
            "plain",
            {"chat_template_args": BRIEF, "engine": {"tokenizer_mode": "mistral"}},
            r"remove `engine\.tokenizer_mode`",
        ),
    ],
)
def test_what_vllm_would_ignore_is_refused(tmp_path, family, keys, message):
    write_model(tmp_path, family)
    runner = local_runner("vllm", tmp_path, "model", executable="sh", **keys)
    with pytest.raises(ModelUnusable, match=message):
        runner.check_setup()


SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
OWN = ["consolidated.safetensors"]


@pytest.mark.parametrize(
    ("runner", "keys", "weights"),
    [
        ("vllm", {}, OWN),
        ("vllm", {"chat_template_args": BRIEF}, SHARDS),
        ("transformers", {}, SHARDS),
    ],
)
def test_of_mistral_only_the_weights_that_will_be_loaded_are_fetched(
    tmp_path, runner, keys, weights
):
    write_model(tmp_path, "mistral")
    prefers = local_runner(runner, tmp_path, "model", **keys)._prefers_mistral_weights()
    others = ["tekken.json", "model.safetensors.index.json"]
    assert needed_files([*OWN, *SHARDS, *others], prefers) == [*others, *weights]

    cached = HubCheckpoint("org/mistral", tmp_path / "commit", online=False)
    cached.folder.mkdir()
    (cached.folder / others[1]).write_text(json.dumps({"weight_map": dict(enumerate(SHARDS))}))
    for name in weights:
        with pytest.raises(ModelUnusable, match="the cache lacks weights"):
            download(cached, prefers)
        (cached.folder / name).write_text("weights")
    download(cached, prefers)
