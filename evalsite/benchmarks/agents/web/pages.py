"""Cutting a web page down to what surrounds the candidate elements, written as short HTML."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

NODE_ID = "backend_node_id"
TEXT = "text"  # Mind2Web puts all text in elements of this name
LEVELS_BELOW = 6
MOST_BELOW = 50
SIBLINGS = 3
WORDS_OF_A_VALUE = 5
WORDS_OF_A_NODE = 20
LONGEST_WORD = 14
WORDS_OF_A_CHOICE = 10
DESCRIPTIVE = (
    *("role", "aria_role", "type", "alt", "aria_description", "aria_label", "label", "title"),
    *("name", "text_value", "value", "placeholder", "input_checked", "input_value"),
    *("option_selected", "class"),
)
_MEANINGLESS = ("hidden", "none", "presentation", "null", "undefined")


class UnreadablePage(Exception):
    pass


class PageExcerpt(NamedTuple):
    html: str
    choices: dict[str, str]  # how each candidate begins, by id, in the page's order


def cut_down(page: str, candidates: Collection[str]) -> str:
    """A page's HTML, reduced to the candidate elements and the surroundings that `view` shows."""
    root, _ = _pruned(page, candidates)
    return etree.tostring(root, encoding="unicode")


def view(page: str, candidates: Collection[str]) -> PageExcerpt:
    """A page excerpt around the candidate elements, with a label for each one on the page."""
    root, found = _pruned(page, candidates)
    numbers = {element: number for number, element in enumerate(found.values())}
    choices = {
        node: " ".join(" ".join(_written(element, numbers)).split()[:WORDS_OF_A_CHOICE])
        for node, element in found.items()
    }
    return PageExcerpt(" ".join(_written(root, numbers)), choices)


def _pruned(page: str, candidates: Collection[str]) -> tuple[Element, dict[str, Element]]:
    root = _parsed(page)
    found: dict[str, Element] = {}
    for element in root.iter():
        if element.tag != TEXT and (node := element.get(NODE_ID, "")) in candidates:
            found.setdefault(node, element)
    kept = {root}
    for element in found.values():
        kept.update([element], element.iterancestors())
        kept.update(islice(_below(element, LEVELS_BELOW), MOST_BELOW))
        for preceding in (True, False):
            siblings = element.itersiblings(preceding=preceding)
            kept.update(islice((other for other in siblings if other.tag != TEXT), SIBLINGS))
    for element in kept:
        for child in list(element):
            if child not in kept and child.tag != TEXT:
                element.remove(child)
    return root, found


def _parsed(page: str) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
    )
    # Whatever the parser's settings, entities that a page declares are expanded in attributes.
    if "<!ENTITY" in page:
        raise UnreadablePage("it declares entities")
    try:
        root = etree.fromstring(page.encode(), parser)
    except etree.XMLSyntaxError:
        raise UnreadablePage("it is not well-formed") from None
    etree.strip_elements(root, etree.Entity, with_tail=False)
    return root


def _below(element: Element, levels: int) -> Iterator[Element]:
    for child in element if levels else ():
        yield child
        yield from _below(child, levels - 1)


def _written(element: Element, numbers: dict[Element, int]) -> list[str]:
    """An element as short HTML: a list of one string, or an empty list if nothing is left of it."""
    if element.tag == TEXT:
        words = (element.text or "").split()[:WORDS_OF_A_NODE]
        return [" ".join(words)] if words else []
    inside = [text for child in element for text in _written(child, numbers)]
    is_only_a_wrapper = (
        element not in numbers
        and element.getparent() is not None
        and set(element.keys()) <= {NODE_ID}
        and element.find(TEXT) is None
        and len(inside) <= 1
    )
    if is_only_a_wrapper:
        return inside
    tag = etree.QName(element).localname
    number = [f"id={numbers[element]}"] if element in numbers else []
    opening = " ".join([tag, *number, *_description(element)])
    return [f"<{opening}> {' '.join(inside)} </{tag}>" if inside else f"<{opening} />"]


def _description(element: Element) -> list[str]:
    values = (element.get(name, "").lower() for name in DESCRIPTIVE)
    shortened = dict.fromkeys(
        tuple([word for word in value.split() if len(word) <= LONGEST_WORD][:WORDS_OF_A_VALUE])
        for value in values
        if value not in _MEANINGLESS and not value.startswith("http")
    )
    return [word for words in shortened for word in words][:WORDS_OF_A_NODE]
