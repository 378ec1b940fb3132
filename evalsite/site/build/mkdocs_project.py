"""Writing one release, in all its languages, as a MkDocs project, and building that project."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from jinja2 import FileSystemLoader
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException

from evalsite.board.releases.view import ReleaseView
from evalsite.config.schema import SiteSettings
from evalsite.errors import EvalsiteError
from evalsite.site.build.page_inputs import PAGE_INPUTS, PageInputs
from evalsite.site.cache import TemplateCache
from evalsite.site.charts.charts import Charts
from evalsite.site.i18n.words import wordings
from evalsite.site.pages.frame import branding, escaped, language_frame
from evalsite.site.pages.outline import Outline
from evalsite.site.pages.own_pages import OwnFiles, OwnPage
from evalsite.site.pages.render import RenderedPage, generated_files, generated_pages
from evalsite.site.pages.search import SearchEntry, search_index, sections
from evalsite.site.transcripts.pages import TranscriptPages, setup_files

_THEME = Path(__file__).parents[1] / "theme"
# In the order of the cascade. The first two keep their paths, because the site's top pages load
# them from a release that another version of evalsite may have written.
_STYLES = (
    *("frame", "board", "tables/tables", "pages/charts", "pages/reading"),
    *("transcripts/transcripts", "transcripts/markup", "browser/browser", "pages/models"),
    *("compare/compare", "pages/report", "pages/changes", "pages/print"),
)
# Of Material's own files, the pages load one stylesheet.
_UNUSED = ("/assets/javascripts/", "/assets/images/", "/assets/stylesheets/*.map", "palette.*.css")
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def render_release(
    release: ReleaseView,
    inputs: PageInputs,
    is_preview: bool,
    own_files: OwnFiles,
    charts: Charts,
    project: Path,
) -> None:
    """Write a release's sources into the folder `project`, and its pages into `project/site`."""
    settings = inputs.settings()
    outlines = [Outline(release, words) for words in wordings(settings)]
    sources = {**release.files, **generated_files(outlines[0]), **own_files.attachments}
    sources[PAGE_INPUTS] = inputs.as_bytes()
    frames: dict[str, object] = {}
    for language, outline in zip(settings.languages, outlines, strict=True):
        folder = settings.folder(language)
        pages = generated_pages(outline, settings, charts)
        own = inputs.own_pages.by_language.get(language, [])
        files = {
            **_page_sources(pages, own, own_files, language, folder),
            **(_scripts() if folder else {}),
            **setup_files(TranscriptPages(outline, settings)),
            "search-index.json": search_index(outline, list(_search_entries(pages, own))),
        }
        sources |= {folder + path: content for path, content in files.items()}
        tabs = {page.path: page.title for page in pages if page.under is None}
        own_tabs = {page.path: page.title for page in own if page.is_tab}
        frames[language] = language_frame(outline, settings, tabs, own_tabs)

    if project.exists():
        shutil.rmtree(project)
    for path, content in sources.items():
        file = project / "docs" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    shutil.copytree(_THEME, project / "theme", copy_function=shutil.copyfile)
    configuration = _configuration(release.name, settings, is_preview, frames)
    (project / "mkdocs.yml").write_text(yaml.safe_dump(configuration, sort_keys=False))
    _build(project)


class _ThemeLoader(FileSystemLoader):
    """Lists a theme's files without its hidden folders: Material has 14,000 icons in one."""

    def list_templates(self) -> list[str]:
        names = set()
        for top in self.searchpath:
            for folder, inner, files in os.walk(top):
                inner[:] = [name for name in inner if not name.startswith(".")]
                names |= {Path(folder, file).relative_to(top).as_posix() for file in files}
        return sorted(names)


def _build(project: Path) -> None:
    try:
        config = load_config(str((project / "mkdocs.yml").resolve()))
        environment = config.theme.get_env()
        environment.loader = _ThemeLoader(config.theme.dirs)
        environment.bytecode_cache = TemplateCache()
        config.theme.get_env = lambda: environment  # type: ignore[method-assign]
        build(config)
    except MkDocsException as error:
        raise EvalsiteError(
            f"MkDocs could not build the pages: {error}. Check your own files in site/pages."
        ) from error
    (project / "site/sitemap.xml.gz").unlink(missing_ok=True)  # it holds the day of the build


def _page_sources(
    pages: Sequence[RenderedPage],
    own: Sequence[OwnPage],
    files: OwnFiles,
    language: str,
    folder: str,
) -> dict[str, bytes]:
    def source(page: RenderedPage | OwnPage, tab: str, body: str = "", **meta: str) -> bytes:
        place = {
            "title": escaped(page.title),
            "language": language,
            "path": quote(page.path),
            "tab": quote(tab),
            "files": "../" * (folder + page.path).count("/") or "./",
        }
        # Quoted, so that each value stays on its line and none can end the front matter.
        front = yaml.dump(
            {**meta, **place}, Dumper=_DUMPER, default_style='"', allow_unicode=True, width=2**30
        )
        return f"---\n{front}---\n{body}\n".encode()

    # Finished HTML goes in the front matter, where Markdown neither reads nor slows it.
    return {
        f"{page.path}index.md": source(
            page, page.under or page.path, template="board.html", html=page.html
        )
        for page in pages
    } | {page.source: source(page, page.path, files.markdown[folder + page.source]) for page in own}


def _scripts() -> dict[str, bytes]:
    """The theme's scripts by path, to be copied into each further language's folder."""
    return {file.relative_to(_THEME).as_posix(): file.read_bytes() for file in _THEME.rglob("*.js")}


def _search_entries(pages: Sequence[RenderedPage], own: Sequence[OwnPage]) -> Iterator[SearchEntry]:
    for page in pages:
        if page.under is None:
            yield SearchEntry("page", page.title, page.path)
        if page.path == "methodology/":
            for part in sections(page.html):
                if part.title.strip() != page.title:
                    link = f"{page.path}#{part.anchor}"
                    yield SearchEntry("methodology", part.title, link, part.text)
    for each in own:
        yield SearchEntry("page", each.title, quote(each.path), each.text)


def _configuration(
    name: str, settings: SiteSettings, is_preview: bool, frames: Mapping[str, object]
) -> dict[str, Any]:
    address = escaped(f"{settings.url}{name}/") if settings.url else ""
    return {
        "site_name": escaped(settings.title),
        **({"site_url": address} if address else {}),
        "theme": {"name": "material", "custom_dir": "theme", "direction": "ltr", "font": False},
        "exclude_docs": "\n".join(_UNUSED),
        "extra_css": [f"assets/{sheet}.css" for sheet in _STYLES],
        "plugins": [],
        "markdown_extensions": ["admonition", "attr_list", "def_list", "footnotes", "tables"],
        "extra": {
            "release": escaped(name),
            "address": address,
            "is_preview": is_preview,
            "languages": settings.languages,
            "frames": frames,
            **branding(settings),
        },
    }
