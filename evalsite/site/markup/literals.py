"""Code, formulas and links: the parts of a text that are set aside before Markdown is read."""

import re
from collections.abc import Sequence
from html import escape

from evalsite.site.markup import code, maths
from evalsite.site.text import is_web_address

# Placeholders for literals. `visible` has taken all control characters out of the text.
INLINE, BLOCK = "\x02", "\x03"

# Each alternative begins with one plain character, which lets the search skip all others.
_LITERAL = re.compile(
    r"\n(?P<lead>[ \t>]{0,40}+(?:(?:[-*]|\d{1,3}\.) )?)"
    r"(?P<fence>```+|~~~(?=[a-z]+$))(?P<info>[^`\n]*)$"
    rf"|\n(?P<unfenced>{code.UNFENCED_START})"
    r"|`(?<!``)(?P<ticks>`{0,2}+)(?P<span>[^\n]{1,500}?)(?<!`)`(?P=ticks)(?!`)"
    r"|\[(?P<label>[^\[\]\n]{1,300})\]\((?P<target>https?://(?:[^\s()]|\([^\s()]*\)){1,2000}+)\)"
    rf"|{maths.FORMULA}",
    re.MULTILINE,
)
_LANGUAGE = re.compile(r"[\w+#.-]{0,20}")
_BLOCK_TAGS = ("<pre", '<math display="block"')

# A literal's HTML, its placeholder, and where it ends.
_Found = tuple[str, str, int]


def set_aside(text: str, *, links: bool) -> tuple[str, list[str]]:
    """Swap code, maths and, if `links`, links for placeholders. Returns the text and their HTML."""
    text = "\n" + text
    rest: list[str] = []
    literals, done, at = [], 0, 0
    while match := _LITERAL.search(text, at):
        if (links or match.lastgroup != "target") and (found := _literal(match)):
            html, placeholder, at = found
            rest += text[done : match.start()], placeholder
            literals.append(html)
            done = at
        else:
            at = match.start() + 1
    return "".join([*rest, text[done:]])[1:], literals


def put_back(html: str, literals: Sequence[str]) -> str:
    """Replace the placeholders that `set_aside` left with the HTML of their literals."""
    pieces = html.replace(BLOCK, INLINE).split(INLINE)
    whole = [pieces[0]]
    for literal, after in zip(literals, pieces[1:], strict=True):
        if literal.startswith(_BLOCK_TAGS):  # it has its own line and margins
            whole[-1], after = whole[-1].rstrip(" \t\n"), after.lstrip("\n")
        whole += literal, after
    return "".join(whole)


def _literal(match: re.Match[str]) -> _Found | None:
    match match.lastgroup:
        case "info":
            return _fenced(match)
        case "unfenced":
            return _unfenced(match.string, match.start() + 1)
        case "span":
            return f"<code>{escape(match['span'], quote=False)}</code>", INLINE, match.end()
        case "target":
            html = _link(match["label"], match["target"])
        case _:
            html = maths.formula_html(match)
    return (html, INLINE, match.end()) if html else None


def _fenced(opening: re.Match[str]) -> _Found | None:
    """Render a fenced code block. An unclosed one runs to the text's end, or is None if empty."""
    text, lead, fence, info = opening.string, opening["lead"], opening["fence"], opening["info"]
    quoted = ">" if ">" in lead else ""
    closer = re.compile(rf"\n[ \t{quoted}]*+{fence[0]}{{{len(fence)},}}+[ \t]*$", re.MULTILINE)
    closing = closer.search(text, opening.end())
    body = text[opening.end() : closing.start() if closing else len(text)]
    if not (closing or body.strip()):
        return None
    if lead:
        margin = lead if lead.strip(" \t>") == "" else " " * len(lead)
        body = re.sub(rf"\n(?:{margin}|{margin.rstrip() or ' +'}$)", "\n", body, flags=re.MULTILINE)
    language = info.strip()
    if not _LANGUAGE.fullmatch(language):
        language, body = "", f"\n{info}{body}"
    end = closing.end() if closing else len(text)
    return code.block_html(body[1:], language), f"\n{lead}{BLOCK}", end


def _unfenced(text: str, start: int) -> _Found:
    end = code.unfenced_end(text, start)
    return code.block_html(text[start:end], ""), f"\n{BLOCK}", end


def _link(label: str, target: str) -> str | None:
    """HTML of a link, showing the address too, as the model wrote it. None if not a web URL."""
    if not is_web_address(target):
        return None
    link = f'<a href="{escape(target)}" rel="nofollow noopener noreferrer">{escape(label)}</a>'
    return link if label == target else f"{link} <small>({escape(target)})</small>"
