"""Telling a tag that a reply quotes or names from one that it uses."""

import re

from evalsite.grading.extraction.patterns import pattern

_REACH = 600  # characters read on either side of a tag
_PAIRS = (("“", "”"), ("‘", "’"), ("「", "」"), ("«", "»"), ("<code>", "</code>"))
# The nearest straight quote opens before the tag and closes after it. An apostrophe does neither.
_OPENS = pattern(r"""(?:\A|[\s:(\[：])(?:("+)[^"]*+|(')(?:[^'\n]|\b'\b)*+|(`)(?!`)[^`\n]*+)\Z""")
_CLOSES = {
    '"': pattern(r'[^"]*+(?<![ :{\[(])"+(?![\w一-鿿])'),
    "'": pattern(r"(?:[^'\n]|\b'\b)*+(?<! )'(?!\w)"),
    "`": pattern(r"[^`\n]*+(?<! )`(?![\w`])"),
}
_BLOCK_QUOTE = pattern(r"(?:\A|\n) *> [^\n]*\Z|(?:\A|\n)>\Z")
_IN_SENTENCE = pattern(r"(?:[\w,] |[(一-鿿] ?)\Z")
_GOES_ON = pattern(r" [a-z]+\b(?!:)|[.,;)](?:\s|\Z)|[。，）]| ?(?:标签|标记|之[后前]|字样)")
_INTRODUCES = pattern(
    r"(?i)(?:\b(?:the|an?|its|stray|literal|closing|tag|token|text|string|with|in|of|by|and|after"
    r"|before|ha[sd]|contain(?:s|ed|ing)|includ(?:es|ed|ing)|says|said|wr[io]tes?"
    r"|quot(?:es|ing)),? |(?:包含|含有|出现了?|写[了着]|标签|标记) ?)\Z"
)
_REPORTED = pattern(
    r"(?i)(?:\b(?:reply|response|output|candidate|prediction|predicted answer|it)\b"
    r"(?: [a-z]+){0,3}? (?:sa(?:ys|id)|reads?|wr[io]tes?|contain(?:s|ed)|includ(?:es|ed)|was"
    r"|end(?:s|ed)|add(?:s|ed))\b[^\n.:]{0,30}:|\bquot(?:e|ed|ing)\b[^\n.:]{0,30}:"
    r"|(?:回复|回答|原文)[^\n。:：]{0,6}(?:写道|说|包含|如下|结尾[是为]?)[:：])"
    r"\s*+(?:[^\n]*[^\s.!?。]\s*)?\Z"
)


def is_quoted(tag: re.Match[str]) -> bool:
    """Whether the tag stands in quotes or a block quote, or as a word in a sentence."""
    before, after = _around(tag)
    if before[-1:] == after[:1] and after[:1] in ("`", "'", '"'):
        return True
    for opening, closing in _PAIRS:
        is_open = before.rfind(opening) > before.rfind(closing)
        if is_open and closing in after.partition(opening)[0]:
            return True
    if (quote := _OPENS.search(before)) and _CLOSES[quote[quote.lastindex or 0][0]].match(after):
        return True
    in_sentence = _IN_SENTENCE.search(before[-2:]) and _GOES_ON.match(after)
    return bool(in_sentence or _BLOCK_QUOTE.search(before))


def is_introduced(tag: re.Match[str]) -> bool:
    """Whether words such as "the reply ends with" lead up to the tag. No reasoning ends so."""
    before = _around(tag)[0]
    return bool(_INTRODUCES.search(before[-16:]) or _REPORTED.search(before[-200:]))


def _around(tag: re.Match[str]) -> tuple[str, str]:
    start, end = tag.span()
    return tag.string[max(start - _REACH, 0) : start], tag.string[end : end + _REACH]
