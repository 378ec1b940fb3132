"""Results on standard output: as tables for people, and as JSON and CSV for programs."""

import io
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from evalsite.board.models.names import titles
from evalsite.board.types import (
    Agreement,
    BenchmarkTable,
    Board,
    BoardTable,
    ReportedTable,
    Result,
    Standing,
    SummaryTable,
)
from evalsite.core.grade import FAULTS, UNGRADED
from evalsite.tabular import write_csv
from evalsite.tabular.writer import json_text
from evalsite.util.text import counted, excerpt, printable, rounded

_LONGEST_TITLE = 40
_STANDING_COLUMNS = ["Rank", "Tier", "Model", "Score", "95% interval"]


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: Collection[str] = ()
) -> None:
    """Print an aligned table. Rows are never wrapped or cut, so they can be searched and copied."""
    lines = [[" ".join(printable(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for title, width, cell in zip(header, widths, line, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if title in right_aligned else cell + padding)
        print("  ".join(cells).rstrip())


def print_json(value: Any, indent: int | None = None) -> None:
    _use_utf8()
    print(json_text(value, indent))


def print_csv(rows: Sequence[Mapping[str, Any]]) -> None:
    _use_utf8()
    rows = [_flat(row) for row in rows]
    write_csv(sys.stdout, list(dict.fromkeys(column for row in rows for column in row)), rows)


def _flat(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, tuple):
            flat |= _flat(dict(zip(("low", "high"), value, strict=True)), f"{prefix}{key}.")
        elif key != "calibration":
            flat[prefix + key] = "; ".join(value) if isinstance(value, list) else value
    return flat


def print_benchmarks(board: Board, *, reported_in_full: bool) -> None:
    for table in board.benchmarks:
        if table.results:
            _print_benchmark(table, titles(board))
    for reported in board.reported if reported_in_full else []:
        if reported.results:
            _print_reported(reported)
    if board.reported and not reported_in_full:
        names = ", ".join(dict.fromkeys(reported.benchmark for reported in board.reported))
        print(printable(f"There are also reported figures, which -b shows, for {names}."))


def _print_reported(table: ReportedTable) -> None:
    print(printable(f"{table.title} (reported, not ranked; source: {table.source})"))
    rows = [[result.model, number(result.score, table.decimals)] for result in table.results]
    print_table(["Model", "Score"], rows, {"Score"})
    print()


def describe_agreement(found: Agreement) -> str:
    kappa = "undefined"
    if found.kappa is not None:
        kappa = f"{found.kappa:.2f} ({found.kappa_low:.2f} to {found.kappa_high:.2f})"
    near = "" if found.within_one is None else f", within one point {found.within_one:.1f}%"
    return printable(
        f"Agreement with {found.name} on {counted(found.answers, 'answer')}: "
        f"{found.agreement:.1f}%{near}, kappa {kappa}"
    )


def _print_benchmark(table: BenchmarkTable, titles: Mapping[str, str]) -> None:
    questions = counted(sum(table.categories.values()), "question")
    if table.left_out:
        questions += f", and {table.left_out:,} left out"
    facts = [table.dimension, questions, f"protocol {table.protocol}"]
    verb = "hosted" if table.judge_is_host else "judged"
    facts += [table.judge and f"{verb} by {table.judge}", *table.labels]
    print(printable(f"{table.title} ({'; '.join(filter(None, facts))})"))
    decimals = table.scale.decimals
    listed = dict.fromkeys(name for result in table.results for name in result.metrics)
    names = [name for name in listed if name not in table.detail_metrics]
    metrics = [table.metric_titles.get(name, name) for name in names]
    rows = [
        [
            *_standing_cells(result, decimals, titles.get(result.model)),
            *(number(result.metrics.get(name), decimals) for name in names),
            _notes(result, verb),
        ]
        for result in table.results
    ]
    print_table([*_STANDING_COLUMNS, *metrics, "Notes"], rows, {"Score", *metrics})
    _print_sensitivity(table, decimals)
    for found in table.agreements:
        print(describe_agreement(found))
    print()


def print_summary(table: SummaryTable, titles: Mapping[str, str]) -> None:
    if not table.standings:
        return
    print(printable(table.title + (f" ({'; '.join(table.labels)})" if table.labels else "")))
    rows = [
        [
            *_standing_cells(standing, 1, titles.get(standing.model)),
            *(number(standing.parts[part], 1) for part in table.weights),
            standing.unranked_reason or "",
        ]
        for standing in table.standings
    ]
    print_table([*_STANDING_COLUMNS, *table.weights, "Notes"], rows, {"Score", *table.weights})
    _print_sensitivity(table, 1)
    print()


def _print_sensitivity(table: BoardTable, decimals: int) -> None:
    if table.detectable_gap is None:
        return
    alone, among_all = (number(g, decimals) for g in (table.detectable_gap, table.separating_gap))
    for_ranks = f" between two models, and {among_all} in the ranks" if among_all != alone else ""
    print(f"Smallest detectable gap: about {alone}{for_ranks}.")


def print_run(results: Sequence[Result]) -> None:
    rows = [
        [
            result.model,
            result.benchmark,
            *_standing_cells(result, result.scale.decimals)[3:],
            "; ".join(filter(None, [*result.labels, _notes(result, "judged or hosted")])),
        ]
        for result in results
    ]
    print_table(["Model", "Benchmark", "Score", "95% interval", "Notes"], rows, {"Score"})


def _notes(result: Result, verb: str) -> str:
    counts = [
        f"{count:,} {status}"
        for status in (*FAULTS, *UNGRADED, "not_evaluable")
        if (count := getattr(result.counts, status))
    ]
    parts = [result.unranked_reason, ", ".join(counts)]
    if result.worst_possible is not None and result.score is not None:
        ends = (
            number(end, result.scale.decimals)
            for end in (result.worst_possible, result.best_possible)
        )
        parts.append("could end at " + " to ".join(ends))
    parts += [
        f"{counted(result.counted_wrong, 'failed request')} counted wrong"
        if result.counted_wrong
        else None,
        _validation_gap(result),
        f"{result.repeats} repeats" if result.repeats > 1 else None,
        "run with other settings than its entry has" if result.differs_from_entry else None,
        f"{verb} by itself" if result.self_judged else None,
        result.origin if result.origin != "measured" else None,
    ]
    return "; ".join(filter(None, parts))


def _validation_gap(result: Result) -> str | None:
    if (found := result.validation_gap) is None:
        return None
    gap, low, high = (signed(v, result.scale.decimals) for v in (found.gap, found.low, found.high))
    return f"{gap} ({low} to {high}) on the public part"


def _standing_cells(standing: Standing, decimals: int, title: str | None = None) -> list[str]:
    ranks = dict.fromkeys(filter(None, (standing.rank_best, standing.rank_worst)))
    ends = [number(end, decimals) for end in (standing.low, standing.high) if end is not None]
    rank = "-".join(map(str, ranks)) or "-"
    return [
        rank,
        str(standing.tier or "-"),
        f"{standing.model}: {excerpt(title, _LONGEST_TITLE)}" if title else standing.model,
        number(standing.score, decimals),
        " to ".join(ends),
    ]


def number(value: float | None, decimals: int) -> str:
    return "-" if value is None else rounded(value, decimals)


def signed(value: float | None, decimals: int) -> str:
    text = number(value, decimals)
    return f"+{text}" if value and float(text) > 0 else text


def _use_utf8() -> None:
    """Write UTF-8 to standard output, with no translation of line ends on Windows."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
