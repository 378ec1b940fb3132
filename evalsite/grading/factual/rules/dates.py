"""Finding dates in any usual format, and comparing them to the precision that is asked for."""

import re
from dataclasses import dataclass, replace
from functools import cache

from evalsite.grading.factual.rules import claims
from evalsite.grading.factual.rules.claims import AskedQuestion, RuleVerdict
from evalsite.grading.factual.rules.languages import Language

_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?!\d)"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])(?!\d)"
_YEAR = r"(?P<year>\d{3,4})(?!\d)"
_THEN = r"[ ,./\n-]{0,3}(?:(?:day of|of|in|roku|month:|year:|mesic:|rok:) )?"
_NAME = r"(?<![a-z])(?P<month>MONTHS)(?![a-z])"
_FORMATS = (
    rf"(?:{_YEAR} ?年 ?)?{_MONTH} ?月(?: ?{_DAY} ?[日号]?)?",
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}",
    rf"(?P<either>){_DAY}[-/]{_MONTH}[-/]{_YEAR}",
    rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}",
    rf"{_DAY}{_THEN}{_NAME}{_THEN}{_YEAR}",
    rf"{_NAME}{_THEN}(?:the )?{_DAY}(?:{_THEN}{_YEAR})?",
    rf"{_YEAR},? {_NAME} {_DAY}",
    rf"{_DAY}{_THEN}{_NAME}",
    rf"{_NAME}{_THEN}{_YEAR}",
    rf"{_MONTH}/(?P<year>\d{{4}})(?!\d)",
    r"(?P<year>1\d{3}|20\d\d)(?!\d|\.\d|'?s\b)(?: ?年)?",
)
_SHORT_RANGE = re.compile(r"\b(1\d|20)(\d\d) ?[-/] ?(\d\d)\b(?![-/.]\d)")
_JOINS_PARTS = re.compile(r",? (?:on |in |on the )?")


@dataclass(frozen=True)
class Date(claims.Span):
    """A full or partial date found in a text."""

    parts: dict[str, int]  # of year, month and day, those that are given
    either_order: bool = False  # 3/4/1990

    def readings(self) -> list[dict[str, int]]:
        """The possible meanings of this date: two if day and month may be swapped."""
        if not self.either_order:
            return [self.parts]
        return [self.parts, self.parts | {"day": self.parts["month"], "month": self.parts["day"]}]


def with_full_years(text: str) -> str:
    """Expand short year ranges, so that 1990-95 becomes 1990-1995."""
    return _SHORT_RANGE.sub(lambda m: m.expand(r"\1\2-\1\3") if m[3] > m[2] else m[0], text)


def find_dates(text: str, language: Language) -> list[Date]:
    dates = []
    for pattern in _patterns("|".join(language.months)):
        for found in pattern.finditer(text):
            given = found.groupdict()
            parts = {
                part: language.months.get(value.lower()) or int(value)
                for part, value in given.items()
                if value
            }
            dates.append(Date(*found.span(), parts, either_order="either" in given))
        text = pattern.sub(lambda found: "\0" * len(found[0]), text)
    joined: list[Date] = []
    for date in sorted(dates, key=lambda date: date.start):
        last = joined[-1] if joined else None
        adds_parts = last and not last.parts.keys() & date.parts.keys()
        if last and adds_parts and _JOINS_PARTS.fullmatch(text, last.end, date.start):
            joined[-1] = replace(last, parts=last.parts | date.parts, end=date.end)
        else:
            joined.append(date)
    return joined


def match_dates(question: AskedQuestion, keys: list[Date], reply: str) -> RuleVerdict | None:
    """Grade a reply against the answer key's dates. None if the reply offers no date."""
    language = question.language
    supplied = [date.parts for date in find_dates(question.text, language)]
    dates = [
        date
        for date in find_dates(reply, language)
        if not claims.is_denied(reply, date, language)
        and (date.parts not in supplied or any(date.parts == key.parts for key in keys))
    ]
    if not dates:
        return None

    def agrees(date: Date) -> bool:
        return any(_shared(date, key) for key in keys)

    every = range(len(dates))
    offered = claims.answering(reply, dates, question) if len(keys) == 1 else every[:8]
    verdict: RuleVerdict = "correct", "date"
    for key in keys:
        fitting = [index for index in offered if _shared(dates[index], key)]
        if not fitting or (len(keys) == 1 and _contradicts(dates[offered[0]], key)):
            return "incorrect", "other_date"
        if any(claims.has_rival(reply, dates, index, agrees, language) for index in fitting):
            return "incorrect", "rival_candidates"
        needed = _needed_parts(question, key, supplied)
        # A later sentence may make the date more precise.
        if not any(needed <= _shared(date, key) for date in dates[fitting[0] :][:4]):
            verdict = "incorrect", "partial_date"
    return verdict


@cache
def _patterns(months: str) -> list[re.Pattern[str]]:
    return [
        re.compile(rf"(?ai)(?<!\d)(?<!\d\.){form.replace('MONTHS', months)}") for form in _FORMATS
    ]


def _shared(date: Date, key: Date) -> set[str]:
    """The parts (year, month, day) that both dates give, or none if any of them differs."""
    common = date.parts.keys() & key.parts.keys()
    same = any(
        all(ours[part] == theirs[part] for part in common)
        for ours in date.readings()
        for theirs in key.readings()
    )
    return common if same else set()


def _contradicts(date: Date, key: Date) -> bool:
    return date.parts.get("year") == key.parts.get("year") and not _shared(date, key)


def _needed_parts(question: AskedQuestion, key: Date, supplied: list[dict[str, int]]) -> set[str]:
    language = question.language
    needed = set(key.parts)
    if not question.has(language.asks_day):
        if question.has(language.asks_month):
            needed -= {"day"}
        elif question.has(language.asks_year):
            needed -= {"day", "month"}
    for parts in supplied:
        if parts.items() < key.parts.items():
            needed -= parts.keys()
    return needed or set(key.parts)
