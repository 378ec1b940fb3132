"""Reading the maintainer's own pages and images from site/pages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import get_args

from markdown_it import MarkdownIt
from pydantic import field_validator

from evalsite.board.types import Frozen
from evalsite.config.schema import Language, SiteSettings
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.site.cache import file_hashes
from evalsite.site.pages.search import sections
from evalsite.site.text import one_line

OWN_FOLDER = "pages/"  # within each language's folder
_IMAGES = (".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")
_MARKDOWN = r"\.(?:md|markdown|mdown|mkdn|mkd)"  # all that MkDocs takes for a page
_FORM = re.compile(rf"(.+?)(?:\.({'|'.join(get_args(Language))}))?({_MARKDOWN})", re.DOTALL)
_UP = re.compile(r"[/\\]\.\.[/\\]")
_LINK_TO_DATA = re.compile(r"""(\]\(|\]: +|(?:href|src)=["'])((?:\.\./)+data/)""")


class OwnPage(Frozen):
    """One of the maintainer's pages, as the tabs, the sitemap and the search index show it."""

    source: str  # such as "pages/about.md", in every language
    title: str
    text: str

    @field_validator("source")
    @classmethod
    def _stays_in_its_folder(cls, source: str) -> str:
        if not (source.startswith(OWN_FOLDER) and _FORM.fullmatch(source)) or _UP.search(source):
            raise ValueError(f"must be a Markdown file within {OWN_FOLDER}")
        return source

    @property
    def path(self) -> str:
        """The page's address, such as "pages/about/"."""
        file = PurePosixPath(self.source)
        return f"{file.parent if file.stem in ('index', 'README') else file.with_suffix('')}/"

    @property
    def is_tab(self) -> bool:
        return self.source.count("/") == 1


class OwnPages(Frozen):
    """The maintainer's pages by language, as published in page-inputs.json."""

    by_language: dict[Language, list[OwnPage]] = {}
    digest: str = ""  # of all the files there


@dataclass(frozen=True)
class OwnFiles:
    """The maintainer's Markdown and attachments, by their paths in a release's MkDocs project."""

    markdown: dict[str, str]
    attachments: dict[str, bytes]


def read_own_files(folder: Path, logo: str | None) -> dict[str, bytes]:
    """Read all but the hidden files in `folder`, by path. Raises if `logo` is not among them."""
    files = {}
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder)
        if not file.is_file() or any(part.startswith(".") for part in path.parts):
            continue
        content = files[path.as_posix()] = file.read_bytes()
        if _FORM.fullmatch(file.name):
            try:
                content.decode()
            except UnicodeDecodeError:
                raise EvalsiteError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    images = [path for path in files if path.lower().endswith(_IMAGES)]
    if logo is not None and logo not in images:
        raise EvalsiteError(
            f"[site] logo is {logo!r}, but {folder} has no such image. Put an image "
            f"({', '.join(_IMAGES)}) there, and give its path from that folder. "
            f"Images there now: {', '.join(images) or 'none'}."
        )
    return files


def arrange_by_language(
    files: Mapping[str, bytes], settings: SiteSettings
) -> tuple[OwnPages, OwnFiles]:
    """Pick each page's file per language: about.zh.md for zh, else about.md, else any other."""
    forms: dict[str, dict[str | None, bytes]] = {}
    others = {}
    for path, content in files.items():
        if match := _FORM.fullmatch(path):
            forms.setdefault(OWN_FOLDER + match[1] + match[3], {})[match[2]] = content
        else:
            others[OWN_FOLDER + path] = content
    pages: dict[Language, list[OwnPage]] = {}
    own = OwnFiles({}, {})
    for language in settings.languages:
        folder = settings.folder(language)
        own.attachments.update({folder + path: content for path, content in others.items()})
        for source, form in sorted(forms.items()):
            content = form.get(language) or form.get(None) or next(iter(form.values()))
            page, markdown = _page(source, content)
            pages.setdefault(language, []).append(page)
            # The data files exist once, beside the first language.
            own.markdown[folder + source] = (
                _LINK_TO_DATA.sub(r"\1../\2", markdown) if folder else markdown
            )
    return OwnPages(by_language=pages, digest=digest(file_hashes(files))), own


def _page(source: str, content: bytes) -> tuple[OwnPage, str]:
    from mkdocs.utils.meta import get_data

    markdown, meta = get_data(content.decode("utf-8-sig").replace("\r\n", "\n"))
    parts = sections(MarkdownIt("commonmark").enable("table").render(markdown))
    heading = next((part.title for part in parts if part.title.strip()), PurePosixPath(source).stem)
    title = str(meta.get("title") or re.sub(r"\s*\{[:#. ][^}]*\}$", "", heading))
    text = " ".join(f"{part.title} {part.text}" for part in parts)
    return OwnPage(source=source, title=one_line(title), text=one_line(text)), markdown
