"""`setup.json`: what the answer browser's script needs about a benchmark, besides its gradebook."""

from typing import Any

from evalsite.board.compute.gradebook import gradebook_path
from evalsite.board.types import BenchmarkTable
from evalsite.site.pages.frame import releases_page
from evalsite.site.pages.methodology import left_out
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import DisplayedRanking
from evalsite.site.tables.columns import names_under
from evalsite.site.templating import number
from evalsite.site.transcripts.pages import TranscriptPages, index_path
from evalsite.util.text import as_json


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
    """The answer browser's reasons why an answer has no transcript. None names a private model."""
    words, release = pages.outline.words, pages.outline.release
    kept = release.trimmed.get(table.name)
    unlisted = words("shed.some", count=kept) if kept else words("browser.unpublished")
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
