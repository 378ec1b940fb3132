"""Extracting the option that a multiple-choice reply chooses."""

import re
from collections.abc import Sequence
from itertools import islice

from evalsite.grading.extraction import markers, wording
from evalsite.grading.extraction.cleaning import plain_text
from evalsite.grading.extraction.markers import NO_ANSWER, REACH, SEVERAL, Extraction, Statement
from evalsite.grading.extraction.options import LetterMention, Options, is_rejection, mentions
from evalsite.grading.extraction.patterns import pattern
from evalsite.grading.extraction.refusals import is_refusal
from evalsite.grading.extraction.wording import HEDGE, first_claim, without_filler
from evalsite.grading.extraction.yes_no import opening_word

_LONE_LETTER = pattern(r"\s*[($\[]?([A-Za-z])[)\]]?[.。]?\s*")
_RUN_OF_LETTERS = pattern(r"\(?([A-Z]{2,})\)? *(?:$|[^\w ])")
_LISTED = pattern(r"(?i)[\s,;/&+、.。]*(?:and(?: also)?|as well as|[和与及]|以及)?[\s,]*")
_DISCUSSED = pattern(r"(?i) (?:is|would|could|has|does|describes|refers)\b|[是会则只]")
_AND = pattern(r"(?i)(?:\band|[和与、]) *$")
_AFTER_LETTER = pattern(r"\A[ .。:、,)]*(?:[-–—] +(?!\w$))?")  # but not the sign of "B. -1"
# The parts of a question are numbered (a), (b) or (i), (ii).
_PART = pattern(r"\s*(?:[Pp]art )?\(?([a-iA])[).] *(?=[^\s,.;/)])")
_LONG_PART = 400  # characters of working, which show a part even if no second one follows
_OF_THE_OPTION = pattern(
    r"(?i)(?:is|seems|would be) (?:the |correct|right|best|most)|(?:because|or|and)\b|是?正确|因为"
)
_CONCLUDES = pattern(r"(?i)\s*(?:(?:so|therefore|thus|hence)\b|因此|所以|综上)")
_LEADS_TO_ANSWER = pattern(r"(?i)(?:not|either|both|neither)\b|不是")


def find_choice(text: str, option_texts: Sequence[str]) -> Extraction[str]:
    """The letter that a cleaned reply chooses, and the rule that found it."""
    options = Options(option_texts)
    text = text.strip()
    stated = markers.stated_answer(text, lambda statement: _stated(statement, options))
    return stated or _unmarked(text, options) or NO_ANSWER


def _stated(statement: Statement, options: Options) -> Extraction[str] | None:
    is_direct = not statement.is_below
    if _answers_in_parts(statement.text, statement.after, options, is_direct=is_direct):
        return None
    if finding := _leading(statement.text, options, statement.marker):
        lines = [line for line in statement.after.split("\n") if line.strip()]
        if lines and _lists_another(lines[0], finding, options):
            return finding if _reviews_options(lines) else SEVERAL
        if statement.is_below and _reviews_options([statement.text, *lines]):
            is_alone = _bare_line(statement.text, options, "") and not statement.is_introduced
            return finding if is_alone else None
        return finding
    claim = first_claim(without_filler(plain_text(statement.text)))
    if statement.marker == "phrase" and not _LEADS_TO_ANSWER.match(claim):
        return None
    return _named_in(claim, options, statement.marker)


def _answers_in_parts(line: str, after: str, options: Options, *, is_direct: bool = False) -> bool:
    """Whether a line's letter labels a sub-question ("(a) It is 900 rpm"), not an option."""
    # Directly after an answer marker, only a small letter with a second part counts.
    part = _PART.match(line)
    if not part or (is_direct and part[1].isupper()) or options.spelling(plain_text(line)):
        return False
    label, said = part[1], plain_text(line[part.end() :])
    if options.after_own_text(label.upper(), said) is not None or _OF_THE_OPTION.match(said):
        return False
    second = "ii" if label == "i" else chr(ord(label) + 1)
    if label in "ai":
        follows = rf"(?<![\w(])\(?{second}\)|[.\n] ?{second}\. "
    else:  # these may well be options, so the next must open a sentence of its own
        follows = rf"[.;] \(?{second}\) (?=[A-Z\d])"
    if found := re.search(follows, f"{said}\n{after}"):
        rest = found.string[found.end() :]
        is_an_option = options.after_own_text(second.upper(), plain_text(rest)) is not None
        return not (is_an_option or is_rejection(rest))
    return label == "a" and not is_direct and len(said) + len(after) > _LONG_PART


def _leading(line: str, options: Options, rule: str) -> Extraction[str] | None:
    """The option chosen by a line that starts with a letter or is an option's text."""
    if (lone := _LONE_LETTER.fullmatch(line)) and lone[1].upper() in options:
        return Extraction(lone[1].upper(), rule)
    whole = plain_text(line)
    line = without_filler(whole)
    if finding := options.chosen(options.spelling(whole) or options.spelling(line), "option_text"):
        return finding
    found = mentions(line)
    if found and found[0].start == 0:
        return _after_letter(line, found[0], options, rule)
    run = _RUN_OF_LETTERS.match(line)
    if run and list(run[1]) == sorted(run[1]) and run[1][-1] in options:
        return options.chosen(run[1], rule)
    if options.yes_or_no and (word := opening_word(line, rule)):
        if word.answer is None:
            return SEVERAL
        meant = options.meaning(word.answer)
        return None if is_refusal(line) else options.chosen(meant, "option_text")
    if line[1:2] == " " and line[0] in options.spelling(line[2:]):  # "A Paris": no article
        return Extraction(line[0], rule)
    return options.chosen(options.spelling(first_claim(line)), "option_text")


def _after_letter(
    line: str, first: LetterMention, options: Options, rule: str
) -> Extraction[str] | None:
    """The option whose letter starts a line. None if rejected, `SEVERAL` if another is added."""
    rest = line[first.end :]
    described = _AFTER_LETTER.sub("", rest)
    others = options.spelling(described)
    if others and first.letter not in others:
        return Extraction(None, "letter_and_text_differ")
    if (beyond := options.after_own_text(first.letter, described)) is not None:
        rest = beyond  # the option's own words may hold letters, or "not"
    elif first.is_rejected:
        return None
    # The full stop of "A. B." ends no sentence.
    rest = first_claim(rest.removeprefix("."))
    for other in mentions(rest):
        between = rest[: other.start]
        is_same = options.are_same(first.letter, other.letter)
        if is_same or other.is_rejected or other.letter not in options:
            continue
        is_discussed = _DISCUSSED.match(rest, other.end) and not other.is_endorsed
        if is_discussed and not between.strip():
            break  # "(C). (A) is too small, and (B) too large"
        is_listed = _LISTED.fullmatch(between) and not is_discussed
        if is_listed or other.is_endorsed or _offers_instead(between, other):
            return SEVERAL
    return options.chosen(first.letter, rule)


def _offers_instead(before: str, other: LetterMention) -> bool:
    return bool(HEDGE.search(before[-16:]) or (other.is_named and _AND.search(before)))


def _named_in(sentence: str, options: Options, rule: str) -> Extraction[str] | None:
    found = [mention for mention in mentions(sentence) if not mention.is_rejected]
    if not any(mention.is_named for mention in found):
        return None
    return options.chosen((m.letter for m in found if m.is_named or m.letter in options), rule)


def _bare_line(line: str, options: Options, rule: str) -> Extraction[str] | None:
    plain = without_filler(plain_text(line))
    found = mentions(plain)
    if found and found[0].start == 0:
        described = _AFTER_LETTER.sub("", plain[found[0].end :])
        if not described or options.spelling(described):
            return _leading(line, options, rule)
    return options.chosen(options.spelling(plain), "option_text")


def _unmarked(text: str, options: Options) -> Extraction[str] | None:
    lines = [line for line in text[:REACH].split("\n") if line.strip()]
    if not lines:
        return None
    is_in_parts = _answers_in_parts(lines[0], text[len(lines[0]) : 4 * REACH], options)
    opening = None if is_in_parts else _leading(lines[0], options, "opening")
    if opening and len(text) == len(lines[0]):
        return opening
    if opening and _goes_through_options(lines, opening, options):
        opening = None
    closing = _closing(text[-REACH:], options)
    if opening and closing and closing.answer:
        return opening if options.are_same(closing.answer, opening.answer or "") else SEVERAL
    return opening or closing or _choice_in_prose(text, options)


def _letter_starting(line: str) -> str | None:
    found = mentions(without_filler(plain_text(line))[:40])
    return found[0].letter if found and found[0].start == 0 and not found[0].is_rejected else None


def _lists_another(line: str, finding: Extraction[str], options: Options) -> bool:
    other = _bare_line(line, options, finding.rule) if line else None
    if other is None or other.answer is None:
        return False
    return not options.are_same(other.answer, finding.answer or "")


def _reviews_options(lines: list[str]) -> bool:
    return _letter_starting(lines[0]) == "A" and "B" in map(_letter_starting, lines[1:])


def _goes_through_options(lines: list[str], opening: Extraction[str], options: Options) -> bool:
    """Whether a reply's first line only starts a list or review of the options, choosing none."""
    if len(lines) > 1 and _lists_another(lines[1], opening, options):
        return not _reviews_options(lines[1:])
    if opening.answer != "A" or _bare_line(lines[0], options, ""):
        return False
    return any(_letter_starting(line) == "B" for line in lines[1:])


def _closing(ending: str, options: Options) -> Extraction[str] | None:
    """The option that a reply's last line consists of, or that its last sentence endorses."""
    *earlier, last = [line for line in ending.split("\n") if line.strip()]
    if earlier and (finding := _bare_line(last, options, "conclusion")):
        before = _letter_starting(earlier[-1])
        if _lists_another(earlier[-1], finding, options):
            return SEVERAL
        if not (before and finding.answer == chr(ord(before) + 1)):
            return finding
    is_listed = earlier and _letter_starting(last) and _letter_starting(earlier[-1])
    if is_listed and not _CONCLUDES.match(last):
        return None  # the end of a review of the options
    for sentence in wording.sentences(plain_text(last))[-1:]:
        claim = first_claim(sentence)
        if any(m.is_endorsed and not m.is_rejected for m in mentions(claim)):
            return None if is_refusal(claim) else _named_in(claim, options, "conclusion")
    return None


_MOST_LETTERS = 50

_BRACKETED_CAPITAL = pattern(r"[(\[【] ?[A-Z] ?[)\]】]")
_LABELLED = pattern(r"([A-Z])(?<![\w.\\/'-].)(?:\)[.:,]?|[.:、,]| [-–—(]) ?[\"“]?")
_STARTS_LINE = pattern(r"(?m)^[ *-]{0,4}(?:Option )?\(?([A-Z])[.:)、]")
_ASSERTS = pattern(
    r"(?:\b(?:is|are|was|were|be)(?: an?| the)?|[是为]):?\s*[\"“(]?(?:[Oo]ption )?\Z"
)
_ONLY_RAISES = pattern(
    r"(?i)(?:\b(?:consider|take|about|at|(?:start|begin)\w* with|check|if|whether|first|next)"
    r"|\b(?:options|choices)(?: are)?|考虑|先看|如果|对于),?:?\s*[\"(]?(?:option )?\Z"
)
_EXCEPT = pattern(r"(?i)except(?: for)?:? \(?\Z")  # "all but B" singles B out
_ANOTHER_FOLLOWS = pattern(r"[\s.,;、。]*(?:(?:and|or) |[和或])?\(?[A-Z](?:[.:、)]|\s*\Z)")
_NAMED = pattern(
    r"(?:\b(?:is|be|in|by|(?<!closest )to|matches) [Oo]ption |\([Oo]ption (?=[A-Z]\)\.)"
    r"|\b(?:statement|option|choice|one|correct(?:ly)?|true|false|best|most|least)\b[^\n.]{0,200}?"
    r" (?:is|would be):?\s+)\(?([A-Z])\)?"
    r"(?=\.(?:\s|\Z)|:|, (?:as|because|since|which)\b| because|\Z)"
)


def _choice_in_prose(text: str, options: Options) -> Extraction[str] | None:
    finding = _with_its_text(text, options) or _named(text, options) or _bracketed(text, options)
    return None if finding and is_refusal(text) else finding


def _with_its_text(text: str, options: Options) -> Extraction[str] | None:
    """The option named by letter and text, as in "the conductor is B. copper"."""
    asserted, others, is_open = [], [], False
    for found in islice(_LABELLED.finditer(text), _MOST_LETTERS):
        rest = _after_text(found, options)
        before = text[max(found.start() - 32, 0) : found.start()]
        if rest is None or is_rejection(rest.lstrip('"”)')):
            continue
        if wording.is_denied(before, len(before)) and not _EXCEPT.search(before):
            continue
        is_doubted = _ANOTHER_FOLLOWS.match(rest) or HEDGE.match(rest.lstrip(" ,.("))
        if _ONLY_RAISES.search(before) or is_doubted:
            is_open = True
        elif _ASSERTS.search(before):
            asserted.append(found[1])
        else:
            others.append(found[1])
    if not asserted and (is_open or len(set(_STARTS_LINE.findall(text))) > 1):
        return None  # the reply goes through the options, and settles on none
    return options.chosen(asserted or others, "option_text")  # an assertion beats a mention


def _after_text(label: re.Match[str], options: Options) -> str | None:
    """The text after a letter and its option's own words. None if those words do not follow."""
    if label[1] not in options:
        return None
    following = label.string[label.end() : label.end() + REACH]
    rest = options.after_own_text(label[1], plain_text(following))
    return None if rest is None or (rest[:1].isascii() and rest[:1].isalnum()) else rest


def _named(text: str, options: Options) -> Extraction[str] | None:
    """The option named in a phrase such as "which is option D" or "the false statement is D"."""
    ends = text if len(text) <= 2 * REACH else f"{text[:REACH]}\n{text[-REACH:]}"
    letters = [
        found[1]
        for found in _NAMED.finditer(ends)
        if found[1] in options and not _is_withdrawn(found)
    ]
    return options.chosen(letters, "conclusion")


def _is_withdrawn(named: re.Match[str]) -> bool:
    rest = named.string[named.end() :].lstrip(" .,:")
    return bool(HEDGE.match(rest) or _ANOTHER_FOLLOWS.match(rest))


def _bracketed(text: str, options: Options) -> Extraction[str] | None:
    """The one option letter that a reply puts in brackets, like (B), and does not reject."""
    letters = []
    for count, found in enumerate(_BRACKETED_CAPITAL.finditer(text)):
        if count == _MOST_LETTERS:
            return SEVERAL
        start = max(found.start() - 32, 0)
        for mention in mentions(text[start : found.end() + 32]):
            if (
                mention.start <= found.start() - start < mention.end
                and mention.is_bracketed
                and not mention.is_rejected
            ):
                letters.append(mention.letter)
    return options.chosen(letters, "bracketed")
