"""A model's number of parameters, from the names, types and shapes of its stored tensors."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# Stored beside the parameters: masks, tables of positions, and a quantiser's scales.
_NO_PARAMETER = re.compile(
    r"\.(attn|attention|attn\.attention)\.(masked_)?bias$|\.(inv_freq|position_ids)$"
    r"|[._](scales|qzeros|g_idx|SCB|weight_format|weight_shape|zero_point|scale_inv)$"
    r"|\.(weight|input|output|k|v|kv)(_global)?_scale$|_proj_scale$"
    r"|\.weight\.((nested_)?(absmax|quant_map)|quant_state\..*)$"
)
_BITS = {"U8": 8, "I8": 8, "F16": 16, "BF16": 16, "F32": 32, "I32": 32}
_KNOWN_METHODS = (None, "fp8", "mxfp4", "gptq", "awq", "bitsandbytes", "compressed-tensors")
_LAYER = re.compile(r"model\.layers\.(\d+)\.")


class Tensor(NamedTuple):
    dtype: str  # as safetensors names it
    size: int  # its number of elements


def tensor(dtype: str, shape: list[int]) -> Tensor:
    return Tensor(dtype, math.prod(shape))


def count_parameters(tensors: Mapping[str, Tensor], config: Mapping[str, Any]) -> int | None:
    """That of the unquantised model, with all its experts. None wherever there is a doubt.

    `config` is its config.json, with the language model's own keys at the top.
    """
    quantisation = config.get("quantization_config") or {}
    if quantisation and quantisation.get("quant_method", "") not in _KNOWN_METHODS:
        return None
    total = 0
    for name, each in tensors.items():
        if _NO_PARAMETER.search(name) or _only_drafts_tokens(name, config):
            continue
        if name.endswith("lm_head.weight"):
            if (is_tied := config.get("tie_word_embeddings")) is None:
                return None  # the default differs between architectures
            if is_tied and any(re.search(r"(embed\w*|wte)\.weight$", other) for other in tensors):
                continue
        if (packed := _per_element(name, tensors, quantisation)) is None:
            return None
        total += round(each.size * packed)
    return total


def _only_drafts_tokens(name: str, config: Mapping[str, Any]) -> bool:
    """Layers for multi-token prediction, which makers leave out of a model's size."""
    if config.get("num_nextn_predict_layers") and (layer := _LAYER.match(name)):
        return bool(int(layer[1]) >= config["num_hidden_layers"])
    return "mtp" in name.split(".")


def _per_element(
    name: str, tensors: Mapping[str, Tensor], quantisation: Mapping[str, Any]
) -> float | None:
    """How many parameters one stored element holds."""
    method, dtype = quantisation.get("quant_method"), tensors[name].dtype
    if method in ("gptq", "awq") and name.endswith(".qweight"):
        bits = None if quantisation.get("dynamic") else quantisation.get("bits")
    elif method == "compressed-tensors" and name.endswith(".weight_packed"):
        groups = quantisation["config_groups"].values()
        widths = {group["weights"]["num_bits"] for group in groups}
        bits = widths.pop() if len(widths) == 1 else None
    elif (method == "mxfp4" and name.endswith("_blocks")) or f"{name}.absmax" in tensors:
        bits = 4
    else:
        is_int8 = dtype == "I8" and method in ("bitsandbytes", "compressed-tensors")
        return 1 if is_int8 or dtype.startswith(("F8", "F16", "BF16", "F32", "F64")) else None
    return _BITS[dtype] / bits if bits else None
