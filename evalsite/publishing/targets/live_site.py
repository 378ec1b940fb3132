"""Reading the published site over HTTP."""

import logging
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed
from evalsite.site.build.contents import CONTENTS, SiteContents
from evalsite.site.top.not_found import NOT_FOUND
from evalsite.version import __version__

_HEADERS = {"User-Agent": f"evalsite/{__version__}", "Cache-Control": "no-cache"}
_SECONDS = 30
_LARGEST_FILE = 256 * 2**20
_CONNECTIONS = 8
_FAILURES = (OSError, HTTPException, ValueError)

log = logging.getLogger(__name__)


class LiveSite:
    def __init__(self, url: str) -> None:
        self._url = url

    def contents(self) -> bytes | None:
        """The site's top contents.json, or None if no site has been published there yet."""
        try:
            content = self._fetch(CONTENTS)
        except _FAILURES as error:
            if isinstance(getattr(error, "reason", None), socket.gaierror):
                log.warning("the host of %s is unknown, so no site is looked for there.", self._url)
            elif not (isinstance(error, HTTPError) and error.code in (404, 410)):
                raise self._unreadable(CONTENTS, error) from None
            return None
        if SiteContents.parse(content):
            return content
        # An empty host may answer every path with its welcome page, and so may a login.
        raise self._unreadable(CONTENTS, "it is no record of an evalsite site")

    def not_found_page(self) -> bytes | None:
        """The site's 404.html, if it has one.

        Without one, Cloudflare Pages answers with index.html.
        """
        page = None
        with suppress(*_FAILURES):
            page = self._fetch(NOT_FOUND)
            return page if page != self._fetch("") else None
        return page

    def files(self, hashes: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        """Fetch each path in `hashes`, and raise unless its content has the given SHA-256."""

        def fetch(path: str) -> tuple[str, bytes]:
            try:
                content = self._fetch(path)
            except _FAILURES as error:
                raise self._unreadable(path, error) from None
            if sha256(content) != hashes[path]:
                raise self._unreadable(path, "it is not the file that the site lists")
            return path, content

        with ThreadPoolExecutor(_CONNECTIONS) as threads:
            yield from threads.map(fetch, hashes)

    def _fetch(self, path: str) -> bytes:
        request = Request(quote(self._url, safe="%/:[]@") + quote(path), headers=_HEADERS)
        with urlopen(request, timeout=_SECONDS) as response:
            return bytes(response.read(_LARGEST_FILE))

    def _unreadable(self, path: str, cause: object) -> CheckFailed:
        return CheckFailed(
            f"cannot read {self._url}{path}: {cause}. The command could delete releases there or "
            "undo takedowns, so nothing was frozen or sent. Publish again once it can be read, or "
            "copy the host's files to site/.build/sent/. If nothing is published there yet, or "
            "only ever from this folder, run `evalsite publish --offline`."
        )
