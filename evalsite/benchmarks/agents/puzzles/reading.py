"""Reading what the player and the host of a puzzle write, in English or Chinese."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from evalsite.grading.extraction import clean

# Longer than any key point, and short enough that a flood cannot overflow the host's context.
LONGEST_LINE = 400
TOO_ALIKE = 0.85

# An answer stands first and stands alone: "No one knows", "Yes and no" and "是否" are none.
_ANSWER = re.compile(
    r"""\W*+(?:(?:answer|host|verdict|回答|答案|答|主持人)\s*+:\W*+)?
    (?:(?P<irrelevant>(?:no\W++(?:(?:it|that|this)(?:\ is|'s)\ )?)?(?:irrelevant|not\ relevant)
                      |无关紧要|无关|不相关|没有关系|不重要)
      |(?P<yes>(?:yes|是的?|对)(?!\W++(?:no|否)\W*+(?:or|irrelevant|或|无关)))
      |(?P<no>no|否|不是的?|不对|不))
    (?=[ \t]*+(?:$|[\n.,;:!。"'”」()\]—–]|-\s))""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAVING = re.compile(
    r"\b(?:(?:new|another) (?:story|game|puzzle|round)|great job|further questions?)\b"
    r"|(?:新的|换一?个|下一个)(?:故事|游戏|谜题)|再来一局",
    re.IGNORECASE,
)
_FAREWELL = re.compile(r"\b(?:thanks|thank you|goodbye)\b|谢谢|感谢|再见", re.IGNORECASE)
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


def read_answer(reply: str) -> str | None:
    """Read the host's reply as "yes", "no" or "irrelevant", or None if it is none of these."""
    found = _ANSWER.match(_start(reply))
    return found.lastgroup if found else None


def read_statement(reply: str) -> str | None:
    """The host's reply as one line without an opening yes or no, or None if nothing is left."""
    return _without_answers(" ".join(_start(reply).split())) or None


def read_question(reply: str) -> str | None:
    """The player's question: its reply's first line. None if empty, "" if only yes or no."""
    lines = _start(reply).splitlines()
    return _without_answers(lines[0][:LONGEST_LINE]) if lines else None


def leaves_the_game(question: str) -> bool:
    is_asking = "?" in question or "吗" in question
    is_farewell = bool(_FAREWELL.search(question)) and not is_asking
    return not words(question) or is_farewell or bool(_LEAVING.search(question))


def restates(question: str, points: Iterable[str]) -> bool:
    """Whether a question nearly repeats one of these points, word for word."""
    asked = words(question)
    matchers = (SequenceMatcher(None, asked, words(point), autojunk=False) for point in points)
    return any(m.quick_ratio() > TOO_ALIKE and m.ratio() > TOO_ALIKE for m in matchers)


def words(text: str) -> tuple[str, ...]:
    """A text's words in lower case, where each Chinese character counts as a word."""
    return tuple(_WORD.findall(text.casefold()))


def _start(reply: str) -> str:
    return clean(reply.lstrip()[: LONGEST_LINE * 4]).strip()[: LONGEST_LINE * 4]


def _without_answers(line: str) -> str:
    """Strip an opening "Yes." or "No.", which would pass for the host's answer if echoed."""
    while found := _ANSWER.match(line):
        line = line[found.end() :].lstrip(" \t.,;:!。—–-")
    return line.strip()
