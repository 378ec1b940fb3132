import hashlib
import subprocess
import threading
from dataclasses import replace

import pytest

from evalsite.datasets.downloads import Download
from evalsite.errors import EvalsiteError
from evalsite.publishing.build.serve import preview_server
from tests.support.needs import program

CONTENT = b"question,answer\n"


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """The official file, and a download of it from a server on loopback."""
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("EVALSITE_DATA", raising=False)
    file = tmp_path / "q.csv"
    file.write_bytes(CONTENT)
    with preview_server(tmp_path, 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/q.csv"
        yield file, Download("set/q.csv", url, hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_data_is_downloaded_once_and_checked_at_each_use(origin):
    file, download = origin
    assert download.read() == CONTENT
    file.unlink()
    assert download.read() == CONTENT
    download.find().write_bytes(b"damaged")
    with pytest.raises(EvalsiteError, match="Delete it"):
        download.read()


def test_other_content_is_refused_and_not_kept(origin):
    file, download = origin
    file.write_bytes(b"<html>Sign in to the network</html>")
    with pytest.raises(EvalsiteError, match="not the official file"):
        download.read()
    assert download.find() is None


def test_a_failed_download_says_how_to_supply_the_file(origin):
    file, download = origin
    file.unlink()
    with pytest.raises(EvalsiteError, match=r"cannot download .*set/q\.csv.*EVALSITE_DATA"):
        download.read()


def test_the_data_folder_is_never_written_to(origin, tmp_path, monkeypatch):
    supplied = tmp_path / "supplied"
    supplied.mkdir()
    monkeypatch.setenv("EVALSITE_DATA", str(supplied))
    assert origin[1].read() == CONTENT
    assert list(supplied.iterdir()) == []


def test_a_git_blob_id_checks_a_file_as_git_computes_it(origin):
    file, download = origin
    blob_id = subprocess.check_output([program("git"), "hash-object", file], text=True).strip()
    download = replace(download, checksum=blob_id)
    assert download.read() == CONTENT
    download.find().write_bytes(CONTENT.upper())
    with pytest.raises(EvalsiteError, match=f"its git blob id is [0-9a-f]{{40}}, not {blob_id}"):
        download.read()


def test_mirrors_stand_in_for_an_address_that_fails_or_has_other_bytes(origin):
    file, download = origin
    file.with_name("crlf.csv").write_bytes(CONTENT.replace(b"\n", b"\r\n"))
    gone, other = (download.url.replace("q.csv", name) for name in ("gone.csv", "crlf.csv"))
    with pytest.raises(EvalsiteError, match=r"download \S+gone\.csv .*crlf\.csv is not the offic"):
        replace(download, url=gone, mirrors=(other,)).read()
    assert download.find() is None
    assert replace(download, url=gone, mirrors=(other, download.url, gone)).read() == CONTENT
    assert download.find().read_bytes() == CONTENT
