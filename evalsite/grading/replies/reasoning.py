"""Separating a model's reasoning, such as a <think> block, from its visible reply."""

import re
from dataclasses import replace

from evalsite.grading.extraction.patterns import pattern
from runners import Reply
from runners.conversation import THINK_TAGS

# Part of every protocol. Replies are stored whole, so a better split only regrades them.
SPLIT_VERSION = 2

_TAG = re.compile(
    "|".join(map(re.escape, [*THINK_TAGS, *THINK_TAGS.values(), "```"])), re.IGNORECASE | re.ASCII
)
_MID_SENTENCE = re.compile(r"\w $")
# The next fence ends a block of code: no other follows to make a pair with it.
_FENCE_ENDS = re.compile(r"[^`]{0,600}+```(?!\w)(?:[^`]|`(?!``)){0,2000}+\Z")
# What the same models put around the visible reply.
_REPLY_WRAPPER = re.compile(r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE)\|>")

# Harmony, gpt-oss's format, has channels in place of tags. Only the channel `final` is the reply.
_HARMONY_START = re.compile(r"\s*(?:<\|start\|>\s?assistant\s?)?<\|channel\|>")
_FINAL_CHANNEL = re.compile(
    r"<\|channel\|>\s?final\b(?:[^<]{0,20}<\|constrain\|>)?[^<]{0,20}<\|message\|>"
)
_HARMONY_TOKENS = re.compile(
    r"<\|channel\|>(?:[^<]{0,80}<\|constrain\|>)?[^<]{0,80}(?:<\|message\|>|\Z)"
    r"|<\|start\|>\s?(?:assistant)?|<\|(?:end|return|call)\|>"
)
_NEXT_MESSAGE = re.compile(r"<\|(?:end|return)\|>\s*(?:<\|start\|>|\Z)")
# A server that drops special tokens leaves the channels' names joined to the text.
_BARE_FINAL = re.compile(r"assistantfinal")
# Not "analysis of variance", nor the variable of "analysisResult = 1" or "analysisResult is".
_BARE_ANALYSIS = re.compile(r"\s*analysis(?=(?:[A-Z][a-z'’]*|OK|\d+)[,.:]? (?!is\b|[=:(+]))")


def reasoning_apart(reply: Reply) -> Reply:
    """Move any reasoning in a reply's text into its `reasoning` field."""
    text, inline = split_reasoning(reply.text)
    if text == reply.text:
        return reply
    reasoning = "\n\n".join(filter(None, [reply.reasoning, inline]))
    return replace(reply, text=text, reasoning=reasoning or None)


def judges_reasoning_apart(reply: Reply, prompt: str) -> Reply:
    """Move the reasoning in a judge's reply to `prompt` into its `reasoning` field."""
    lowered = prompt.lower()
    if not any(closing in lowered for closing in THINK_TAGS.values()):
        return reasoning_apart(reply)
    # The judge may quote its prompt's closing tag, so only a block that opens the reply counts.
    opening = _TAG.match(text := reply.text.lstrip())
    if not opening or opening[0].lower() not in THINK_TAGS:
        return reply
    thought, _, visible = text[opening.end() :].partition(THINK_TAGS[opening[0].lower()])
    return replace(reply, text=visible.strip(), reasoning=reply.reasoning or thought)


def split_reasoning(text: str) -> tuple[str, str | None]:
    """Split a text into the visible reply and the reasoning, which is None if there is none.

    A closed, empty block is no reasoning: models write one when told not to think.
    """
    may_have_tag = "<" in text or "[" in text or "◁" in text
    if not (may_have_tag or "analysis" in text or _BARE_FINAL.pattern in text):
        return text, None  # the usual reply, made quick
    if _TAG.match(text.lstrip()):  # a model that writes tags can only be quoting harmony
        return _split_blocks(text)
    return _split_channels(text) or _split_bare_channels(text) or _split_blocks(text)


def _split_channels(text: str) -> tuple[str, str | None] | None:
    if "<|channel|>" not in text:
        return None
    final = _first_used(_FINAL_CHANNEL, text)
    earlier = text[: final.start()] if final else text
    # A prompt may have opened the first channel.
    if not (_HARMONY_START.match(text) or (final and "<|end|>" in earlier[-40:])):
        return None
    thought = "\n\n".join(filter(None, map(str.strip, _HARMONY_TOKENS.split(earlier))))
    if not final:
        return "", thought
    return _NEXT_MESSAGE.split(text[final.end() :], maxsplit=1)[0].strip(), thought or None


def _split_bare_channels(text: str) -> tuple[str, str | None] | None:
    if _BARE_FINAL.pattern in text and (final := _first_used(_BARE_FINAL, text)):
        thought = text[: final.start()].lstrip().removeprefix("analysis")
        return text[final.end() :].strip(), thought.strip() or None
    cut_off = _BARE_ANALYSIS.match(text)
    return ("", text[cut_off.end() :].strip()) if cut_off else None


def _first_used(marker: re.Pattern[str], text: str) -> re.Match[str] | None:
    used = (each for each in marker.finditer(text) if not (is_quoted(each) or is_introduced(each)))
    return next(used, None)


def _split_blocks(text: str) -> tuple[str, str | None]:
    visible: list[str] = []
    thoughts: list[str] = []
    taken = searched = 0
    in_code = is_unclosed = False
    while found := _TAG.search(text, searched):
        tag, searched = found[0].lower(), found.end()
        if tag == "```":
            in_code = not in_code
        elif _is_only_mentioned(found, in_code):
            continue
        elif tag in THINK_TAGS:
            closing = re.compile(re.escape(THINK_TAGS[tag]), re.IGNORECASE).search(text, searched)
            if not closing and _MID_SENTENCE.search(text, max(0, found.start() - 2), found.start()):
                break  # never closed and in the middle of a sentence: the reply only names it
            visible.append(text[taken : found.start()])
            thoughts.append(text[searched : closing.start() if closing else None])
            taken = searched = closing.end() if closing else len(text)
            is_unclosed = not closing
        else:
            # The chat template opened the block, or the model thought on after closing it.
            thoughts += [*visible, text[taken : found.start()]]
            visible.clear()
            taken, in_code = searched, False
    if not thoughts and not _REPLY_WRAPPER.match(text):
        return text, None
    reply = _REPLY_WRAPPER.sub("", "".join(visible) + text[taken:])
    thought = "\n\n".join(filter(None, map(str.strip, thoughts)))
    return reply.strip(), thought if thought or is_unclosed else None


def _is_only_mentioned(tag: re.Match[str], in_code: bool) -> bool:
    """Whether a reasoning tag is quoted or part of a program, as in a reply about such tags."""
    if tag[0].lower() in THINK_TAGS:
        return in_code or is_quoted(tag)
    if in_code:
        # Reasoning may leave a code fence open, so a tag that starts a line may still end it.
        starts_line = tag.string[tag.start() - 1] == "\n"
        return not starts_line or _FENCE_ENDS.match(tag.string, tag.end()) is not None
    return is_quoted(tag) or is_introduced(tag)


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
    """Whether a reasoning tag is only mentioned: in quotes, a block quote or mid-sentence."""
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
    """Whether words such as "the reply ends with" precede a reasoning tag, so that it is quoted."""
    before = _around(tag)[0]
    return bool(_INTRODUCES.search(before[-16:]) or _REPORTED.search(before[-200:]))


def _around(tag: re.Match[str]) -> tuple[str, str]:
    start, end = tag.span()
    return tag.string[max(start - _REACH, 0) : start], tag.string[end : end + _REACH]
