"""The folder `latest/`: a redirect to each page of the newest release, and a copy of its data."""

import json
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from evalsite.board.releases.history import CHANGES_FILE, Changes
from evalsite.board.types import BOARD_FILE
from evalsite.config.schema import SiteSettings
from evalsite.core.hashing import digest
from evalsite.site.addresses import PAGE_FILE, model_page, transcripts_page
from evalsite.site.build.contents import CONTENTS, ReleaseContents
from evalsite.site.build.page_inputs import PAGE_INPUTS, VIEW
from evalsite.site.pages.notices import NOTICES_FILE
from evalsite.site.root.release_summary import ReleaseSummary
from evalsite.site.templating import Templates

LATEST = "latest/"

FileReader = Callable[[Collection[str]], Mapping[str, bytes]]


@dataclass(frozen=True)
class NewestRelease:
    """The rendered release that `latest/` points to. `read` takes paths within its folder."""

    contents: ReleaseContents
    read: FileReader

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        contents = ReleaseContents.model_validate_json((folder / CONTENTS).read_bytes())
        return cls(contents, lambda paths: {path: (folder / path).read_bytes() for path in paths})

    def private_digests(
        self, models: Iterable[str], is_private_benchmark: Callable[[str], bool]
    ) -> list[str]:
        """Hashed names of this release's private benchmarks, and models or judges in `models`."""
        tables = self._board["benchmarks"]
        judges = {table.get("judge") for table in tables}
        named = judges.union(self._former_ids, *self._former_ids.values())
        benchmarks = filter(is_private_benchmark, (table["name"] for table in tables))
        digests = [*map(digest, named.intersection(models)), *map(_benchmark_digest, benchmarks)]
        return sorted(digests)

    def pages(self, folder: str, private: Container[str]) -> dict[str, str]:
        """Map `latest/` addresses to pages in a language's `folder`, omitting `private` ones."""
        assert self.contents.summary
        others = tuple(set(self.contents.summary.folders.values()) - {folder, ""})
        files = (path for path in self.contents.files if not path.startswith(others))
        paths = (path.removeprefix(folder) for path in files if path.startswith(folder))
        pages = [
            path.removesuffix(PAGE_FILE) for path in paths if f"/{path}".endswith(f"/{PAGE_FILE}")
        ]
        hidden = tuple(self._private_pages(private))
        found = {model_page(old): model_page(id) for old, id in self.renames(private).items()}
        found |= {page: page for page in pages}
        return {address: page for address, page in found.items() if not page.startswith(hidden)}

    def renames(self, private: Container[str]) -> dict[str, str]:
        """Current model ids by former id, omitting reused ids and models hashed in `private`."""
        return {
            old: id
            for id, former in self._former_ids.items()
            for old in former
            if old not in self._former_ids and not self._is_private(id, private)
        }

    def data(self, private: Collection[str]) -> Mapping[str, bytes]:
        """The release's data files to copy to `latest/`; none if they hold something taken down."""
        shown = self._json(PAGE_INPUTS)[VIEW]
        if private or shown.get("closed_since"):
            return {}
        # Not its manifest, by which `publish` tells that a folder is a release.
        paths = [p for p in self.contents.files if p.startswith("data/") or p == NOTICES_FILE]
        files = dict(self.read(paths))
        changes = shown.get("changes") and Changes.model_validate(shown["changes"])
        if CHANGES_FILE in files and Changes.model_validate_json(files[CHANGES_FILE]) != changes:
            del files[CHANGES_FILE]  # it quotes a private model or a retracted release
        return files

    def _private_pages(self, private: Container[str]) -> Iterator[str]:
        yield from (model_page(id) for id in self._former_ids if self._is_private(id, private))
        for table in self._board["benchmarks"]:
            if _benchmark_digest(table["name"]) in private:
                yield transcripts_page(table["name"])

    def _is_private(self, id: str, private: Container[str]) -> bool:
        return any(digest(each) in private for each in (id, *self._former_ids[id]))

    @cached_property
    def _former_ids(self) -> dict[str, list[str]]:
        return {id: model.get("formerly", []) for id, model in self._board["models"].items()}

    @cached_property
    def _board(self) -> Any:
        return self._json(BOARD_FILE)

    def _json(self, path: str) -> Any:
        return json.loads(self.read([path])[path])


def latest_files(
    summary: ReleaseSummary,
    newest: NewestRelease | None,
    private: Collection[str],
    settings: SiteSettings,
    languages: Sequence[Templates],
) -> dict[str, bytes]:
    """The files of `latest/` and the site's `index.html`, by path.

    `private` is from `private_digests`. Without `newest`, as when every release is retracted, there
    is only a redirect to the overview.
    """
    files = {}
    renames = list(newest.renames(private).items()) if newest else []
    for templates in languages:
        folder = settings.folder(language := templates.words.language)
        pages = newest.pages(summary.folders.get(language, ""), private) if newest else {"": ""}
        places = {f"{LATEST}{folder}{address}{PAGE_FILE}": page for address, page in pages.items()}
        for path, page in (places | ({} if folder else {PAGE_FILE: ""})).items():
            top = "../" * path.count("/") or "./"
            html = templates.render(
                "root/redirect",
                address=top + quote(summary.page(language) + page),
                renames=renames if page.startswith(("compare/", "transcripts/")) else [],
            )
            files[path] = html.encode()
    data = newest.data(private) if newest else {}
    return files | {LATEST + path: content for path, content in data.items()}


def _benchmark_digest(name: str) -> str:
    return digest(["benchmark", name])  # a model may have the same name
