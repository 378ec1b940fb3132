"""Grading a factual reply without a judge: the order of the rules, and replies that decline."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise

from evalsite.grading.extraction import answering_part
from evalsite.grading.factual.rules import keys
from evalsite.grading.factual.rules.claims import AskedQuestion, RuleVerdict
from evalsite.grading.factual.rules.dates import match_dates, with_full_years
from evalsite.grading.factual.rules.languages import language_of
from evalsite.grading.factual.rules.numbers import match_number
from evalsite.grading.factual.rules.rivals import offers_rivals
from evalsite.grading.factual.rules.text import match_text
from evalsite.grading.factual.rules.words import (
    respell,
    sentences_of,
    with_chinese_digits,
    word_set,
    words_of,
)

# Raise it when a rule changes, so that stored replies are graded again.
VERSION = "2"
_BEST_FIRST = ("correct", "not_attempted", "incorrect")
_CUTOFF = re.compile(
    r"(?i)\b(?:as of )?my (?:\w+ ){0,2}(?:update|cut-?off|training|knowledge)\b[^,.\n]{0,30}\d{4}"
    r"|截至[^,。\n]{0,12}\d{4}年(?:\d\d?月)?"
)
_PAUSE = re.compile(r"[;:] | - |(?<=[\u3400-\u9fff])[;:]|, (?=[^,]{1,20}$)(?=[A-Z\d])")
_SHORT = 4  # words; a clause this short beside a refusal is a bare guess


def match_fact(question: str, reference: str, reply: str) -> RuleVerdict:
    """Grade a reply against the key `reference`. Returns the label and the deciding rule."""
    language = language_of(question)
    asked = AskedQuestion(respell(question, language), language)
    key, accepted = keys.accepted_range(respell(reference, language))
    if respell(reply, language).casefold().rstrip(".。") == key.casefold().rstrip(".。") != "":
        return "correct", "exact"

    if (part := answering_part(reply, question)) != reply:
        reply = part.removeprefix("Answer: ")
    stance = _read_stance(respell(reply, language), asked, key)
    compare = cache(partial(_compare, asked, key, accepted))
    verdict = compare(stance.statements)
    if verdict and verdict[0] == "correct":
        has_rivals = offers_rivals(asked, key, reply, compare)
        return ("incorrect", "rival_candidates") if has_rivals else verdict
    if stance.declines:
        guessed = compare(stance.guesses)
        if guessed and guessed[1] == "partial_date":
            return "not_attempted", "partial_date"
        if not guessed and not _names_something(stance.guesses, asked, key):
            return "not_attempted", "declined"
    return verdict or ("incorrect", "no_match")


def _compare(
    question: AskedQuestion, key: str, accepted: tuple[Fraction, Fraction] | None, reply: str
) -> RuleVerdict | None:
    """A reply's best verdict against any answer the key accepts. None if none is comparable."""
    numeric = AskedQuestion(with_chinese_digits(question.text), question.language)
    verdicts = []
    for alternative in keys.alternatives(question, key):
        in_digits = with_chinese_digits(alternative)
        if dates := keys.as_dates(numeric, with_full_years(in_digits)):
            verdict = match_dates(numeric, dates, with_full_years(with_chinese_digits(reply)))
        elif number := keys.as_number(numeric, in_digits):
            verdict = match_number(numeric, number, accepted, with_chinese_digits(reply))
        else:
            verdict = match_text(question, alternative, key, reply)
        if verdict:
            verdicts.append(verdict)
    return min(verdicts, key=lambda verdict: _BEST_FIRST.index(verdict[0]), default=None)


@dataclass(frozen=True)
class Stance:
    """Whether a reply declines to answer, and what it states apart from that."""

    declines: bool
    statements: str  # the reply without the clauses that decline
    guesses: str  # the statements that are put forward as the answer, not as background


def _read_stance(reply: str, question: AskedQuestion, key: str) -> Stance:
    """Split a reply into the clauses that decline, its other statements, and its guesses."""
    refusals, guessing = question.language.declines, question.language.guesses
    if not _CUTOFF.search(key):
        reply = _CUTOFF.sub("", reply)
    # A title such as "I Don't Know" declines nothing.
    quoted = {found[0].lower() for found in refusals.finditer(f"{key}\n{question.text}")}

    def declines(text: str) -> bool:
        return any(found[0].lower() not in quoted for found in refusals.finditer(text))

    if not declines(reply):
        return Stance(False, reply, reply)
    statements, guesses, declined = [], [], False
    for sentence in sentences_of(reply):
        for clause in _clauses(sentence, question) if declines(sentence) else [sentence]:
            if declines(clause):
                declined = True
                continue
            statements.append(clause)
            opens = not declined and not declines(sentence)
            if opens or guessing.search(clause) or len(words_of(clause)) <= _SHORT:
                guesses.append(clause)
    return Stance(True, "\n".join(statements), "\n".join(guesses))


def _names_something(text: str, question: AskedQuestion, key: str) -> bool:
    """Whether a text holds a name or number that is in neither the question nor the answer key."""
    known = question.vocabulary | word_set(key)
    guessing = question.language.guesses
    for sentence in sentences_of(text):
        words = words_of(sentence)
        new = [word for word in words if word.text not in known]
        if new and guessing.search(sentence):
            return True
        named = [word for word in new if word.is_number or (word.capital and len(word.text) > 1)]
        if named and (named[-1] is not words[0] or len(words) == 1):
            return True
    return False


def _clauses(sentence: str, question: AskedQuestion) -> list[str]:
    language = question.language
    cuts = {0, len(sentence), *(pause.end() for pause in _PAUSE.finditer(sentence))}
    cuts.update(turn.start() for turn in language.turns.finditer(sentence))
    cuts.update(
        guess.start()
        for guess in language.guesses.finditer(sentence)
        if "," in sentence[max(guess.start() - 8, 0) : guess.start()]
    )
    edges = sorted(cuts)
    return [sentence[start:end] for start, end in pairwise(edges)]
