"""Downloading a benchmark's official data from a pinned address, and checking it at each use."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from evalsite.errors import EvalsiteError
from evalsite.util.cache import cache_folder
from evalsite.util.files import write_whole

DATA_VARIABLE = "EVALSITE_DATA"
TIMEOUT = 60
BLOB_ID_LENGTH = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Download:
    """One file of official data, pinned by its address and checksum."""

    path: str  # under EVALSITE_DATA, and under the cache
    url: str
    checksum: str  # a SHA-256 hash, or a git blob id
    mirrors: tuple[str, ...] = ()  # tried in turn when an address fails or has other bytes

    def find(self) -> Path | None:
        """The path of a local copy, if there is one. Its checksum is not verified."""
        copies = (self._supplied(), self._cached())
        return next((file for file in copies if file and file.is_file()), None)

    def read(self) -> bytes:
        """The verified content: from EVALSITE_DATA, else from the cache, else downloaded."""
        if not (file := self.find()):
            content = self._fetch()
            write_whole(self._cached(), content)
            return content
        content = file.read_bytes()
        if not (mismatch := self._mismatch(content)):
            return content
        remedy = "Delete it, and it will be downloaded again."
        if file == self._supplied():
            addresses = " or ".join([self.url, *self.mirrors])
            remedy = f"Replace it with {addresses}, or unset {DATA_VARIABLE}."
        raise EvalsiteError(f"{file} {mismatch}. {remedy}")

    def _supplied(self) -> Path | None:
        folder = os.environ.get(DATA_VARIABLE)
        if folder and not Path(folder).expanduser().is_dir():
            raise EvalsiteError(f"{DATA_VARIABLE} is {folder}, which is no folder. Correct it.")
        return Path(folder).expanduser() / self.path if folder else None

    def _cached(self) -> Path:
        return cache_folder() / "data" / self.path

    def _fetch(self) -> bytes:
        from http.client import HTTPException
        from urllib.request import urlopen

        problems = []
        for url in (self.url, *self.mirrors):
            log.info("Downloading %s", url)
            try:
                with urlopen(url, timeout=TIMEOUT) as response:
                    content: bytes = response.read()
            except (OSError, HTTPException) as error:
                problems.append(f"cannot download {url} ({getattr(error, 'reason', error)})")
                continue
            if not (mismatch := self._mismatch(content)):
                return content
            problems.append(f"{url} {mismatch}")
        raise EvalsiteError(
            f"{'; '.join(problems)}. Check the network, or try again later. Or put a copy at "
            f"{self.path} in a folder, and name that folder in {DATA_VARIABLE}."
        )

    def _mismatch(self, content: bytes) -> str | None:
        if len(self.checksum) == BLOB_ID_LENGTH:
            kind, found = "git blob id", hashlib.sha1(b"blob %d\0" % len(content) + content)
        else:
            kind, found = "SHA-256 hash", hashlib.sha256(content)
        if found.hexdigest() == self.checksum:
            return None
        return f"is not the official file: its {kind} is {found.hexdigest()}, not {self.checksum}"
