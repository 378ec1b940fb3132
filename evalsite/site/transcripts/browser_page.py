"""`setup.json`: what the answer browser's script needs about a benchmark, besides its gradebook."""

from dataclasses import dataclass
from typing import Any

from evalsite.board.compute.gradebook import gradebook_path
from evalsite.board.types import BenchmarkTable
from evalsite.config.schema import SiteSettings
from evalsite.site.pages.frame import releases_page
from evalsite.site.pages.methodology import left_out
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.site.tables.columns import names_under
from evalsite.site.templating import number
from evalsite.site.transcripts.pages import TranscriptPages, index_path
from evalsite.util.text import as_json


@dataclass(frozen=True)
class BrowserPages:
    outline: Outline
    settings: SiteSettings

    def setup_files(self) -> dict[str, bytes]:
        """Each benchmark's setup.json, by its path in the language's folder."""
        return {
            f"{page}setup.json": as_json(self._setup(ranking, page))
            for ranking in self.outline.benchmarks
            if (page := self.outline.grades_page(ranking.table.name))
        }

    def _why_no_text(self, table: BenchmarkTable) -> str | None:
        """Why a benchmark's browser shows only grades, or None if it has transcripts."""
        if self.outline.browser_page(table.name):
            return None
        return TranscriptPages(self.outline, self.settings).why_not_more(table)

    def _setup(self, ranking: DisplayedRanking, page: str) -> dict[str, Any]:
        outline, table = self.outline, ranking.table
        assert isinstance(table, BenchmarkTable)
        words, results = outline.words, table.results
        folder, root = self.settings.folder(words.language), "../" * page.count("/")
        files = root + "../" * folder.count("/")
        setup = TranscriptPages(outline, self.settings).card_setup(ranking)
        setup["words"] |= {"browser": words.section("browser"), "status": words.section("status")}
        entered = {result.model for result in results}
        return setup | {
            # Addresses are relative to the browser's page.
            "gradebook": files + gradebook_path(table.name),
            "index": outline.browser_page(table.name) and files + index_path(table.name),
            "top": f"{files}../",
            "releases": releases_page(folder),
            "method": f"{root}methodology/#{ranking.anchor}",
            "closed": table.closed,
            "protocol": table.protocol,
            "ranked": [standing.model for standing in ranking.ranked],
            "unranked": [
                (each.model, words.translate(each.unranked_reason or ""))
                for each in ranking.unranked
            ],
            "withdrawn": list(NoticeMarks(outline).withdrawn(ranking)),
            "absentModels": [
                (model, name) for model, name in self._model_names() if model not in entered
            ],
            "formerly": [
                (former, model.id)
                for model in outline.release.board.models.values()
                for former in model.formerly
            ],
            "groups": self._titled(names_under(results, "groups")),
            "tags": [
                (tag, title, self._titled(names_under(results, "breakdowns", tag)))
                for tag, title in self._titled(names_under(results, "breakdowns"))
            ],
            "weightedScores": [
                (result.model, group, number(score, result.scale))
                for result in results
                for group, score in [(None, result.score), *result.groups.items()]
                if score is not None
            ],
            **self._missing_text(table, root),
        }

    def _model_names(self) -> list[tuple[str, str]]:
        return [(model, self.outline.name(model)) for model in self.outline.release.board.models]

    def _titled(self, names: list[str]) -> list[tuple[str, str]]:
        return [(name, self.outline.words.translate(name).replace("_", " ")) for name in names]

    def _missing_text(self, table: BenchmarkTable, root: str) -> dict[str, Any]:
        """The browser's explanations for answers without text.

        None reveals that a model is private.
        """
        words, release = self.outline.words, self.outline.release
        kept = release.trimmed.get(table.name)
        unlisted = words("shed.some", count=kept) if kept else words("browser.unpublished")
        reasons = [*left_out(release, table).items()] + [
            (each.reason, [each.question])
            for each in table.methodology.amendments
            if each.kind == "excluded" and each.reason and each.question
        ]
        return {
            "withoutText": self._why_no_text(table) or unlisted,
            "removals": [
                {
                    "model": notice.model,
                    "questions": notice.questions,
                    "why": words("notice.why_removed", text=words.translate(notice.text)),
                }
                for notice in NoticeMarks(self.outline).removals(table)
            ],
            "leftOut": [(words.translate(reason), ids) for reason, ids in reasons],
            "examples": [
                {
                    **example.model_dump(include={"model", "id", "repeat"}),
                    "address": f"{root}{self.outline.examples_page(table.name)}#{example.anchor}",
                }
                for example in release.examples.get(table.name, ())
                if example.model not in release.transcripts.get(table.name, ())
            ],
            "withheld": [id for ids in release.withheld.get(table.name, {}).values() for id in ids],
        }
