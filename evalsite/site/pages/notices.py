"""Where pages show the maintainer's notices, and which scores they mark as withdrawn."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalsite.board.releases.history import Withdrawal
from evalsite.board.types import BenchmarkTable
from evalsite.config.schema import Notice
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.util.text import as_json

NOTICES_FILE = "notices.json"


@dataclass(frozen=True)
class NoticeMarks:
    """Finds the maintainer's notices and withdrawals that apply to a table, model or sentence."""

    outline: Outline

    @property
    def all(self) -> list[Notice]:
        return self.outline.release.notices

    def at(self, ranking: DisplayedRanking) -> list[Notice]:
        """The notices about a table's benchmark, and those that withdraw a part of its scores."""
        # A notice about a composite is also about its parts, and the other way round.
        names = {n for t in ranking.benchmarks for n in (t.name, t.part_of, *t.weights) if n}
        return [
            notice
            for notice in self.all
            if (ranking.anchor and notice.benchmark in names)
            or (
                notice.withdrawn
                and notice.benchmark in {None, *names}
                and any(notice.model in (None, model) for model in self.withdrawn(ranking))
            )
        ]

    def of_model(self, model: str) -> list[Notice]:
        tables = self.outline.release.board.benchmarks
        entered = {table.name for table in tables if any(r.model == model for r in table.results)}
        return [
            notice
            for notice in self.all
            if notice.model == model or (notice.model is None and notice.benchmark in entered)
        ]

    def about(self, table: BenchmarkTable) -> list[Notice]:
        """The notices that cover a benchmark, for all its models or for one."""
        return [notice for notice in self.all if notice.covers(table.name, table.part_of)]

    def removals(self, table: BenchmarkTable) -> list[Notice]:
        """The notices that take any of a benchmark's transcripts off the site."""
        models = {None, *(result.model for result in table.results)}
        return [n for n in self.about(table) if n.remove_transcripts and n.model in models]

    def withdrawn(self, ranking: DisplayedRanking) -> dict[str, Withdrawal]:
        history = self.outline.release.history
        return history[-1].withdrawn.get(ranking.data, {}) if history else {}

    def qualified(self, text: str, ranking: DisplayedRanking, models: Iterable[str]) -> str:
        """`text`, a claim about `models`, with a caveat if it rests on a withdrawn result."""
        extents = {self.withdrawn(ranking).get(model) for model in models}
        if not any(extents):
            return text
        extent = "whole" if extents == {"whole"} else "part"
        return self.outline.words(f"notice.claim_{extent}", claim=text)

    def texts_of(self, notice: Notice) -> dict[str, str]:
        """A notice's kind, subject, text and date as plain text in the reader's language."""
        words, board = self.outline.words, self.outline.release.board
        titles = [words.translate(t.title) for t in board.benchmarks if t.name == notice.benchmark]
        ids = words("finding.comma").join(notice.questions)
        questions = ids and words("notice.questions", count=len(notice.questions), ids=ids)
        model = notice.model and self.outline.name(notice.model)
        kinds = [words("notice.withdrawn")] if notice.withdrawn else []
        kinds += [words("notice.removed")] if notice.remove_transcripts else []
        return {
            "kind": " · ".join(kinds) or words("notice.erratum"),
            "about": " · ".join(filter(None, [model, *titles, questions])),
            "text": words.translate(notice.text),
            "date": notice.date.isoformat() if notice.date else "",
        }

    def files(self) -> dict[str, bytes]:
        rows = [notice.model_dump(mode="json", exclude={"release"}) for notice in self.all]
        return {NOTICES_FILE: as_json(rows)}
