"""One spelling for text that looks the same to a reader."""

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
