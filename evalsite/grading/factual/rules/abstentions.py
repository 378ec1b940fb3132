"""Detecting replies that decline to answer or ask back, and any guesses that they still make."""

import re
from dataclasses import dataclass
from itertools import pairwise

from evalsite.grading.factual.rules.claims import AskedQuestion
from evalsite.grading.factual.rules.words import sentences_of, word_set, words_of

_CUTOFF = re.compile(
    r"(?i)\b(?:as of )?my (?:\w+ ){0,2}(?:update|cut-?off|training|knowledge)\b[^,.\n]{0,30}\d{4}"
    r"|截至[^,。\n]{0,12}\d{4}年(?:\d\d?月)?"
)
_PAUSE = re.compile(r"[;:] | - |(?<=[\u3400-\u9fff])[;:]|, (?=[^,]{1,20}$)(?=[A-Z\d])")
_SHORT = 4  # words; a clause this short beside a refusal is a bare guess


@dataclass(frozen=True)
class Stance:
    """Whether a reply declines to answer, and what it states apart from that."""

    declines: bool
    statements: str  # the reply without the clauses that decline
    guesses: str  # the statements that are put forward as the answer, not as background


def read_stance(reply: str, question: AskedQuestion, key: str) -> Stance:
    """Split a reply into the clauses that decline, its other statements, and its guesses."""
    language = question.language
    if not _CUTOFF.search(key):
        reply = _CUTOFF.sub("", reply)
    # A title such as "I Don't Know" declines nothing.
    quoted = {found[0].lower() for found in language.declines.finditer(f"{key}\n{question.text}")}

    def declines(text: str) -> bool:
        return any(found[0].lower() not in quoted for found in language.declines.finditer(text))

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
            if opens or language.guesses.search(clause) or len(words_of(clause)) <= _SHORT:
                guesses.append(clause)
    return Stance(True, "\n".join(statements), "\n".join(guesses))


def names_something(text: str, question: AskedQuestion, key: str) -> bool:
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
