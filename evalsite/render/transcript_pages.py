"""What the pages of transcripts need to know of a rendition, and the browser's index files."""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any
from urllib.parse import urlencode

from evalsite.board.gradebook import gradebook_path
from evalsite.board.rendition import ANSWERS_PER_FILE, CATEGORIES_SHOWN, Transcript
from evalsite.board.types import BenchmarkTable
from evalsite.render.grade_reports import ReportForm, report_form
from evalsite.render.markup import LONGEST_RENDERED
from evalsite.render.notices import NoticeMarks
from evalsite.render.outline import Outline, Ranking
from evalsite.settings import SiteSettings
from evalsite.text import as_json, slug


@dataclass(frozen=True)
class TranscriptPages:
    outline: Outline
    settings: SiteSettings

    longest_rendered = LONGEST_RENDERED

    @property
    def rule(self) -> str:
        return self.outline.words("examples.rule", categories=CATEGORIES_SHOWN)

    @property
    def report_form(self) -> ReportForm | None:
        return report_form(self.settings)

    def extent(self, table: BenchmarkTable) -> str:
        if not self.outline.examples_page(table.name):
            return "none"
        return "all" if self.outline.browser_page(table.name) else "examples"

    def why_not_more(self, table: BenchmarkTable) -> str | None:
        words, extent = self.outline.words, self.extent(table)
        if table.is_composite or table.closed:
            return words("published.composite" if table.is_composite else "published.closed")
        said = []
        if removals := NoticeMarks(self.outline).removals(table):
            reasons = " ".join(words.translate(notice.text) for notice in removals)
            said.append(words("notice.why_removed", text=reasons))
        if (models := self.outline.rendition.shed.get(table.name)) is not None:
            said.append(words("shed.some" if models else f"shed.{extent}", count=models))
        if said:
            return " ".join(said)
        if table.transcripts == extent != "all":
            return words(f"published.policy_{extent}")
        if withheld := self.outline.rendition.withheld.get(table.name):
            return words(
                "published.withheld",
                count=sum(map(len, withheld.values())),
                names=words("finding.comma").join(
                    self.outline.category_title(table, n) for n in withheld
                ),
            )
        if extent == "all":
            return None
        is_graded = any(result.counts.graded for result in table.results)
        return words("published.withdrawn" if is_graded else "published.nothing")

    def examples(self, table: BenchmarkTable) -> dict[str, list[Transcript]]:
        """By category, the better answer first."""
        return {
            name: sorted(chain(*questions), key=lambda answer: -(answer.score or 0))
            for name, questions in self.outline.examples(table.name).items()
        }

    def browser_link(self, table: BenchmarkTable, **filters: object) -> str | None:
        page = self.outline.browser_page(table.name)
        return page and f"{page}?{urlencode(filters)}"

    def answer_link(self, table: BenchmarkTable, answer: Transcript) -> str:
        if answer.model in self.outline.rendition.transcripts.get(table.name, ()):
            place = urlencode({"model": answer.model, "id": answer.id, "repeat": answer.repeat})
            return f"{self.outline.browser_page(table.name)}?{place}"
        return f"{self.outline.examples_page(table.name)}#category-{slug(answer.category)}"

    def measure_titles(self, table: BenchmarkTable) -> dict[str, str]:
        translate = self.outline.words.translate
        return {name: translate(table.metric_titles[name]) for name in table.detail_metrics}

    def card_setup(self, ranking: Ranking) -> dict[str, Any]:
        """All that card.js is told about a benchmark."""
        table, words = ranking.table, self.outline.words
        assert isinstance(table, BenchmarkTable)
        return {
            "release": self.outline.rendition.name,
            "benchmark": table.name,
            "scale": table.scale.model_dump(),
            "hasJudge": table.judge is not None,
            "longestRendered": LONGEST_RENDERED,
            # Pairs, because their order counts and any text may be a name.
            "models": [
                (result.model, [words(f"origin.{o}") for o in ranking.origins(result.model)])
                for result in table.results
            ],
            "names": [(result.model, self.outline.name(result.model)) for result in table.results],
            "categories": [
                (name, self.outline.category_title(table, name)) for name in table.categories
            ],
            "labels": [
                *words.terms().items(),  # which rules and measures occur is known only on loading
                *((name, words.translate(name.replace("_", " "))) for name in table.outcomes),
            ],
            "measures": list(self.measure_titles(table).items()),
            "removals": [
                {
                    "model": notice.model,
                    "questions": notice.questions,
                    "why": words("notice.why_removed", text=words.translate(notice.text)),
                }
                for notice in NoticeMarks(self.outline).removals(table)
            ],
            "report": self.report_form and asdict(self.report_form),
            "words": {
                name: words.section(name)
                for name in ("transcript", "browser", "role", "status", "ending")
            },
        }

    def browser_setup(self, ranking: Ranking) -> dict[str, Any]:
        name = ranking.table.name
        paths = {"gradebook": gradebook_path(name), "index": index_path(name)}
        return self.card_setup(ranking) | paths


def browser_indexes(outline: Outline) -> dict[str, bytes]:
    rendition = outline.rendition
    return {
        index_path(benchmark): as_json(
            {
                "answers_per_file": ANSWERS_PER_FILE,
                "files": files,
                "withheld": [
                    each for ids in rendition.withheld.get(benchmark, {}).values() for each in ids
                ],
            }
        )
        for benchmark, files in rendition.transcripts.items()
    }


def index_path(benchmark: str) -> str:
    return f"transcripts/{slug(benchmark)}/files.json"
