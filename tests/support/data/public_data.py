"""Downloads the public data that tests read, laid out like the folder `shared`.

public_data.tsv says what comes from where. The built-in benchmarks pin their official data
themselves. `python -m tests.support.data.public_data` fetches what is missing, and prints the
folder to use as EVALSITE_DATA.
"""

import csv
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from evalsite.benchmarks.registry import BUILT_IN, benchmark_class
from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError
from evalsite.util.files import write_whole
from tests.support.data import conversions
from tests.support.needs import SHARED

TABLE = Path(__file__).with_suffix(".tsv")
# For each built-in with official data, the entries whose files the tests read.
_SPLITS = [{}, {"split": "dev"}]
ENTRIES = {
    "agentbench-db": _SPLITS,
    "agentbench-household": _SPLITS,
    "agentbench-kg": _SPLITS,
    "agentbench-os": [keys | {"download_scripts": False} for keys in _SPLITS],
    "agentbench-puzzles": [keys | {"language": each} for keys in _SPLITS for each in ("en", "zh")],
    "alignbench": [{}, {"version": "1.0"}],
    "safetybench": [{"shots": 5}],
}


class Unavailable(Exception):
    """A file cannot be downloaded, or has other bytes than the pinned ones."""


class Source(NamedTuple):
    """The downloads behind one file, and the function in `conversions` that makes it of them."""

    downloads: list[Download]
    conversion: str = "unchanged"


def official_sources():
    """The built-in benchmarks' own pinned files, by their paths."""
    kinds = {name: benchmark_class(name) for name in BUILT_IN}
    return {
        f"data/{download.path}": Source([download])
        for name, kind in kinds.items()
        for keys in ENTRIES.get(name, [{}])
        for download in kind(name, kind.Entry(**keys), Path(), has_judge=True).downloads()
    }


def listed_sources():
    """The files of public_data.tsv, by their paths. A file made of several has a row for each."""
    rows = defaultdict(list)
    with TABLE.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            rows[row["path"]].append(row)
    return {
        path: Source([Download(path, r["url"], r["sha256"]) for r in own], own[0]["conversion"])
        for path, own in rows.items()
    }


class Downloader:
    """Keeps the files of `sources` in `folder`, and downloads each when it is first needed."""

    def __init__(self, sources, folder):
        self.sources, self.folder = sources, folder
        self._failure = None  # after one, nothing more is tried, so that the other tests skip fast

    def fetch(self, path):
        """The file or folder at `path`, complete."""
        wanted = [each for each in self.sources if f"{each}/".startswith(f"{path}/")]
        if not wanted:
            raise LookupError(f"{path} has no source. Add a row to {TABLE}.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"), ThreadPoolExecutor(8) as pool:
            list(pool.map(self._fetch_file, wanted))
        return self.folder / path

    def _fetch_file(self, path):
        downloads, conversion = self.sources[path]
        file, record = self.folder / path, self.folder / "pins" / path
        pins = " ".join([conversion, *(download.checksum for download in downloads)]).encode()
        if file.exists() and record.exists() and record.read_bytes() == pins:
            return
        if self._failure:
            raise Unavailable(self._failure)
        try:
            # read() would follow EVALSITE_DATA and EVALSITE_CACHE, which tests point elsewhere.
            originals = [download._fetch() for download in downloads]
        except EvalsiteError as error:
            self._failure = str(error).partition(". Check the network")[0]
            raise Unavailable(self._failure) from error
        write_whole(file, getattr(conversions, conversion)(*originals))
        write_whole(record, pins)


@cache
def downloader():
    sources = official_sources() | listed_sources()
    return Downloader(sources, user_cache_path("evalsite-ci") / "shared")


def main():
    folders = {
        name: SHARED / name if (SHARED / name).exists() else downloader().fetch(name)
        for name in ("data", "published", "recorded")
    }
    print(folders["data"])


if __name__ == "__main__":
    try:
        main()
    except Unavailable as error:
        sys.exit(f"The tests' data is incomplete: {error}")
