"""The build cache: what counts as a hit, and that a build needs none."""

import pytest

from evalsite.site import cache as caching
from evalsite.site.cache import BuildCache


def test_an_entry_is_made_once_for_each_version_of_the_code(tmp_path):
    made = iter([b"first\nsecond", b"third"])
    found = [BuildCache(tmp_path, code).get("entry", made.__next__) for code in "aab"]
    assert found == [b"first\nsecond", b"first\nsecond", b"third"]


@pytest.mark.parametrize("length", [0, 10, -1])
def test_a_truncated_entry_is_a_miss(tmp_path, length):
    cache = BuildCache(tmp_path, "code")
    cache.save("entry", {"size": 1})
    assert cache.load("entry", dict[str, int]) == {"size": 1}
    (tmp_path / "entry").write_bytes((tmp_path / "entry").read_bytes()[:length])
    assert cache.load("entry", dict[str, int]) is None


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    assert BuildCache(tmp_path / "file", "code").get("entry", lambda: b"made") == b"made"


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("site/markup/render.py", [True, True, True]),
        ("site/templates/shared/_tables.html", [False, True, True]),
        ("stats/paired.py", [False, False, True]),
    ],
)
def test_an_edit_changes_the_hashes_that_cover_its_file(monkeypatch, file, changed):
    hashes = (caching.markup_hash, caching.renderer_hash, caching.package_hash)
    before, sources = [each() for each in hashes], caching._source_hashes()
    monkeypatch.setattr(caching, "_source_hashes", lambda: sources | {file: sources[file][::-1]})
    assert [each.__wrapped__() != old for each, old in zip(hashes, before, strict=True)] == changed
