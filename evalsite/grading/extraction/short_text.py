"""Extracting a short text answer, and normalising it for exact match."""

from evalsite.grading.extraction.cleaning import flatten
from evalsite.grading.extraction.markers import NO_ANSWER, REACH, SEVERAL, Extraction, statements
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.wording import HEDGE_WORDS, OR

_QUOTES = "\"'“”„«»‹›「」『』《》〈〉"
_PUNCTUATION = " \n\t,;:!?。、¡¿" + _QUOTES
_BRACKETED = pattern(r"[(\[【]([^,()\[\]]*)[)\]】]")  # (0, 1) and [0, 1] keep theirs
_SPACE = pattern(r"(?<!\d) | (?!\d)")  # "1 2" is not "12"
_ALTERNATIVE = pattern(rf"(?i)\S.*?{OR}\W*[^\s.]")
_ELABORATION = pattern(
    r"(?i),? (?:because|since)\b|, (?:which|as)\b|,?因为| \([^()]*\)\W*$"
    r"|。|(?<=[^\s.]{4})[.!] (?=\S+ \S+ \S)"
)
_SECOND_THOUGHT = pattern(rf"(?i)[ .!。(]*(?:{HEDGE_WORDS})")
_APPRAISAL = pattern(
    r"(?i)(?:not|correct|right|wrong|based|helpful|consistent)\b|不?正确的|错误的|基于"
)


def comparable(text: str) -> str:
    """Normalise text for comparison: no case, spacing, markup or surrounding punctuation."""
    bare = _trimmed(flatten(text) if len(text) <= REACH else text) or text
    return _SPACE.sub("", " ".join(bare.casefold().split()))


def find_short_text(text: str, wanted: str) -> Extraction[str]:
    """Extract a reply's short answer. The normalised key `wanted` only helps to delimit it."""
    if comparable(text) == wanted:
        return Extraction(_trimmed(text) or text.strip(), "whole_reply")
    for statement in statements(text):
        is_key = comparable(statement.text) == wanted
        if statement.marker == "phrase" and _APPRAISAL.match(statement.text) and not is_key:
            continue
        return _answer_in(statement.text, wanted, statement.marker)
    text = text.strip()
    if not text or "\n" in text or len(text) > REACH:
        return NO_ANSWER
    return _answer_in(flatten(text), wanted, "whole_reply")


def _answer_in(line: str, wanted: str, rule: str) -> Extraction[str]:
    cuts = [len(line), *(cut.start() for cut in _ELABORATION.finditer(line) if cut.start())]
    end = next((cut for cut in cuts if comparable(line[:cut]) == wanted), None)
    if end is None:
        end = min(cuts)
        if _ALTERNATIVE.match(line, 0, end):
            return SEVERAL
    if _SECOND_THOUGHT.match(line, end):
        return SEVERAL
    answer = _trimmed(line[:end]) or line.strip()
    return Extraction(answer, rule) if answer else NO_ANSWER


def _trimmed(text: str) -> str:
    # A leading dot stays: .5 is not 5, and .NET is not NET.
    text = text.lstrip(_PUNCTUATION).rstrip(_PUNCTUATION + ".")
    inside = _BRACKETED.fullmatch(text)
    return inside[1].strip(_PUNCTUATION) if inside else text
