"""MkDocs hooks that let one Markdown source read well both in the repository and as a site."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the changelog, which lies above docs/, as a page."""
    text = (Path(config.docs_dir).parent / "CHANGELOG.md").read_text(encoding="utf-8")
    files.append(File.generated(config, "changelog.md", content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Point links to the changelog at its page, and unescape `|` in code within tables."""
    markdown = markdown.replace("../CHANGELOG.md", "changelog.md")
    # GitHub needs the backslash there, and Python-Markdown would print it.
    return re.sub(r"(?m)^\|.*", lambda row: _unescape_pipes(row[0]), markdown)


def on_page_content(html: str, page: Page, **_: object) -> str:
    """Rank the guides above other pages in search results."""
    if page.file.src_uri.startswith("guides/"):
        page.meta["search"] = {"boost": 2}
    return html


def _unescape_pipes(row: str) -> str:
    return re.sub(r"`[^`]*`", lambda code: code[0].replace("\\|", "|"), row)
