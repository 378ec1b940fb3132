"""Choosing an edition's questions: the hardest ones, or a share replaced by unseen ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import fmean

from evalsite.board.standings import Standings
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError

# For a protocol, the id that each of its questions has today, if it is still there.
IdsToday = Callable[[str], Mapping[str, str | None]]
_Unit = list[Question]  # questions that are kept or replaced together


def hardest(
    standings: Standings,
    benchmark: str,
    questions: Sequence[Question],
    count: int,
    seed: int,
    ids_today: IdsToday,
) -> tuple[list[Question], list[str]]:
    """The `count` lowest-scoring questions, in proportion by category, and the models averaged."""
    means, models = _mean_scores(standings, benchmark, ids_today)
    graded = [question for question in questions if question.id in means]
    if not graded:
        raise EvalsiteError(
            f"no model has a ranked result on {benchmark}, so nothing shows which questions are "
            f"hard. Start with `evalsite run -b {benchmark}`."
        )
    categories = len({question.category for question in graded})
    if not categories <= count < len(graded):
        raise EvalsiteError(
            f"--hardest must be at least {categories:,}, for one question of each category, and "
            f"less than the {len(graded):,} that were graded."
        )
    left, kept = quotas(graded, count, least=1), set()
    for question in sorted(graded, key=lambda q: (round(means[q.id], 9), digest([seed, q.id]))):
        if left[question.category]:
            left[question.category] -= 1
            kept.add(question.id)
    return [question for question in questions if question.id in kept], models


def _mean_scores(
    standings: Standings, benchmark: str, ids_today: IdsToday
) -> tuple[dict[str, float], list[str]]:
    """Each question's mean score over the ranked models, weighted equally, and those models."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    models = []
    for listing in standings.listings:
        for stored in standings.current_results(listing) if listing.name == benchmark else ():
            reason = listing.unranked_reason(stored.run) or standings.checks.unranked_reason(stored)
            if stored.complete and not reason:
                models.append(stored.run.model)
                ids = ids_today(stored.run.row.protocol)
                for position, outcome in stored.graded():
                    if id := ids[stored.questions[position].id]:
                        scores[id][stored.run.model].append(outcome.score or 0)
    return {key: fmean(map(fmean, of.values())) for key, of in scores.items()}, models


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
    """Divide `total` among the categories in proportion to their sizes, with `least` for each."""
    sizes = Counter(question.category for question in questions)
    claims = sorted(
        (place >= least, (place + 0.5) / size, category)
        for category, size in sizes.items()
        for place in range(size)
    )
    return Counter(category for _, _, category in claims[:total])


def _shuffled(questions: Iterable[Question], seed: int) -> list[_Unit]:
    units = defaultdict(list)
    for question in questions:
        units[question.cluster, None if question.cluster else question.id].append(question)
    return sorted(units.values(), key=lambda unit: digest([seed, unit[0].id, unit[0].text]))


def _take(units: Iterable[_Unit], wanted: Counter[str]) -> list[Question]:
    taken, left = [], wanted.copy()
    for unit in units:
        if any(left[question.category] > 0 for question in unit):
            taken += unit
            left.subtract(question.category for question in unit)
    return taken
