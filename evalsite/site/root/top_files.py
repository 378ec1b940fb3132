"""The files at the site's top: redirects to the newest release, the list of releases, the feed."""

import json
import re
from collections.abc import Iterator, Sequence
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalsite.config.schema import SiteSettings
from evalsite.site.build.page_inputs import PAGE_INPUTS, top_inputs
from evalsite.site.i18n.words import Words
from evalsite.site.pages.frame import releases_page
from evalsite.site.root.latest import NewestRelease, latest_files
from evalsite.site.root.not_found import NOT_FOUND, not_found_page
from evalsite.site.root.plain_pages import plain_templates
from evalsite.site.root.release_summary import ReleaseSummary, newest_shown
from evalsite.site.text import visible

VERSIONS = "versions.json"
FEED = "feed.xml"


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
    languages = plain_templates(settings, is_preview)
    files = {
        ".nojekyll": b"",
        PAGE_INPUTS: top_inputs(summaries, settings, styled_as, private).as_bytes(),
        VERSIONS: json.dumps(versions, indent=1).encode() + b"\n",
        "older.css": _older(standing[:-1]),
        FEED: feed(summaries, settings, languages[0].words),
    }
    if with_404:
        files[NOT_FOUND] = not_found_page(summaries, languages)
    latest = newest_shown(summaries) or summaries[-1]
    for templates in languages:
        path = releases_page(settings.folder(templates.words.language))
        top = "../" * path.count("/") or "./"
        page = templates.render(
            "root/versions",
            releases=summaries[::-1],
            latest=latest,
            top=top,
            files=f"{top}{styled_as}/" if is_styled else None,
        )
        files[path] = page.encode()
    return files | latest_files(latest, newest, private, settings, languages)


def _older(summaries: Sequence[ReleaseSummary]) -> bytes:
    """CSS that shows the "newer release" banner on these releases without changing them."""
    names = (re.sub(r"[^\w.-]", "", each.name) for each in summaries)
    # The attribute keeps the name that it has in the pages of published releases.
    return "".join(f'.older[data-rendition="{n}"] {{ display: block; }}\n' for n in names).encode()


def feed(summaries: Sequence[ReleaseSummary], settings: SiteSettings, words: Words) -> bytes:
    """The Atom feed (RFC 4287) of releases, newest first. `summaries` must be oldest first."""
    # Without a site URL, links are relative.
    top, title = settings.url or "./", words.translate(settings.title)
    root = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": words.language})
    _add_heading(root, f"feed/{summaries[0].manifest}", title, max(map(_updated, summaries)), top)
    SubElement(root, "link", rel="self", type="application/atom+xml", href=visible(top + FEED))
    SubElement(SubElement(root, "author"), "name").text = visible(title)
    for each in reversed(summaries):
        entry = SubElement(root, "entry")
        heading = words("retraction.title" if each.retraction else "feed.title", name=each.name)
        page = top + each.page(words.language)
        _add_heading(entry, f"release/{each.manifest}", heading, _updated(each), page)
        SubElement(entry, "summary").text = visible(" ".join(_sentences(each, words)))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _updated(summary: ReleaseSummary) -> str:
    retracted_on = summary.retraction and summary.retraction.date
    return max(summary.date, str(retracted_on or ""))


def _add_heading(parent: Element, identity: str, title: str, date: str, address: str) -> None:
    # Ids come from manifests, so they outlast a change of the site's title or address.
    SubElement(parent, "id").text = uuid5(NAMESPACE_URL, identity).urn
    SubElement(parent, "title").text = visible(title)
    SubElement(parent, "updated").text = f"{date}T00:00:00Z"
    SubElement(parent, "link", rel="alternate", type="text/html", href=visible(address))


def _sentences(summary: ReleaseSummary, words: Words) -> Iterator[str]:
    if summary.retraction:
        yield summary.retraction.text(words.language)
        return
    yield words(
        "feed.size",
        models=words("count.models", count=summary.models),
        benchmarks=words("count.benchmarks", count=summary.benchmarks),
    )
    lists = {
        "leaders": [summary.names.get(id, id) for id in summary.leaders],
        "models_came": [summary.names.get(id, id) for id in summary.models_came],
        "models_went": [summary.names.get(id, id) for id in summary.models_went],
        "benchmarks_came": [words.translate(title) for title in summary.benchmarks_came],
        "benchmarks_went": [words.translate(title) for title in summary.benchmarks_went],
    }
    for key, names in lists.items():
        if names:
            listed, table = words("finding.comma").join(names), words.translate(summary.table)
            yield words(f"feed.{key}", names=listed, count=len(names), table=table)
