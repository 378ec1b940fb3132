"""Normalising Unicode, Markdown, LaTeX and HTML to the plain text that a reader sees."""

import re

from evalsite.grading.extraction.patterns import pattern
from evalsite.util.text import nfkc

_INVISIBLE = pattern(
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U000e0000-\U000e0fff]"
)
_LINE_BREAK = pattern("\r\n?|[\x0b\x0c\x85\u2028\u2029]")

# NFKC would run these into a digit before them: 2² would be 22, and 1½ would be 11/2.
_RAISED, _LOWERED, _ENCLOSED = "⁰¹²³⁴-⁹", "₀-₉", "¼-¾⅐-⅟①-⒛㉑-㉟"
_SMALL_DIGIT = pattern(f"[{_RAISED}{_LOWERED}{_ENCLOSED}]")
_KEEP_APART = (
    (pattern(f"([{_RAISED}]{{1,9}})[⁄/](?=[{_LOWERED}])"), r" \1/"),
    (pattern(f"(?<![{_RAISED}⁺⁻])(?=[⁺⁻]?[{_RAISED}]++(?!/[{_LOWERED}]))"), "^"),
    (pattern(f"(?<=[0-9０-９])(?=[{_LOWERED}])"), "_"),
    (pattern(f"(?<=[0-9０-９{_ENCLOSED}])(?=[{_ENCLOSED}])"), " "),
)
_SAME_SIGN = {"−": "-", "‐": "-", "⁄": "/", "∕": "/", "‘": "'", "’": "'"}

# Not emphasis: the stars of 2**3, 2 ** 3, 2*3*4 and A*, and the underscores of snake_case.
_BOLD = pattern(r"\*(?<!\*\*)(?!(?<=\d\*)\*(?:\(?-)?\d|(?<=\d \*)\* \d)\*+")
_ITALIC = pattern(r"\*(?<![\w)*]\*)([^\s*][^*\n]*+)(?<!\s)\*(?![\w*])")
_UNDERSCORED = pattern(r"_(?<![\w}]_)_{0,2}([^\s_{](?:[^_\n]|(?<=\w)_(?=[^\W_]))*+)_{1,3}(?![\w{])")


def clean(text: str) -> str:
    """The text in NFKC, without invisible characters, Markdown emphasis or backticks."""
    if not text.isascii():
        text = _normalised(_visible(text))
    elif not text.replace("\n", "").isprintable():
        text = _visible(text)
    text = text.replace("`", "")
    if "*" in text:
        text = _ITALIC.sub(r"\1", _BOLD.sub("", text))
    if "_" in text:
        text = _UNDERSCORED.sub(r"\1", text)
    return text


def _visible(text: str) -> str:
    return _LINE_BREAK.sub("\n", _INVISIBLE.sub("", text))


def _normalised(text: str) -> str:
    if _SMALL_DIGIT.search(text):
        for place, separator in _KEEP_APART:
            text = place.sub(separator, text)
    text = nfkc(text)
    for sign, plain in _SAME_SIGN.items():
        text = text.replace(sign, plain)
    return text


_MARKUP = pattern(r"[\\${}<]")
_TAG = pattern(
    r"(?i)</?(?:b|i|u|em|strong|code|p|br|s|eo[ae]|(?:final_)?answer)>|<\|\w+\|>|<<.*?>>"
)
# A dollar sign before a digit closes nothing: "$5 or $6" are two prices.
_DOLLARS = pattern(r"\$\$|(?<!\\)\$((?:[^$\\\n]|\\.)++)\$(?!\d)")
# Copied from a prompt's "Answer: <number>".
_PLACEHOLDER_BRACKETS = pattern(r"\A\s*<([^<>\s][^<>]*)>\s*\Z")
_DECIMAL_COMMA = pattern(r"(?<=\d)\{,\}(?=\d\d?\b(?!\{,))")
_COMMAND = pattern(r"\\([A-Za-z]+|.)")
_SHOWN_AS = {
    **dict.fromkeys(["(", ")", "[", "]", "!", "left", "right", "displaystyle", "rm", "bf"], ""),
    **dict.fromkeys(["text", "textbf", "textit", "textrm", "texttt", "mbox", "underline"], ""),
    **dict.fromkeys(["mathrm", "mathbf", "mathit", "mathsf", "boldsymbol", "bm"], ""),
    **dict.fromkeys(["boxed", "fbox", "large", "Large", "operatorname"], ""),
    **dict.fromkeys([",", ";", ":", " ", "\\", "quad", "qquad"], " "),
    **dict.fromkeys(["le", "leq", "leqslant"], "≤"),
    **dict.fromkeys(["ge", "geq", "geqslant"], "≥"),
    **dict.fromkeys(["ne", "neq"], "≠"),
    **dict.fromkeys(["dots", "ldots", "cdots"], "..."),
    **dict.fromkeys(["circ", "degree"], "°"),
    **dict(zip(["times", "cdot", "div", "pm", "approx", "sim"], "××÷±≈~", strict=True)),
    **dict(zip(["sqrt", "pi", "infty", "euro", "pounds", "yen"], "√π∞€£¥", strict=True)),
    **{character: character for character in "$%&#_"},
}
_REPEATING = pattern(r"\\(?:overline|bar|dot)\{(\d+)\}")
_GROUP = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_FRACTION = pattern(rf"\\[dtc]?frac *({_GROUP}|\d) *({_GROUP}|\d)")
_COMPOUND_POWER = pattern(r"\^\{(?! *[-+]?\d+ *\}|°)([^{}]*)\}")
_PLAIN_NUMBER = pattern(r"-?[\d.,]+")


def flatten(text: str) -> str:
    r"""Turn short LaTeX or HTML into plain text: `$2\frac{1}{2}\text{ kg}$` gives `2 1/2 kg`."""
    if not _MARKUP.search(text):
        return text
    text = _DOLLARS.sub(r"\1", _PLACEHOLDER_BRACKETS.sub(r"\1", _TAG.sub("", text)))
    if "\\" in text or "^{" in text or "{,}" in text:
        text = _COMMAND.sub(lambda command: _SHOWN_AS.get(command[1], command[0]), text)
        text = _DECIMAL_COMMA.sub(".", text)
        text = _FRACTION.sub(_slashed, _REPEATING.sub(r"(\1)", text))
        text = _COMPOUND_POWER.sub(r"^(\1)", text).replace("^ ", "^")
    return text.replace("{", "").replace("}", "").replace("^°", "°")


def plain_text(text: str) -> str:
    """The flattened text without dollar signs or surrounding spaces."""
    return flatten(text).replace("$", "").strip()


def _slashed(fraction: re.Match[str]) -> str:
    top, bottom = (part.replace("{", "").replace("}", "").strip() for part in fraction.groups())
    if not (_PLAIN_NUMBER.fullmatch(top) and _PLAIN_NUMBER.fullmatch(bottom)):
        return f"({top})/({bottom})"
    is_mixed = fraction.string[fraction.start() - 1 : fraction.start()].isdigit()
    return f"{' ' * is_mixed}{top}/{bottom}"
