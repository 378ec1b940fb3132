"""Reading an untrusted site from a folder or over HTTP, with limits on paths, size and time."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import aiohttp
from yarl import URL

from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.util.files import files_in

LARGEST_FILE = 256 * 2**20
_SECONDS_PER_FILE = 120
_MOST_REDIRECTS = 5
_CONNECTIONS = 8
_FILES_AT_ONCE = 64
_ABSENT = (403, 404, 410)  # S3 answers 403 for a key that it lacks
_REDIRECTS = (301, 302, 303, 307, 308)


class SiteSource(ABC):
    """A folder of a site, on disk or on the web. A file that it lacks reads as None."""

    def read(self, path: str) -> bytes | None:
        return dict(self.read_each([path]))[path]

    def read_each(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        checked = [_inside(path) for path in dict.fromkeys(paths)]
        for start in range(0, len(checked), _FILES_AT_ONCE):
            batch = checked[start : start + _FILES_AT_ONCE]
            yield from zip(batch, self._read(batch), strict=True)

    def listing(self) -> list[str]:
        """The paths of all files in the folder. Empty if they cannot be listed, as over HTTP."""
        return []

    @abstractmethod
    def within(self, folder: str) -> "SiteSource": ...

    @abstractmethod
    def parent(self) -> "SiteSource": ...

    @abstractmethod
    def _read(self, paths: Sequence[str]) -> list[bytes | None]: ...


@dataclass(frozen=True)
class Folder(SiteSource):
    path: Path  # resolved

    def listing(self) -> list[str]:
        return files_in(self.path)

    def within(self, folder: str) -> "Folder":
        return Folder(self._resolved(_inside(folder)))

    def parent(self) -> "Folder":
        return Folder(self.path.parent)

    def _read(self, paths: Sequence[str]) -> list[bytes | None]:
        try:
            return [self._content(self._resolved(path)) for path in paths]
        except (OSError, RuntimeError) as error:  # the latter for a loop of links
            raise EvalsiteError(
                f"cannot read the site: {error}. Verify a copy whose files can all be read."
            ) from error

    def _resolved(self, path: str) -> Path:
        if not (file := (self.path / path).resolve()).is_relative_to(self.path):
            raise EvalsiteError(
                f"{self.path / path} is a link that leads out of its folder, so it is not read. "
                "Verify a copy that holds the files themselves."
            )
        return file

    def _content(self, file: Path) -> bytes | None:
        if not file.is_file():
            return None
        if file.stat().st_size > LARGEST_FILE:
            raise too_large(file)
        return file.read_bytes()


@dataclass(frozen=True)
class Address(SiteSource):
    """A site read over HTTP. Each file is fetched once, so every check sees the same bytes."""

    url: URL  # ends in a slash
    copies: Path  # a folder for what has been fetched

    def within(self, folder: str) -> "Address":
        return Address(self._of(f"{_inside(folder)}/"), self.copies)

    def parent(self) -> "Address":
        return Address(self.url.join(URL("../")), self.copies)

    def _of(self, path: str) -> URL:
        return URL(f"{self.url}{quote(path)}", encoded=True)

    def _read(self, paths: Sequence[str]) -> list[bytes | None]:
        copies = {url: self.copies / digest(str(url)) for url in map(self._of, paths)}
        new = [url for url, copy in copies.items() if not copy.exists()]
        for url, content in zip(new, asyncio.run(_fetch_all(new)), strict=True):
            if content is not None:
                copies[url].write_bytes(content)
        return [copy.read_bytes() if copy.exists() else None for copy in copies.values()]


def source_at(place: str, directory: Path, scratch: Path) -> SiteSource:
    """Open the site at `place`, a URL or a path from `directory`. Downloads go to `scratch`."""
    if not place.lower().startswith(("http://", "https://")):
        if not (folder := directory / place).is_dir():
            raise EvalsiteError(
                f"{place} is no folder. Give a site's folder, or its address with https:// first."
            )
        return Folder(folder.resolve())
    try:
        url = URL(place)
        path = url.raw_path.removesuffix("index.html").rstrip("/")
        return Address(url.origin().with_path(f"{path}/", encoded=True), scratch)
    except ValueError as error:
        raise EvalsiteError(f"{place} is no address: {error}. Check its spelling.") from error


def too_large(file: object) -> EvalsiteError:
    return EvalsiteError(
        f"{file} holds more than {LARGEST_FILE // 2**20} MB, which `verify` does not read. "
        "Check that this is the site that you meant."
    )


def is_inside(path: str) -> bool:
    return not {"", ".", ".."} & set(path.split("/")) and "\\" not in path and path.isprintable()


def _inside(path: str) -> str:
    if not is_inside(path):
        raise EvalsiteError(
            f"the site names the path {path!r}, which is not within it. evalsite writes no such "
            "path, so tell the site's maintainers."
        )
    return path


async def _fetch_all(urls: Sequence[URL]) -> list[bytes | None]:
    turns = asyncio.Semaphore(_CONNECTIONS)

    async def fetch(url: URL) -> bytes | None:
        try:
            async with turns, asyncio.timeout(_SECONDS_PER_FILE):
                return await _fetch(session, url)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = str(error) or f"it took more than {_SECONDS_PER_FILE} seconds"
            raise EvalsiteError(
                f"cannot fetch {url}: {cause}. Check the address, and try again."
            ) from error

    async with aiohttp.ClientSession(trust_env=True) as session:
        return await asyncio.gather(*map(fetch, urls))


async def _fetch(session: aiohttp.ClientSession, url: URL) -> bytes | None:
    for _ in range(_MOST_REDIRECTS + 1):
        async with session.get(url, allow_redirects=False) as response:
            if response.status in _REDIRECTS:
                url = _redirected(url, response.headers.get("Location", ""))
                continue
            # Some hosts give their page for missing files that status even at its own address.
            is_404_page = response.status == 404 and url.name in ("404.html", "404")
            if response.status in _ABSENT and not is_404_page:
                return None
            if not is_404_page:
                response.raise_for_status()
            content = bytearray()
            async for chunk in response.content.iter_chunked(2**16):
                content += chunk
                if len(content) > LARGEST_FILE:
                    raise too_large(url)
            return bytes(content)
    raise ValueError(f"it redirects more than {_MOST_REDIRECTS} times")


def _redirected(url: URL, location: str) -> URL:
    target = url.join(URL(location))
    if target.origin() not in (url.origin(), url.origin().with_scheme("https")):
        raise EvalsiteError(
            f"{url} redirects to another host, which `verify` does not follow: {target}. "
            "If the site has moved there, give its new address."
        )
    return target
