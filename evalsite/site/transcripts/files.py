"""The site's gzipped transcript files. They are named by content hash, so releases share them."""

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from evalsite.board.releases.view import ReleaseView
from evalsite.core.hashing import sha256
from evalsite.site.build.public_folder import PublicFolder
from evalsite.site.cache import BuildCache, markup_hash
from evalsite.site.transcripts.packing import WORKERS, Packer
from evalsite.util.files import file_hash

FOLDER = "transcripts"
_FILES_AHEAD = 8

# By key (a hash of its inputs), the function that makes each file's JSON, as yet without HTML.
TranscriptFiles = Mapping[str, Callable[[], bytes]]


def transcript_paths(releases: Iterable[ReleaseView]) -> list[str]:
    """The paths, from the site's top, of these releases' transcript files, grouped by result."""
    results = (names for e in releases for by in e.transcripts.values() for names in by.values())
    return list(dict.fromkeys(transcript_path(name) for names in results for name in names))


class _MadeFile(NamedTuple):
    """What the build cache keeps of a transcript file, so that it need not be made again."""

    name: str
    size: int


class _FileOnDisk(NamedTuple):
    place: Path
    hash: str


class Transcripts:
    """Makes transcript files on demand, unless the site has them, and then installs them.

    A file's name is its content's hash, which is known only once it is made. Until then a release
    refers to it by a key, the hash of its inputs, and every `paths` argument is made of such keys.
    """

    def __init__(self, contents: TranscriptFiles, public: PublicFolder, scratch: Path) -> None:
        self._json = {transcript_path(name): read for name, read in contents.items()}
        self._public = public
        self._recorded = public.contents().files
        self._scratch = scratch / FOLDER
        self._packer = Packer()
        self._found: dict[str, _FileOnDisk] = {}
        self._cache = BuildCache.in_scratch(scratch, markup_hash())
        self._made = self._cache.load("transcripts", dict[str, _MadeFile]) or {}
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(parents=True)

    def sizes(self, paths: Sequence[str]) -> Iterator[int]:
        """Yield each file's size in bytes. Files are made lazily, only a few ahead."""
        unknown = dict.fromkeys(path for path in paths if path not in self._made)
        making = self._files(list(unknown))
        for path in paths:
            if path in unknown:
                next(making)
            yield self._made[path].size

    def named(self, release: ReleaseView) -> ReleaseView:
        """A copy of the release that refers to transcript files by content hash, not input hash."""
        list(self._files([p for p in transcript_paths([release]) if p not in self._made]))
        transcripts = {
            benchmark: {
                model: [self._made[transcript_path(key)].name for key in keys]
                for model, keys in by_model.items()
            }
            for benchmark, by_model in release.transcripts.items()
        }
        return release.model_copy(update={"transcripts": transcripts})

    def hashes(self, paths: Sequence[str]) -> dict[str, str]:
        """The SHA-256 of each of these files, by the path that it has on the site."""
        files = zip(paths, self._files(paths), strict=True)
        return {self._on_site(path): file.hash for path, file in files}

    def install(self, on_site: Iterable[str]) -> None:
        """Move new transcript files into the site. `on_site` are paths that `hashes` returned."""
        self._packer.close()
        places = {self._on_site(path): file.place for path, file in self._found.items()}
        for path in on_site:
            if places[path].parent == self._scratch:
                self._public.move_in(path, places[path])
        shutil.rmtree(self._scratch)
        self._cache.save("transcripts", {p: f for p, f in self._made.items() if p in self._json})

    def _on_site(self, path: str) -> str:
        return transcript_path(self._made[path].name)

    def _files(self, paths: Sequence[str]) -> Iterator[_FileOnDisk]:
        """Yield the transcript files in order, packed in threads while the database is read."""
        waiting: deque[Future[_FileOnDisk]] = deque()
        with ThreadPoolExecutor(WORKERS) as threads:
            for path in paths:
                if self._is_at_hand(path):
                    waiting.append(Future())
                    waiting[-1].set_result(self._found[path])
                else:
                    waiting.append(threads.submit(self._write, path, self._json[path]()))
                if len(waiting) > _FILES_AHEAD:
                    yield waiting.popleft().result()
            yield from (each.result() for each in waiting)

    def _is_at_hand(self, path: str) -> bool:
        if path not in self._found:
            if path not in self._made or self._on_site(path) not in self._recorded:
                return False
            file = self._public.path / self._on_site(path)
            if (sha := file_hash(file)) != self._recorded[self._on_site(path)]:
                return False
            self._found[path] = _FileOnDisk(file, sha)
        return True

    def _write(self, path: str, content: bytes) -> _FileOnDisk:
        place = self._scratch / Path(path).name
        name, packed_hash = self._packer.pack(content, place)
        self._made[path] = _MadeFile(name, place.stat().st_size)
        file = self._found[path] = _FileOnDisk(place, packed_hash)
        return file


def content_name(content: bytes) -> str:
    """The name of the transcript file that holds this JSON."""
    return sha256(content)


def transcript_path(name: str) -> str:
    return f"{FOLDER}/{name}.json.gz"
