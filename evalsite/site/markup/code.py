"""Blocks of code: finding those that have no fence, and highlighting with Pygments."""

import re
from functools import cache
from html import escape
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType

_CALL_OR_ASSIGNMENT = r"[A-Za-z_][\w.]*+(?:\(.*\);?$|(?:\[[^\]\n]*+\]|, \w++)*+ [-+*/|]?= \S)"
# Lines that prose hardly has. Taking prose for code only changes its font.
_SURELY_CODE = rf"""(?x:
    (?:(?:async\ )?def|function|fn|func)\ \w+\( | \#include\ ?[<"] | \#!/ | >>>\ \S
  | class\ \w+(?:\(.*\))?:$ | from\ [\w.]+\ import\ [\w*(] | import\ [\w.*]+(?:\ as\ \w+)?;?$
  | (?:for|while|if|with|try)\b.*:\n[ \t]++(?![-*+]\ |\d+[.)]|[$\\])\S
  | (?:public|private|protected|static|const|let|var|package|return)\ .*[{{;]$
  | [a-z].*[)=]\ ?[{{\[]$ | [{{\[]\n\n?[ \t]++["{{\[] | Traceback\ \(most
  | (?<=\[asy\]\n)\S | [a-z][\w.]*+\(.*\);$
  | <[A-Za-z?][^\n]*>\n(?:<[^\n]*>\n)?[ \t]++<
  | (?<=\ \ |.\t)return\b | (?<=\ \ \ \ |...\t)(?!.*(?:\$|\\[a-z(\[])){_CALL_OR_ASSIGNMENT}
  | (?:\#|//)\ .*\n{_CALL_OR_ASSIGNMENT}
)"""
_PREAMBLE = r"(?:(?:\#\ |//|@|[a-z_]\w*+\ =\ ).*+\n\n?){0,4}"
UNFENCED_START = rf"{_PREAMBLE}[ \t]*+{_SURELY_CODE}"
_CONTINUATION = re.compile(
    rf"{UNFENCED_START}|(?:(?:#|//|@).*+\n){{0,4}}[ \t]*+(?:[\])}}{{<]|{_CALL_OR_ASSIGNMENT}"
    r"|(?:else|elif|except|finally|assert|return|yield|raise|pass|break|continue)\b|.*;$)",
    re.MULTILINE,
)
_NEXT_LINE = re.compile(r"(?:\n[ \t]*+(?=\n))*+\n(?P<line>(?P<indent>[ \t]*+).+)")

_TOKEN_CLASSES = {
    "comment": Comment,
    "string": String,
    "number": Number,
    "keyword": Keyword,
    "function": Name.Function,
}
# Some of Pygments' rarer lexers take minutes over a few bad lines.
_LANGUAGES = {
    *("python", "py", "java", "javascript", "js", "typescript", "ts", "c", "cpp", "c++"),
    *("go", "rust", "sql", "mysql", "bash", "sh", "shell", "json"),
}
_LONGEST_HIGHLIGHTED = 8000
_MOST_ESCAPES = 200  # backslashes; Pygments is quadratic in them within an unclosed string


def unfenced_end(text: str, start: int) -> int:
    """End index of the unfenced code at `start`: before prose no deeper than its first line."""
    end, depth = start - 1, None
    while line := _NEXT_LINE.match(text, end):
        if depth is None:
            depth = len(line["indent"])
        elif len(line["indent"]) <= depth and not _CONTINUATION.match(text, line.start("line")):
            break
        end = line.end()
    return end


def block_html(code: str, language: str) -> str:
    label = f"<small>{escape(language)}</small>" if language else ""
    return f"<pre>{label}<code>{_highlighted(code, language.lower())}</code></pre>"


def _highlighted(code: str, language: str) -> str:
    is_costly = len(code) > _LONGEST_HIGHLIGHTED or code.count("\\") > _MOST_ESCAPES
    if language not in _LANGUAGES or is_costly:
        return escape(code, quote=False)
    tokens = list(_lexer(language).get_tokens(code))
    if "".join(text for _, text in tokens) != code:
        return escape(code, quote=False)
    pieces = []
    for name, run in groupby(tokens, lambda token: _class_of(token[0])):
        text = escape("".join(text for _, text in run), quote=False)
        pieces.append(f'<span class="{name}">{text}</span>' if name else text)
    return "".join(pieces)


@cache
def _class_of(token: _TokenType) -> str | None:
    return next((name for name, kind in _TOKEN_CLASSES.items() if token in kind), None)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False, ensurenl=False)
