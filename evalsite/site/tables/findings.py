"""Sentences on who leads where. Each repeats the outcome of a test that the board has made."""

from evalsite.board.types import BenchmarkTable
from evalsite.site.i18n.words import Words
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import Outline, RankingOnPage
from evalsite.site.tables.verdicts import listed, verdict_kind

MOST_NAMED = 5


def findings(outline: Outline, ranking: RankingOnPage) -> list[str]:
    words, table = outline.words, ranking.table
    if isinstance(table, BenchmarkTable):
        contenders = [
            (outline.category_title(table, name), models, len(models) == 1)
            for name, models in table.leaders.items()
        ]
    else:
        contenders = [
            (part.title, _contenders(part), verdict_kind(part) == "clear")
            for part in outline.parts(ranking)
            if len(part.ranked) > 1
        ]
    if len(contenders) < 2 or len(ranking.ranked) < 2:
        return []

    led: dict[str, list[str]] = {}
    for title, models, is_clear in contenders:
        if is_clear:
            led.setdefault(models[0], []).append(title)

    def named(model: str) -> str:
        return NoticeMarks(outline).qualified(outline.name(model), ranking, [model])

    sentences = [
        words("finding.leads", model=named(model), places=_listed(words, places))
        for model, places in sorted(led.items(), key=lambda entry: -len(entry[1]))
    ]
    undecided = [title for title, _, is_clear in contenders if not is_clear]
    if not led:
        has_categories = isinstance(table, BenchmarkTable) and not table.is_composite
        sentences.append(words("finding.no_category" if has_categories else "finding.no_part"))
    elif undecided:
        sentences.append(words("finding.undecided", places=_listed(words, undecided)))
    first = ranking.ranked[0].model
    behind = [title for title, models, _ in contenders if first not in models]
    if behind and len(ranking.highest) == 1:
        sentences.append(words("finding.behind", model=named(first), places=_listed(words, behind)))
    return sentences


def _contenders(part: RankingOnPage) -> list[str]:
    """The models that could be first."""
    return [standing.model for standing in part.ranked if standing.rank_best == 1]


def _listed(words: Words, titles: list[str]) -> str:
    return listed(words, [words("finding.quoted", title=title) for title in titles], MOST_NAMED)
