"""Handles the models whose prompts vLLM builds with its own code, ignoring a chat template."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import filter as matching
from typing import Any

from runners.errors import ModelUnusable
from runners.local.checkpoints.checkpoint import Checkpoint
from runners.local.checkpoints.files import CONFIG, MISTRAL_WEIGHTS

_EFFORT = "reasoning_effort"
_AS_TRANSFORMERS = {"tokenizer_mode": "hf", "config_format": "hf", "load_format": "hf"}


@dataclass(frozen=True)
class PromptFormat:
    """The vLLM flags and request fields that apply a chat template and its arguments."""

    flags: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)  # of each chat request


def prompt_format(
    weights: Checkpoint, engine: Mapping[str, Any], has_template: bool, arguments: Mapping[str, Any]
) -> PromptFormat:
    """The flags and request fields that make vLLM apply a chat template and its `arguments`.

    It raises `ModelUnusable` where vLLM would silently ignore them.
    """
    if not (has_template or arguments):
        return PromptFormat()
    fields = {"chat_template_kwargs": dict(arguments)} if arguments else {}
    for_a_template = ["`chat_template`"] * has_template
    for_a_template += [f"`chat_template_args.{key}`" for key in arguments if key != _EFFORT]
    if is_gpt_oss(weights):
        family, remedy = "gpt-oss", "use the runner transformers"
    elif gets_mistral_tokenizer(weights, engine):
        if for_a_template and "tokenizer_mode" not in engine:
            return PromptFormat(_AS_TRANSFORMERS, fields)
        family, remedy = "Mistral's tokenizer", "remove `engine.tokenizer_mode`"
    else:
        return PromptFormat(fields=fields)
    if for_a_template:
        raise ModelUnusable(
            f"vLLM uses no chat template for {family}, so {for_a_template[0]} would have no "
            f"effect. Remove it, or {remedy}."
        )
    return PromptFormat(fields={_EFFORT: arguments[_EFFORT]})


def is_gpt_oss(weights: Checkpoint) -> bool:
    return bool(weights.stated(CONFIG, "model_type") == "gpt_oss")


def gets_mistral_tokenizer(weights: Checkpoint, engine: Mapping[str, Any]) -> bool:
    mode = engine.get("tokenizer_mode", "auto")
    if mode != "auto" or "tokenizer" in engine:
        return bool(mode == "mistral")
    names = weights.file_names()
    has_tokenizer = "tekken.json" in names or matching(names, "tokenizer.model.v*")
    return bool(has_tokenizer and matching(names, MISTRAL_WEIGHTS))
