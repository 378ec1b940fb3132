"""The questions that the stored models most often fail."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from evalsite.board.standings import Standings
from evalsite.core.hashing import digest
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.refresh.rotation import quotas

# For a protocol, the id that each of its questions has today, if it is still there.
IdsToday = Callable[[str], Mapping[str, str | None]]


def hardest(
    standings: Standings,
    benchmark: str,
    questions: Sequence[Question],
    count: int,
    seed: int,
    ids_today: IdsToday,
) -> tuple[list[Question], list[str]]:
    """The questions with the lowest mean scores, and the models that those means are of.

    Each category keeps its share of the questions.
    """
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
    """Each question's mean score over the ranked models, which weigh the same, and those models."""
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    models = []
    for listing in standings.listings:
        for sheet in standings.current_sheets(listing) if listing.name == benchmark else ():
            reason = listing.unranked_reason(sheet.run) or standings.checks.unranked_reason(sheet)
            if sheet.complete and not reason:
                models.append(sheet.run.model)
                ids = ids_today(sheet.run.row.protocol)
                for position, outcome in sheet.graded():
                    if id := ids[sheet.questions[position].id]:
                        scores[id][sheet.run.model].append(outcome.score or 0)
    return {key: fmean(map(fmean, of.values())) for key, of in scores.items()}, models
