"""LoRA adapters and template arguments, as far as no weights are loaded."""

import json
import sys
import tomllib
from itertools import pairwise

import pytest
from pydantic import ValidationError

from evalsite.board.types import Setup
from evalsite.site.recipes.entries import model_entry
from runners import ModelUnusable
from tests.support.engines.checkpoints import TEMPLATE, local_runner, stub_adapter, stub_checkpoint
from tests.support.engines.stand_in_vllm import recorded, stand_in_vllm


def test_a_sweep_of_adapters_asks_each_adapter_and_never_the_base(sums_board, tmp_path):
    board, vllm = sums_board(2), stand_in_vllm(tmp_path)
    base = stub_checkpoint(board.path / "base")
    first = stub_adapter(board.path / "a,b/checkpoint-1", "/elsewhere/base", r=4)
    second = stub_adapter(board.path / "a,b/checkpoint-2", "", rank_pattern={"v_proj": 48})
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (second / name).write_text(json.dumps({"chat_template": TEMPLATE}))
    entry = {"runner": "vllm", "model": "a,b/checkpoint-*", "executable": vllm}
    entry |= {"base_model": "base", "chat_template_args": {"enable_thinking": False}}
    benchmarks = {"sums": {"kind": "number", "file": "sums.jsonl"}}
    board.configure(models={"lora": entry}, benchmarks=benchmarks)
    board("run")

    starts = []
    for each in recorded(vllm):
        if arguments := each.get("arguments"):
            assert (arguments[1], "--enable-lora" in arguments) == (str(base), True)
            flags = dict(pairwise(arguments))
            module, asked = json.loads(flags["--lora-modules"]), []
            starts.append(
                (module["path"], flags["--max-lora-rank"], flags.get("--tokenizer"), asked)
            )
        elif "messages" in each:
            assert each["chat_template_kwargs"] == {"enable_thinking": False}
            if each["path"] != "/tokenize":
                asked.append(each["model"] == module["name"] != flags["--served-model-name"])
    assert starts == [
        (str(first), "8", None, [True, True]),
        (str(second), "64", str(second), [True, True]),
    ]


@pytest.fixture
def identity(tmp_path):
    stub_adapter(tmp_path / "adapter", stub_checkpoint(tmp_path / "base"))
    return lambda model="adapter", **keys: local_runner("vllm", tmp_path, model, **keys).identity()


def test_the_identity_covers_adapter_base_and_template_arguments(identity, tmp_path):
    seen = [identity(), identity(chat_template_args={"enable_thinking": False})]
    assert seen[0]["base"] == identity("base")
    (tmp_path / "base").rename(tmp_path / "moved")
    assert identity(base_model="moved", engine={"max_lora_rank": 64}) == seen[0]
    for file in ("moved/model.safetensors", "adapter/adapter_model.safetensors"):
        (tmp_path / file).write_text("other")
        seen.append(identity(base_model="moved"))
    assert len({json.dumps(each) for each in seen}) == 4
    assert "/" not in json.dumps(seen)


def test_a_recipe_names_the_base():
    found = {"name": "org/lora", "commit": "a", "base": {"name": "org/base", "commit": "b"}}
    assert model_entry("m", Setup(runner="vllm", identity=found), "model") == tomllib.loads(
        'runner="vllm"\nmodel="org/lora"\nrevision="a"\nbase_model="org/base"\nbase_revision="b"'
    )


def test_only_weights_tell_an_adapter_from_a_merged_model(identity, tmp_path):
    (tmp_path / "adapter/config.json").write_text("{}")
    assert "base" in identity()
    (tmp_path / "adapter/model.safetensors").write_text("merged")
    assert "base" not in identity()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"base_model_name_or_path": "/gone/base"}, "no folder /gone/base.*Set `base_model`"),
        ({"base_model_name_or_path": None}, "names no base model"),
        ({"base_model_name_or_path": "adapter"}, "is an adapter too"),
        ({"peft_type": "PROMPT_TUNING"}, "no plain LoRA adapter"),
        ({"r": None}, "is damaged"),
        ({"r": 1024}, "rank is 1024"),
    ],
)
def test_an_adapter_that_cannot_be_used(identity, tmp_path, config, message):
    stub_adapter(tmp_path / "other", "base", **config)
    with pytest.raises(ModelUnusable, match=message):
        local_runner("vllm", tmp_path, "other", executable=sys.executable).check_setup()


def test_settings_that_would_do_nothing_are_refused(identity, tmp_path, monkeypatch):
    with pytest.raises(ModelUnusable, match="are for adapters"):
        identity("base", base_model="base")
    with pytest.raises(ValidationError, match="cannot hold `tokenize`"):
        identity(chat_template_args={"tokenize": True})
    monkeypatch.setattr("runners.local.transformers.runner.find_spec", lambda name: name != "peft")
    with pytest.raises(ModelUnusable, match=r"needs peft\. Run `pip install peft`"):
        local_runner("transformers", tmp_path, "adapter").check_setup()
