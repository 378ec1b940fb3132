"""Reading a table of published scores from a file, as people copy it from a paper."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from evalsite.benchmarks.registry import BUILT_IN, benchmark_class, canonical_name
from evalsite.board.compute.category_tree import add_up, group_scores
from evalsite.board.types import PROTOCOL_DIGITS, REPORTED, ModelDetails, ReportedTable, Result
from evalsite.core.description import Group, Scale, Scoring
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError
from evalsite.grading.extraction import clean
from evalsite.tabular import TableRow, read_table
from evalsite.tabular.reader import TABLE_SUFFIX
from evalsite.tabular.row import DamagedCell
from evalsite.util.files import shown_path
from runners import Access

_MODEL_COLUMNS = ("organization", "region", "access", "version")
_TEXT_COLUMNS = {
    "model": ("model_name", "name", "模型"),
    "benchmark": (),
    "split": (),
    "source": ("来源",),
    "organization": ("organisation", "maker", "机构"),
    "region": (),
    "access": (),
    "version": ("endpoint", "size"),
    "note": ("notes",),
    "rank": ("排名",),
}
_SCORE_COLUMNS = (
    *("score", "overall", "total", "average", "avg", "accuracy", "correct"),
    *("总分", "得分"),
)
_UNKNOWN = {"", "-", "–", "—", "?", "n/a", "na", "nan", "null", "none", "unknown"}
_NO_MODELS = {"total", "sum", "average", "mean", "合计", "总计", "平均"}
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|\0")  # a terminal's colours, and an export's padding
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")
_FIGURE = re.compile(r"[-+]?(?:\d{1,9}(?:[.,]\d+)?|[.,]\d+)(?:e[-+]?\d{1,2})? ?%?")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Citation:
    """The source, benchmark and table name given for a file of scores, overriding its columns."""

    benchmark: str | None = None
    source: str | None = None
    name: str | None = None
    title: str | None = None
    dimension: str | None = None
    note: str | None = None
    score_column: str | None = None


def read_figures(path: Path, citation: Citation) -> list[ReportedTable]:
    """Read a file of published scores as one table for each benchmark, split and source in it."""
    rows = read_table(path, _TEXT_COLUMNS | dict.fromkeys(_SCORE_COLUMNS, ()))
    if not rows or not any("model" in row.cells for row in rows):
        raise EvalsiteError(
            f"{shown_path(path)} is no table of scores. It needs a column `model`, and a `score`. "
            "If it is part of another tool's log, name the run's folder."
        )
    parts: dict[tuple[str, str, str], list[TableRow]] = defaultdict(list)
    for row in rows:
        if _cell(row, "model") in _NO_MODELS:
            continue
        benchmark = citation.benchmark or _text(row, "benchmark")
        source = citation.source or _text(row, "source")
        for what, value, example in (("benchmark", benchmark, "NAME"), ("source", source, "URL")):
            if not value:
                raise EvalsiteError(
                    f"{row.place}: no {what}. Give --{what} {example}, or a column `{what}`."
                )
        built_in = canonical_name(benchmark.lower())
        benchmark = built_in if built_in in BUILT_IN else benchmark
        parts[benchmark, _text(row, "split"), source].append(row)
    tables = []
    for key, members in parts.items():
        # Only what differs between a file's tables is needed to tell them apart.
        differing = [part for i, part in enumerate(key) if len({other[i] for other in parts}) > 1]
        suffix = f" ({', '.join(differing)})" if differing else ""
        name = citation.name or TABLE_SUFFIX.sub("", path.name).removesuffix(".txt")
        title = citation.title or name
        tables.append(_table(members, name + suffix, title + suffix, key[0], key[2], citation))
    return tables


def _table(
    rows: list[TableRow], name: str, title: str, benchmark: str, source: str, citation: Citation
) -> ReportedTable:
    scoring, dimension = _known_of(benchmark)
    dimension, tree = citation.dimension or dimension, scoring.tree if scoring else None
    categories = tree.categories() if tree else []
    columns = _numeric_columns(rows, {*_SCORE_COLUMNS, *categories, citation.score_column})
    score_column = _score_column(rows[0].place, columns, categories, citation.score_column)
    scale = scoring.scale if scoring else Scale()
    by_model = _by_model(rows)
    results = []
    for model, row in by_model.items():
        figures = {column: _figure(row, column) for column in columns}
        fields = _arranged(figures, score_column, tree, categories)
        for figure in (fields["score"], *fields["categories"].values()) if scoring else ():
            if figure is not None and not scale.worst <= figure <= scale.best:
                raise EvalsiteError(
                    f"{row.place}: {figure:g} is not on {benchmark}'s scale, {scale.worst:g} to "
                    f"{scale.best:g}. Correct it, or name another benchmark."
                )
        results.append(
            Result(
                model=model,
                benchmark=benchmark,
                dimension=dimension,
                origin="reported",
                protocol=digest([name, source])[:PROTOCOL_DIGITS],
                complete=fields["score"] is not None,
                unranked_reason=REPORTED,
                source=source,
                scale=scale,
                **fields,
            )
        )
    scores = [result.score for result in results if result.score is not None]
    if not scores:
        raise EvalsiteError(f"{rows[0].place}: no row has a score. Fill in `{score_column}`.")
    if scoring and scale.is_percent and 0 < max(scores) <= 1:
        raise EvalsiteError(
            f"{rows[0].place}: all scores are at most 1, and {benchmark}'s are percentages. "
            "Multiply them by 100."
        )
    return ReportedTable(
        name=name,
        title=title,
        benchmark=benchmark,
        dimension=dimension,
        source=source,
        note=citation.note,
        scale=scale,
        decimals=scale.decimals if all(round(score, 1) == score for score in scores) else 2,
        models={model: found for model, row in by_model.items() if (found := _details(row, model))},
        results=sorted(results, key=lambda result: (result.score is None, -(result.score or 0))),
    )


def _known_of(benchmark: str) -> tuple[Scoring | None, str | None]:
    if benchmark not in BUILT_IN:
        return None, None
    kind = benchmark_class(benchmark)
    return kind(benchmark, kind.Entry(), Path(), has_judge=True).scoring(), kind.dimension


def _arranged(
    figures: dict[str, float | None], score: str | None, tree: Group | None, categories: list[str]
) -> dict[str, Any]:
    """Sort one row's numbers into a `Result`'s score, categories, groups and metrics."""
    known = {name: value for name in categories if (value := figures.get(name)) is not None}
    is_whole = tree is not None and len(known) == len(categories)
    groups = group_scores(tree, known) if is_whole else {}
    return {
        # A published total is kept. Without one, the benchmark's own formula computes it.
        "score": figures[score] if score else add_up(tree, known) if tree and is_whole else None,
        "categories": {name: figures[name] for name in categories if name in figures},
        "groups": {name: figures.get(name, value) for name, value in groups.items()},
        "metrics": {k: v for k, v in figures.items() if k not in (score, *categories, *groups)},
    }


def _numeric_columns(rows: list[TableRow], wanted: Collection[str | None]) -> list[str]:
    """The columns to read as numbers: the `wanted` ones, and any other with only numbers in it."""
    found = []
    for name in dict.fromkeys(name for row in rows for name in row.cells):
        cells = {_cell(row, name) for row in rows} - _UNKNOWN
        numbers = {cell for cell in cells if _is_figure(cell)}
        if name in wanted or (name not in _TEXT_COLUMNS and numbers and numbers == cells):
            found.append(name)
        elif name not in _TEXT_COLUMNS and numbers:
            log.warning("The column `%s` is left out: not all of it is plain numbers.", name)
    return found


def _score_column(
    place: str, columns: list[str], categories: list[str], named: str | None
) -> str | None:
    """The total score's column: `named`, or a usual name. None if the categories must give it."""
    usual = ["score"] if "score" in columns else [c for c in _SCORE_COLUMNS if c in columns]
    candidates = [name for name in columns if name == named] if named else usual
    if len(candidates) == 1:
        return candidates[0]
    if not named and not candidates and categories and set(categories) <= set(columns):
        return None
    raise EvalsiteError(
        f"{place}: which column is the score? Give --score-column; those with numbers are: "
        f"{', '.join(columns) or 'none'}."
        + (f" Or give every category: {', '.join(categories)}." if categories else "")
    )


def _is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text)) and not _THOUSANDS_OR_DECIMALS.fullmatch(text)


def _figure(row: TableRow, column: str) -> float | None:
    if isinstance(cell := row.cells.get(column), DamagedCell):
        raise EvalsiteError(f"{row.place}: `{column}` {cell.problem}")
    text = _cell(row, column)
    if text in _UNKNOWN:
        return None
    if _is_figure(text):
        return float(text.rstrip("% ").replace(",", "."))
    raise EvalsiteError(
        f"{row.place}: `{column}` is {text[:40]!r}, which is not plainly one number. "
        "Write it with a decimal point and no separators, or leave it blank."
    )


def _by_model(rows: list[TableRow]) -> dict[str, TableRow]:
    """The rows by model name, with the version appended where several rows share a name."""
    plain = [_text(row, "model") for row in rows]
    found = {}
    for row, name in zip(rows, plain, strict=True):
        if not name:
            raise EvalsiteError(f"{row.place}: no model. Name it, or remove the row.")
        if plain.count(name) > 1:
            name = f"{name} {_text(row, 'version')}".strip()
        if name in found:
            raise EvalsiteError(f"{row.place}: {name} is listed twice. Remove or rename one.")
        found[name] = row
    return found


def _details(row: TableRow, model: str) -> ModelDetails | None:
    stated = {column: _text(row, column) or None for column in _MODEL_COLUMNS}
    if access := stated["access"]:
        if access.lower() not in get_args(Access):
            raise EvalsiteError(f"{row.place}: `access` is {access!r}. Write api, web or weights.")
        stated["access"] = access.lower()
    return ModelDetails.model_validate({"id": model, **stated}) if any(stated.values()) else None


def _cell(row: TableRow, column: str) -> str:
    return clean(_text(row, column)).lower()


def _text(row: TableRow, column: str) -> str:
    cell = row.cells.get(column)
    text = "" if cell is None else " ".join(_CONTROL.sub("", str(cell)).split())
    return "" if text == "-" else text
