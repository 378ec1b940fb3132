"""Classifying a maths answer key as a number, formula, text, time of day or date."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from evalsite.grading.extraction.numerals import Numeral
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.wording import HEDGE, is_denied
from evalsite.grading.math import notation, units

_SEVERAL_VALUES = pattern(r",|\\(?:pm|cup)\b")
_OPERATOR = pattern(r"[-+*/^=\\\d]")
_FORMULA = pattern(r"[+*/^=<>]|\\[A-Za-z]|\b[a-z] ?- ?\w\b")
_ALL_TEXT = pattern(rf"\(?{notation.TEXT}\)?")
_SENTENCE = pattern(
    r"(?<![\\\w])[A-Za-z]{2,} [A-Za-z]{2,}\b|\b(?:where|when|if|for|with)\b|[一-鿿]"
)


@dataclass(frozen=True)
class MathKey:
    """A maths answer key, normalised to LaTeX and classified."""

    latex: str
    # Prose is a formula among words, which no reply would word alike.
    kind: Literal["formula", "text", "moment", "prose"]
    number: Numeral | None = None
    unit: str = ""

    @classmethod
    def read(cls, reference: str, question: str = "") -> Self:
        """Parse an answer key. `question` only tells whether 4:30 is a time or a ratio."""
        written = notation.undecorated(notation.cleaned(reference)).removesuffix(".")
        text = notation.unwrapped(written)
        if is_moment(text, question):
            return cls(text, "moment")
        if not _OPERATOR.search(text) and (text != written or notation.words_in(text)):
            return cls(text, "text")  # such as \text{even}, which is no product of letters
        is_all_text = _ALL_TEXT.fullmatch(written)
        is_joined = notation.JOINING.search(text)
        joined = notation.JOINING.sub(",", text) if is_joined or is_all_text else written
        members = [
            units.split_unit(notation.unrounded(member)) for member in notation.listed(joined)
        ]
        latex = ", ".join(notation.as_latex(value) for value, _ in members)
        if number := notation.plain_number(latex):
            return cls(latex, "formula", number, members[0][1])
        has_words, has_formula = notation.words_in(latex), _FORMULA.search(latex)
        if has_words and not has_formula:
            return cls(text, "text")
        are_numbers = all(notation.plain_number(value) for value, _ in members)
        if is_all_text and not are_numbers and (has_words or not has_formula):
            return cls(text, "text")
        if has_words and _SENTENCE.search(latex):
            return cls(text, "prose")
        return cls(latex, "formula", unit=members[0][1] if len(members) == 1 else "")

    @property
    def has_several_values(self) -> bool:
        return self.number is None and _SEVERAL_VALUES.search(self.latex) is not None

    def has_product(self, letters: str) -> bool:
        """Whether the key has a product of these letters, like the abcd of x + abcd."""
        return sorted(letters) in map(sorted, notation.words_in(self.latex))


_TIME = pattern(
    r"(?i)(?:(?P<before>[上下]午|早上|晚上) ?)?(?<![\d:.])(?P<hour>2[0-3]|[01]?\d)"
    r"(?: ?[:点] ?(?P<minute>[0-5]\d)分?(?: ?: ?(?P<second>[0-5]\d))?|点| o'clock)?(?![\d:]|\.\d)"
    r"(?: ?(?P<after>[ap])\.? ?m\b\.?)?"
)
_ASKS_TIME = pattern(r"(?i)\b(?:time|clock|when|[ap]\.m|hh?:mm)\b|几点|时间|时刻")
_ASKS_RATIO = pattern(r"(?i)\b(?:ratio|odds)\b|比")
_MAY_BE_DATE = pattern(
    r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|月"
    r"|\A(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4})\Z"
)
_AROUND_A_DATE = pattern(r"(?i)\b(?:\w+day|the)\b|[ ,]")
_DIGIT = pattern(r"\d")


def is_moment(key: str, question: str) -> bool:
    """Whether a key is a time of day or a date."""
    if time := _TIME.fullmatch(key):
        is_asked = _ASKS_TIME.search(question) and not _ASKS_RATIO.search(question)
        is_product = key.isalnum() and not time["before"]  # 5am
        if is_product or not (time["before"] or time["after"]):
            return bool(is_asked and (time["minute"] or time["after"]))
        return True
    if not _MAY_BE_DATE.search(key):
        return False
    readings, before, after = _date(key)
    return bool(readings) and len(readings[0]) > 1 and not _AROUND_A_DATE.sub("", before + after)


def is_same_moment(key: str, answer: str) -> bool:
    """Whether an answer is the key's time (a.m./p.m. optional) or date (year, weekday allowed)."""
    if wanted := _TIME.fullmatch(key):
        given = _TIME.search(answer)
        if not given or not _stands_alone(answer[: given.start()], answer[given.end() :]):
            return False
        (ours, our_half), (theirs, their_half) = _clock(given), _clock(wanted)
        return ours == theirs and (our_half == their_half or None in (our_half, their_half))
    readings, before, after = _date(answer)
    return _stands_alone(before, after) and any(
        theirs.items() <= ours.items() for ours in readings for theirs in _date(key)[0]
    )


def _stands_alone(before: str, after: str) -> bool:
    rest = f"{before} {after}"
    return not (_DIGIT.search(rest) or HEDGE.search(rest) or is_denied(before, len(before)))


def _clock(time: re.Match[str]) -> tuple[tuple[int, int, int], bool | None]:
    """A time on a twelve-hour clock, and whether it is after noon (None if that is not said)."""
    hour, half = int(time["hour"]), (time["before"] or time["after"] or "").lower()
    shown = hour % 12, int(time["minute"] or 0), int(time["second"] or 0)
    if half:
        return shown, half in ("p", "下午", "晚上")
    return shown, hour > 12 if hour > 12 or time["hour"].startswith("0") else None


def _date(text: str) -> tuple[list[dict[str, int]], str, str]:
    """The possible meanings of the text's first date, and the text before and after it."""
    # Not at the top: their patterns take a while to compile, and few keys are dates.
    from evalsite.grading.factual.rules import dates, languages, words

    language = languages.language_of("")
    text = words.with_chinese_digits(words.respell(text.replace("^", ""), language))
    for date in dates.find_dates(text, language):
        return date.readings(), text[: date.start], text[date.end :]
    return [], text, ""
