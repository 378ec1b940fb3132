"""What a checkpoint's files and its Hub repository tell of the model, beyond doubt."""

import json
import logging
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from runners.facts import plausible
from runners.local.checkpoints.adapter import Adapted
from runners.local.checkpoints.checkpoint import Checkpoint, HubCheckpoint
from runners.local.checkpoints.files import CONFIG, safetensors_header, shards_in
from runners.local.checkpoints.parameter_count import Tensor, count_parameters, tensor

PUBLIC_HUB = "https://huggingface.co"
_CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "seq_length", "max_seq_len")
_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---\s*(\n|$)", re.DOTALL)
_READERS = 8

log = logging.getLogger(__name__)


def facts_of(checkpoint: Checkpoint) -> dict[str, Any]:
    """An adapter has its base's size and context, but a licence and a page of its own."""
    own = checkpoint.adapter if isinstance(checkpoint, Adapted) else checkpoint
    weights = checkpoint.base if isinstance(checkpoint, Adapted) else checkpoint
    readers: dict[str, Callable[[], object]] = {
        "parameters": partial(_parameters, weights),
        "context": partial(_context, weights),
        "license": partial(_license, own),
        "url": partial(_hub_page, own),
    }
    found = {}
    for key, read in readers.items():
        try:
            found[key] = read()
        except Exception as error:  # neither an odd file nor the network may stop a run for a fact
            log.debug("%s does not tell its %s: %r", checkpoint.name, key, error)
    # An earlier run may have stored the page of a repository that has since become private.
    return ({"url": None} if found.get("url") is False else {}) | plausible(found)


def _config(checkpoint: Checkpoint) -> dict[str, Any]:
    """A multimodal model's config has that of its language model inside."""
    config: dict[str, Any] = json.loads((checkpoint.folder / CONFIG).read_bytes())
    return config | (config.get("text_config") or config.get("llm_config") or {})


def _parameters(checkpoint: Checkpoint) -> int | None:
    with ThreadPoolExecutor(_READERS) as readers:
        files = readers.map(partial(_tensors, checkpoint), _weight_files(checkpoint))
        tensors = {name: each for file in files for name, each in file.items()}
    return count_parameters(tensors, _config(checkpoint))


def _weight_files(checkpoint: Checkpoint) -> set[str]:
    """A repository may hold its weights twice, so only the first form that is there counts."""
    names = checkpoint.file_names()
    for whole in ("model.safetensors", "consolidated.safetensors"):
        if whole in names:
            return {whole}
        if index := checkpoint.file(f"{whole}.index.json"):
            return shards_in(index) or set()
    return set()


def _tensors(checkpoint: Checkpoint, name: str) -> dict[str, Tensor]:
    """Only a file's header is read, so weights that are not cached are not downloaded."""
    file = checkpoint.folder / name
    if isinstance(checkpoint, HubCheckpoint) and checkpoint.online and not file.is_file():
        from huggingface_hub import parse_safetensors_file_metadata

        header = parse_safetensors_file_metadata(checkpoint.name, name, revision=checkpoint.commit)
        return {key: tensor(each.dtype, each.shape) for key, each in header.tensors.items()}
    stored, _ = safetensors_header(file)
    return {key: tensor(each["dtype"], each["shape"]) for key, each in stored.items()}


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
    """False for a private repository. What is public on a company's own Hub is not to the world."""
    from huggingface_hub import constants

    if not (isinstance(checkpoint, HubCheckpoint) and checkpoint.online):
        return None
    if constants.ENDPOINT != PUBLIC_HUB:
        return None
    return checkpoint.info.private is False and f"{PUBLIC_HUB}/{checkpoint.name}"
