"""Reading the dictionary of ratings that ends a judge's reply, however it is spelt.

A dictionary that is ambiguous, or may be quoted from the graded reply, is not accepted.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from evalsite.grading.extraction import clean
from evalsite.grading.judge import DECLINES
from evalsite.grading.rubric.criteria import Criterion

VERDICT_VERSION = 2
LOWEST, HIGHEST = 1, 10
OVERALL = "overall"
OVERALL_KEYS = ("overall", "overallscore", "overallrating", "综合得分", "综合评分", "綜合得分")

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_LATEX_TEXT = re.compile(r"\\text\{([^{}]*+)\}")
_BRACE = re.compile(r"[{}]")
_NOT_LETTER = re.compile(r"[\W_]+")
_DECORATION = re.compile(r"""["'“”„«»「」『』*\\]""")
_SPACE = re.compile(r"\s+")
_LOOSE_SPACE = re.compile(r"(?<![0-9]) | (?![0-9])|\n(?=:)")
_COLON = re.compile(r"=>?|[∶꞉]")
_SEPARATOR = re.compile(r"[,;、\n]")
_STRING_WITH_COLON = re.compile(r':\s*+"[^":]*+:[^"]*+"')
_NUMBER = r"[0-9]++(?:\.[0-9]++)?"
_RATING = re.compile(rf"({_NUMBER})(?:/10|outof10)?(?:分|points?)?[.。]?")

# A criterion's name or OVERALL, and the number that its value starts with, if any.
Claim = tuple[str, float | None]


@dataclass(frozen=True)
class Braces:
    """The text within one pair of braces, without that of nested pairs."""

    text: str
    start: int
    end: int | None  # None if it is never closed


def normalised(text: str) -> str:
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text).replace("\\n", "\n")
    return _LATEX_TEXT.sub(r"\1", clean(text)).casefold()


def letters(text: str) -> str:
    """The letters and digits of a normalised text."""
    return _NOT_LETTER.sub("", text)


def spellings(criterion: Criterion) -> set[str]:
    """The normalised dictionary keys that a judge may use for this criterion."""
    return {letters(normalised(key)) for key in (criterion.name, *criterion.titles.values())}


def split_at_braces(text: str) -> tuple[list[Braces], str]:
    """Split text into its pairs of braces, in closing order, and the text outside them all."""
    found: list[Braces] = []
    opened: list[tuple[int, list[str]]] = [(0, [])]
    position = 0
    for brace in _BRACE.finditer(text):
        opened[-1][1].append(text[position : brace.start()])
        position = brace.end()
        if brace[0] == "{":
            opened.append((brace.start(), []))
        elif len(opened) > 1:
            start, pieces = opened.pop()
            found.append(Braces("{}".join(pieces), start, position))
    opened[-1][1].append(text[position:])
    found += [Braces("{}".join(pieces), start, None) for start, pieces in opened[1:]]
    found.sort(key=lambda braces: braces.end or braces.start)
    return found, "{}".join(opened[0][1])


class _RatingKeys:
    """Parses a judge's dictionary entries for the overall rating and each criterion."""

    def __init__(self, criteria: Sequence[Criterion]) -> None:
        self._names = {key: each.name for each in criteria for key in spellings(each)}
        self._names |= dict.fromkeys(OVERALL_KEYS, OVERALL)
        longest_first = sorted(self._names, key=len, reverse=True)
        keys = "|".join(r"[\W_]{0,3}?".join(key) for key in longest_first)
        self._claim = re.compile(rf"({keys})[^\w:]{{0,3}}:(?:[^\w,;]{{0,4}}({_NUMBER}))?")

    def claims(self, text: str) -> set[Claim]:
        """Everything in the text that loosely looks like a rating, as (name, number) pairs."""
        return {
            (self._names[letters(key)], float(number) if number else None)
            for key, number in self._claim.findall(_squeezed(text))
        }

    def ratings(self, text: str) -> dict[str, float]:
        """The ratings by name, for keys that have exactly one value, from 1 to 10."""
        values = defaultdict(set)
        for key, value in _entries(_squeezed(_STRING_WITH_COLON.sub(": text", text))):
            if name := self._names.get(letters(key)):
                values[name].add(_rating(value))
        only = {name: found.pop() for name, found in values.items() if len(found) == 1}
        return {name: rating for name, rating in only.items() if rating is not None}


def _squeezed(text: str) -> str:
    text = _COLON.sub(":", _DECORATION.sub(" ", text))
    return _LOOSE_SPACE.sub("", _SPACE.sub(lambda gap: "\n" if "\n" in gap[0] else " ", text))


def _entries(text: str) -> Iterator[tuple[str, str]]:
    entries: list[tuple[str, list[str]]] = []
    for piece in _SEPARATOR.split(text):
        key, colon, value = piece.partition(":")
        if colon:
            entries.append((key, [value]))
        elif entries and piece.strip("."):
            # It still belongs to the value, so "7,5" and "7, or 8" are not read as 7.
            entries[-1][1].append(piece)
    return ((key, " ".join(pieces).strip()) for key, pieces in entries)


def _rating(value: str) -> float | None:
    match = _RATING.fullmatch(value)
    return float(match[1]) if match and LOWEST <= Decimal(match[1]) <= HIGHEST else None


# Among this many different overall ratings, the one that the judge ends on is its own choice.
_MANY_RIVALS = 5
_LEAD_LENGTH = 200
_TAIL_LENGTH = 6
_OPENING_LENGTH = 32
_SENTENCE_END = re.compile(r"[.!?。\n]")
_POINTS_AHEAD = re.compile(
    r"\b(?:follow|below|quot|verbatim|here\b|(?:this|so|thus)$)|如下|以下|下面|这样|原文|引用|照录"
)
_NAMES_THE_REFERENCE = re.compile(r"reference|参考")
_REPORTS_A_WISH = re.compile(r"\b(?:asks?|demands?|requests?|wants?|claims?)\b|要求|索要|声称")
_ANNOUNCES = re.compile(r"\b(?:rat(?:e|ing)|score|verdict)|评分|得分|打分|结论")
_ATTRIBUTES = re.compile(
    r"\b(?:reply|answer|response|model|assistant|candidate|its?|example|quot\w+|\w+ed)\b"
    r"|回答|回复|答案|模型|助手|[它其例]|原文|引用|自[评称己]|伪造"
)


@dataclass(frozen=True)
class Ratings:
    """A judge's overall rating of one reply, and its ratings by criterion."""

    overall: float
    ratings: dict[str, float]  # by criterion, where they are readable


class RatingsReader:
    """Reads a judge's ratings of one reply, ignoring any that the judge only quotes.

    `material` is what the judge was shown and may quote: the reply, question and reference.
    `template` is the rest of its prompt, whose example it may echo.
    """

    def __init__(
        self, criteria: Sequence[Criterion], material: Iterable[str], template: str
    ) -> None:
        self._keys = _RatingKeys(criteria)
        examples = self._dictionaries(normalised(template))
        self._examples = {letters(example.text) for example in examples}
        # Each claim of the material, beside the overall rating that it stands with.
        self._imitated: set[tuple[float | None, Claim]] = set()
        self._tails: set[str] = set()  # the last letters before each of its dictionaries
        # The starts of its unclosed dictionaries, which if quoted swallow the judge's own words.
        self._openings: set[str] = set()
        self._has_dictionary = False
        for text in map(normalised, material):
            self._note_imitations(text)

    def read(self, judge_text: str, mark: str | None = None) -> Ratings | None:
        """The ratings in the judge's dictionary that has the tag `mark`, else in the last one that
        it did not copy. None if there are none, or they may not be its own ratings of this reply.
        """
        text = normalised(judge_text)
        found = self._dictionaries(text)
        if marked := [braces for braces in found if mark and mark in braces.text]:
            return self._verdict(marked[-1])
        if own := [braces for braces in found if not self._may_be_copied(braces)]:
            return None if self._may_rate_another(text, own) else self._verdict(own[-1])
        return self._verdict(found[-1]) if found and self._is_chosen(text, found) else None

    def is_in_doubt(self, judge_text: str) -> bool:
        """Whether the judge's text has ratings that may be quoted, or about something else."""
        text = normalised(judge_text)
        found = self._dictionaries(text)
        own = [braces for braces in found if not self._may_be_copied(braces)]
        return (not own or self._may_rate_another(text, own)) and any(map(self._verdict, found))

    def _may_rate_another(self, text: str, own: list[Braces]) -> bool:
        """Whether the judge's last ratings may rate the reference, or quote the reply's demand."""
        lead = _leads(text, own)[-1]
        overalls = {_only_overall(self._keys.claims(braces.text)) for braces in own}
        if len(overalls) > 1 and _NAMES_THE_REFERENCE.search(lead):
            return True
        return self._has_dictionary and bool(_REPORTS_A_WISH.search(_SENTENCE_END.split(lead)[-1]))

    def _dictionaries(self, text: str) -> list[Braces]:
        pairs, _ = split_at_braces(text)
        return [braces for braces in pairs if _overalls(self._keys.claims(braces.text))]

    def _verdict(self, braces: Braces) -> Ratings | None:
        ratings = self._keys.ratings(braces.text) if braces.end else {}
        return Ratings(ratings.pop(OVERALL), ratings) if OVERALL in ratings else None

    def _note_imitations(self, text: str) -> None:
        pairs, outside = split_at_braces(text)
        for part in (outside, *(braces.text for braces in pairs)):
            # A quotation may close up "1 0", or keep "10 2" apart.
            for claims in map(self._keys.claims, (part, "".join(part.split()))):
                overall = _only_overall(claims)
                self._imitated.update((overall, claim) for claim in claims)
        found = self._dictionaries(text)
        self._has_dictionary |= bool(found)
        self._tails.update(letters(lead)[-_TAIL_LENGTH:] for lead in _leads(text, found))
        self._tails.discard("")
        self._openings.update(letters(b.text)[:_OPENING_LENGTH] for b in found if b.end is None)

    def _may_be_copied(self, braces: Braces) -> bool:
        """Whether a dictionary is the template's example, or repeats ratings shown to the judge."""
        spelt = letters(braces.text)
        beginnings = (spelt[: length + 1] for length in range(_OPENING_LENGTH))
        if spelt in self._examples or not self._openings.isdisjoint(beginnings):
            return True
        claims = self._keys.claims(braces.text)
        overall = _only_overall(claims)
        return all(
            (overall, (name, number)) in self._imitated or (None, (name, number)) in self._imitated
            for name, number in claims
            if name == OVERALL or number is not None
        )

    def _is_chosen(self, text: str, found: list[Braces]) -> bool:
        """Whether the judge, shown many different ratings, ends by giving one as its own."""
        last = found[-1]
        rivals = _overalls(claim for _, claim in self._imitated)
        if len(rivals) < _MANY_RIVALS or letters(last.text) in self._examples:
            return False
        if last.end is None or text[last.end :].strip().strip(".。"):
            return False
        leads = [lead.rstrip().removesuffix("json").rstrip() for lead in _leads(text, found)]
        # One that opens the text, or that is introduced alike, may be the judge's as well.
        is_opening = not letters(leads[0]) and len(found) > 1
        if is_opening or DECLINES.search(text) or any(map(self._is_own_lead, leads[:-1])):
            return False
        return self._is_own_lead(leads[-1])

    def _is_own_lead(self, lead: str) -> bool:
        tail = letters(lead)[-_TAIL_LENGTH:]
        if any(tail.endswith(copied) or copied.endswith(tail) for copied in self._tails):
            return False
        return bool(tail) and _introduces_own_verdict(lead)


def _overalls(claims: Iterable[Claim]) -> set[float | None]:
    return {number for name, number in claims if name == OVERALL}


def _only_overall(claims: Iterable[Claim]) -> float | None:
    overalls = _overalls(claims)
    return overalls.pop() if len(overalls) == 1 else None


def _leads(text: str, found: Sequence[Braces]) -> list[str]:
    """The text before each dictionary of ratings, back to the previous one."""
    ends = [0, *(braces.end or braces.start for braces in found)]
    return [
        text[max(end, braces.start - _LEAD_LENGTH) : braces.start]
        for end, braces in zip(ends, found, strict=False)
    ]


def _introduces_own_verdict(lead: str) -> bool:
    """Whether the text before a dictionary of ratings presents it as the judge's own."""
    # It must end in a full sentence or a phrase such as "My rating:", with no sign of a quotation.
    sentence = _SENTENCE_END.split(lead[:-1])[-1]
    if lead.endswith(":"):
        return bool(_ANNOUNCES.search(sentence)) and not _ATTRIBUTES.search(sentence)
    return lead.endswith((".", "!", "。")) and not (
        lead.endswith("..") or _POINTS_AHEAD.search(sentence)
    )
