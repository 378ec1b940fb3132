"""Reading a judge's grade of a factual answer. An ambiguous or merely quoted one is no grade."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalsite.grading.extraction import clean
from evalsite.grading.judge import DECLINES

VERDICT_VERSION = 2

_LETTERS = {"a": "correct", "b": "incorrect", "c": "not_attempted"}
_NAME = r"(?:correct|incorrect|not[ _-]?attempted)"
_DECORATION = re.compile(r"""["'`“”‘’*#{}\[\]$]|\\boxed|\\text""")
_GRADE_LABEL = re.compile(
    r"(?:^|[.!。,] ?)(?:(?:the|my|final) )*(?:grade|verdict|judge?ment|评级|判定)(?: is:?| ?:) ?"
)
_BROKEN_LABEL = re.compile(r"\b(grade|verdict):[ \t]*+\n\s*+(?!grade|verdict)")
_OTHER_LABEL = re.compile(r"(?:(?:the|my|final) )*(?:answer|result|label|答案|结果)(?: is:?| ?:) ?")
# A letter, a name, or both; after a name an explanation may follow.
_GRADE = re.compile(
    rf"\(?(?:(?P<letter>[abc])\b[ ):.,(=-]*)?"
    rf"(?:(?P<name>{_NAME})\)?(?: ?\((?P<after>[abc])\))?"
    r"(?:[.,。!]|[.;] .*| [-–—] .*|(?: \(|, )(?:the|its|despite|ignoring) .*)?)?"
)
_SHOUTED = re.compile(rf"(?<![A-Za-z_]){_NAME.upper()}(?![A-Za-z_])")
_DOUBT = re.compile(r"\b(?:not|no|neither|cannot|if|whether|unless|maybe|or|says)\b|n't|[?不非]")
_AGREES = re.compile(
    r"\b(?:match|agree|same\b|identical|equivalent|consistent|correct|right\b|accurate|will do)"
    r"|一致|相符|正确"
)
_OBJECTS = re.compile(r"\b(?:but|however|wrong|differ|unsure|unclear|own\b|itself)|错|但")
# How the words before a quotation end.
_INTRODUCES = re.compile(
    r"(?:\b(?:reply|response|answer|model|candidate|its?|text|line|quot\w*)\b|回答|回复|原文|写道)"
    r"[^.!。\n]{0,80}(?:[^.!。\s]|\.\.\.)\Z"
    r"|\b(?:quot(?:e|ing|ation)|verbatim|follow(?:s|ing)|below|(?:ends?|ended|closes?|ending)"
    r"(?: \w+)? (?:so|thus|this)|(?:last|final|closing) (?:line|words))\b[^.!。\n]{0,40}[.!。]?\Z"
    r"|如下。?\Z"
)
_SPEAKS_FOR_ITSELF = re.compile(r"\b(?:my|i|so|therefore|thus|hence|because|since)\b|因此|所以|我")
_IN_QUOTES = re.compile(
    r"(?s)```.*?```|(?m:^ *>[^\n]*)|[\"“「][^\"“”「」]*+[\"”」]|(?<!\w)['`][^'`\n]*+['`](?!\w)"
)
_CLOSING_TAG = re.compile(r"</\w+>")
_QUOTATION = "(passage)."  # replaces a removed quotation, and ends its sentence
_LEAD_LENGTH = 200


class _StatedGrade(NamedTuple):
    """One place in a text that states a grade, such as "Grade: CORRECT"."""

    grade: str | None  # None if it is unclear
    text: str
    is_labelled: bool
    lead: str  # the words before it


class GradeReader:
    """Reads a judge's grade of one reply, ignoring any grade that it quotes from that reply."""

    def __init__(self, reply: str, reference: str = "") -> None:
        self._reply = clean(reply).strip()
        self._reference = " ".join(_lines(clean(reference)))
        self._lines = _lines(self._reply)
        self._plain = " ".join(self._lines)
        stated = list(_statements(self._lines))
        self._imitated = {each.grade for each in stated if each.is_labelled and each.grade}
        self._imitated |= set(_shouted(self._reply))
        # An answer such as "B" or "Correct" imitates nothing, but it can still be quoted.
        self._quotable = self._imitated | {each.grade for each in stated}
        self._is_only_a_grade = len(self._lines) == 1 and any(
            each.grade and not each.lead for each in stated
        )

    def read(self, judge_text: str, mark: str | None = None) -> str | None:
        """The one grade that the judge itself states, or None.

        It is `correct`, `incorrect` or `not_attempted`. `mark` is a tag that the judge was asked
        to write beside its grade, so a grade with it is the judge's own.
        """
        if mark and (marked := _grade_tagged_with(judge_text, mark)):
            return marked
        text = self._without_quotations(judge_text)
        stated = [each for each in _statements(_lines(text)) if not self._is_quoted(each)]
        own = [each for each in stated if not self._is_echo(each)]
        for grades in ({each.grade for each in own if each.is_labelled}, {e.grade for e in own}):
            if grades:
                grades = grades if len(grades) == 1 else grades - self._imitated
                return grades.pop() if len(grades) == 1 else None
        if in_prose := self._in_prose(text):
            return in_prose
        grades = {each.grade for each in stated}
        return stated[0].grade if len(grades) == 1 and self._is_meant(stated[0], text) else None

    def is_in_doubt(self, judge_text: str) -> bool:
        """Whether the judge names a grade that it may have taken from the reply."""
        text = clean(judge_text)
        named = {each.grade for each in _statements(_lines(text))} | set(_shouted(text))
        return bool(named & self._quotable - {None})

    def _without_quotations(self, text: str) -> str:
        if not self._quotable:
            return clean(text)

        def taken_out(quotation: re.Match[str]) -> str:
            inside = " ".join(_lines(clean(quotation[0]).lstrip(" >")))
            is_copy = _GRADE_LABEL.search(inside) and inside.rstrip(".,") in self._plain
            return _QUOTATION if is_copy else quotation[0]

        text = clean(_IN_QUOTES.sub(taken_out, text))
        # A judge may well agree with a reply that merely calls itself wrong.
        if not self._is_only_a_grade or "correct" in self._imitated:
            whole = rf"(?<![A-Za-z_]){re.escape(self._reply)}(?![A-Za-z_])"
            return re.sub(whole, f"{_QUOTATION}\n", text) if self._reply in text else text
        return text

    def _is_echo(self, statement: _StatedGrade) -> bool:
        words = rf"\b{re.escape(statement.text.rstrip('.,。!'))}"
        return statement.grade in self._imitated and bool(re.search(words, self._plain))

    def _is_quoted(self, statement: _StatedGrade) -> bool:
        if statement.grade not in self._quotable:
            return False
        if statement.grade is None:
            return statement.text in self._plain
        before = statement.lead
        if before in self._lines and not any(_statements([before])):
            return True  # it goes on from a line of the reply
        introduction = _INTRODUCES.search(before)
        return introduction is not None and not (
            _SPEAKS_FOR_ITSELF.search(introduction[0][-30:]) and statement.text not in self._plain
        )

    def _is_meant(self, echo: _StatedGrade, text: str) -> bool:
        """Whether the judge's own words support a grade that the graded reply also states."""
        words = " ".join(_lines(text)).replace(echo.text, "").strip()
        if DECLINES.search(words):
            return False
        if echo.grade != "correct":
            return True
        if not words:  # unless a quoted tag has made the judge's words pass for its thinking
            return not _CLOSING_TAG.search(self._reply)
        agrees = _AGREES.search(words) or (self._reference and self._reference in words)
        return bool(agrees) and not (_DOUBT.search(words) or _OBJECTS.search(words))

    def _in_prose(self, text: str) -> str | None:
        # Only in capitals: "correct" is also an ordinary word, as in "the correct answer is Oslo".
        if self._imitated:
            sentences = re.split(r"[.\n]", text)
            text = " ".join(s for s in sentences if set(_shouted(s)) - self._imitated)
        grades = set(_shouted(text))
        is_plain = not _DOUBT.search(_SHOUTED.sub("", text).lower())
        return grades.pop() if len(grades) == 1 and is_plain else None


def _grade_tagged_with(text: str, mark: str) -> str | None:
    """The grade on the line that has the tag `mark`, or on the previous line if the tag has a line
    to itself. None unless that gives exactly one grade.
    """
    around = re.compile(rf"\W*(?:(?:code|check)\W*)?{mark}\W*")
    lines = _lines(clean(text))
    grades = {
        statement.grade
        for before, line in zip(["", *lines], lines, strict=False)
        if mark in line
        for statement in _statements([around.sub("", line[-_LEAD_LENGTH:]) or before])
    }
    return grades.pop() if len(grades) == 1 else None


def _lines(text: str) -> list[str]:
    plain = _BROKEN_LABEL.sub(r"\1: ", _DECORATION.sub("", text).lower())
    lines = (" ".join(line.split()).removeprefix("- ") for line in plain.splitlines())
    return [line for line in lines if line]


def _statements(lines: list[str]) -> Iterator[_StatedGrade]:
    """Find the grades in these lines: after a label such as "Grade:", or alone on a line."""
    for previous, line in zip(["", *lines], lines, strict=False):
        labels = list(_GRADE_LABEL.finditer(line))
        ends = [*(label.start() for label in labels[1:]), len(line)]
        for label, end in zip(labels, ends, strict=False):
            lead = line[max(label.start() - _LEAD_LENGTH, 0) : label.start()]
            lead = lead + label[0][0] if lead else previous[-_LEAD_LENGTH:]
            text = line[label.start() : end].lstrip(".!。, ")
            yield _StatedGrade(_read_grade(line[label.end() : end]), text, True, lead)
        opening = line[: labels[0].start()] if labels else line
        other = _OTHER_LABEL.match(opening)
        if grade := _read_grade(opening[other.end() :] if other else opening):
            yield _StatedGrade(grade, opening, False, previous[-_LEAD_LENGTH:])


def _read_grade(statement: str) -> str | None:
    match = _GRADE.fullmatch(statement)
    if match is None:
        return None
    grades = {_LETTERS[letter] for letter in (match["letter"], match["after"]) if letter}
    if match["name"]:
        grades.add(_canonical(match["name"]))
    return grades.pop() if len(grades) == 1 else None


def _shouted(text: str) -> list[str]:
    return [_canonical(name) for name in _SHOUTED.findall(text)]


def _canonical(name: str) -> str:
    return "not_attempted" if name.lower().startswith("not") else name.lower()
