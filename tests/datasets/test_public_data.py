"""How the tests get their public data when there is no folder `shared`."""

import gzip
import re
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from evalsite.datasets.downloads import Download
from tests.support import needs
from tests.support.data import conversions, public_data
from tests.support.data.public_data import Downloader, Source
from tests.support.folders import contents_of
from tests.support.needs import REPOSITORY, shared


class Host:
    """Serves pinned files on loopback, and lists the paths that were requested."""

    def __init__(self, folder):
        self.folder, self.requested = folder, []
        requested = self.requested

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requested.append(self.path)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def pin(self, name, content):
        (self.folder / name).write_bytes(content)
        url = f"http://127.0.0.1:{self.server.server_port}/{name}"
        return Download(name, url, sha256(content).hexdigest())


@pytest.fixture
def host(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("host"))
    yield host
    host.server.shutdown()
    host.server.server_close()


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts afresh with the given sources, as a new run of the tests would, keeping the cache."""
    monkeypatch.setattr(needs, "SHARED", tmp_path / "shared")

    def with_sources(sources):
        downloader = Downloader(sources, tmp_path / "cache")
        monkeypatch.setattr(public_data, "downloader", lambda: downloader)

    return with_sources


def test_a_folder_is_downloaded_once_and_again_when_a_pin_changes(host, start):
    sources = {
        "set/a.txt": Source([host.pin("a", b"first")]),
        "set/deep/b.gz": Source([host.pin("b", b"second")], "gzipped"),
        "settings/c.txt": Source([host.pin("c", b"not asked for")]),
    }
    for _ in range(2):
        start(sources)
        files = contents_of(shared("set"))
        assert files.keys() == {"a.txt", "deep/b.gz"}
        assert (files["a.txt"], gzip.decompress(files["deep/b.gz"])) == (b"first", b"second")
        assert sorted(host.requested) == ["/a", "/b"]
    start(sources | {"set/a.txt": Source([host.pin("a", b"newer")])})
    assert shared("set/a.txt").read_bytes() == b"newer"
    with pytest.raises(LookupError, match="has no source"):
        shared("unlisted")


def test_the_shared_folder_comes_first(host, start):
    start({"a.txt": Source([host.pin("a", b"remote")])})
    needs.SHARED.mkdir()
    (needs.SHARED / "a.txt").write_bytes(b"local")
    assert (shared("a.txt").read_bytes(), host.requested) == (b"local", [])


@pytest.mark.parametrize(
    ("served", "reason"), [(None, "cannot download"), (b"altered", "is not the official file")]
)
def test_after_a_failed_download_tests_skip_without_trying_more(
    host, start, tmp_path, served, reason
):
    start({name: Source([host.pin(name, b"text")]) for name in ("kept", "bad", "later")})
    shared("kept")
    (host.folder / "bad").unlink()
    if served:
        (host.folder / "bad").write_bytes(served)
    for name in ("bad", "later"):
        with pytest.raises(pytest.skip.Exception, match=f"needs {name}, .*{reason}"):
            shared(name)
    assert shared("kept").read_bytes() == b"text"
    assert host.requested == ["/kept", "/bad"]
    assert not (tmp_path / "cache/bad").exists()


def test_every_path_that_a_test_reads_has_a_source_pinned_to_a_commit():
    sources = public_data.downloader().sources
    files = (REPOSITORY / "tests").rglob("*.py")
    # Of an f-string, only the part before its first field is known.
    pattern = r'\bshared\(f?"((?:data|published|recorded)[^"{]*)'
    paths = {path for file in files for path in re.findall(pattern, file.read_text("utf-8"))}
    assert "data" in paths
    assert [path for path in paths if not any(each.startswith(path) for each in sources)] == []
    for downloads, conversion in public_data.listed_sources().values():
        assert callable(getattr(conversions, conversion))
        assert all(re.search("/[0-9a-f]{40}/", download.url) for download in downloads)


def test_the_official_files_have_the_pinned_hashes_and_addresses(monkeypatch):
    folder = shared("data")
    monkeypatch.setenv("EVALSITE_DATA", str(folder))
    downloads = [download for (download,), _ in public_data.official_sources().values()]
    assert [each.path for each in downloads if not (folder / each.path).is_file()] == []
    assert all(download.read() for download in downloads)
    # A download proves its address. A supplied folder may record where its files came from.
    if (record := folder / "SOURCES.tsv").exists():
        rows = {line.split("\t")[0]: line for line in record.read_text("utf-8").splitlines()}
        for each in downloads:
            assert any(url in rows[each.path] for url in (each.url, *each.mirrors)), each.path
