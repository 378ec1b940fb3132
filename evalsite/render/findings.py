"""Sentences on who leads where. Each repeats the outcome of a test that the board has made."""

from evalsite.board.types import BenchmarkTable
from evalsite.render.notices import NoticeMarks
from evalsite.render.outline import Outline, Ranking
from evalsite.render.words import Words

MOST_NAMED = 4


def findings(outline: Outline, ranking: Ranking) -> list[str]:
    words, table = outline.words, ranking.table
    if isinstance(table, BenchmarkTable):
        contenders = [(outline.category_title(table, n), m) for n, m in table.leaders.items()]
    else:
        contenders = [
            (part.title, [each.model for each in part.ranked if each.rank_best == 1])
            for part in outline.parts(ranking)
            if len(part.ranked) > 1
        ]
    if len(contenders) < 2 or len(ranking.ranked) < 2:
        return []

    led: dict[str, list[str]] = {}
    for title, models in contenders:
        if len(models) == 1:
            led.setdefault(models[0], []).append(title)

    def named(model: str) -> str:
        return NoticeMarks(outline).qualified(outline.name(model), ranking, [model])

    sentences = [
        words("finding.leads", model=named(model), places=_listed(words, places))
        for model, places in sorted(led.items(), key=lambda entry: -len(entry[1]))
    ]
    undecided = [title for title, models in contenders if len(models) > 1]
    if not led:
        has_categories = isinstance(table, BenchmarkTable) and not table.is_composite
        sentences.append(words("finding.no_category" if has_categories else "finding.no_part"))
    elif undecided:
        sentences.append(words("finding.undecided", places=_listed(words, undecided)))
    first = ranking.ranked[0].model
    behind = [title for title, models in contenders if first not in models]
    if behind and len(ranking.highest) == 1:
        sentences.append(words("finding.behind", model=named(first), places=_listed(words, behind)))
    return sentences


def _listed(words: Words, titles: list[str]) -> str:
    names = [words("finding.quoted", title=title) for title in titles]
    if len(names) > MOST_NAMED + 1:
        names[MOST_NAMED:] = [words("finding.more", count=len(names) - MOST_NAMED)]
    *others, last = names
    if not others:
        return last
    return words("finding.pair", first=words("finding.comma").join(others), last=last)
