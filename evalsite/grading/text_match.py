"""Grading a reply by whether it contains a text, or matches a regular expression.

docs/explanation/checks.md has the rules.
"""

import re
from functools import lru_cache
from typing import Any

from evalsite.core.grade import Grade, HarnessError
from evalsite.util.text import excerpt, nfkc

# Part of a protocol. Raise it with any change that can alter a grade.
TEXT_MATCH_VERSION = 1
SECONDS_PER_SEARCH = 2
_LONGEST_PATTERN = 20_000
_CONTEXT = 30  # characters shown on each side of a near miss

_PLAIN_FORMS = str.maketrans("‘’“”‐‑–−", "''\"\"----", "\u00ad\u200b\u2060\ufeff")
_EMPHASIS = "*`"
_UNSPACED = "\u3001-\u30ff\u3400-\u9fff"  # Chinese and Japanese
_NEEDLESS_SPACE = re.compile(f" (?=[{_UNSPACED}])|(?<=[{_UNSPACED}]) ")
_GROUPED_NUMBER = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})++(?!,?\d)")
_LETTER = "[a-zß-öø-ɏͰ-ԯḀ-ỿ]"  # of the alphabets that put spaces between words
_DIGITS, _POWERS = "一二两三四五六七八九", "十百千万亿"
# For each way in which a key can start or end, what would make it part of a longer word or number.
_STARTS = {
    _LETTER: f"(?<!{_LETTER})",
    r"\d": rf"(?<!\d)(?<!\d\.)(?<!(?<![\d-])(?<!{_LETTER})-)",
    f"[{_DIGITS}]": f"(?<![零{_POWERS}])",
    "十": f"(?<![{_DIGITS[1:]}])",
}
_ENDS = {
    f"{_LETTER}$": f"(?!{_LETTER})",
    r"\.\d+$": r"0*+(?!\d)",
    r"\d$": r"(?!\d|\.0*+[1-9])",
    f"^[零{_DIGITS}{_POWERS}]+$": f"(?![零{_DIGITS}{_POWERS}])",
}

_JAVASCRIPT_LITERAL = re.compile(r"/(?:\^.*/[a-z]*|.*\$/[a-z]*|.+/(?:i|g|gi|ig))", re.DOTALL)
_CAN_REJECT = re.compile(r"[$^]|\\[AbBZz]|\(\?<?[!=]")
_PART = re.compile(r"\\.|\[(?:\\.|[^]\\])*+\]|\{(?P<least>\d{1,12})[,}]|\S")


def grade_contains(reply: str, key: str) -> Grade:
    """Grade a reply as right if it has the text `key`, other than inside a longer word or number.

    Case, character width, spacing and Markdown's emphasis are ignored.
    """
    ignored = "".join(mark for mark in _EMPHASIS if mark not in nfkc(key))
    text, wanted = _comparable(reply, ignored), _comparable(key, ignored)
    start = next((guard for edge, guard in _STARTS.items() if re.match(edge, wanted)), "")
    end = next((guard for edge, guard in _ENDS.items() if re.search(edge, wanted)), "")
    if re.search(start + re.escape(wanted) + end, text):
        return Grade(1, extracted=key, rule="text_found")
    if (at := text.find(wanted)) < 0:
        return Grade(0, rule="text_absent")
    around = text[max(at - _CONTEXT, 0) : at + len(wanted) + _CONTEXT]
    return Grade(0, extracted=around, rule="text_inside_word")


def _comparable(text: str, ignored: str) -> str:
    plain = nfkc(text).translate(_PLAIN_FORMS).translate(dict.fromkeys(map(ord, ignored)))
    spaced = _NEEDLESS_SPACE.sub("", " ".join(plain.casefold().split()))
    return _GROUPED_NUMBER.sub(lambda number: number[0].replace(",", ""), spaced)


def grade_regex(reply: str, pattern: str) -> Grade:
    """Grade a reply as right if `pattern` matches part of it. Raises `HarnessError` if slow."""
    found = search(pattern, reply.replace("\r\n", "\n").strip())
    if found is None:
        return Grade(0, rule="pattern_absent")
    return Grade(1, extracted=excerpt(found, 500) or None, rule="pattern_found")


def check_regex_key(pattern: str) -> None:
    """Raise `ValueError`, with the remedy, unless a pattern can tell right replies from wrong."""
    if "\b" in pattern:
        raise ValueError(r"the pattern holds a backspace. In JSON and TOML, write \b as \\b.")
    if _JAVASCRIPT_LITERAL.fullmatch(pattern):
        raise ValueError(
            "the pattern is written as in JavaScript. Remove the slashes around it, and start it "
            r"with (?i) to ignore case. If it does start with a slash, write \/."
        )
    if compiled(pattern).search("") and not _CAN_REJECT.search(pattern):
        raise ValueError("the pattern matches every reply. Make some part of it required.")


def search(pattern: str, text: str) -> str | None:
    """The first match of a user's pattern, or None. Raises `HarnessError` at the time limit."""
    try:
        found = compiled(pattern).search(text, timeout=SECONDS_PER_SEARCH, concurrent=True)
    except (TimeoutError, MemoryError):
        # The pattern is not quoted, since it may belong to a closed question.
        raise HarnessError(
            f"its pattern took over {SECONDS_PER_SEARCH} seconds on a reply. Simplify it: "
            "a repeat within a repeat, as in (a|aa)+, is the usual cause"
        ) from None
    return str(found[0]) if found else None


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    """Compile a user's regular expression. Raises `ValueError` with the cause and remedy."""
    import regex  # unlike `re`, it has a time limit

    # The library writes out each required repeat, which can take all the memory there is.
    if _written_out_length(pattern) > _LONGEST_PATTERN:
        raise ValueError(
            f"the pattern has over {_LONGEST_PATTERN:,} parts, counting its repeats. Shorten it."
        )
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise ValueError(
            f"the pattern is no regular expression ({error}). Mend it. A character such as ( or + "
            "needs a backslash before it to stand for itself."
        ) from None


def _written_out_length(pattern: str) -> int:
    """How many characters and classes a pattern has, with each required repeat written out."""
    groups, last = [0], 0  # the length of each open group, and of what a count would repeat
    for part in _PART.finditer(pattern):
        if part[0] == "(":
            groups.append(0)
        elif part["least"]:
            groups[-1] += last * max(int(part["least"]) - 1, 0)
        else:
            last = groups.pop() if part[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
