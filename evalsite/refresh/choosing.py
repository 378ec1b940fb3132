"""Choosing an edition's questions: the hardest ones, or a share replaced by unseen ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.util.grouping import grouped

_Unit = list[Question]  # questions that are kept or replaced together


def hardest(
    questions: Sequence[Question], means: Mapping[str, float], count: int, seed: int
) -> list[Question]:
    """The `count` questions with the lowest mean scores, in proportion by category."""
    categories = len({question.category for question in questions})
    if not categories <= count < len(questions):
        raise EvalsiteError(
            f"--hardest must be at least {categories:,}, for one question of each category, and "
            f"less than the {len(questions):,} that were graded."
        )
    left, kept = quotas(questions, count, least=1), set()
    for question in sorted(questions, key=lambda q: (round(means[q.id], 9), digest([seed, q.id]))):
        if left[question.category]:
            left[question.category] -= 1
            kept.add(question.id)
    return [question for question in questions if question.id in kept]


def rotate(
    current: Sequence[Question],
    unseen: Sequence[Question],
    share: float,
    seed: int,
    faulty: Collection[str],
) -> tuple[list[Question], list[Question]]:
    """Retire a `share` of the questions and draw as many unseen ones, category by category.

    Returns the questions kept and those drawn. The ids in `faulty` are retired first. A cluster is
    retired, or drawn, whole.
    """
    units = _shuffled(current, seed)
    units.sort(key=lambda unit: not any(question.id in faulty for question in unit))
    retired = _take(units, quotas(current, round(share * len(current))))
    if not retired:
        raise EvalsiteError(
            f"{share:.0%} of {len(current):,} questions is not one. Raise --retire."
        )
    wanted = Counter(question.category for question in retired)
    drawn = _take(_shuffled(unseen, seed), wanted)
    if short := wanted - Counter(question.category for question in drawn):
        lacking = ", ".join(f"{count:,} in {category!r}" for category, count in short.items())
        raise EvalsiteError(
            f"the pool has too few unseen questions: it lacks {lacking}. "
            "Add to it, or lower --retire."
        )
    gone = {question.id for question in retired}
    return [question for question in current if question.id not in gone], drawn


def quotas(questions: Sequence[Question], total: int, least: int = 0) -> Counter[str]:
    """Divide `total` among categories in proportion to size, after first giving each `least`."""
    sizes = Counter(question.category for question in questions)
    claims = sorted(
        (place >= least, (place + 0.5) / size, category)
        for category, size in sizes.items()
        for place in range(size)
    )
    return Counter(category for _, _, category in claims[:total])


def _shuffled(questions: Iterable[Question], seed: int) -> list[_Unit]:
    units = grouped(((q.cluster, None if q.cluster else q.id), q) for q in questions)
    return sorted(units.values(), key=lambda unit: digest([seed, unit[0].id, unit[0].text]))


def _take(units: Iterable[_Unit], wanted: Counter[str]) -> list[Question]:
    taken, left = [], wanted.copy()
    for unit in units:
        if any(left[question.category] > 0 for question in unit):
            taken += unit
            left.subtract(question.category for question in unit)
    return taken
