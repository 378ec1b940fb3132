"""Base models get a plain template, and chat models that lost theirs do not."""

import json
import sys

import pytest

from runners import ModelUnusable
from runners.local import plain_template
from runners.local.checkpoints.fingerprint import text_hash
from tests.support.engines.checkpoints import TEMPLATE, local_runner, stub_adapter, stub_checkpoint
from tests.support.engines.stand_in_vllm import recorded, stand_in_vllm

TOKENS = {"0": {"content": "<|endoftext|>"}, "2": {"content": "<|im_end|>"}}


def base_checkpoint(folder, files=()):
    (stub_checkpoint(folder) / "chat_template.jinja").unlink()
    tokenizer = {"eos_token": "<|endoftext|>", "added_tokens_decoder": TOKENS}
    for name, content in ({"tokenizer_config.json": tokenizer} | dict(files)).items():
        (folder / name).write_text(json.dumps(content))
    return folder


def test_the_wording_behind_stored_replies_is_fixed():
    assert text_hash(repr([plain_template.TEMPLATE, plain_template.STOPS]))[:12] == "77aac421adae"


@pytest.mark.parametrize(
    ("name", "files", "sign"),
    [
        ("step-9000-with-bits", {"generation_config.json": {"eos_token_id": 0}}, None),
        ("Llama-2-7b-chat-hf", {}, "its name has 'chat'"),
        ("base", {"generation_config.json": {"eos_token_id": [0, 2]}}, "end with <.im_end.>"),
        ("m", {"tokenizer_config.json": {"eos_token": {"content": "<|eot_id|>"}}}, "eot_id"),
        ("m", {"config.json": {"architectures": ["DeepseekV32ForCausalLM"]}}, "with code"),
        ("m", {"tekken.json": {}}, "with code"),
    ],
)
@pytest.mark.parametrize("kind", ["transformers", "vllm"])
def test_a_chat_model_without_its_template_is_refused(tmp_path, kind, name, files, sign):
    base_checkpoint(tmp_path / name, files)
    settings = {"executable": sys.executable} if kind == "vllm" else {}
    chosen = local_runner(kind, tmp_path, name, chat_template="plain", **settings)
    default = local_runner(kind, tmp_path, name, **settings)
    chosen.check_setup()
    assert chosen.identity() == default.identity()
    assert default.identity()["chat_template"] == "plain"
    if sign:
        with pytest.raises(ModelUnusable, match=f'{sign}.*`chat_template = "plain"`'):
            default.check_setup()
    else:
        default.check_setup()


def test_only_a_model_with_no_other_format_gets_the_plain_one(tmp_path):
    def template(model, **settings):
        return local_runner("vllm", tmp_path, model, **settings).identity().get("chat_template")

    stub_adapter(tmp_path / "adapter", base_checkpoint(tmp_path / "base"))
    stub_checkpoint(tmp_path / "chat")
    assert template("adapter") == template("chat", chat_template="plain") == "plain"
    assert template("chat") is template("base", engine={"tokenizer_mode": "auto"}) is None
    (tmp_path / "plain").write_text(TEMPLATE)
    assert template("base", chat_template="plain") == text_hash(TEMPLATE)


def test_a_base_model_stops_at_the_next_turn_and_is_labelled(sums_board):
    board = sums_board(2)
    base_checkpoint(board.path / "base")
    vllm = stand_in_vllm(board.path)
    entry = {"runner": "vllm", "model": "base", "executable": vllm, "sampling": {"stop": ["END"]}}
    board.configure(models={"m": entry}, benchmarks={"s": {"kind": "number", "file": "sums.jsonl"}})
    board("run")
    assert recorded(vllm)[-1]["stop"] == ["END", *plain_template.STOPS]
    assert "plain template" in " ".join(board("scores").stdout.split())
    board("build")
    (page,) = board.path.glob("site/public/[0-9]*/models/m/index.html")
    assert ">plain template<" in page.read_text()
    assert "chat_template = &#34;plain&#34;" in page.read_text()
