"""Downloads a checkpoint ahead of a run, for machines that cannot reach the Hub."""

import logging
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from runners.errors import ModelUnusable
from runners.local.checkpoints.checkpoint import Checkpoint, HubCheckpoint
from runners.local.checkpoints.files import MISTRAL_WEIGHTS, shards_in

# In the order that the engines prefer.
_WEIGHTS = (".safetensors", ".bin", ".pt")
_NOT_LOADED = (".gguf", ".h5", ".msgpack", ".onnx", ".onnx_data", ".ot", ".pth", ".tflite")

log = logging.getLogger(__name__)


def download(checkpoint: Checkpoint, prefers_mistral: bool) -> None:
    if not isinstance(checkpoint, HubCheckpoint):
        return
    name = checkpoint.name
    if checkpoint.online:
        for file in needed_files(checkpoint.file_names(), prefers_mistral):
            if not (checkpoint.folder / file).is_file():
                log.info("Downloading %s of %s", file, name)
                checkpoint.file(file)
    if not _has_weights(checkpoint.folder, prefers_mistral):
        raise ModelUnusable(
            f"{name} has no weights in the transformers format. Name another model."
            if checkpoint.online
            else f"the cache lacks weights of {name}. Prepare it where the Hub can be reached."
        )


def needed_files(names: Collection[str], prefers_mistral: bool = False) -> list[str]:
    """The files of a repository that an engine loads, without other copies of the weights."""
    paths = [PurePosixPath(name) for name in names]
    paths = [path for path in paths if str(path.parent) in (".", "additional_chat_templates")]
    own = {path for path in paths if path.match(MISTRAL_WEIGHTS)}
    others = {path for path in paths if path.suffix in _WEIGHTS} - own
    passed_over = others if own and prefers_mistral else own
    paths = [path for path in paths if path not in passed_over]
    suffixes = {path.suffix for path in paths}
    loaded = next((suffix for suffix in _WEIGHTS if suffix in suffixes), None)
    unwanted = {*_WEIGHTS, *_NOT_LOADED} - {loaded}
    # Weights come last, so that a cache that has them has everything.
    paths.sort(key=lambda path: path.suffix == loaded)
    return [str(path) for path in paths if path.suffix not in unwanted]


def _has_weights(folder: Path, prefers_mistral: bool) -> bool:
    own = set(folder.glob(MISTRAL_WEIGHTS))
    stem = "consolidated" if own and prefers_mistral else "*model"
    for suffix in _WEIGHTS:
        files = set(folder.glob(f"*{suffix}")) - (set() if prefers_mistral else own)
        for index in folder.glob(f"{stem}{suffix}.index.json"):
            if (parts := shards_in(index)) is None:
                raise ModelUnusable(f"{index} is damaged. Remove it, and prepare again.")
            if all((folder / part).is_file() for part in parts):
                return True
            if files:
                return False
        if files:
            return True
    return False
