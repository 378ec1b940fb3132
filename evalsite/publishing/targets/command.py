"""Publishing with a command of the user's, such as rsync.

Such a command mirrors a folder to the host, and cannot say what the host has. That is known from a
copy of what was last sent, and from the live site.
"""

import logging
import os
import shutil
import socket
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from evalsite.core.hashing import sha256
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.publishing.targets.directory import Directory
from evalsite.publishing.targets.target import NOTHING_IS_LOST, Delivery, Target
from evalsite.site.build.contents import CONTENTS, ReleaseContents, SiteContents
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.root.not_found import NOT_FOUND
from evalsite.util.files import file_hash, files_in, write_whole
from evalsite.version import __version__

SENT, FORMER = "sent", "former-site"  # folders in site/.build
_FOLDER = "{folder}"
_STANDARD_ERROR = 2
_HEADERS = {"User-Agent": f"evalsite/{__version__}", "Cache-Control": "no-cache"}
_SECONDS = 30
_LARGEST_FILE = 256 * 2**20
_CONNECTIONS = 8
_FAILURES = (OSError, HTTPException, ValueError)

log = logging.getLogger(__name__)


class Command(Target):
    forgets = True
    may_rewrite_html = True

    def __init__(self, root: Path, command: Sequence[str], scratch: Path, url: str | None) -> None:
        program, *self._arguments = command
        self.name = f"the command {program}"  # Its arguments may hold a login.
        self._root = root
        is_path = Path(program).name != program
        found = shutil.which(str(root / Path(program).expanduser()) if is_path else program)
        if not found:
            raise EvalsiteError(
                f"[publish]: there is no program {program!r} to run. Install it, make it "
                "executable, or give its path from the board's folder."
            )
        self._program = Path(found).absolute()
        self._sent, self._fetched = scratch / SENT, scratch / "fetched"
        shutil.rmtree(self._fetched, ignore_errors=True)
        self._copy = Directory(self._sent)
        self._live = LiveSite(url) if url else None
        self._hashes: dict[str, str] = {}  # of the host's files, by path
        self._list_files()
        self.files = self._hashes.keys()
        if not self.files and (former := scratch / FORMER).exists():
            raise CheckFailed(
                f"{former} is an earlier build with releases that results.db lacks, and the "
                f"command would delete them from the host. If the host has them, rename that "
                f"folder to {SENT}, or set `url` under [site]. Otherwise delete it."
            )

    def read(self, path: str) -> bytes:
        return self._local([path])[path].read_bytes()

    def read_each(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        return ((path, file.read_bytes()) for path, file in self._local(paths).items())

    def prepare(self, delivery: Delivery) -> None:
        if not (self.files or self._live):
            log.warning(
                "the host is taken to be empty, since this folder has sent nothing and reads no "
                "`url`. Other releases there would be deleted, and takedowns undone. To make sure, "
                "set `url` under [site], or copy the host's files to site/.build/sent/."
            )
        self._local(delivery.kept)

    def upload(self, delivery: Delivery) -> bool:
        # The copy comes first, since a command that fails may have sent a part.
        files = self._local(delivery.kept) | delivery.files
        removals = [path for path in self._copy.files if path not in files]
        self._copy.upload(replace(delivery, files=files, removals=removals))
        shutil.rmtree(self._fetched, ignore_errors=True)
        is_as_built = files == {path: delivery.folder / path for path in files_in(delivery.folder)}
        self._run(str((delivery.folder if is_as_built else self._sent).absolute()))
        return True

    def _list_files(self) -> None:
        """Find the host's files and their hashes, from the live site and the copy last sent."""
        copied = self._copy.read(CONTENTS) if CONTENTS in self._copy.files else None
        live = self._live.contents() if self._live else None
        if live:
            write_whole(self._fetched / CONTENTS, live)
        if live or copied:
            self._hashes[CONTENTS] = file_hash((self._fetched if live else self._sent) / CONTENTS)
        records = [record for each in (live, copied) if (record := SiteContents.parse(each))]
        for record in records:
            if record is records[0]:
                self._hashes |= record.files
            there = {path.split("/")[0] for path in self._hashes}
            added = {f"{n}/{CONTENTS}": sha for n, sha in record.releases.items() if n not in there}
            self._hashes |= added
            for path, content in self.read_each(added):
                if listed := ReleaseContents.parse(content):
                    folder = path.removesuffix(CONTENTS)
                    self._hashes |= {folder + file: sha for file, sha in listed.files.items()}
                    shared = record.files.keys() & listed.transcripts
                    self._hashes |= {file: record.files[file] for file in shared}
        for path in PublicFolder(self._sent).foreign_files():
            self._hashes.setdefault(path, file_hash(self._sent / path))
        if self._live and NOT_FOUND not in self._hashes and (page := self._live.not_found_page()):
            write_whole(self._fetched / NOT_FOUND, page)
            self._hashes[NOT_FOUND] = file_hash(self._fetched / NOT_FOUND)

    def _local(self, paths: Collection[str]) -> dict[str, Path]:
        """Map paths on the host to local files, fetching those that the last sent copy lacks."""
        found, lacking = {}, {}
        for path in paths:
            if {"", ".", ".."} & set(path.split("/")) or "\\" in path or Path(path).drive:
                raise CheckFailed(
                    f"the published site lists the path {path!r}, which is not within it. Check "
                    "that `url` under [site] is this board's address."
                )
            is_copied = file_hash(self._sent / path) == self._hashes[path]
            found[path] = (self._sent if is_copied else self._fetched) / path
            if not found[path].is_file():
                lacking[path] = self._hashes[path]
        if lacking and not self._live:
            raise CheckFailed(
                f"{self._sent / next(iter(lacking))} is not as it was sent, so its release cannot "
                "be kept on the host. Restore that folder from the host, or set `url` under [site]."
            )
        for path, content in self._live.files(lacking) if self._live else ():
            write_whole(found[path], content)
        return found

    def _run(self, folder: str) -> None:
        arguments = [argument.replace(_FOLDER, folder) for argument in self._arguments]
        if not any(_FOLDER in argument for argument in self._arguments):
            arguments.append(folder)
        try:
            status = subprocess.call(
                [self._program, *arguments],
                cwd=self._root,
                stdin=None if os.isatty(0) else subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
            )
        except OSError as error:
            raise CheckFailed(
                f"{self.name} could not start: {error.strerror}.\n{NOTHING_IS_LOST}"
            ) from None
        if status:
            raise CheckFailed(f"{self.name} ended with status {status}.\n{NOTHING_IS_LOST}")


class LiveSite:
    """Reads the published site over HTTP."""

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
        """The site's 404.html, if any. Without one, Cloudflare Pages answers with index.html."""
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
