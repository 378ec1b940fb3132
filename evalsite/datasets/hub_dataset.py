"""Downloading a dataset from the Hugging Face Hub at one commit. A cached one needs no network."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalsite.core.hashing import digest
from evalsite.datasets.hub_layout import files_of_split
from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.util.cache import cache_folder
from evalsite.util.files import write_whole

TIMEOUT = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HubDataset:
    """One subset and split of a Hub dataset, pinned to a commit."""

    name: str
    commit: str
    subset: str | None
    split: str | None

    def files(self, *, download: bool) -> dict[str, Path]:
        """The split's local files by "dataset/file". A missing one raises unless `download`."""
        listing = self._listing(download)
        try:
            chosen = files_of_split(
                self.name, listing["sizes"], listing["configs"], self.subset, self.split
            )
        except (KeyError, TypeError, AttributeError):
            raise EvalsiteError(
                f"the `configs` in the card of {self.name} are malformed. Download the right "
                "file, and name it in `file`."
            ) from None
        size = sum(listing["sizes"][file] or 0 for file in chosen)
        limits.check_file_size(size, f"the split of {self.name}", limits.FILE_BYTES)
        return {f"{self.name}/{file}": self._file(file, download) for file in chosen}

    def _listing(self, download: bool) -> dict[str, Any]:
        """The commit's file sizes and configs, cached here since the Hub's cache lacks them."""
        kept = cache_folder() / "datasets" / f"{digest([self.name, self.commit])}.json"
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(kept.read_bytes()))
        self._check_allowed(download)
        from huggingface_hub import HfApi

        try:
            found = HfApi().dataset_info(
                self.name, revision=self.commit, files_metadata=True, timeout=TIMEOUT
            )
        except Exception as error:  # network errors are those of whichever HTTP library it uses
            raise self._problem(error) from None
        listing = {
            "sizes": {file.rfilename: file.size for file in found.siblings or []},
            "configs": (found.card_data and found.card_data.get("configs")) or [],
        }
        write_whole(kept, json.dumps(listing).encode())
        return listing

    def _file(self, file: str, download: bool) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        where: dict[str, Any] = {"repo_type": "dataset", "revision": self.commit}
        if isinstance(cached := try_to_load_from_cache(self.name, file, **where), str):
            return Path(cached)
        self._check_allowed(download)
        log.info("Downloading %s of %s", file, self.name)
        try:
            return Path(hf_hub_download(self.name, file, etag_timeout=TIMEOUT, **where))
        except Exception as error:
            raise self._problem(error) from None

    def _check_allowed(self, download: bool) -> None:
        if not download:
            raise EvalsiteError(
                f"the dataset {self.name} is not downloaded yet. Run `evalsite prepare`."
            )

    def _problem(self, error: BaseException) -> EvalsiteError:
        from huggingface_hub import errors

        if isinstance(error, errors.LocalEntryNotFoundError):
            error = error.__cause__ or error
        status = getattr(getattr(error, "response", None), "status_code", None)
        log_in = "log in with `hf auth login` or set HF_TOKEN"
        if isinstance(error, errors.GatedRepoError):
            problem = f"is gated. Ask for access on its Hub page, then {log_in}."
        elif isinstance(error, errors.RevisionNotFoundError):
            problem = f"has no commit {self.commit}. {how_to_find_a_commit(self.name)}."
        elif status in (401, 403, 404):
            problem = (
                "is not one that the Hugging Face Hub offers you. Correct the name, or for a "
                f"private one {log_in}."
            )
        elif isinstance(error, errors.OfflineModeIsEnabled):
            problem = "is not in the cache, and HF_HUB_OFFLINE is set. Unset it for one run."
        else:
            problem = (
                "is not in the cache and cannot be fetched "
                f"({f'HTTP {status}' if status else type(error).__name__}). Check the connection, "
                "HF_ENDPOINT and the disk, or download it elsewhere and name it in `file`."
            )
        return EvalsiteError(f"the dataset {self.name} {problem}")


def how_to_find_a_commit(dataset: str) -> str:
    return f"`hf datasets info {dataset} --expand sha` prints its newest"
