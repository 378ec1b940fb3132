"""Reads a model's parameter count, context window, licence and home page from its checkpoint."""

import json
import logging
import math
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from runners.facts import plausible
from runners.local.checkpoints.adapter import AdapterCheckpoint
from runners.local.checkpoints.checkpoint import Checkpoint, HubCheckpoint
from runners.local.checkpoints.files import CONFIG, safetensors_header, shards_in

PUBLIC_HUB = "https://huggingface.co"
_CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "seq_length", "max_seq_len")
_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---\s*(\n|$)", re.DOTALL)
_READERS = 8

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

log = logging.getLogger(__name__)


class Tensor(NamedTuple):
    """The type and shape of a stored tensor."""

    dtype: str  # as safetensors names it
    shape: list[int]


def facts_of(checkpoint: Checkpoint) -> dict[str, Any]:
    """A checkpoint's parameter count, context window, licence and page, where certain."""
    # An adapter has its base's size and context window, but its own licence and page.
    own = checkpoint.adapter if isinstance(checkpoint, AdapterCheckpoint) else checkpoint
    weights = checkpoint.base if isinstance(checkpoint, AdapterCheckpoint) else checkpoint
    found: dict[str, object] = {}
    for key, read, part in (
        ("parameters", _parameters, weights),
        ("context", _context, weights),
        ("license", _license, own),
        ("url", _hub_page, own),
    ):
        try:
            found[key] = read(part)
        except Exception as error:  # neither an odd file nor the network may stop a run for a fact
            log.debug("%s does not tell its %s: %r", checkpoint.name, key, error)
    # An earlier run may have stored the page of a repository that has since become private.
    return ({"url": None} if found.get("url") is False else {}) | plausible(found)


def _config(checkpoint: Checkpoint) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((checkpoint.folder / CONFIG).read_bytes())
    return config | (config.get("text_config") or config.get("llm_config") or {})


def _parameters(checkpoint: Checkpoint) -> int | None:
    with ThreadPoolExecutor(_READERS) as readers:
        files = readers.map(partial(_tensors, checkpoint), _weight_files(checkpoint))
        tensors = {name: each for file in files for name, each in file.items()}
    return count_parameters(tensors, _config(checkpoint))


def _weight_files(checkpoint: Checkpoint) -> set[str]:
    """The names of the safetensors files with the weights, in one format if there are two."""
    names = checkpoint.file_names()
    for whole in ("model.safetensors", "consolidated.safetensors"):
        if whole in names:
            return {whole}
        if index := checkpoint.file(f"{whole}.index.json"):
            return shards_in(index) or set()
    return set()


def _tensors(checkpoint: Checkpoint, name: str) -> dict[str, Tensor]:
    """The tensors in one weight file, from its header alone, so that no weights are downloaded."""
    file = checkpoint.folder / name
    if isinstance(checkpoint, HubCheckpoint) and checkpoint.online and not file.is_file():
        from huggingface_hub import parse_safetensors_file_metadata

        header = parse_safetensors_file_metadata(checkpoint.name, name, revision=checkpoint.commit)
        return {key: Tensor(each.dtype, each.shape) for key, each in header.tensors.items()}
    stored, _ = safetensors_header(file)
    return {key: Tensor(each["dtype"], each["shape"]) for key, each in stored.items()}


def _context(checkpoint: Checkpoint) -> int | None:
    config = _config(checkpoint)
    lengths = {config[key] for key in _CONTEXT_KEYS if config.get(key)}
    if len(lengths) != 1:
        return None
    length: int = lengths.pop()
    scaling = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if scaling.get("factor", 1) > 1 and not config.get("model_type", "").startswith("gemma3"):
        # Unless it names a shorter original length, the stated one may be from before the scaling.
        key = "original_max_position_embeddings"
        return length if scaling.get(key, config.get(key, length)) < length else None
    return length


def _license(checkpoint: Checkpoint) -> object:
    import yaml

    card = checkpoint.file("README.md")
    if not (card and (front := _FRONT_MATTER.match(card.read_text(encoding="utf-8-sig")))):
        return None
    metadata = yaml.safe_load(front[1])
    name = metadata.get("license")
    name = name[0] if isinstance(name, list) and len(name) == 1 else name
    name = metadata.get("license_name") if name == "other" else name
    return None if name in ("other", "unknown") else name


def _hub_page(checkpoint: Checkpoint) -> str | bool | None:
    """The URL of the model's page on the public Hub: False if private, None if unknown."""
    from huggingface_hub import constants

    if not (isinstance(checkpoint, HubCheckpoint) and checkpoint.online):
        return None
    # What is public on a company's own Hub is not public to the world.
    if constants.ENDPOINT != PUBLIC_HUB:
        return None
    return checkpoint.info.private is False and f"{PUBLIC_HUB}/{checkpoint.name}"


def count_parameters(tensors: Mapping[str, Tensor], config: Mapping[str, Any]) -> int | None:
    """The parameter count of the unquantised model with all its experts, or None if in doubt.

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
        total += round(math.prod(each.shape) * packed)
    return total


def _only_drafts_tokens(name: str, config: Mapping[str, Any]) -> bool:
    """Whether a tensor is for multi-token prediction, which makers leave out of a model's size."""
    if config.get("num_nextn_predict_layers") and (layer := _LAYER.match(name)):
        return bool(int(layer[1]) >= config["num_hidden_layers"])
    return "mtp" in name.split(".")


def _per_element(
    name: str, tensors: Mapping[str, Tensor], quantisation: Mapping[str, Any]
) -> float | None:
    """How many parameters are packed in one element of a tensor, or None if unknown."""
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
