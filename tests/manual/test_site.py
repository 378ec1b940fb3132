"""The manual builds as a site in strict mode, is self-contained, and can be searched."""

import json
import subprocess
import sys

import lxml.html
import pytest

from tests.support.needs import REPOSITORY

pytestmark = pytest.mark.xdist_group("manual")


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The built site. A broken link or anchor, or a page missing from the navigation, fails."""
    folder = tmp_path_factory.mktemp("manual")
    config = REPOSITORY / "docs/mkdocs/mkdocs.yml"
    command = [sys.executable, "-m", "mkdocs", "build", "-f", config, "-d", folder]
    built = subprocess.run(command, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


def test_no_page_loads_anything_from_another_host(manual):
    loaded = {
        address
        for page in manual.rglob("*.html")
        for address in lxml.html.parse(page).xpath("//@src | //link/@href")
    }
    assert loaded and [address for address in loaded if "//" in address] == []


def test_the_terms_that_readers_search_for_are_in_a_heading(manual):
    index = json.loads((manual / "search/search_index.json").read_text(encoding="utf-8"))
    headings = " | ".join(section["title"].lower() for section in index["docs"])
    terms = ["system prompt", "few-shot", "dataset", "tool call", "rate limit", "truncated"]
    terms += ["context window", "confidence interval"]
    assert [term for term in terms if term not in headings] == []
