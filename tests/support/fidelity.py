"""What rendering lost of a text. It shares no code with the renderer, so that it can check it."""

import re
import unicodedata
from collections import Counter

from lxml import html as lxml_html

_KEPT = re.compile(r"[0-9+\-*/=<>^%×÷$€£¥#|~_\\&]")
_SPELLINGS = str.maketrans("−∗⁄", "-*/")
_DELIMITERS = {"\\(": "\\)", "\\[": "\\]", "$$": "$$", "$": "$"}
_BARE_FORMULA = re.compile(r"\\boxed\{|\\begin\{(\w+\*?)\}")
_TEX_MARKUP = re.compile(r"\\[hv]space\{.*?\}|\\\\\[\d+\w\w\]|\\(?:text)?color\{.*?\}")
_FORMULA, _EMPHASIS, _ITEM, _HEADING, _QUOTE, _RULE, _TABLE, _STRUCK = map(chr, range(1, 9))
_STANDS_FOR = {
    "em": (_EMPHASIS,) * 2,
    "strong": (_EMPHASIS * 2,) * 2,
    "del": (_STRUCK,) * 2,
    "li": (_ITEM, ""),
    "h5": (_HEADING, ""),
    "hr": (_RULE, ""),
    "blockquote": (_QUOTE, "\x0e"),
    "table": (_TABLE, "\x0f"),
}
# The source that an element accounts for, where it begins or ends.
_MARKUP = {
    _EMPHASIS: re.compile(r"[*_]"),
    _STRUCK: re.compile(r"~~"),
    _ITEM: re.compile(r"[-+*](?= )"),
    _HEADING: re.compile(r"#{1,6}(?= )"),
    _RULE: re.compile(r"([-*]) ?\1 ?\1"),
}
_TABLE_MARKUP = re.compile(r"(?m)^(?=.*\|)[ >]*\|?( *:?-+:? *\|?)+ *$|\|")
_QUOTE_MARKUP = re.compile(r"(?m)^[ >]*>")


def parsed(html):
    return lxml_html.fragment_fromstring(f"<div>{html}</div>")


def loss(text, html):
    """Where a digit, operator or currency sign of the text is first missing or added, or None.

    Both are read in step. A sign of the text may be passed over only where the HTML has the
    element that it marks, and a formula must keep its digits and operators.
    """
    formulas, at, inside = [], 0, Counter()
    shown = _flat(parsed(html), formulas)
    formulas.reverse()
    for sign in re.findall(rf"{_KEPT.pattern}|[\x01-\x08\x0e\x0f]", shown):
        if sign in (_QUOTE, _TABLE, "\x0e", "\x0f"):
            inside[sign] += 1
            continue
        at = _next_sign(text, at, inside, sign)
        if sign == _FORMULA:
            end = _formula_end(text, at)
            end = end if end and _formula_is_whole(text[at:end], formulas.pop()) else None
        elif sign in _MARKUP:
            end = (found := _MARKUP[sign].match(text, at)) and found.end()
        else:
            end = text.startswith(sign, at) and at + 1
        if not end:
            return text[max(at - 40, 0) : at + 40]
        at = end
    at = _next_sign(text, at, inside, None)
    return text[max(at - 40, 0) : at + 40] if at < len(text) else None


def _next_sign(text, at, inside, wanted):
    """The borders of tables and quotations are passed over, once the HTML has had one."""
    while found := _KEPT.search(text, at):
        at, line = found.start(), text.rfind("\n", 0, found.start()) + 1
        quote = inside[_QUOTE] and _QUOTE_MARKUP.match(text, line)
        table = inside[_TABLE] and (
            _TABLE_MARKUP.match(text, line if text[at] == "-" else at)
            if text[at] == "-" or wanted != "|"
            else None
        )
        border = next((each for each in (quote, table) if each and each.end() > at), None)
        if not border or (wanted == text[at] and _is_closed(inside)):
            return at
        at = border.end()
    return len(text)


def _is_closed(inside):
    return (inside[_QUOTE], inside[_TABLE]) == (inside["\x0e"], inside["\x0f"])


def _flat(element, formulas):
    if element.tag == "math":
        formulas.append(element.text_content())
        return _FORMULA
    opening, closing = _STANDS_FOR.get(element.tag, ("", ""))
    inner = "".join(_flat(child, formulas) + (child.tail or "") for child in element)
    return element.get("value", opening) + (element.text or "") + inner + closing


def _formula_end(text, at):
    for opening, closing in _DELIMITERS.items():
        if text.startswith(opening, at):
            found = re.compile(rf"(\\[^()\[\]]|[\s\S])+?{re.escape(closing)}").match(
                text, at + len(opening)
            )
            return found and found.end()
    if not (bare := _BARE_FORMULA.match(text, at)):
        return None
    if bare[1]:
        return text.index(end := f"\\end{{{bare[1]}}}", at) + len(end)
    depth = 0
    for end in range(bare.end() - 1, len(text)):
        if not (depth := depth + {"{": 1, "}": -1}.get(text[end], 0)):
            return end + 1
    return None


def _formula_is_whole(source, shown):
    """MathML has scripts in another order, so the signs are counted."""
    source = _TEX_MARKUP.sub("", re.sub(r"\\(begin|end)\{.*?\}|\\not\s*[=<>]", "", source))
    wanted, found = (
        Counter(re.findall(r"[0-9+\-*/=<>%€£¥]", unicodedata.normalize("NFKC", each)))
        for each in (source, shown.translate(_SPELLINGS))
    )
    return not wanted - found and shown.count("$") == source.count("\\$")
