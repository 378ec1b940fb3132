"""A board's tables, and its list of models, as the flat rows of their downloads."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from evalsite.board.compute.lead import lead_table
from evalsite.board.models.names import display_names
from evalsite.board.types import (
    BenchmarkTable,
    Board,
    Interval,
    ModelDetails,
    ReportedTable,
    Result,
    Standing,
    Summary,
    SummaryTable,
)
from evalsite.core.description import PERCENT, Scale
from evalsite.stats.calibration import BINS, bins_of

Row = dict[str, Any]

_PREFIXES = {
    "parts": "part:",
    "metrics": "metric:",
    "groups": "group:",
    "categories": "category:",
    "outcomes": "outcome:",
    "validation_gap": "validation:",
    "counts": "",
    "usage": "",
}
_NESTED = {
    "fingerprints",
    "setup",
    "breakdowns",
    "scale",
    "intervals",
    "part_intervals",
    "calibration",
}
STANDING_COLUMNS = [name for name in Standing.model_fields if name not in _PREFIXES]
# Named one by one: a further fact changes the files, and so needs a new DATA_VERSION.
FACT_COLUMNS = [
    *("title", "organization", "region", "access", "version"),
    *("released", "parameters", "context", "license", "url"),
]


def score_cells(standing: Result | Summary) -> Row:
    """All that a row had in data version 1."""
    cells = standing.model_dump(exclude=_NESTED)
    if isinstance(standing, Result):
        cells["labels"] = "; ".join(standing.labels)
        intervals = standing.intervals.model_dump()
    else:
        intervals = {"parts": standing.part_intervals}
    for field, prefix in _PREFIXES.items():
        values = cells.pop(field, None) or {}
        cells |= _prefixed(prefix, values, intervals.get(field))
    return cells


def facts(details: ModelDetails | None) -> Row:
    return {name: getattr(details, name) if details else None for name in FACT_COLUMNS}


def table_rows(board: Board, table: BenchmarkTable | SummaryTable) -> list[Row]:
    own = _summary_cells(board, table) if isinstance(table, SummaryTable) else {}
    return [
        facts(board.models.get(standing.model))
        | _scale_cells(table.scale if isinstance(table, BenchmarkTable) else PERCENT)
        | score_cells(standing)
        | {"currency": board.currency}
        | (_views(standing) if isinstance(standing, Result) else own[standing.model])
        for standing in table.standings
    ]


def reported_rows(table: ReportedTable) -> list[Row]:
    return [facts(table.models.get(each.model)) | score_cells(each) for each in table.results]


def model_rows(board: Board) -> list[Row]:
    """The ranked of the opening table, best first, and then the others by name."""
    lead, names = lead_table(board), display_names(board)
    standings = {standing.model: standing for standing in lead.standings}
    ranked = [model for model, standing in standings.items() if standing.rank_best]
    results = _by_model(board.benchmarks)
    rows = []
    for model in dict.fromkeys([*ranked, *sorted(board.models, key=names.__getitem__)]):
        details, standing = board.models[model], standings.get(model) or Standing(model=model)
        price, setups = details.price or {}, [each.setup for each in results[model] if each.setup]
        rows.append(
            {
                **standing.model_dump(include=set(STANDING_COLUMNS)),
                **facts(details),
                "table": lead.title,
                **_scale_cells(lead.scale if isinstance(lead, BenchmarkTable) else PERCENT),
                "cost": standing.usage.cost if standing.usage else None,
                "price_input": price.get("input"),
                "price_output": price.get("output"),
                "currency": board.currency,
                "ranked_benchmarks": sum(each.rank_best is not None for each in results[model]),
                "benchmarks": len(board.benchmarks),
                "last_reply": max(filter(None, (s.last_reply for s in setups)), default=None),
            }
        )
    return rows


def _views(result: Result) -> Row:
    """Its scores by each tag, and its calibration."""
    cells: Row = {}
    for tag, scores in result.breakdowns.items():
        cells |= _prefixed(f"breakdown:{tag}:", scores, result.intervals.breakdowns.get(tag, {}))
    for found in result.calibration:
        start = int(bins_of(np.array([found.confidence / 100]))[0]) * 100 // BINS
        cells |= _prefixed(f"calibration:{start}-{start + 100 // BINS}:", found.model_dump())
    return cells


def _summary_cells(board: Board, table: SummaryTable) -> dict[str, Row]:
    """By model, the marks that its row takes over from the benchmarks."""
    summaries = [each for each in board.dimensions if each.name in table.weights]
    parts = summaries if table.level == "overall" else [table]
    results = _by_model([t for t in board.benchmarks if any(t.name in p.weights for p in parts)])
    return {
        model: {
            "origin": "; ".join(sorted({result.origin for result in found})),
            "labels": "; ".join(table.labels),
            "counted_wrong": sum(result.counted_wrong for result in found),
            "self_judged": any(result.self_judged for result in found),
        }
        for model, found in results.items()
    }


def _by_model(tables: list[BenchmarkTable]) -> dict[str, list[Result]]:
    found = defaultdict(list)
    for result in (result for table in tables for result in table.results):
        found[result.model].append(result)
    return found


def _scale_cells(scale: Scale) -> Row:
    return {
        "scale_low": float(scale.low * scale.factor),
        "scale_high": float(scale.high * scale.factor),
    }


def _prefixed(
    prefix: str, values: Mapping[str, Any], intervals: Mapping[str, Interval] | None = None
) -> Row:
    cells: Row = {}
    for name, value in values.items():
        cells[prefix + name] = value
        if intervals is not None:
            ends = intervals.get(name, (None, None))
            cells[f"low:{prefix}{name}"], cells[f"high:{prefix}{name}"] = ends
    return cells
