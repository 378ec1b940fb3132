"""A board's numbers as files, unrounded. A release freezes these bytes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalsite.board.compute.board import ComputedBoard
from evalsite.board.compute.gradebook import gradebook_path
from evalsite.board.compute.ranking import Ranking
from evalsite.board.releases.table_rows import (
    STANDING_COLUMNS,
    Row,
    facts,
    model_rows,
    reported_rows,
    score_cells,
    table_rows,
)
from evalsite.board.types import BOARD_FILE, Board, comparisons_path
from evalsite.tabular import write_csv
from evalsite.util.text import as_json

MODELS_PATH = "data/models"  # without .csv or .json
# Which files a release has, and what they hold. Its manifest says so, for `verify`.
DATA_VERSION = 2
_SIGNIFICANT_DIGITS = 6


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
    """Lists with an entry for each other model. Differences are this model less that one."""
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
    files = {
        f"{MODELS_PATH}.json": as_json({"models": models}),
        f"{MODELS_PATH}.csv": _as_csv(models),
    }
    for table in board.tables():
        known = {each.model: facts(board.models.get(each.model)) for each in table.standings}
        beside = {"models": known, "currency": board.currency}
        files[f"{table.data_path}.json"] = as_json(table.model_dump(mode="json") | beside)
        files[f"{table.data_path}.csv"] = _as_csv(table_rows(board, table))
    for reported in board.reported:
        files[f"{reported.data_path}.json"] = as_json(reported.model_dump(mode="json"))
        files[f"{reported.data_path}.csv"] = _as_csv(reported_rows(reported))
    return files


def _downloads_of_version_1(board: Board) -> dict[str, bytes]:
    """What `verify` holds the releases against that were frozen with it."""
    files = {}
    tables = [(table, table.standings) for table in board.tables()]
    for table, standings in (*tables, *((table, table.results) for table in board.reported)):
        files[f"{table.data_path}.json"] = as_json(table.model_dump(mode="json"))
        files[f"{table.data_path}.csv"] = _as_csv(list(map(score_cells, standings)), "utf-8")
    return files


def _as_csv(rows: Sequence[Row], encoding: str = "utf-8-sig") -> bytes:
    """Without the byte-order mark, Excel takes the file for one in the system's encoding."""
    columns = dict.fromkeys([*STANDING_COLUMNS, *(name for row in rows for name in row)])
    stream = io.StringIO(newline="")
    write_csv(stream, list(columns), rows)
    return stream.getvalue().encode(encoding, errors="backslashreplace")
