"""Finding broken links within a built site."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from lxml import etree

from evalsite.util.files import files_in

# Stands for an address that is not known, so that a link which climbs out of the site shows.
_UNKNOWN = "https://site.invalid/top/of/the/site/"
_DEAD_SCHEMES = ("file", "javascript")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):|//")


class _Page(NamedTuple):
    links: list[str]
    anchors: set[str]


def broken_links(
    folder: Path, url: str | None = None, elsewhere: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Yield (page, link) for each link that leads to no file or anchor.

    `elsewhere` names the top folders that the target keeps, and that are not in `folder`.
    """
    files = {file for file in files_in(folder) if (folder / file).is_file()}
    pages = {file: _read(folder / file) for file in sorted(files) if file.endswith(".html")}
    ours = {file.partition("/")[0] for file in files}
    base = url or _UNKNOWN

    def leads_somewhere(page: str, link: str) -> bool:
        scheme = _SCHEME.match(link)
        if scheme and (scheme[1] or "").lower() in _DEAD_SCHEMES:
            return False
        is_absolute = bool(scheme) or link.startswith("/")
        if scheme and not link.startswith(base):
            return True
        address = urljoin(base + quote(page, errors="replace"), link)
        if not address.startswith(base):
            return is_absolute or url is not None  # the host has more than this site
        parts = urlsplit("/" + address.removeprefix(base).lstrip("/"))
        path, anchor = unquote(parts.path[1:]), unquote(parts.fragment)
        top = path.partition("/")[0]
        if top not in ours and (top in elsewhere or (is_absolute and scheme)):
            return True
        if path not in files:
            path = f"{path.rstrip('/')}/index.html".lstrip("/")
        # An anchor with `=` is a script's state.
        is_plain = path in pages and anchor not in ("", "top") and "=" not in anchor
        return path in files and (not is_plain or anchor in pages[path].anchors)

    for file, page in pages.items():
        yield from ((file, link) for link in page.links if not leads_somewhere(file, link))


def _read(file: Path) -> _Page:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    tree = etree.fromstring(file.read_bytes() + b"<p>", parser)  # an empty file would give no tree
    links = tree.xpath("//@href | //@src", smart_strings=False)
    anchors = tree.xpath("//@id | //a/@name", smart_strings=False)
    return _Page(list(dict.fromkeys(link.strip() for link in links)), set(anchors))
