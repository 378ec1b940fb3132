"""The Atom feed (RFC 4287), with an entry for each release."""

from collections.abc import Iterator, Sequence
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalsite.config.schema import SiteSettings
from evalsite.site.i18n.words import Words
from evalsite.site.text import visible
from evalsite.site.top.release_summary import ReleaseSummary

FEED = "feed.xml"


def feed(summaries: Sequence[ReleaseSummary], settings: SiteSettings, words: Words) -> bytes:
    """The Atom feed of `summaries`, which are oldest first.

    Without a site URL, links are relative.
    """
    top, title = settings.url or "./", words.translate(settings.title)
    root = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": words.language})
    _add_heading(
        root,
        f"feed/{summaries[0].manifest}",
        title,
        max(map(_updated, summaries)),
        top,
    )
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
            listed, table = (
                words("finding.comma").join(names),
                words.translate(summary.table),
            )
            yield words(f"feed.{key}", names=listed, count=len(names), table=table)
