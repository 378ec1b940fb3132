"""The data that the script of the Compare page reads: an index, and a file for each model."""

import json
from typing import Any

from evalsite.board.types import BenchmarkTable, Standing, comparisons_path
from evalsite.site.pages.notices import NoticeMarks
from evalsite.site.pages.outline import DisplayedRanking, Outline
from evalsite.site.pages.profiles import Profiles
from evalsite.site.templating import number, rank_range, span
from evalsite.site.text import visible
from evalsite.util.text import slug


def comparison_index(outline: Outline, profiles: Profiles) -> dict[str, Any]:
    """The lists of all models and tables that the Compare page loads, in one language."""
    tables = [outline.overall] if outline.overall.standings else []
    for section in outline.sections:
        tables += [section.summary, *section.benchmarks] if section.summary else section.benchmarks
    reasons = {s.unranked_reason for ranking in tables for s in ranking.standings}
    return {
        "models": [
            {
                "id": model.id,
                "name": visible(outline.name(model.id)),
                "page": outline.model_page(model.id),
                "standings": _standings_path(model.id),
                "comparisons": comparisons_path(model.id),
                "url": model.url,
                "facts": list(profiles.labelled_facts(model).values()),
            }
            for model in profiles.models
        ],
        "tables": [_table(outline, ranking) for ranking in tables],
        "lead": outline.lead.data,
        "reasons": [
            [reason, visible(outline.words.translate(reason))]
            for reason in sorted(filter(None, reasons))
        ],
    }


def comparison_files(outline: Outline) -> dict[str, bytes]:
    """The Compare page's JSON files by path: one per model, so it loads only the two shown."""
    files = {}
    for model in outline.release.board.models:
        standings = {
            ranking.data: _standing(outline, ranking, standing)
            for ranking in outline.rankings
            if (standing := ranking.by_model.get(model))
        }
        files[_standings_path(model)] = json.dumps(standings, separators=(",", ":")).encode()
    return files


def _standings_path(model: str) -> str:
    return f"standings/{slug(model)}.json"


def _table(outline: Outline, ranking: DisplayedRanking) -> dict[str, Any]:
    table, scale, translate = ranking.table, ranking.scale, outline.words.translate
    found: dict[str, Any] = {
        "path": ranking.data,
        "level": table.level,
        "title": visible(ranking.title),
        "link": ranking.link,
        "scale": scale.model_dump() | {"decimals": scale.decimals, "isPercent": scale.is_percent},
    }
    if isinstance(table, BenchmarkTable):
        found["labels"] = [visible(translate(label)) for label in table.labels]
        found["isPart"] = table.part_of is not None
        found["standsAlone"] = table.dimension is None
        if not table.is_composite:
            found["questions"] = {
                "key": slug(table.name),
                "anchor": ranking.anchor,
                "browser": outline.grades_page(table.name),
                "examples": outline.examples_page(table.name),
                "note": table.content_note and translate(table.content_note),
            }
    return found


def _standing(outline: Outline, ranking: DisplayedRanking, standing: Standing) -> dict[str, Any]:
    return {
        "score": number(standing.score, ranking.scale),
        "interval": span(standing.low, standing.high, ranking.scale),
        "rank": None if standing.rank_best is None else rank_range(standing),
        "reason": standing.unranked_reason,
        "origins": ranking.origins(standing.model),
        "selfJudged": ranking.is_self_judged(standing.model),
        "plainTemplate": ranking.has_plain_template(standing.model),
        "withdrawn": NoticeMarks(outline).withdrawn(ranking).get(standing.model),
    }
