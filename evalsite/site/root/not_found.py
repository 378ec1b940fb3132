"""The site's `404.html`, and telling evalsite's page from a maintainer's own."""

from collections.abc import Callable, Container, Sequence

from evalsite.core.hashing import sha256
from evalsite.site.root.release_summary import ReleaseSummary
from evalsite.site.templating import Templates

NOT_FOUND = "404.html"
_SIGNATURE = b"\n<!-- Written by evalsite: "


def not_found_page(summaries: Sequence[ReleaseSummary], languages: Sequence[Templates]) -> bytes:
    """Render 404.html with the signature that marks it as evalsite's. It names only releases."""
    page = languages[0].render(
        "root/not_found",
        languages=[each.words for each in languages],
        releases=[
            {"name": each.name, "folders": each.folders, "isRetracted": bool(each.retraction)}
            for each in reversed(summaries)
        ],
    )
    return _signed(page.encode())


def has_own_404(read: Callable[[str], bytes | None], trusted: Container[str] = ()) -> bool:
    """Whether a site's 404.html is the maintainer's own, which evalsite must leave alone.

    This is the only place that decides it. A page is evalsite's if it ends with a valid signature,
    so editing it makes it the maintainer's. A site's contents.json lists only evalsite's page.

    `read` returns a file of the site, or None. `trusted` has the paths that are evalsite's whatever
    they hold, for a host that may rewrite the HTML that it serves.
    """
    page = None if NOT_FOUND in trusted else read(NOT_FOUND)
    return page is not None and page != _signed(page.rpartition(_SIGNATURE)[0])


def _signed(page: bytes) -> bytes:
    return page + _SIGNATURE + f"{sha256(page)} -->\n".encode()
