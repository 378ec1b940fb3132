"""A board's JSON and CSV data files, with unrounded numbers. A release freezes these bytes."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalsite.board.compute.board import ComputedBoard
from evalsite.board.compute.gradebook import gradebook_path
from evalsite.board.compute.ranking import Ranking
from evalsite.board.models.names import models_in_order
from evalsite.board.types import (
    BOARD_FILE,
    AnyTable,
    Board,
    Interval,
    ModelDetails,
    Result,
    Standing,
    SummaryStanding,
    comparisons_path,
    lead_table,
    results_by_model,
)
from evalsite.stats.calibration import BINS, bins_of
from evalsite.tabular import write_csv
from evalsite.util.text import as_json

MODELS_PATH = "data/models"  # without .csv or .json
# Which files a release has, and what they hold. Its manifest says so, for `verify`.
DATA_VERSION = 2
_SIGNIFICANT_DIGITS = 6

Row = dict[str, Any]


def data_files(computed: ComputedBoard, version: int = DATA_VERSION) -> dict[str, bytes]:
    board, gradebooks, rankings = computed.board, computed.gradebooks, computed.rankings
    files = {BOARD_FILE: as_json(board.model_dump(mode="json"))}
    files |= _downloads(board) if version > 1 else _downloads_of_version_1(board)
    for name, gradebook in gradebooks.items():
        files[gradebook_path(name)] = as_json(gradebook.model_dump(mode="json"))
    for model in board.models:
        tables = {
            path: _against_the_others(model, ranking)
            for path, ranking in rankings.items()
            if model in ranking.scores and len(ranking.scores) > 1
        }
        files[comparisons_path(model)] = as_json({"model": model, "tables": tables})
    return files


def _against_the_others(model: str, ranking: Ranking) -> dict[str, list[Any]]:
    """This model's score minus each other model's, with intervals and tests, as parallel lists."""
    pairs, row = ranking.pairs, list(ranking.scores).index(model)
    columns = {
        "difference": (pairs.scores[row] - pairs.scores) * ranking.scale.points,
        "low": pairs.low[row] * ranking.scale.points,
        "high": pairs.high[row] * ranking.scale.points,
        "p_value": pairs.p_values[row],
    }
    return {
        "models": [other for other in ranking.scores if other != model],
        **{
            name: [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") for value in np.delete(values, row)]
            for name, values in columns.items()
        },
        "differs": np.delete(ranking.wins[row] | ranking.wins[:, row], row).tolist(),
    }


def _downloads(board: Board) -> dict[str, bytes]:
    models = model_rows(board)
    files: dict[str, bytes] = {}

    def add(path: str, content: Row, rows: list[Row]) -> None:
        files[f"{path}.json"], files[f"{path}.csv"] = as_json(content), _as_csv(rows)

    add(MODELS_PATH, {"models": models}, models)
    for table in board.tables():
        known = {each.model: facts(board.models.get(each.model)) for each in table.standings}
        beside = {"models": known, "currency": board.currency}
        add(table.data_path, table.model_dump(mode="json") | beside, table_rows(board, table))
    for each in board.reported:
        rows = [facts(each.models.get(r.model)) | score_cells(r) for r in each.results]
        add(each.data_path, each.model_dump(mode="json"), rows)
    return files


def _downloads_of_version_1(board: Board) -> dict[str, bytes]:
    """The downloads as data version 1 wrote them, so that `verify` can check old releases."""
    files = {}
    tables = [(table, table.standings) for table in board.tables()]
    for table, standings in (*tables, *((table, table.results) for table in board.reported)):
        files[f"{table.data_path}.json"] = as_json(table.model_dump(mode="json"))
        files[f"{table.data_path}.csv"] = _as_csv(list(map(score_cells, standings)), "utf-8")
    return files


def _as_csv(rows: Sequence[Row], encoding: str = "utf-8-sig") -> bytes:
    """Rows as CSV, by default with the byte-order mark that Excel needs to detect UTF-8."""
    columns = dict.fromkeys([*STANDING_COLUMNS, *(name for row in rows for name in row)])
    stream = io.StringIO(newline="")
    write_csv(stream, list(columns), rows)
    return stream.getvalue().encode(encoding, errors="backslashreplace")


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
# Listed explicitly: another column changes the files, and so needs a new DATA_VERSION.
FACT_COLUMNS = [
    *("title", "organization", "region", "access", "version"),
    *("released", "parameters", "context", "license", "url"),
]


def score_cells(standing: Result | SummaryStanding) -> Row:
    """A model's scores, intervals and counts as CSV cells. In data version 1, the whole row."""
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


def table_rows(board: Board, table: AnyTable) -> list[Row]:
    results = results_by_model(board.benchmarks_in(table))
    return [
        facts(board.models.get(s.model))
        | _scale_cells(table)
        | score_cells(s)
        | {"currency": board.currency}
        | (_breakdown_cells(s) if isinstance(s, Result) else _inherited(table, results[s.model]))
        for s in table.standings
    ]


def model_rows(board: Board) -> list[Row]:
    """The rows of models.csv: each model's facts, and its place in the site's opening table."""
    lead, results = lead_table(board), results_by_model(board.benchmarks)
    standings = {standing.model: standing for standing in lead.standings}
    rows = []
    for model in models_in_order(board):
        details, standing = board.models[model], standings.get(model) or Standing(model=model)
        price, setups = details.price or {}, [each.setup for each in results[model] if each.setup]
        rows.append(
            {
                **standing.model_dump(include=set(STANDING_COLUMNS)),
                **facts(details),
                "table": lead.title,
                **_scale_cells(lead),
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


def _breakdown_cells(result: Result) -> Row:
    """CSV cells for a result's scores by tag, and its accuracy at each level of confidence."""
    cells: Row = {}
    for tag, scores in result.breakdowns.items():
        cells |= _prefixed(f"breakdown:{tag}:", scores, result.intervals.breakdowns.get(tag, {}))
    for found in result.calibration:
        start = int(bins_of(np.array([found.confidence / 100]))[0]) * 100 // BINS
        cells |= _prefixed(f"calibration:{start}-{start + 100 // BINS}:", found.model_dump())
    return cells


def _inherited(summary: AnyTable, results: list[Result]) -> Row:
    """The CSV cells that a dimension's or overall row takes from the model's `results` in it."""
    return {
        "origin": "; ".join(sorted({result.origin for result in results})),
        "labels": "; ".join(summary.labels),
        "counted_wrong": sum(result.counted_wrong for result in results),
        "self_judged": any(result.self_judged for result in results),
    }


def _scale_cells(table: AnyTable) -> Row:
    return {"scale_low": float(table.scale.worst), "scale_high": float(table.scale.best)}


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
