"""Checks, without loading it, whether a folder holds a complete checkpoint."""

import json
import zipfile
from pathlib import Path
from typing import Any

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json")
# Mistral's repositories hold their weights twice: in these files, and in transformers' format.
MISTRAL_WEIGHTS = "consolidated*.safetensors"

_WEIGHTS = ("*.safetensors", "*model*.bin", "*.gguf", "consolidated*.pt*")
_UNFINISHED = ("*.tmp", "*.partial", "*.incomplete")
# Trainers write these after the weights.
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json", "chat_template.jinja")
_LONGEST_HEADER = 10**8


def has_whole_weights(folder: Path) -> bool:
    names = (file.name for pattern in _WEIGHTS for file in folder.glob(pattern))
    return any(name not in ADAPTER_WEIGHTS for name in names)


def shards_in(index: Path) -> set[str] | None:
    """The weight files that an index file names, or None if it is damaged."""
    try:
        return set(map(str, json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def why_unready(folder: Path, earlier: Path | None = None) -> str | None:
    """Why a folder is not a complete checkpoint yet, or None if it is.

    `earlier` is a complete checkpoint of the same training run, whose tokenizer files it must have.
    """
    try:
        if not any((folder / name).exists() for name in (CONFIG, ADAPTER_CONFIG)):
            return f"it has no {CONFIG} or {ADAPTER_CONFIG}"
        problem = _unfinished(folder, earlier)
    except OSError as error:
        return f"{Path(error.filename or folder).name} cannot be read ({error.strerror})"
    return problem and f"{problem}, so it may still be being written"


def _unfinished(folder: Path, earlier: Path | None) -> str | None:
    if folder.name.startswith("tmp-") or folder.name.endswith((".tmp", "-tmp", "_tmp")):
        return "it has a temporary name"
    if temporary := [file for pattern in _UNFINISHED for file in folder.glob(pattern)]:
        return f"it holds {temporary[0].name}"
    weights = sorted({file for pattern in _WEIGHTS for file in folder.glob(pattern)})
    needed = {name for name in _TOKENIZER_FILES if earlier and (earlier / name).exists()}
    indexes = list(folder.glob("*.index.json"))
    for file in folder.glob("*config.json"):
        try:
            json.loads(file.read_bytes())
        except ValueError:
            return f"{file.name} is cut off"
    for index in indexes:
        if (shards := shards_in(index)) is None:
            return f"{index.name} is cut off"
        needed |= shards
    if missing := sorted(name for name in needed if not (folder / name).exists()):
        return f"it lacks {missing[0]}"
    if not indexes and any("-of-" in file.name for file in weights):
        return "it lacks the index of its shards"
    if not weights and not indexes:
        return "it has no weights"
    return next((f"{file.name} is cut off" for file in weights if not _is_whole(file)), None)


def safetensors_header(file: Path) -> tuple[dict[str, Any], int]:
    """A safetensors file's tensor descriptions by name, and the offset of the tensors' bytes."""
    with file.open("rb") as content:
        length = int.from_bytes(content.read(8), "little")
        header = json.loads(content.read(min(length, _LONGEST_HEADER)))
    return {name: each for name, each in header.items() if name != "__metadata__"}, 8 + length


def _is_whole(file: Path) -> bool:
    if file.suffix != ".safetensors":
        with file.open("rb") as content:
            opening = content.read(8)
            return zipfile.is_zipfile(content) if opening.startswith(b"PK") else bool(opening)
    try:
        tensors, start = safetensors_header(file)
        end = max((each["data_offsets"][1] for each in tensors.values()), default=0)
        return bool(file.stat().st_size >= start + end)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
