"""Decides whether a network may read sequences as a tree, and with which attention masks.

A tree is right only if tokens affect each other through nothing but the attention mask, and
positions come only from `position_ids`. Recurrent layers, ALiBi and sparse attention break that
without any error. So architectures are listed, and the suite checks each one of the list.
"""

import sys
from typing import Any, NamedTuple

# Every layer attends to all earlier tokens.
_FULL = (
    *("apertus", "cohere", "deepseek_v3", "ernie4_5", "gemma", "glm", "glm4", "glm4_moe", "gpt2"),
    *("gpt_bigcode", "gpt_neox", "granite", "granitemoe", "llama", "nemotron", "olmo", "olmo2"),
    *("olmoe", "opt", "phi", "seed_oss", "stablelm"),
)
# Every layer has the sliding window, if one is set.
_SLIDING = ("mistral", "mixtral", "phi3", "qwen3_moe", "starcoder2")
# Some layers have it, so the network takes a mask for each type of layer.
_MIXED = (
    *("cohere2", "exaone4", "gemma2", "gemma3", "gemma3_text", "gpt_oss", "ministral", "olmo3"),
    *("qwen2", "qwen2_moe", "qwen3", "smollm3"),
)
SHARING_ARCHITECTURES = (*_FULL, *_SLIDING, *_MIXED)


class Sharing(NamedTuple):
    """How a network reads a tree of tokens."""

    longest: int  # longer sequences must be read one by one
    window: int | None  # how far back its sliding-window layers look
    mixes_layers: bool  # it takes a mask for each type of layer


def sharing_of(network: Any) -> Sharing | None:
    """How this network reads a tree, or None if each sequence must be read by itself."""
    architecture, config = network.config.model_type, network.config.get_text_config()
    if not (
        architecture in SHARING_ARCHITECTURES
        and type(network).__module__.startswith("transformers.models.")  # not a checkpoint's code
        and config._attn_implementation in ("sdpa", "eager")
        and not getattr(config, "use_bidirectional_attention", False)
    ):
        return None
    longest = sys.maxsize
    rope = getattr(config, "rope_parameters", None) or {}
    # Past the trained length these rescale every position, by the longest sequence that is read.
    for each in (rope, *(part for part in rope.values() if isinstance(part, dict))):
        if each.get("rope_type") in ("dynamic", "longrope"):
            longest = each.get("original_max_position_embeddings") or config.max_position_embeddings
    window = None if architecture in _FULL else config.sliding_window
    return Sharing(longest, window, architecture in _MIXED)
