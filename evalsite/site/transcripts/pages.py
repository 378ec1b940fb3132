"""The data of the transcript pages, the browser's index files, and links to report a grade."""

from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from evalsite.board.compute.gradebook import gradebook_path
from evalsite.board.releases import view
from evalsite.board.releases.view import MissingExample, ShownMessage, Transcript
from evalsite.board.results import readable
from evalsite.board.types import BenchmarkTable
from evalsite.config.schema import Notice, SiteSettings
from evalsite.site.addresses import transcripts_page
from evalsite.site.markup.render import LONGEST_RENDERED
from evalsite.site.pages.frame import releases_page
from evalsite.site.pages.methodology import left_out
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.site.tables.columns import names_under
from evalsite.site.templating import number
from evalsite.site.transcripts import long_texts
from evalsite.site.transcripts.explanations import Explanations, figure
from evalsite.util.text import as_json

_SHORTEST_REPEAT = 1000  # characters; shorter messages are shown as often as they occur


class CategoryExamples(NamedTuple):
    """The examples of one category on a benchmark's page, and those that were taken down."""

    answers: list[Transcript]  # the better first
    missing: list[MissingExample]


@dataclass(frozen=True)
class ReportForm:
    """The fixed parts of a URL that reports a wrong grade, such as a new issue or an email."""

    before_title: str
    before_body: str

    def link(self, title: str, body: str) -> str:
        title, body = (quote(text, safe="", errors="replace") for text in (title, body))
        return f"{self.before_title}{title}{self.before_body}{body}"


@dataclass(frozen=True)
class TranscriptPages:
    """The data and links that the transcript templates need for a release, in one language."""

    outline: Outline
    settings: SiteSettings
    _explanations: dict[str, Explanations] = field(default_factory=dict, init=False)

    texts = long_texts
    readable = readable
    figure = staticmethod(figure)

    @property
    def rule(self) -> str:
        return self.outline.words("examples.rule", categories=view.CATEGORIES_SHOWN)

    @property
    def report_form(self) -> ReportForm | None:
        return report_form(self.settings)

    def examples_address(self, benchmark: str) -> str | None:
        """The address of a benchmark's examples page, even if emptied. None if it never had one."""
        release = self.outline.release
        (table,) = (each for each in release.board.benchmarks if each.name == benchmark)
        # The page stays when its examples are taken down, so that an old link leads to the reason.
        had_some = table.transcripts != "none" or table.name in release.closed_since
        return transcripts_page(table.name) if had_some and not table.is_composite else None

    def extent(self, table: BenchmarkTable) -> str:
        if self.outline.browser_page(table.name):
            return "most" if self.why_not_more(table) else "all"
        return "examples" if self.outline.examples_page(table.name) else "none"

    def why_not_more(self, table: BenchmarkTable) -> str | None:
        """A sentence on why some of a benchmark's transcripts are unpublished, if any are."""
        words, release = self.outline.words, self.outline.release
        if table.is_composite or table.closed:
            return words("published.composite" if table.is_composite else "published.closed")
        browsable = release.transcripts.get(table.name, {})
        extent = "all" if browsable else "examples" if release.examples.get(table.name) else "none"
        graded = [result.model for result in table.results if result.counts.graded]
        said = []
        if removals := NoticeMarks(self.outline).removals(table):
            said.append(self._why_removed(removals))
        wholly = {notice.model for notice in removals if not notice.questions}
        if (models := release.trimmed.get(table.name)) is not None:
            said.append(words("size_limit." + ("some" if models else extent), count=models))
        elif table.transcripts == extent != "all":
            said.append(words(f"published.policy_{extent}"))
        elif browsable and (others := {*graded} - {*browsable} - wholly):
            said.append(words("published.models", count=len(others)))
        if browsable and (withheld := release.withheld.get(table.name)):
            names = words("finding.comma").join(
                self.outline.category_title(table, name) for name in withheld
            )
            count = sum(map(len, withheld.values()))
            said.append(words("published.withheld", count=count, names=names))
        if said or browsable:
            return " ".join(said) or None
        if extent == "none" and release.missing_examples.get(table.name):
            return words("published.not_public")
        return words("published.withdrawn" if graded else "published.nothing")

    def why_missing(self, table: BenchmarkTable, example: MissingExample) -> str:
        if example.model is None:
            return self.outline.words("examples.not_public")
        removals = NoticeMarks(self.outline).removals(table)
        of_model = (notice for notice in removals if notice.model in (None, example.model))
        found = [each for each in of_model if not each.questions or example.id in each.questions]
        return self._why_removed(found)

    def _why_removed(self, removals: list[Notice]) -> str:
        words = self.outline.words
        reasons = " ".join(words.translate(notice.text) for notice in removals)
        return words("notice.why_removed", text=reasons) if reasons else words("examples.removed")

    def examples(self, table: BenchmarkTable) -> dict[str, CategoryExamples]:
        """A benchmark's examples by category, best first, with ties grouped by question."""
        shown: dict[str, dict[str, list[Transcript]]] = {}
        for example in self.outline.release.examples.get(table.name, []):
            shown.setdefault(example.category, {}).setdefault(example.id, []).append(example)
        missing = self.outline.release.missing_examples.get(table.name, [])
        names = dict.fromkeys([*shown, *(each.category for each in missing)])
        return {
            name: CategoryExamples(
                sorted(chain(*shown.get(name, {}).values()), key=lambda each: -(each.score or 0)),
                [each for each in missing if each.category == name],
            )
            for name in dict.fromkeys([*table.categories, *names])
            if name in names
        }

    def shown_before(
        self, turns: list[ShownMessage], place: str, seen: dict[str, str]
    ) -> str | None:
        """The anchor in `seen` that shows these long messages, else None, recording `place`."""
        text = long_texts.as_text(turns)
        # The first place to show them is recorded in `seen`.
        first = seen.setdefault(text, place) if len(text) >= _SHORTEST_REPEAT else place
        return None if first == place else first

    def browser_link(self, table: BenchmarkTable, **filters: object) -> str | None:
        page = self.outline.browser_page(table.name)
        return page and f"{page}?{urlencode(filters)}"

    def example_url(self, table: BenchmarkTable, answer: Transcript) -> str:
        """The URL of an example, or its path from the site's root if the site's URL is unknown."""
        folder = f"{self.outline.release.name}/{self.settings.folder(self.outline.words.language)}"
        # Not the answer browser, which a release may lose sooner.
        page = self.examples_address(table.name)
        return f"{self.settings.url or ''}{folder}{page}#{answer.anchor}"

    def explanations(self, table: BenchmarkTable) -> Explanations:
        if table.name not in self._explanations:
            gradebook = self.outline.release.gradebook(table.name)
            self._explanations[table.name] = Explanations(self.outline.words, table, gradebook)
        return self._explanations[table.name]

    def card_notices(self, table: BenchmarkTable, model: str | None, id: str) -> list[Notice]:
        """The notices about one model's answer to a question or, without a model, the question."""
        return [
            notice
            for notice in self._singling_out(table)
            if notice.model == model and (not notice.questions or id in notice.questions)
        ]

    def _singling_out(self, table: BenchmarkTable) -> list[Notice]:
        """The notices that name a model or question, unless they only remove transcripts."""
        return [
            notice
            for notice in NoticeMarks(self.outline).about(table)
            if (notice.model or notice.questions)
            and (notice.withdrawn or not notice.remove_transcripts)
        ]

    def card_setup(self, ranking: DisplayedRanking) -> dict[str, Any]:
        """The data about a benchmark that card.js needs to show its answers."""
        table, words, marks = ranking.benchmark, self.outline.words, NoticeMarks(self.outline)
        explanations = self.explanations(table)
        return {
            "release": self.outline.release.name,
            "benchmark": table.name,
            "scale": table.scale.model_dump(),
            "hasJudge": explanations.has_judge,
            "explanations": explanations.setup(),
            "longestRendered": LONGEST_RENDERED,
            "shownEnd": long_texts.SHOWN_END,
            "toolsNamed": long_texts.TOOLS_NAMED,
            "shortestLeadIn": long_texts.SHORTEST_LEAD_IN,
            # Pairs, because their order counts and any text may be a name.
            "models": [
                (result.model, [words(f"origin.{o}") for o in ranking.origins(result.model)])
                for result in table.results
            ],
            "names": [(result.model, self.outline.name(result.model)) for result in table.results],
            "categories": [
                (name, self.outline.category_title(table, name)) for name in table.categories
            ],
            "withdrawals": [
                (model, [words(f"notice.mark_{extent}"), words("notice.kept")])
                for model, extent in marks.withdrawn(ranking).items()
            ],
            "notices": [
                marks.texts_of(notice) | {"model": notice.model, "questions": notice.questions}
                for notice in self._singling_out(table)
            ],
            "report": self.report_form and asdict(self.report_form),
            "words": {
                name: words.section(name) for name in ("transcript", "role", "status", "ending")
            },
        }


def browser_indexes(outline: Outline) -> dict[str, bytes]:
    indexes = {}
    for name, files in outline.release.transcripts.items():
        withheld = list(chain(*outline.release.withheld.get(name, {}).values()))
        index = {"answers_per_file": view.ANSWERS_PER_FILE, "files": files, "withheld": withheld}
        indexes[index_path(name)] = as_json(index)
    return indexes


def index_path(benchmark: str) -> str:
    return f"{transcripts_page(benchmark)}files.json"


def report_form(settings: SiteSettings) -> ReportForm | None:
    if not (address := settings.report_url or _new_github_issue(settings.url)):
        return None
    title, body = "title", "body"
    if address.startswith("mailto:"):
        title = "subject"
    elif "/-/issues/" in address or "gitlab" in urlsplit(address).netloc:
        title, body = "issue%5Btitle%5D", "issue%5Bdescription%5D"
    return ReportForm(f"{address}{'&' if '?' in address else '?'}{title}=", f"&{body}=")


def _new_github_issue(site_url: str | None) -> str | None:
    parts = urlsplit(site_url or "")
    owner, _, domain = (parts.hostname or "").partition(".")
    if domain != "github.io":
        return None
    repository = parts.path.strip("/").partition("/")[0] or parts.hostname
    return f"https://github.com/{owner}/{repository}/issues/new"


def setup_files(pages: TranscriptPages) -> dict[str, bytes]:
    """Each benchmark's setup.json, by its path in the language's folder."""
    return {
        f"{page}setup.json": as_json(_setup(pages, ranking, page))
        for ranking in pages.outline.benchmarks
        if (page := pages.outline.grades_page(ranking.table.name))
    }


def _setup(pages: TranscriptPages, ranking: DisplayedRanking, page: str) -> dict[str, Any]:
    outline, table = pages.outline, ranking.benchmark
    words, results = outline.words, table.results
    folder, root = pages.settings.folder(words.language), "../" * page.count("/")
    files = root + "../" * folder.count("/")
    setup = pages.card_setup(ranking)
    setup["words"] |= {"browser": words.section("browser"), "status": words.section("status")}
    entered, models = {result.model for result in results}, outline.release.board.models

    def titled(*keys: str) -> list[tuple[str, str]]:
        return [(name, outline.title(name)) for name in names_under(results, *keys)]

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
            (each.model, words.translate(each.unranked_reason or "")) for each in ranking.unranked
        ],
        "withdrawn": list(NoticeMarks(outline).withdrawn(ranking)),
        "absentModels": [(id, outline.name(id)) for id in models if id not in entered],
        "formerly": [(former, model.id) for model in models.values() for former in model.formerly],
        "groups": titled("groups"),
        "tags": [(tag, title, titled("breakdowns", tag)) for tag, title in titled("breakdowns")],
        "weightedScores": [
            (result.model, group, number(score, result.scale))
            for result in results
            for group, score in [(None, result.score), *result.groups.items()]
            if score is not None
        ],
        **_missing_text(pages, table, root),
    }


def _missing_text(pages: TranscriptPages, table: BenchmarkTable, root: str) -> dict[str, Any]:
    """Data for the answer browser on why transcripts are missing. It names no private model."""
    words, release = pages.outline.words, pages.outline.release
    kept = release.trimmed.get(table.name)
    unlisted = words("size_limit.some", count=kept) if kept else words("browser.unpublished")
    why_no_text = None if pages.outline.browser_page(table.name) else pages.why_not_more(table)
    reasons = [*left_out(release, table).items()] + [
        (each.reason, [each.question])
        for each in table.methodology.amendments
        if each.kind == "excluded" and each.reason and each.question
    ]
    return {
        "withoutText": why_no_text or unlisted,
        "removals": [
            {
                "model": notice.model,
                "questions": notice.questions,
                "why": words("notice.why_removed", text=words.translate(notice.text)),
            }
            for notice in NoticeMarks(pages.outline).removals(table)
        ],
        "leftOut": [(words.translate(reason), ids) for reason, ids in reasons],
        "examples": [
            {
                **example.model_dump(include={"model", "id", "repeat"}),
                "address": f"{root}{pages.outline.examples_page(table.name)}#{example.anchor}",
            }
            for example in release.examples.get(table.name, ())
            if example.model not in release.transcripts.get(table.name, ())
        ],
        "withheld": [id for ids in release.withheld.get(table.name, {}).values() for id in ids],
    }
