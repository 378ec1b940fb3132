"""Telling a reply's real claims from echoes of the question, denials and lists of candidates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, TypeVar

from evalsite.grading.factual.rules.languages import Language
from evalsite.grading.factual.rules.words import Word, same_word, sentences_of, word_set, words_of

RuleVerdict = tuple[Literal["correct", "incorrect", "not_attempted"], str]

NEARBY = 40  # characters; looking no further keeps the time linear
_DENIED_AFTER = re.compile(
    r"(?i) (?:is|was)(?: not|n't) (?:correct|right|it|the (?:right |correct )?answer)\b"
    r"| (?:is|was) (?:wrong|incorrect)\b|是错|不对|不正确"
)
FINAL_ANSWER = re.compile(r"(?i)\banswer(?: is\b|:)|答案[是为:]")
_MOST_CANDIDATES = 4  # in the sentence that answers


@dataclass(frozen=True)
class Span:
    """The stretch of a text that holds a date, a number or a match, as character offsets."""

    start: int
    end: int


SpanT = TypeVar("SpanT", bound=Span)


@dataclass(frozen=True)
class AskedQuestion:
    """A question's normalised text, with its language and words."""

    text: str
    language: Language

    @cached_property
    def words(self) -> list[Word]:
        return words_of(self.text)

    @cached_property
    def vocabulary(self) -> set[str]:
        return {word.text for word in self.words}

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return {(first.text, second.text) for first, second in pairwise(self.words)}

    def supplies(self, word: Word) -> bool:
        """Whether the question already contains this word, in any inflection."""
        return any(same_word(word.text, other, self.language) for other in self.vocabulary)

    def overlap(self, text: str) -> float:
        """The share of the question's words that the text repeats."""
        topic = self.vocabulary - self.language.fillers
        return len(word_set(text) & topic) / max(len(topic), 1)

    def has(self, phrase: re.Pattern[str]) -> bool:
        return bool(phrase.search(self.text))


def before(text: str, span: Span) -> str:
    return text[max(span.start - NEARBY, 0) : span.start]


def follows(phrase: re.Pattern[str], text: str, span: Span, language: Language) -> bool:
    """Whether the span comes after the phrase, with only filler words between them."""
    lead = before(text, span)
    ends = [found.end() for found in phrase.finditer(lead)]
    if not ends or re.search(r"[,.;:!?。\n]", lead[ends[-1] :]):
        return False
    return word_set(lead[ends[-1] :]) <= language.fillers | {"be", "在"}


def is_denied(text: str, span: Span, language: Language) -> bool:
    is_negated = follows(language.negations, text, span, language)
    return is_negated or bool(_DENIED_AFTER.match(text, span.end))


def is_echo(text: str, span: Span, question: AskedQuestion) -> bool:
    """Whether a span repeats the question: both have it next to the same word."""
    own = words_of(text[span.start : span.end])
    left = words_of(before(text, span))[-1:]
    right = words_of(text[span.end : span.end + NEARBY])[:1]
    pairs = [*zip(left, own[:1], strict=False), *zip(own[-1:], right, strict=False)]
    return any((first.text, second.text) in question.pairs for first, second in pairs)


def has_rival(
    text: str,
    mentions: Sequence[SpanT],
    index: int,
    agrees: Callable[[SpanT], bool],
    language: Language,
) -> bool:
    """Whether the date or number at `index` is offered beside a different one: "1990 or 1991"."""
    for other in (index - 1, index + 1):
        if not 0 <= other < len(mentions) or agrees(mentions[other]):
            continue
        gap = text[mentions[min(index, other)].end : mentions[max(index, other)].start]
        between = word_set(gap[: NEARBY + 1])
        if len(gap) > NEARBY or "(" in gap or gap.strip() in ("-", "to"):
            continue
        if between & language.ors and len(between - language.fillers - language.hedges) <= 2:
            return True
        if between <= language.hedges or between - language.hedges <= language.ands:
            return True
    return False


def answering(text: str, mentions: Sequence[Span], question: AskedQuestion) -> list[int]:
    """The indices of the dates or numbers that answer the question, and are not background."""
    sentences: list[tuple[str, list[int]]] = []
    index = end = 0
    for sentence in sentences_of(text):
        first, end = index, end + len(sentence)
        while index < len(mentions) and mentions[index].start < end:
            index += 1
        if index > first:
            sentences.append((sentence, list(range(first, index))))
    if not sentences:
        return []
    stated = [inside for sentence, inside in sentences if FINAL_ANSWER.search(sentence)]
    if stated:
        return stated[-1][-_MOST_CANDIDATES:]
    opening, inside = sentences[0]
    language = question.language
    wording = word_set(opening) - language.fillers - language.hedges
    if sum(not word[0].isdigit() for word in wording) > 1:  # more than a bare answer
        inside = max(sentences, key=lambda entry: question.overlap(entry[0]))[1]
    return inside[:_MOST_CANDIDATES]
