"""Sentences on who leads a table and its parts. They claim no more than the rank ranges show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evalsite.board.types import BenchmarkTable
from evalsite.site.i18n.words import Words
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.util.grouping import grouped

Kind = Literal["nobody", "alone", "clear", "close", "ahead", "shared", "level", "lowest"]

NAMED_IN_HEADLINE = 3
NAMED_IN_SENTENCE = 10
_MOST_TITLES = 5


def verdict_kind(ranking: DisplayedRanking) -> Kind:
    ranked, highest = ranking.ranked, ranking.highest
    if len(ranked) < 2:
        return "alone" if ranked else "nobody"
    if len(highest) == len(ranked):
        return "lowest" if highest[0].score == ranking.scale.worst else "level"
    is_ahead = _worst_rank(ranking) == len(highest)
    if len(highest) == 1:
        return "clear" if is_ahead else "close"
    return "ahead" if is_ahead else "shared"


@dataclass(frozen=True)
class LeadVerdict:
    """The sentence on who has a table's highest score, and whether that lead is significant."""

    outline: Outline
    ranking: DisplayedRanking

    @property
    def kind(self) -> Kind:
        return verdict_kind(self.ranking)

    def names(self, most: int) -> str:
        """The names of the models with the highest score, as a phrase that names at most `most`."""
        names = [self.outline.name(standing.model) for standing in self.ranking.highest]
        return listed(self.outline.words, names, most, "models")

    def filled(self, pattern: str) -> str:
        """The sentence for the text key `pattern % kind`, where `pattern` is like "lead.%s"."""
        words, highest = self.outline.words, self.ranking.highest
        kind, is_detail = self.kind, pattern.endswith("_detail")
        if kind == "nobody":
            has_rows = bool(self.ranking.standings)
            return words(pattern % (kind if has_rows else "unmeasured"))
        is_named = len(highest) <= NAMED_IN_HEADLINE
        has_many_form = kind in ("ahead", "level", "lowest") and "card" not in pattern
        claim = words(
            pattern % (f"{kind}_many" if has_many_form and not is_named else kind),
            models=self.names(NAMED_IN_SENTENCE),
            count=_worst_rank(self.ranking) - 1 if kind == "close" else len(highest),
            rank=_worst_rank(self.ranking),
        )
        if is_detail:
            return claim
        models = [standing.model for standing in highest]
        return NoticeMarks(self.outline).qualified(claim, self.ranking, models)


def listed(words: Words, names: Sequence[str], most: int, noun: str = "titles") -> str:
    """Join names as "A, B and C", or if over `most`, "A, B and 3 more". `noun` picks wording."""
    comma = words("finding.comma")
    if len(names) > most:
        first = comma.join(names[: most - 1])
        return words(f"finding.more_{noun}", first=first, count=len(names) - most + 1)
    *others, last = names
    return words(f"finding.pair_{noun}", first=comma.join(others), last=last) if others else last


def _worst_rank(ranking: DisplayedRanking) -> int:
    return max(standing.rank_worst or 0 for standing in ranking.highest)


def findings(outline: Outline, ranking: DisplayedRanking) -> list[str]:
    """Sentences on which model leads in each category or part of a table."""
    words, table = outline.words, ranking.table
    if isinstance(table, BenchmarkTable):
        contenders = [
            (outline.category_title(table, name), models, len(models) == 1)
            for name, models in table.leaders.items()
        ]
    else:
        contenders = [
            (part.title, part.contenders, verdict_kind(part) == "clear")
            for part in outline.parts(ranking)
            if len(part.ranked) > 1
        ]
    if len(contenders) < 2 or len(ranking.ranked) < 2:
        return []

    led = grouped((models[0], title) for title, models, is_clear in contenders if is_clear)

    def named(model: str) -> str:
        return NoticeMarks(outline).qualified(outline.name(model), ranking, [model])

    sentences = [
        words("finding.leads", model=named(model), places=listed_titles(words, places))
        for model, places in sorted(led.items(), key=lambda entry: -len(entry[1]))
    ]
    undecided = [title for title, _, is_clear in contenders if not is_clear]
    if not led:
        has_categories = isinstance(table, BenchmarkTable) and not table.is_composite
        sentences.append(words("finding.no_category" if has_categories else "finding.no_part"))
    elif undecided:
        sentences.append(words("finding.undecided", places=listed_titles(words, undecided)))
    first = ranking.ranked[0].model
    behind = [title for title, models, _ in contenders if first not in models]
    if behind and len(ranking.highest) == 1:
        sentences.append(
            words("finding.behind", model=named(first), places=listed_titles(words, behind))
        )
    return sentences


def listed_titles(words: Words, titles: list[str], most: int = _MOST_TITLES) -> str:
    return listed(words, [words("finding.quoted", title=title) for title in titles], most)
