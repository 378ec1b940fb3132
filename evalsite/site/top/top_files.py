"""The files at the site's top: redirects to the newest release, the list of releases, the feed."""

import json
import re
from collections.abc import Sequence

from evalsite.config.schema import SiteSettings
from evalsite.site.build.page_inputs import PAGE_INPUTS, TopInputs, top_inputs
from evalsite.site.i18n.words import wordings
from evalsite.site.pages.frame import releases_page
from evalsite.site.top.feed import FEED, feed
from evalsite.site.top.latest import NewestRelease, latest_files
from evalsite.site.top.not_found import NOT_FOUND, not_found_page
from evalsite.site.top.plain_pages import plain_templates
from evalsite.site.top.release_summary import ReleaseSummary, newest_shown

VERSIONS = "versions.json"


class TopFileInputs(TopInputs):
    """The page-inputs.json at the site's top."""

    private: list[str] = []  # hashes of the names in the newest release that are private today


def top_files(
    summaries: Sequence[ReleaseSummary],
    settings: SiteSettings,
    styled_as: str,
    newest: NewestRelease | None,
    private: Sequence[str],
    with_404: bool,
    is_preview: bool = False,
) -> dict[str, bytes]:
    """Render the files at the site's top, by path.

    `summaries` are oldest first. Styles and logo come from the release named `styled_as`. `newest`
    is the last that is not retracted, and `private` its `private_digests`. `with_404` is false if
    the maintainer has their own 404.html. A retracted release is in the list of releases and in the
    feed, but not in the selector.
    """
    standing = [each for each in summaries if not each.retraction]
    is_styled = styled_as in (each.name for each in standing)
    versions = [
        {"version": each.name, "title": each.name, "aliases": [] if place else ["latest"]}
        for place, each in enumerate(reversed(standing))
    ]
    languages = wordings(settings)
    inputs = TopFileInputs(**dict(top_inputs(summaries, settings, styled_as)), private=[*private])
    files = {
        ".nojekyll": b"",
        PAGE_INPUTS: inputs.as_bytes(),
        VERSIONS: json.dumps(versions, indent=1).encode() + b"\n",
        "older.css": _older(standing[:-1]),
        FEED: feed(summaries, settings, languages[0]),
    }
    if with_404:
        files[NOT_FOUND] = not_found_page(summaries, settings, is_preview)
    latest = newest_shown(summaries) or summaries[-1]
    for words in languages:
        path = releases_page(settings.folder(words.language))
        top = "../" * path.count("/") or "./"
        page = plain_templates(words, settings, is_preview).render(
            "top/versions",
            releases=summaries[::-1],
            latest=latest,
            top=top,
            files=f"{top}{styled_as}/" if is_styled else None,
        )
        files[path] = page.encode()
    return files | latest_files(latest, newest, private, settings, is_preview)


def _older(summaries: Sequence[ReleaseSummary]) -> bytes:
    """CSS that shows the "newer release" banner on these releases without changing them."""
    names = (re.sub(r"[^\w.-]", "", each.name) for each in summaries)
    # The attribute keeps the name that it has in the pages of published releases.
    return "".join(f'.older[data-rendition="{n}"] {{ display: block; }}\n' for n in names).encode()
