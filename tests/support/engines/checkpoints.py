"""SmolLM2-135M as a folder, with the quirks that other checkpoints have."""

import asyncio
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from runners import Request, Workspace, runner_class
from tests.support.needs import SMALL_MODEL

BOS, BOS_ID = "<|endoftext|>", 0
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant{{ '\\n' }}"
)
THINKING_TEMPLATE = TEMPLATE + "{{ '<think>\\n' if messages[-1].content[:5] == 'Think' else '' }}"
# In TEMPLATE's format, without a BOS, this question is 16 tokens long.
CAPITAL, CAPITAL_TOKENS = "What is the capital of France?", 16
STORY = "Write a long story about a dragon."
# Where the model would write these words, the quirky checkpoint writes special tokens.
RESPELLED = {"ĠRome": "</think>", "ĠMadrid": "<|padding|>"}


@cache
def small_model_folder(name=SMALL_MODEL):
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except OSError:
        pytest.skip(f"needs the model {name}")


def quirky_checkpoint(folder):
    """No chat template, a tokenizer that adds a BOS and has a think tag, and ruinous sampling."""
    folder.mkdir(parents=True)
    (folder / "model.safetensors").symlink_to(small_model_folder() / "model.safetensors")
    text, bos = {"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": BOS, "type_id": 0}}
    adds_bos = {
        "type": "TemplateProcessing",
        "single": [bos, text],
        "pair": [bos, text, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {BOS: {"id": BOS, "ids": [BOS_ID], "tokens": [BOS]}},
    }
    tokenizer = _respelled_tokenizer()
    added = {token["id"]: token for token in tokenizer["added_tokens"]}
    named = {"bos_token": BOS, "eos_token": BOS, "added_tokens_decoder": added}
    changes = {
        "config.json": {},
        "tokenizer.json": tokenizer | {"post_processor": adds_bos},
        # Only generation_config.json still knows the token that ends a turn.
        "tokenizer_config.json": {"chat_template": None, **named},
        "generation_config.json": {"repetition_penalty": 50.0, "max_new_tokens": 2},
    }
    for name, change in changes.items():
        content = json.loads((small_model_folder() / name).read_text()) | change
        (folder / name).write_text(json.dumps(content))
    return folder


def _respelled_tokenizer():
    tokenizer = json.loads((small_model_folder() / "tokenizer.json").read_text())
    model, added = tokenizer["model"], tokenizer["added_tokens"]
    for word, tag in RESPELLED.items():
        model["vocab"][tag] = model["vocab"].pop(word)
        added.append(added[0] | {"id": model["vocab"][tag], "content": tag})
    pairs = (merge.split(" ") for merge in model["merges"])
    model["merges"] = [pair for pair in pairs if not RESPELLED.keys() & {*pair, "".join(pair)}]
    return tokenizer


def tiny_checkpoint(folder, kind, vision=None, **shape):
    """The quirky checkpoint's tokenizer, with random weights of another architecture."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

    (quirky_checkpoint(folder) / "model.safetensors").unlink()
    shape |= {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    shape |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.5}
    torch.manual_seed(0)
    shape |= {"vocab_size": 49152, "eos_token_id": 2}
    if vision:
        config = AutoConfig.for_model(kind, text_config=shape, vision_config=vision)
        AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    else:
        AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **shape)).save_pretrained(
            folder
        )
    return folder


def random_adapter(folder, base, config_folder, strength=1):
    """LoRA weights for the values of a Llama-like model, as PEFT saves them."""
    import numpy as np
    from safetensors.numpy import save_file

    config, rank = json.loads((config_folder / "config.json").read_text()), 4
    width = config["hidden_size"]
    values = width // config["num_attention_heads"] * config["num_key_value_heads"]
    random = np.random.default_rng(0)
    weights = {
        f"base_model.model.model.layers.{layer}.self_attn.v_proj.lora_{side}.weight": (
            random.normal(size=shape).astype("float32")
        )
        for layer in range(config["num_hidden_layers"])
        for side, shape in {"A": (rank, width), "B": (values, rank)}.items()
    }
    stub_adapter(folder, base, r=rank, lora_alpha=rank * strength, target_modules=["v_proj"])
    save_file(weights, folder / "adapter_model.safetensors")
    return folder


def stub_adapter(folder, base, **config):
    folder.mkdir(parents=True)
    usual = {"peft_type": "LORA", "task_type": "CAUSAL_LM", "r": 8}
    config = usual | {"base_model_name_or_path": str(base)} | config
    (folder / "adapter_config.json").write_text(json.dumps(config))
    (folder / "adapter_model.safetensors").write_bytes(safetensors(b"weights"))
    return folder


def safetensors(content):
    entry = {"dtype": "U8", "shape": [len(content)], "data_offsets": [0, len(content)]}
    header = json.dumps({"weight": entry}).encode()
    return len(header).to_bytes(8, "little") + header + content


def stub_checkpoint(folder):
    """Enough to be identified, but not to be loaded."""
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_text("weights")
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


def whole_checkpoint(folder):
    """A stub that a sweep takes for finished."""
    (stub_checkpoint(folder) / "model.safetensors").write_bytes(safetensors(b"weights"))
    return folder


def local_runner(runner, root, model, **settings):
    kind = runner_class(runner)
    return kind(model, kind.Settings(**settings), Workspace(root, root / "cache", list))


def question(text, **sampling):
    sampling = {"temperature": 0, "max_tokens": 16} | sampling
    return Request([{"role": "user", "content": text}], sampling)


async def check_local_runner(runner, context):
    """What both local runners promise, for a started one with the quirky checkpoint."""
    sampled = {"temperature": 1.5, "max_tokens": 6}
    # Each " a" is one token, and TEMPLATE with the BOS adds ten.
    filling = ["a" + " a" * (length - 11) for length in (context - 2, context, 9 * context)]
    plain, stopped, short, tight, full, overfull, *draws = await asyncio.gather(
        runner.ask(question(CAPITAL, max_tokens=7)),
        runner.ask(question(CAPITAL, stop=["nce is"])),
        runner.ask(question("Say hello.", max_tokens=30)),
        *(runner.ask(question(text, max_tokens=2 * context)) for text in filling),
        *(runner.ask(question(STORY, seed=seed, **sampled)) for seed in (7, 7, 8)),
    )
    assert (plain.text, plain.finish_reason) == ("The capital of France is Paris.", "length")
    assert (plain.prompt_tokens, plain.completion_tokens) == (CAPITAL_TOKENS + 1, 7)
    assert plain.latency > 0
    assert plain.served_model == f"checkpoint-{runner.identity()['fingerprint'][:12]}"
    assert (stopped.text, stopped.finish_reason) == ("The capital of Fra", "stop")
    assert short.finish_reason == "stop"
    assert "<|im_end|>" not in short.text
    assert (tight.prompt_tokens, tight.completion_tokens) == (context - 2, 2)
    assert tight.finish_reason == "length"
    assert {(reply.text, reply.finish_reason) for reply in (full, overfull)} == {("", "too_long")}
    assert draws[0].text == draws[1].text != draws[2].text
    await _check_thinking(runner, context)
    await _check_scoring(runner, context)


def to_score(prompt, *continuations):
    return Request([{"role": "user", "content": prompt}], {}, continuations=continuations)


async def _check_scoring(runner, context):
    # With BOS it is 34 tokens short of the context, so in vLLM a cache block ends within an option.
    prompt = "a" + " a" * (context - 42) + ". The capital of France is"
    request = to_score(prompt, " Paris", " Rome", " Paris, on the Seine", " Paris, of course")
    cold, warm = [await runner.score_continuations(request) for _ in range(2)]
    rest, spaced, full, overfull = await asyncio.gather(
        runner.score_continuations(to_score(f"{prompt} Paris,", " on the Seine", " of course")),
        runner.score_continuations(to_score(f"{prompt} ", "Paris", "Rome")),
        *(runner.score_continuations(to_score(prompt, " a" * n)) for n in (34, 35)),
    )
    paris, rome, seine, course = cold.logprobs
    assert paris > rome + 1
    assert warm.logprobs == pytest.approx(cold.logprobs, abs=1e-3)
    assert spaced.logprobs == pytest.approx([paris, rome], abs=1e-3)
    assert rest.logprobs[0] - rest.logprobs[1] == pytest.approx(seine - course, abs=1e-3)
    assert (full.prompt_tokens, overfull.finish_reason) == (context, "too_long")


async def _check_thinking(runner, context):
    thinking = "Think about a dragon, and write a long story."
    room = {"max_tokens": 16_016}
    tagged, padded, cut_off, unclosed = await asyncio.gather(
        runner.ask(question("What is the capital of Italy?", max_tokens=7)),
        runner.ask(question("What is the capital of Spain?", max_tokens=7)),
        runner.ask(
            replace(question(thinking + " a" * (context - 30), **room), spare_tokens=16_000)
        ),
        runner.ask(question(thinking, stop=["e"], **room)),
    )
    assert tagged.text == "The capital of Italy is</think>."
    assert padded.text == "The capital of Spain is."
    assert cut_off.finish_reason == "length"
    assert cut_off.prompt_tokens + cut_off.completion_tokens == context
    assert cut_off.text.startswith("<think>\n")
    assert (unclosed.finish_reason, "<think>" in unclosed.text) == ("stop", False)
