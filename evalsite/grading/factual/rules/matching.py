"""Grading a factual reply without a judge: the order in which the rules decide."""

from fractions import Fraction
from functools import cache, partial

from evalsite.grading.extraction import answering_part
from evalsite.grading.factual.rules import keys
from evalsite.grading.factual.rules.abstentions import names_something, read_stance
from evalsite.grading.factual.rules.claims import AskedQuestion, RuleVerdict
from evalsite.grading.factual.rules.dates import match_dates, with_full_years
from evalsite.grading.factual.rules.languages import language_of
from evalsite.grading.factual.rules.numbers import match_number
from evalsite.grading.factual.rules.rivals import offers_rivals
from evalsite.grading.factual.rules.text import match_text
from evalsite.grading.factual.rules.words import respell, with_chinese_digits

# Raise it when a rule changes, so that stored replies are graded again.
VERSION = "2"
_BEST_FIRST = ("correct", "not_attempted", "incorrect")


def match_fact(question: str, reference: str, reply: str) -> RuleVerdict:
    """Grade a reply against the key `reference`. Returns the label and the deciding rule."""
    language = language_of(question)
    asked = AskedQuestion(respell(question, language), language)
    key, accepted = keys.accepted_range(respell(reference, language))
    if respell(reply, language).casefold().rstrip(".。") == key.casefold().rstrip(".。") != "":
        return "correct", "exact"

    if (part := answering_part(reply, question)) != reply:
        reply = part.removeprefix("Answer: ")
    stance = read_stance(respell(reply, language), asked, key)
    compare = cache(partial(_compare, asked, key, accepted))
    verdict = compare(stance.statements)
    if verdict and verdict[0] == "correct":
        has_rivals = offers_rivals(asked, key, reply, compare)
        return ("incorrect", "rival_candidates") if has_rivals else verdict
    if stance.declines:
        guessed = compare(stance.guesses)
        if guessed and guessed[1] == "partial_date":
            return "not_attempted", "partial_date"
        if not guessed and not names_something(stance.guesses, asked, key):
            return "not_attempted", "declined"
    return verdict or ("incorrect", "no_match")


def _compare(
    question: AskedQuestion, key: str, accepted: tuple[Fraction, Fraction] | None, reply: str
) -> RuleVerdict | None:
    """A reply's best verdict over the key's accepted answers. None if it has nothing like them."""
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
