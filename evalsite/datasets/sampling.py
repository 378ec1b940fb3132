"""Seeded randomness for questions: drawing a sample, and shuffling multiple-choice options."""

import re
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase as LETTERS

from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.util.grouping import grouped


def draw_sample(questions: Sequence[Question], size: int, seed: int) -> list[Question]:
    """Sample by category, in the original order. With one seed, larger samples contain smaller."""
    by_category = grouped((q.category, (digest([seed, q.id]), q.id)) for q in questions)
    # Each category gives one question before any gives a second, then in proportion to its size.
    turns = sorted(
        (position / len(members), lot, question_id)
        for members in by_category.values()
        for position, (lot, question_id) in enumerate(sorted(members))
    )
    drawn = {question_id for _, _, question_id in turns[:size]}
    return [question for question in questions if question.id in drawn]


_SUMS_UP = re.compile(
    r"(?i)\b(?:all|none|both|neither|either|any)\b.{0,30}\b(?:above|preceding|these)\b"
    r"|以上(?:\w{0,4})[都均皆全]|上述\w{0,4}[都均皆]"
)
_LETTER = r"(?:(?<![A-Za-z])[A-J](?![A-Za-z])|\([a-j]\))"
_CITES_LETTERS = re.compile(
    rf"{_LETTER}\W{{0,3}}(?:and|n?or|[&和与或、])\W{{0,2}}{_LETTER}|^[A-J]{{2,}}[都均]"
    r"|(?i:^(?:both|neither|only)?\W*[a-j] (?:and|n?or) [a-j]\b)"
)


def shuffled(question: Question, seed: int, *, has_letters: bool) -> Question:
    """Shuffle a question's options by the seed and their texts, so moving a row changes nothing."""
    options = question.options
    sums_up = [bool(_SUMS_UP.search(option)) for option in options]
    # If the author lettered the options, one like "Both A and B" keeps them all in place.
    if has_letters and (sums_up != sorted(sums_up) or any(map(_CITES_LETTERS.search, options))):
        return question

    def place(index: int) -> tuple[int, str]:
        if sums_up[index]:  # "None of the above" comes last
            return index + 1, ""
        return 0, digest([seed, question.text, options[index]])

    order = sorted(range(len(options)), key=place)
    reference = LETTERS[order.index(LETTERS.index(question.reference))]
    return replace(question, options=tuple(options[index] for index in order), reference=reference)
