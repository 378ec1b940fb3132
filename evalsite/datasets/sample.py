from collections import defaultdict
from collections.abc import Sequence

from evalsite.core.hashing import digest
from evalsite.core.question import Question


def draw_sample(questions: Sequence[Question], size: int, seed: int) -> list[Question]:
    """A seeded sample in the original order. A larger one contains every smaller one.

    Each category gives one question before any gives a second; after that they give in proportion
    to their size.
    """
    by_category: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for question in questions:
        by_category[question.category].append((digest([seed, question.id]), question.id))
    turns = sorted(
        (position / len(members), lot, question_id)
        for members in by_category.values()
        for position, (lot, question_id) in enumerate(sorted(members))
    )
    drawn = {question_id for _, _, question_id in turns[:size]}
    return [question for question in questions if question.id in drawn]
