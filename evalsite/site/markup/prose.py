"""Rendering Markdown as HTML with pulldown-cmark, without misreading arithmetic as markup.

Markdown takes `8*5 and 2*3` for emphasis and `- 5 = 3` for a list, drops indentation and renumbers
lists. So every mark that is not plainly markup is escaped first, and the result is compared with
the source.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import pyromark

from evalsite.site.markup.literals import BLOCK, INLINE

# To Markdown this is a letter, so nothing after it opens a block. It is taken out again.
_LETTER = "\x01"
_NUMBER = "\x04"  # before a list item's number as it was written
_RULE = "\x05"
_INDENT = "   "
_DEEPEST_LIST, _DEEPEST_QUOTE = 6, 3

_MAY_BE_MARKDOWN = re.compile(r"\n[ \t]*+(?:[-+>#|]|\d{1,3}[.)] )|\*|_|~~")
_LINE_STARTS = frozenset(" \t-+*>#=|:0123456789" + BLOCK)
_ITEM = re.compile(r"(?:(?P<bullet>[-+*])|(?P<number>[1-9]\d{0,2}[.)]|0[.)])) +(?=\S)")
_HEADING = re.compile(r"(#{1,6}) +(?=\S)")
_QUOTED = re.compile(r" *>(?: |$)")
_TABLE_RULE = re.compile(r" *\|?(?: *:?-+:? *\|)++(?: *:?-+:?)? *")
_RULES = {"---", "***", "* * *", "- - -"}
_WORD = re.compile(r"[^\W\d_]{3}|[^\W\0-\u052f]")  # beyond Cyrillic, one letter may be a word
_OPERAND = re.compile(r"[-+(]*[$€£¥]?\.?\d")
_OPERATOR = re.compile(r"[=<>+*/^×÷]| - ")
_SUM_SO_FAR = re.compile(r"^\s*[$€£¥]?\d++(?![.)] ).*[^:：]$|\d\s*$")

_STARS = re.compile(r"\*+")
_BEFORE_OPERATOR = re.compile(rf"[0-9A-Za-z)\]}}%'!{INLINE}]")
_AFTER_OPERATOR = re.compile(rf"[0-9A-Za-z(\[{{$€£¥\\α-ω√{INLINE}]|[-+.][\w(]")
_PRODUCT = re.compile(r"(?<=[\d)%]) \*+[\d($]|(?<=[\d)%])\* [\d($]")
_UNDERSCORED = re.compile(r"\\_(?<![^\s(]\\_)([^\W\d_](?:[^\W\d_]|[ ,.'’!?-])*+)\\_(?![\w\\(])")
_STRUCK = re.compile(r"\\~\\~(?<!~\\~\\~)(?=[^\s\\])([^~\n]*[^\s~\\])\\~\\~(?![\d\\])")
_EMPHASISED_SUM = re.compile(r"<em>([^<=+]*+[=+][^<]*+)</em>")

_LAYOUT_BREAK = re.compile(r"\n(?=<(?!em|strong|del|/em|/strong|/del))|\n(?<=</h[56]>\n)")
_NUMBERED = re.compile(rf"<li>(<p>)?{_NUMBER}(\d+)([.)]) ?")
_TAG = re.compile(r"<[^>]*>")
_MARKS = b" \t\n\\*_~|:#>-"

_parser = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
)


def prose_html(text: str) -> str | None:
    """Render Markdown as HTML. None if the text has no markup, or rendering would lose text."""
    if not _MAY_BE_MARKDOWN.search("\n" + text):
        return None
    source = _escaped("\n".join(_blocks(text.split("\n"), 0)))
    html = _parser.html(source).replace("<br />", "")
    if "<em>" in html:
        html = _EMPHASISED_SUM.sub(r"*\1*", html)
    if html.count("<") == 2 * html.count("<p>") or not _is_complete(html, source):
        return None
    html = _LAYOUT_BREAK.sub("", html.rstrip()).replace(f"<h6>{BLOCK}</h6>", BLOCK)
    if _NUMBER in html:
        html = _NUMBERED.sub(_numbered_item, html)
    return None if _NUMBER in html else html.replace(_LETTER, "")


def _numbered_item(item: re.Match[str]) -> str:
    kind = f" style=\"list-style-type: '{item[2]}) '\"" if item[3] == ")" else ""
    return f'<li value="{item[2]}"{kind}>{item[1] or ""}'


def _is_complete(html: str, source: str) -> bool:
    """Whether the HTML has all the source's text in order, apart from Markdown's own marks."""
    shown = _TAG.sub("", html).replace("&gt;", "").replace("&lt;", "<").replace("&quot;", '"')
    shown, source = shown.replace("&amp;", "&"), source.replace(f"1. {_NUMBER}", _NUMBER)
    return shown.encode().translate(None, _MARKS) == source.encode().translate(None, _MARKS)


def _blocks(lines: Sequence[str], quotes: int) -> Iterator[str]:
    """Normalise block markup, keeping other lines as text. `quotes` is the quote nesting depth."""
    items: list[tuple[int, int]] = []  # of each open list item, the columns of its mark and text
    done = 0
    for at, line in enumerate(lines):
        if at < done:
            continue
        if not (text := line.lstrip(" \t")):
            yield ""
            continue
        if not items and line[0] not in _LINE_STARTS and "|" not in line:
            yield line
            continue
        column, had_items = len(line[: -len(text)].expandtabs(4)), len(items)
        while items and column < items[-1][0] + 2:
            items.pop()
        margin, is_sibling = _INDENT * len(items), len(items) < had_items
        above = lines[at - 1] if at else ""
        item = _ITEM.match(text) if len(items) < _DEEPEST_LIST and text not in _RULES else None
        if item and (item["number"] or is_sibling or _is_bullet(text, above)):
            items.append((column, column + item.end()))
            mark = f"1. {_NUMBER}{item['number']} " if item["number"] else "-  "
            if block := _heading(text := text[item.end() :]):
                yield from (margin + mark + _LETTER, margin + _INDENT + block)
            else:
                yield margin + mark + _as_text(text)
            continue
        if is_sibling and not items:
            yield ""
        if quotes < _DEEPEST_QUOTE and (quoted := _quote(lines, at)):
            done = at + len(quoted)
            yield from (f"{margin}> {each}" for each in _blocks(quoted, quotes + 1))
            yield ""
        elif rows := _table(lines, at):
            done = at + len(rows)
            yield from ("", *(margin + row for row in rows), "")
        elif text.rstrip() in _RULES and not (text[0] == "-" and above.strip()):
            yield margin + _RULE
        elif block := _heading(text):
            yield margin + block
        else:
            yield margin + _as_text(" " * (column - (items[-1][1] if items else 0)) + text)


def _as_text(line: str) -> str:
    is_emphasis = line[0] == "*" and line.lstrip("*")[:1].strip()
    return _LETTER + line if line[0] in _LINE_STARTS and not is_emphasis else line


def _is_bullet(line: str, above: str) -> bool:
    """Whether a line's leading `-`, `+` or `*` is a list bullet, not an arithmetic operator."""
    text = line[2:].lstrip()
    if _OPERAND.match(text) and (line[0] == "+" or _SUM_SO_FAR.search(above)):
        return False
    if line[0] == "*" and above.rstrip("* ")[-1:] in ":：":
        return True  # there is nothing to multiply
    return bool(_WORD.search(text)) if line[0] == "+" else not _is_arithmetic(text)


def _is_arithmetic(text: str) -> bool:
    if _WORD.search(text):
        return False
    return bool(_OPERAND.match(text) or _OPERATOR.search(text.strip("*").replace("**", "")))


def _heading(line: str) -> str | None:
    """The line as a Markdown heading below the page's own levels, or None if it is no heading.

    Level 6 is used only to carry a block of code.
    """
    if line == BLOCK:
        return f"###### {BLOCK}"
    if not (mark := _HEADING.match(line)):
        return None
    title = line[mark.end() :].rstrip()
    # "#### 18" gives an answer, and "# of eggs = 9" a number.
    is_count = mark[1] == "#" and (title[0].islower() or "=" in title)
    if is_count or _is_arithmetic(title):
        return None
    return f"##### {title}{_LETTER if title[-1] == '#' else ''}"


def _quote(lines: Sequence[str], at: int) -> list[str]:
    """The lines of the block quote at line `at`, if any. "> 5" and "> x + 1" are comparisons."""
    first = _QUOTED.match(lines[at])
    if not first or _OPERAND.match(text := lines[at][first.end() :]):
        return []
    if not (_WORD.search(text) or text == BLOCK):
        return []
    marks = takewhile(bool, (_QUOTED.match(lines[each]) for each in range(at, len(lines))))
    return [mark.string[mark.end() :] for mark in marks if mark]


def _table(lines: Sequence[str], at: int) -> list[str]:
    """The rows of the table at line `at`, if any. It ends before a row of another width."""
    if "|" not in lines[at] or at + 1 == len(lines) or not _TABLE_RULE.fullmatch(lines[at + 1]):
        return []
    rows: list[str] = []
    width = len(_cells(lines[at]))
    for each in range(at, len(lines)):
        cells = _cells(row := lines[each])
        if "|" not in row or "\\|" in row or len(cells) != width:
            break
        rows.append(f"|{'|'.join(cells)} |")
    return rows if len(rows) > 2 else []


def _cells(row: str) -> list[str]:
    return row.strip(" \t").removeprefix("|").removesuffix("|").split("|")


def _escaped(source: str) -> str:
    """The source with a backslash before each inline mark that is not plainly emphasis."""
    for mark in "\\<&[`_~":
        if mark in source:
            source = source.replace(mark, "\\" + mark)
    if "_" in source:
        source = _UNDERSCORED.sub(r"_\1_", source)
    if "~" in source:
        source = _STRUCK.sub(r"~~\1~~", source)
    return _STARS.sub(_stars, source).replace(_RULE, "___")


def _stars(run: re.Match[str]) -> str:
    text, stars, (start, end) = run.string, run[0], run.span()
    before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
    may_be_arithmetic: object
    if before.isspace() or after.isspace():
        may_be_arithmetic = _PRODUCT.match(text, start - (before == " ")) and len(stars) == 1
    elif len(stars) > 1 and (before == ":" or max(before, after) > "\u2e7f"):
        # Chinese has no spaces to tell an opening mark from a closing one, so it may be either.
        may_be_arithmetic = before.isalnum() and after.isdigit()
        if not may_be_arithmetic:
            return f"{_LETTER}{stars}{_LETTER}"
    else:
        may_be_arithmetic = (before.isalnum() or _BEFORE_OPERATOR.match(before)) and (
            after.isalnum() or _AFTER_OPERATOR.match(text, end)
        )
    return "\\*" * len(stars) if may_be_arithmetic or len(stars) > 3 or before == "\\" else stars
