"""Interpreting a factual answer key: its alternatives, and whether it is a date or a number."""

import re
from fractions import Fraction

from evalsite.grading.factual.rules.claims import AskedQuestion
from evalsite.grading.factual.rules.dates import Date, find_dates
from evalsite.grading.factual.rules.numbers import Number, find_numbers
from evalsite.grading.factual.rules.words import Word, word_set, words_of

_BRACKETS = re.compile(r"\(([^()]{0,200})\)|\[\d{1,3}\]")
_ALSO = re.compile(
    r"(?i)(?:or|also(?: known as| called)?|a\.?k\.?a\.?|accept)\b:? |又称|又名|或|即"
)
_OR = re.compile(r",? or | nebo | / |或者?")
_RANGE = re.compile(r"(?i)[(,;]? ?(?:accept\w* range|accept anything|可接受范围)([^()]{0,120})\)?")
_EPISODE = re.compile(r'(?i)((?:(?:season|episode) \d{1,3}[,:-]? ?){1,2}+)"?([^\d"][^"]+)"?\.?')
_LEADING_NUMBER = re.compile(r"(\d{1,30})(?:[.:,]| -) ")


def accepted_range(key: str) -> tuple[str, tuple[Fraction, Fraction] | None]:
    """Split an answer key into the answer and any "acceptable range" of numbers that it states."""
    stated = _RANGE.search(key)
    ends = [number.value for number in find_numbers(stated[1])] if stated else []
    if len(ends) != 2:
        return key, None
    return _RANGE.sub("", key).strip(), (min(ends), max(ends))


def alternatives(question: AskedQuestion, key: str) -> list[str]:
    """The accepted answers in an answer key, such as A and B in "A (or B)"."""
    language = question.language
    main = _BRACKETS.sub(" ", key).strip() or key
    is_title = main.startswith('"') and main.count('"') == 2
    found = [main] if is_title else _OR.split(main)
    for aside in filter(None, _BRACKETS.findall(key)):
        if also := _ALSO.match(aside):
            found.append(aside[also.end() :])
        elif _is_other_name(main, aside) and not word_set(aside) <= question.vocabulary:
            found.append(aside)
    if not question.vocabulary & language.ands:
        if question.has(language.asks_town) and "," in main:
            found.append(main.partition(",")[0])
        if question.has(language.asks_amount) and (count := _LEADING_NUMBER.match(main)):
            found.append(count[1])
    if (episode := _EPISODE.fullmatch(main)) and "episode" in episode[1].lower():
        if not question.has(language.asks_title):
            found.append(episode[1])
        elif not question.vocabulary & language.ands:
            found.append(episode[2])
    return [text.strip() for text in dict.fromkeys(found) if text.strip()] or [key]


def as_dates(question: AskedQuestion, key: str) -> list[Date]:
    """The dates in an answer key whose answer is only dates. Otherwise empty."""
    language = question.language
    dates = find_dates(key, language)
    asks = (language.asks_day, language.asks_month, language.asks_year, language.asks_when)
    asked = any(map(question.has, asks)) and not question.has(language.asks_amount)
    if not dates or not (asked or len(dates[0].parts) > 1):
        return []
    rest = _new_words(question, key, [(date.start, date.end) for date in dates])
    in_a_sentence = asked and len(rest) != 1 and len(words_of(key[: dates[0].start])) > 3
    return dates if in_a_sentence or not {w.text for w in rest} - {"between", "mezi"} else []


def as_number(question: AskedQuestion, key: str) -> Number | None:
    """The number in an answer key that is only a number and its unit. Otherwise None."""
    numbers = find_numbers(key)
    if len(numbers) != 1:
        return None
    rest = _new_words(question, key, [(numbers[0].start, numbers[0].end)])
    if any(word.is_number for word in rest):
        return None
    if question.has(question.language.asks_amount):
        return numbers[0] if len(rest) <= 3 else None
    is_unit = all(not word.capital and not word.is_chinese and word.gap for word in rest)
    return numbers[0] if len(rest) <= 2 and is_unit else None


def _new_words(question: AskedQuestion, key: str, spans: list[tuple[int, int]]) -> list[Word]:
    language = question.language
    known = question.vocabulary | language.fillers | language.ands | {"第"}
    return [
        word
        for word in words_of(key)
        if (word.is_number or word.text not in known)
        and not any(start <= word.start < end for start, end in spans)
    ]


def _is_other_name(main: str, aside: str) -> bool:
    """Whether the bracketed `aside` is another name for `main`, unlike in "Paris (France)"."""
    shortened = any(text.strip(". ").isupper() and len(text) > 2 for text in (main, aside))
    measured = main[0].isdigit() and aside[0].isdigit()
    translated = main.isascii() != aside.isascii()
    alike = len(words_of(aside)) > 2 or bool(word_set(main) & word_set(aside))
    return shortened or measured or translated or alike
