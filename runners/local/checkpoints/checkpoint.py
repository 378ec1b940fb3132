"""A model's weights: a commit on the Hugging Face Hub, or a folder."""

import asyncio
import json
import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runners.base import Workspace
from runners.errors import ModelUnusable
from runners.local.checkpoints.files import ADAPTER_CONFIG, CONFIG, VOCABULARIES, has_whole_weights
from runners.local.checkpoints.fingerprint import fingerprint

if TYPE_CHECKING:
    from huggingface_hub import ModelInfo

log = logging.getLogger(__name__)

HUB_TIMEOUT = 10.0
LONGEST_SILENCE = 60.0


@dataclass(frozen=True)
class Checkpoint(ABC):
    """A model's weights, pinned to exact content but not yet loaded."""

    name: str  # safe to publish
    folder: Path

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The fields that identify these weights: a content hash, or a Hub name and commit."""

    def source(self) -> tuple[str, str | None]:
        """The name or path, and the revision, that make an engine load exactly these weights."""
        return str(self.folder), None

    def is_adapter(self) -> bool:
        return (self.folder / ADAPTER_CONFIG).exists() and not (self.folder / CONFIG).exists()

    def has_chat_template(self) -> bool:
        if self.stated("tokenizer_config.json", "chat_template"):
            return True
        return bool(self.file("chat_template.jinja") or self.file("chat_template.json"))

    def has_tokenizer(self) -> bool:
        return any(map(self.file, ("tokenizer_config.json", *VOCABULARIES)))

    def stated(self, name: str, key: str) -> Any:
        """The value of `key` in the checkpoint's JSON file `name`, or None if either is absent."""
        if not (file := self.file(name)):
            return None
        try:
            return json.loads(file.read_bytes()).get(key)
        except (ValueError, AttributeError):
            raise ModelUnusable(f"{file} is damaged. Copy or download it again.") from None

    def check_unchanged(self, cache: Path) -> None:
        """Raise `ModelUnusable` if the weights have changed since they were identified."""
        return

    async def report_download(self) -> None:
        """Log the progress of an engine's download of the weights, until cancelled."""
        return

    def file_names(self) -> list[str]:
        return [file.name for file in self.folder.iterdir()]

    def file(self, name: str) -> Path | None:
        """The path of one of the checkpoint's files, downloaded if need be, or None."""
        return self.folder / name if (self.folder / name).is_file() else None


@dataclass(frozen=True)
class FolderCheckpoint(Checkpoint):
    """Weights in a local folder, identified by a hash of its files."""

    fingerprint: str

    def identity(self) -> dict[str, Any]:
        return {"fingerprint": self.fingerprint}

    def is_adapter(self) -> bool:
        # Trainers may leave the base's config beside an adapter, or the adapter in a merged model.
        return (self.folder / ADAPTER_CONFIG).exists() and not has_whole_weights(self.folder)

    def check_unchanged(self, cache: Path) -> None:
        if fingerprint(self.folder, cache) != self.fingerprint:
            raise ModelUnusable(
                f"the files in {self.folder} changed after the run began. "
                "Run again when nothing writes to the folder."
            )


@dataclass(frozen=True)
class HubCheckpoint(Checkpoint):
    """Weights at one Hub commit. `folder` is the cached snapshot, which may be incomplete."""

    online: bool

    @property
    def commit(self) -> str:
        return self.folder.name

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "commit": self.commit}

    def source(self) -> tuple[str, str | None]:
        return (self.name, self.commit) if self.online else super().source()

    async def report_download(self) -> None:
        reported, pause = self._bytes_cached(), 3.0
        while True:
            await asyncio.sleep(pause)
            if (cached := self._bytes_cached()) > reported + 1e6:
                log.info("Downloading %s: %.0f MB so far", self.name, cached / 1e6)
                reported, pause = cached, min(pause * 1.5, LONGEST_SILENCE)

    def _bytes_cached(self) -> int:
        total = 0
        for blob in self.folder.parents[1].glob("blobs/*"):
            with suppress(OSError):  # a finished download is renamed
                total += blob.stat().st_size
        return total

    def file_names(self) -> list[str]:
        if not self.online:
            return super().file_names()
        return [file.rfilename for file in self.info.siblings or []]

    @cached_property
    def info(self) -> "ModelInfo":
        from huggingface_hub import model_info

        try:
            return model_info(self.name, revision=self.commit, timeout=HUB_TIMEOUT)
        except Exception as error:  # network errors are those of whichever HTTP library it uses
            raise hub_problem(error, self.name, self.commit) from None

    def file(self, name: str) -> Path | None:
        from huggingface_hub import hf_hub_download

        # Listed first, since mirrors differ in how they answer for a missing file.
        if self.online and not super().file(name) and name in self.file_names():
            try:
                hf_hub_download(self.name, name, revision=self.commit)
            except Exception as error:
                raise hub_problem(error, self.name, self.commit) from None
        return super().file(name)


def find_checkpoint(model: str, revision: str | None, workspace: Workspace) -> Checkpoint:
    """Resolve a folder or Hub name to exact weights, without loading or downloading them."""
    path = workspace.path_of(model)
    if not path.exists():
        if model.startswith((".", "/", "~")) or model.endswith("/") or model.count("/") > 1:
            raise ModelUnusable(f"there is no folder {path}. Correct the model's path.")
        return _on_hub(model, revision)
    if revision is not None:
        raise ModelUnusable(f"`revision` is for Hub models, and {path} is a folder. Remove it.")
    if not any((path / name).exists() for name in (CONFIG, ADAPTER_CONFIG)):
        raise ModelUnusable(
            f"{path} is not a folder with a {CONFIG}. Name the folder that `save_pretrained` wrote."
        )
    digest = fingerprint(path, workspace.cache)
    return FolderCheckpoint(f"checkpoint-{digest[:12]}", path, digest)


def _on_hub(name: str, revision: str | None) -> Checkpoint:
    import huggingface_hub as hub

    try:
        config = _download_config(name, revision)
    except Exception as error:  # network errors are those of whichever HTTP library it uses
        cached = None
        with suppress(ValueError):
            for file in (ADAPTER_CONFIG, CONFIG):
                found = hub.try_to_load_from_cache(name, file, revision=revision)
                cached = found if isinstance(found, str) else cached
        if not isinstance(cached, str):
            raise hub_problem(error, name, revision) from None
        if not hub.constants.HF_HUB_OFFLINE:
            log.warning("Using the cached copy of %s: %s", name, _reason(error))
        return HubCheckpoint(name, Path(cached).parent, online=False)
    return HubCheckpoint(name, Path(config).parent, online=True)


def _download_config(name: str, revision: str | None) -> str:
    """Download a Hub model's config.json, or else its adapter config. Returns the path."""
    import huggingface_hub as hub

    def download(file: str) -> str:
        # A download alone would keep trying an unreachable Hub for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, file, revision=revision), timeout=HUB_TIMEOUT)
        return hub.hf_hub_download(name, file, revision=revision)

    try:
        return download(CONFIG)
    except Exception as error:
        if _status(error) in (403, 404):
            with suppress(Exception):  # the first error says more
                return download(ADAPTER_CONFIG)
        raise


def hub_problem(error: Exception, name: str, revision: str | None) -> ModelUnusable:
    """An error from the Hub as a message with a remedy."""
    from huggingface_hub import errors

    log_in = "log in with `hf auth login` or set HF_TOKEN"
    if isinstance(error, errors.GatedRepoError):
        problem = f"{name} is gated. Ask for access on its Hub page, then {log_in}."
    elif isinstance(error, errors.RevisionNotFoundError):
        problem = f"{name} has no revision {revision!r}. Set `revision` to a branch, tag or commit."
    elif isinstance(error, errors.EntryNotFoundError) and _status(error) == 404:
        problem = f"{name} has no {CONFIG}. Name a model in the transformers format."
    elif isinstance(error, errors.HFValidationError) or _status(error) in (401, 403, 404):
        problem = (
            f"{name!r} is neither a folder nor a model that the Hugging Face Hub offers you. "
            f"Correct the name, or for a private model {log_in}."
        )
    elif isinstance(error, errors.OfflineModeIsEnabled):
        problem = f"{name} is not in the cache, and HF_HUB_OFFLINE is set. Unset it for one run."
    else:
        problem = (
            f"{name} is not in the cache and cannot be fetched: {_reason(error)}. Check the "
            "connection and HF_ENDPOINT, or set `model` to a folder that holds the checkpoint."
        )
    return ModelUnusable(problem)


def _reason(error: Exception) -> str:
    if status := _status(error):
        return f"the Hugging Face Hub answered HTTP {status}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written ({error.strerror})"
    return f"the Hugging Face Hub is unreachable ({type(error).__name__})"


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
