"""The references say what the source says."""

import re

import pytest

from tests.manual.markdown import pages
from tests.manual.references import PAGES, brought_up_to_date
from tests.support.needs import REPOSITORY


@pytest.mark.parametrize("page", PAGES)
def test_the_generated_parts_are_up_to_date(page):
    committed = (REPOSITORY / page).read_text(encoding="utf-8")
    assert committed == brought_up_to_date(page), "run `make docs`"


def test_the_environment_variables_are_those_of_the_source():
    files = [file for name in ("evalsite", "runners") for file in (REPOSITORY / name).rglob("*.py")]
    read = {name for f in files for name in re.findall(rb'"(EVALSITE_[A-Z_]+)"', f.read_bytes())}
    spans = pages()["docs/reference/configuration.md"].code_spans
    assert {span.encode() for span in spans if span.startswith("EVALSITE_")} == read
