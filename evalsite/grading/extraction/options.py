"""A question's options, and the places where a reply names one by its letter or its text."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from string import ascii_uppercase
from typing import NamedTuple

from evalsite.grading.extraction.cleaning import clean, plain_text
from evalsite.grading.extraction.markers import REACH, SEVERAL, Extraction
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.short_text import comparable
from evalsite.grading.extraction.wording import is_denied
from evalsite.grading.extraction.yes_no import read_yes_no


class Options:
    """The options of a multiple-choice question, to look up by letter or by text."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = dict(zip(ascii_uppercase, texts, strict=False))

    def chosen(self, letters: Iterable[str], rule: str) -> Extraction[str] | None:
        """The one option that these letters name: None without any, `SEVERAL` if they differ."""
        letter, *others = [*letters] or [""]
        if not letter:
            return None
        if not all(self.are_same(letter, other) for other in others):
            return SEVERAL
        return Extraction(letter, rule) if letter in self else Extraction(None, "not_an_option")

    def are_same(self, letter: str, other: str) -> bool:
        """Whether two letters' options have one text. Case counts: genotype `Bb` is not `bb`."""
        text = self._texts.get(letter, "").strip()
        return letter == other or (bool(text) and text == self._texts.get(other, "").strip())

    def spelling(self, text: str) -> list[str]:
        """The letters of the options whose whole text equals `text`."""
        wanted = comparable(text)
        letters = [letter for letter, own in self._comparable.items() if own and own == wanted]
        if len(letters) < 2:
            return letters
        return [each for each in letters if self.shown(each) == text.strip(" .。")] or letters

    def after_own_text(self, letter: str, text: str) -> str | None:
        """The rest of `text` after the words of option `letter`, or None if it starts otherwise."""
        own = self.shown(letter)
        return text[len(own) :] if own and text.lower().startswith(own.lower()) else None

    def meaning(self, answer: bool) -> list[str]:
        """The letters of the options that mean yes, or that mean no if `answer` is false."""
        return [letter for letter, meant in self.yes_or_no.items() if meant is answer]

    def shown(self, letter: str) -> str:
        return plain_text(clean(self._texts.get(letter, ""))[:REACH]).rstrip(".。")

    def __contains__(self, letter: str) -> bool:
        return letter in self._texts

    @cached_property
    def _comparable(self) -> dict[str, str]:
        return {letter: comparable(self.shown(letter)) for letter in self._texts}

    @cached_property
    def yes_or_no(self) -> dict[str, bool]:
        meanings = {letter: read_yes_no(text) for letter, text in self._comparable.items()}
        return {letter: meant for letter, meant in meanings.items() if meant is not None}


class LetterMention(NamedTuple):
    """One place where a text names an option's letter, and what it says of that option."""

    letter: str  # in upper case
    start: int
    end: int
    is_bracketed: bool
    is_endorsed: bool  # "B is correct", "I pick B"
    is_named: bool  # "(B)", "option B", "it is B", and not the C of "vitamin C"
    is_rejected: bool  # "not B", "B is wrong"


_LETTER = pattern(
    r"(?P<noun>(?i:\b(?:option|choice|letter)s? |[选選][项項] ?))?"
    r"(?:(?<![\w)])[(\[【<] ?(?P<bracketed>[A-Za-z]) ?[)\]】>]"
    r"|(?<![\w°\\^])(?<!\w['.-])(?<![Nn]/)(?P<bare>[A-Za-z])"
    r"(?!(?<=[Nn])/[Aa]|[\w+#=^]|['-][A-Za-z]|\.[A-Za-z]\.)\)?)"
    r"(?P<suffix> ?[选選]?[项項])?"
)
# After these, "A" and "I" are letters. After other words they are an article and a pronoun.
_NOT_A_NOUN = r"(?i:or|and|is|because|since|as|but|not|seems|fits|would be|[b-z])\b"
_WORD_FOLLOWS = pattern(rf" (?!{_NOT_A_NOUN})[A-Za-z\d]")
_LETTER_ALONE = pattern(rf" *(?:$|[^\w ]|{_NOT_A_NOUN})")
_REJECTED = pattern(
    r"(?i) ?(?:(?:is|are|was|seems) (?:also |clearly )?(?:wrong|incorrect|false|not)\b"
    r"|(?:isn't|doesn't|does not|cannot|can't)\b"
    r"|[都也均]?是?(?:错|不正确|不对|不符|不是|不选|不合))"
)
_PRAISED = pattern(
    r"(?i) ?(?:(?:is|seems|would be) (?:the )?(?:only )?(?:correct|right|best|answer|most \w+)\b"
    r"|是?(?:正确|对的|符合题意|最佳|最合适))"
)
_CHOSEN = pattern(r"(?i)(?:\b(?:choose|pick|select|go with|say)|[选選][择擇]?) *$")
_CUED = pattern(r"(?i)(?:\b(?:is|be|it's|but|so|therefore|thus|hence|either|both),?|[是为:]) *$")


def mentions(text: str) -> list[LetterMention]:
    return [_described(found) for found in _LETTER.finditer(text) if _is_a_letter(found)]


def is_rejection(text: str) -> bool:
    """Whether a text that follows an option starts by rejecting it, as " is wrong" does."""
    return _REJECTED.match(text) is not None


def _is_a_letter(found: re.Match[str]) -> bool:
    letter, text = found["bare"], found.string
    if not letter or found[0] != letter:
        return True
    if letter.islower():
        return _LETTER_ALONE.match(text, found.end()) is not None
    return letter not in "AI" or not _WORD_FOLLOWS.match(text, found.end())


def _described(found: re.Match[str]) -> LetterMention:
    text, (start, end) = found.string, found.span()
    letter = found["bracketed"] or found["bare"]
    before = text[max(start - 16, 0) : start]
    is_endorsed = bool(_PRAISED.match(text, end) or _CHOSEN.search(before))
    is_bracketed = bool(found["bracketed"]) and letter.isupper()
    is_named = bool(found["noun"] or found["suffix"] or _CUED.search(before))
    return LetterMention(
        letter.upper(),
        start,
        end,
        is_bracketed,
        is_endorsed,
        is_named or is_bracketed or is_endorsed,
        is_rejected=is_denied(text, start) or _REJECTED.match(text, end) is not None,
    )
