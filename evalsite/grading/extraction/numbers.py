"""Choosing which of the numbers in a reply is its answer."""

import re
from itertools import pairwise

from evalsite.grading.extraction import chinese_numbers, english_numbers, markers, wording
from evalsite.grading.extraction.cleaning import flatten
from evalsite.grading.extraction.markers import NO_ANSWER, REACH, SEVERAL, Extraction, Statement
from evalsite.grading.extraction.numerals import Numeral, canonical, numerals, plain_digits
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.refusals import is_refusal
from evalsite.grading.extraction.wording import HEDGE, OR, first_claim, without_filler

_EXPRESSION: Extraction[Numeral] = Extraction(None, "expression")

# What stands next to a number, and what that makes of it.
_OPERATOR_BEFORE = pattern(
    r"(?:[+×÷/^√±<>≤≥]|[\w)%] ?\*|[\d)%] ?[-–x]|\b[a-z] ?-|\d:|\\[a-z]+"
    r"|\b(?:sqrt|log|ln|sin|cos|tan|plus|minus|times|divided by))[ (]*$"
)
_OPERATOR_AFTER = pattern(
    r"\)* *(?:[+×÷^√±π<>≤≥]|[-–*/x] *[-(]*[$\d√π]|[-*/] ?[a-z]\b(?<!/[a-z])|\\[a-z]"
    r"|(?:pi|sqrt)\b|(?:plus|minus|times|divided by) \d)|:\d|[xyzn]\b"
)
# A bound names no one value. "At least 5" is left out: it is how a minimum is stated.
_BOUND_BEFORE = pattern(r"(?i)(?:over|under|above|below|up to|超过|[大小多少高低]于) ?")
_BOUND_AFTER = pattern(
    r"(?i)(?: ?(?!or\b)[a-z°]{1,12}){0,3}?[ ,(]*"
    r"(?:or (?:even |possibly |maybe |perhaps )?"
    r"(?:more|less|fewer|greater|higher|lower|larger|smaller|bigger|longer|shorter"
    r"|older|younger|above|below|over|under)\b(?! (?:\w+ly|or less)\b)"
    r"|and (?:more|up|upwards?|above|below|over|under) *(?:$|[.,;)]))"
    r"| ?[一-鿿]{0,3}?(?:以[上下内]|或者?更[多少大小高低])"
)
# Between two rivals: at most a unit, then a comma, "and" or the word or dash of a range.
_LIST_OR_RANGE = pattern(
    r"(?i)(?: ?[a-z°]+|[一-鿿]{1,2})? *(?:[-–—~,;、&到至和与]|,? ?\b(?:and|to|through)\b) *"
)
_ABOUT_OTHER_THINGS = pattern(
    r"(?i)(?:\b(?:per|every|each|in|for|after|over|at|of|on|from|with|during|within|by)"
    r"(?: the| all)? |[每第])$"
)
_GIVES_RESULT = pattern(
    r"(?i)(?:\b(?:is|are|was|were|be|equals|total of|has|have|had|(?:make|earn|cost|need|take|pay"
    r"|spend|get|save)s?)|[=≈是为共有了剩要得需]|等于|剩下)(?: about| approximately|约)? *$"
)
_LEADS_TO_ANSWER = pattern(r"(?i)(?:that|either|between|not|at least|at most|a total of)\b")
_CLAUSE_END = pattern(r"[,;:]| [-–—] |—|\b(?:and|but|while|with)\b")
_PRONOUN_ONE = pattern(r"(?i)(?:one|一|half)")
_ONLY_A_UNIT = pattern(r"(?i)(?: (?!of\b)[a-z]+|[一-鿿]{1,2})?[ .。)]*")
_OR_FOLLOWS = pattern(rf"(?i) ?(?:{OR}|to \w|[到至])")
_DECIMAL_COMMA = pattern(r"\A([-$€]?(?:\d+(?=,\d\d?\D*\Z)|0(?=,\d+\D*\Z))),")  # a lone 3,14
_REMARK = pattern(
    r"(?i)(?!.*(?:\b(?:so|thus|therefore|hence)\b|所以|因此))"
    r"[\s(]*(?:note\b|n\.?b\b|p\.?s\b|tip:|(?:double-)?check:|verification:|source:|confidence"
    r"|(?:i )?hope\b|(?:please )?let me know|feel free|if you (?:have|need|want|would)|would you"
    r"|do you (?:want|need|have)|thank|i(?: am|'m) \d+% |(?:this|that|it) took (?:me )?\w+ steps"
    r"|注意?:|备注|希望|如果?你?还?有[^,]{0,8}[问疑]|[检验][验算]:)"
)
_DIGIT = pattern(r"\d")
_LAST_LINE_LABEL = pattern(r"(?:\A|\n)A: *([^\n]+)\s*\Z")
_SCALE_ASKED = pattern(
    r"(?i)\b(?:in|how many) (thousand|million|billion)s?\b|(?:多少|几|\( *\)|_) ?([万亿])"
)


def find_number(text: str) -> Extraction[Numeral]:
    """The number that a cleaned reply gives as its answer, and the rule that found it."""
    if whole_number := plain_digits(text.strip()):
        return Extraction(whole_number, "last_number")
    finding = markers.stated_answer(text, stated_number) or _unmarked(text)
    if finding.answer and finding.answer.written is None:
        return Extraction(None, "not_a_number")
    return finding


def scale_asked(question: str) -> int | None:
    """The scale in which a question asks for its answer, such as 10,000 for 多少万, if any."""
    asked = _SCALE_ASKED.search(question)
    if not asked:
        return None
    return english_numbers.SCALES[asked[1].lower()] if asked[1] else chinese_numbers.UNITS[asked[2]]


def stated_number(statement: Statement) -> Extraction[Numeral] | None:
    """The number that follows one answer marker, or None if the marker gives none."""
    text = statement.text
    if whole_number := plain_digits(text):
        return Extraction(whole_number, statement.marker)
    text = _DECIMAL_COMMA.sub(r"\1.", first_claim(without_filler(text)))
    found = _offered(text)
    if not found:
        return None
    opening = text[: found[0].start]
    is_prose = len(opening.split()) > 2 or sum(map(str.isalpha, opening)) > 3
    if statement.marker == "phrase" and is_prose and not _LEADS_TO_ANSWER.match(opening):
        return None
    if is_prose and "=" in text and "=" in statement.after:
        return None  # the label opens the working
    return _only_answer(text, found, statement.marker)


def _only_answer(text: str, found: list[Numeral], rule: str) -> Extraction[Numeral]:
    if any(_are_rivals(text, *pair) for pair in pairwise(found)):
        return SEVERAL
    leader = found[0] if not text[: found[0].start].strip("([") else None
    if _is_bound(text, found[0]):  # a later number must then be plainly given as the result
        found = [each for each in found if _follows(_GIVES_RESULT, text, each)] or found[:1]
    found = _preferring_plain(text, found)
    values = [numeral for numeral in found if not _is_operand(text, numeral)]
    is_unsolved = len(values) < len(found) and "=" not in text and "≈" not in text
    if not values or (is_unsolved and values[0] is not leader):
        return _EXPRESSION
    values = _without_restatements(text, values)
    if len(values) > 1:
        values = _most_prominent(text, values, leader)
    return Extraction(values[0], rule) if len(values) == 1 else SEVERAL


def _most_prominent(text: str, values: list[Numeral], leader: Numeral | None) -> list[Numeral]:
    """Narrow a sentence's numbers to those that its grammar presents as the result."""
    first, *others = values
    if first is leader and (
        _CLAUSE_END.search(text, first.end, others[0].start)
        or all(_follows(_ABOUT_OTHER_THINGS, text, numeral) for numeral in others)
    ):
        return [first]
    offered = [numeral for numeral in values if _follows(_GIVES_RESULT, text, numeral)]
    # The verb settles "20% of 50 is 10", but not "10 is 20% of 50".
    return values if first is leader and offered != values[-1:] else offered


def _unmarked(text: str) -> Extraction[Numeral]:
    """The last number of a reply with no answer marker, if its sentence offers it as the answer."""
    text = text.rstrip()
    ending = text[-REACH:]
    if len(text) > REACH:  # never start inside a number
        ending = ending.lstrip("0123456789.,/")
    if label := _LAST_LINE_LABEL.search(ending):
        ending = label[1]
    parts = wording.sentences(flatten(_DECIMAL_COMMA.sub(r"\1.", ending)))
    while len(parts) > 1 and _REMARK.match(parts[-1]) and any(map(_DIGIT.search, parts[:-1])):
        parts.pop()
    # Words such as "two" are everywhere in prose, so they count only where there are no digits.
    for sentence in reversed([part for part in parts if _DIGIT.search(part)] or parts[-1:]):
        if finding := _last_number(without_filler(sentence)):
            return NO_ANSWER if is_refusal(ending) else finding
    return NO_ANSWER


def _last_number(text: str) -> Extraction[Numeral] | None:
    found = _offered(text)
    values = _preferring_plain(text, found)
    if not values:
        return None
    last = values[-1]
    if _is_operand(text, last):
        return _EXPRESSION
    if any(last in pair and _are_rivals(text, *pair) for pair in pairwise(found)):
        return SEVERAL
    if len(values) > 1 and _rounds(text, values[-2], last):
        last = values[-2]
    return Extraction(last, "last_number")


def _offered(text: str) -> list[Numeral]:
    return [
        numeral
        for numeral in numerals(text)
        if not wording.is_denied(text, numeral.start) and not _is_figure_of_speech(text, numeral)
    ]


def _is_figure_of_speech(text: str, numeral: Numeral) -> bool:
    """Whether a "one" is no number, as in "no one knows" or 这是一个难题."""
    if not _PRONOUN_ONE.fullmatch(text, numeral.start, numeral.end):
        return False
    is_placed = numeral.start == 0 or _follows(_GIVES_RESULT, text, numeral) or HEDGE.search(text)
    stands_alone = is_placed and _ONLY_A_UNIT.fullmatch(text, numeral.end)
    return not stands_alone and not _OR_FOLLOWS.match(text, numeral.end)


def _preferring_plain(text: str, found: list[Numeral]) -> list[Numeral]:
    """Filter numbers, preferring digits to words, unbracketed to bracketed, values to bounds."""
    found = [numeral for numeral in found if not numeral.is_in_words] or found
    found = [
        numeral
        for numeral in found
        if text.rfind("(", 0, numeral.start) <= text.rfind(")", 0, numeral.start)
    ] or found
    return [numeral for numeral in found if not _is_bound(text, numeral)] or found


def _follows(words: re.Pattern[str], text: str, numeral: Numeral) -> bool:
    return words.search(text, max(numeral.start - 24, 0), numeral.start) is not None


def _is_operand(text: str, numeral: Numeral) -> bool:
    """Whether a number is only part of an expression or a bound, as in "x > 5" or "5 or more"."""
    return (
        _follows(_OPERATOR_BEFORE, text, numeral)
        or _OPERATOR_AFTER.match(text, numeral.end) is not None
        or _is_bound(text, numeral)
    )


def _is_bound(text: str, numeral: Numeral) -> bool:
    return bool(
        _BOUND_BEFORE.fullmatch(text, 0, numeral.start) or _BOUND_AFTER.match(text, numeral.end)
    )


def _are_rivals(text: str, first: Numeral, second: Numeral) -> bool:
    if _is_same(text, first, second):
        return False
    between = text[first.end : second.start]
    if between.strip() in ("-", "–"):  # a range, unless it is the subtraction in an equation
        return "=" not in text
    if "=" in text and _OPERATOR_AFTER.match(text, second.end):
        return False  # more working: "12, or 3 × 4 = 12"
    return bool(HEDGE.search(between) or _LIST_OR_RANGE.fullmatch(between))


def _is_same(text: str, one: Numeral, other: Numeral) -> bool:
    return one.value == other.value or _rounds(text, one, other) or _rounds(text, other, one)


def _rounds(text: str, exact: Numeral, rounded: Numeral) -> bool:
    """Whether a decimal only restates a fraction, as in 1/3 ≈ 0.33."""
    if not (exact.value and rounded.value) or "/" not in text[exact.start : exact.end]:
        return False
    places = len(canonical(rounded.value).partition(".")[2])
    return places > 0 and abs(exact.value - rounded.value) * 10**places < 1


def _without_restatements(text: str, values: list[Numeral]) -> list[Numeral]:
    kept = values[:1]
    for numeral in values[1:]:
        if not _is_same(text, kept[-1], numeral):
            kept.append(numeral)
        elif _rounds(text, numeral, kept[-1]):
            kept[-1] = numeral
    return kept
