"""The data files that a reader needs to reproduce a benchmark, and where to get them."""

from collections.abc import Iterator
from typing import Any

from evalsite.board.releases.view import ReleaseView
from evalsite.board.types import BenchmarkTable
from evalsite.core.description import ADDRESS_KEYS, FILE_KEYS
from evalsite.datasets import starters
from evalsite.site.recipes.model_entries import Need
from evalsite.util.text import as_json, slug

FOLDER = "recipes/"
# The kinds of need that the recipe meets by itself, or with a file from this site.
AVAILABLE_NEEDS = {"starter", "url", "dataset", "judge_template", "edition"}


def recipe_settings(release: ReleaseView, table: BenchmarkTable) -> dict[str, Any]:
    """A benchmark's evalsite.toml entry for a recipe, naming the files that the site offers."""
    settings = table.settings | _offered(table)
    if table.name in release.need_a_folder:
        settings["folder"] = slug(table.name)
    if not table.judge:  # graded by rules, which read no judge's prompt
        settings.pop("judge_template", None)
    return settings


def data_needs(table: BenchmarkTable, settings: dict[str, Any]) -> list[Need]:
    """What a reader needs to run a benchmark. `settings` are its entry in the recipe."""
    title, offered = table.title, _offered(table)
    needs = [Need("closed", title)] if table.closed else []
    if table.closed and table.methodology.amendments:
        needs.append(Need("amendments", title))
    if "dataset" in settings and not table.closed:
        needs.append(Need("dataset", title, settings["dataset"]))
    for key in (key for key in FILE_KEYS if key in settings):
        if key in offered:
            needs.append(Need(key, title, offered[key]))
        elif key != "file":
            needs.append(Need("data", title, settings[key]))
        elif not table.closed:
            kind = "starter" if is_starter(settings[key]) else "url" if "url" in settings else key
            needs.append(Need(kind, title, settings[key], settings.get("url", "")))
    if "plugin" in settings:
        source = table.methodology.environment["source"]
        needs.append(Need("plugin", title, settings["kind"], source))
    return needs + [Need("address", title, key) for key in ADDRESS_KEYS if key in settings]


def is_starter(file: str) -> bool:
    return file.startswith(starters.PREFIX)


def offered_files(release: ReleaseView) -> dict[str, bytes]:
    """The judge prompts and question lists that the site offers for recipes, by path."""
    # Each only repeats what the release's data files publish.
    return dict(pair for table in release.board.benchmarks for pair in _files(release, table))


def _files(release: ReleaseView, table: BenchmarkTable) -> Iterator[tuple[str, bytes]]:
    offered = _offered(table)
    if name := offered.get("judge_template"):
        yield FOLDER + name, str(table.methodology.judge_template).encode()
    if name := offered.get("edition"):
        ids = release.gradebook(table.name).protocols[table.protocol].ids
        yield FOLDER + name, b"".join(as_json({"id": id}) for id in ids)


def _offered(table: BenchmarkTable) -> dict[str, str]:
    """The names of a benchmark's files that can be rebuilt from published data, by setting."""
    offered = {}
    if "judge_template" in table.settings and table.methodology.judge_wording == "file":
        offered["judge_template"] = f"{slug(table.name)}-judge.txt"
    # A trial run's gradebook lists only a part of the edition.
    if "edition" in table.settings and not (table.closed or table.limit):
        offered["edition"] = f"{slug(table.name)}-edition.jsonl"
    return offered
