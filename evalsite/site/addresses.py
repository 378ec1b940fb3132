"""The addresses of a release's pages, relative to a language's folder. They never change."""

from evalsite.util.text import slug

PAGE_FILE = "index.html"  # every page is a folder that holds this file


def model_page(model: str) -> str:
    return f"models/{slug(model)}/"


def dimension_page(dimension: str | None) -> str:
    """The address of a dimension's page, or for None the page of benchmarks without one."""
    return "benchmarks/" if dimension is None else f"dimensions/{slug(dimension)}/"


def transcripts_page(benchmark: str) -> str:
    """The address of a benchmark's page of example transcripts, the answer browser's parent."""
    return f"transcripts/{slug(benchmark)}/"
