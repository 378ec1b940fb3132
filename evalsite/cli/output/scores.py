"""Printing a board's scores and ranks as tables, JSON or CSV."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalsite.board import types
from evalsite.board.models.names import titles
from evalsite.board.results.imported import metric_of, metric_of_table
from evalsite.board.results.unsupported import REMEDIES, remedy_for
from evalsite.board.types import PROTOCOL_DIGITS, Agreement, BenchmarkTable, Board, Result, Standing
from evalsite.cli.output.terminal import (
    NO_RESULTS,
    number,
    print_csv,
    print_json,
    print_table,
    say,
    signed,
)
from evalsite.config.board import Config
from evalsite.core.grade import FAULTS, UNGRADED
from evalsite.store.database import open_results
from evalsite.store.results import queries
from evalsite.util.text import counted, excerpt, printable

_LONGEST_TITLE = 40
_METRICS_PER_TABLE = 4
_STANDING_COLUMNS = ["Rank", "Tier", "Model", "Score", "95% interval"]
_FIRST_FIELDS = ("model", "benchmark", "dimension", "origin", "protocol")
_GAPS = ("detectable_gap", "separating_gap")

_Metrics = Mapping[tuple[str, str], str]  # imported metrics' names, by benchmark and protocol


def print_scores(
    config: Config, board: Board, level: str, output_format: str, *, is_selected: bool
) -> None:
    """Print scores. Tables have details and reported figures only with -m or -b (`is_selected`)."""
    summaries = board.dimensions if level == "dimension" else [board.overall]
    metrics = _imported_metrics(config, board) if level == "benchmark" else {}
    rows = list(_result_rows(board, metrics) if level == "benchmark" else _summary_rows(summaries))
    if output_format == "json":
        print_json(rows, indent=2)
    elif output_format == "csv":
        print_csv(rows)
    elif level == "benchmark":
        _print_benchmarks(board, metrics, in_full=is_selected)
    else:
        for table in summaries:
            _print_summary(table, titles(board))
    if not rows:
        print(NO_RESULTS, file=sys.stderr)


def _imported_metrics(config: Config, board: Board) -> _Metrics:
    """The name of each imported result's metric in the tool that made it."""
    if not any(table.tool for table in board.benchmarks):
        return {}
    with open_results(config.database) as database:
        runs = [run for run in queries.runs(database) if run.is_imported]
    return {(run.benchmark, run.row.protocol[:PROTOCOL_DIGITS]): metric_of(run) for run in runs}


def _result_rows(board: Board, metrics: _Metrics) -> Iterator[dict[str, Any]]:
    def row(result: Result, gaps: dict[str, Any], metric: str | None) -> dict[str, Any]:
        return dict.fromkeys(_FIRST_FIELDS) | result.model_dump() | gaps | {"metric": metric}

    for table in board.benchmarks:
        gaps = table.model_dump(include=set(_GAPS))
        yield from (row(r, gaps, metrics.get((table.name, r.protocol))) for r in table.results)
    for reported in board.reported:
        metric = metric_of_table(reported)
        for result in reported.results:
            yield row(result, dict.fromkeys(_GAPS), metric if result.setup else None)


def _summary_rows(tables: Sequence[types.SummaryTable]) -> Iterator[dict[str, Any]]:
    for table in tables:
        gaps = table.model_dump(include=set(_GAPS))
        for standing in table.standings:
            first = {"model": standing.model, "dimension": table.name, "labels": table.labels}
            yield first | gaps | standing.model_dump()


def _print_benchmarks(board: Board, metrics: _Metrics, *, in_full: bool) -> None:
    for table in board.benchmarks:
        if table.results:
            _print_benchmark(table, titles(board), metrics.get((table.name, table.protocol)))
            _print_metrics(table, with_details=in_full)
    for reported in board.reported if in_full else []:
        if reported.results:
            _print_reported(reported)
    if board.reported and not in_full:
        names = ", ".join(dict.fromkeys(reported.benchmark for reported in board.reported))
        say(f"There are also reported figures, which -b shows, for {names}.")


def _print_reported(table: types.ReportedTable) -> None:
    say(f"{table.title} (reported, not ranked; source: {table.source})")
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


def _print_benchmark(table: BenchmarkTable, titles: Mapping[str, str], metric: str | None) -> None:
    questions = counted(sum(table.categories.values()), "question")
    if table.left_out:
        questions += f", and {table.left_out:,} left out"
    facts = [table.dimension, questions, f"protocol {table.protocol}"]
    verb = "hosted" if table.judge_is_host else "judged"
    facts += [
        table.judge and f"{verb} by {table.judge}",
        metric and f"metric {metric}",
        *table.labels,
    ]
    say(f"{table.title} ({'; '.join(filter(None, facts))})")
    decimals = table.scale.decimals
    rows = [
        [*_standing_cells(result, decimals, titles.get(result.model)), _notes(result, verb)]
        for result in table.results
    ]
    print_table([*_STANDING_COLUMNS, "Notes"], rows, {"Score"})
    for reason in REMEDIES:
        if models := [each.model for each in table.results if each.unranked_reason == reason]:
            say(f"{', '.join(models)}: {reason}. {remedy_for(reason)}")
    _print_sensitivity(table, decimals)
    for found in table.agreements:
        print(describe_agreement(found))
    print()


def _print_metrics(table: BenchmarkTable, *, with_details: bool) -> None:
    """Print a benchmark's metrics with their intervals, in as many tables as their width needs."""

    def cell(result: Result, name: str) -> str:
        decimals, ends = table.metric_decimals(name), result.intervals.metrics.get(name)
        interval = f" ({' to '.join(number(end, decimals) for end in ends)})" if ends else ""
        return number(result.metrics.get(name), decimals) + interval

    names = [n for n in table.metric_names if with_details or n not in table.detail_metrics]
    for start in range(0, len(names), _METRICS_PER_TABLE):
        some = names[start : start + _METRICS_PER_TABLE]
        rows = [[r.model, *(cell(r, name) for name in some)] for r in table.results if r.metrics]
        print_table(["Model", *(table.metric_titles.get(name, name) for name in some)], rows)
        print()


def _print_summary(table: types.SummaryTable, titles: Mapping[str, str]) -> None:
    if not table.standings:
        return
    say(table.title + (f" ({'; '.join(table.labels)})" if table.labels else ""))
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


def _print_sensitivity(table: types.BoardTable, decimals: int) -> None:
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
        ends = result.worst_possible, result.best_possible
        worst, best = (number(end, result.scale.decimals) for end in ends)
        parts.append(f"could end at {worst} to {best}")
    if result.counted_wrong:
        parts.append(f"{counted(result.counted_wrong, 'failed request')} counted wrong")
    parts += [
        _validation_gap(result),
        f"{result.repeats} repeats" if result.repeats > 1 else None,
        "run with other settings than its entry has" if result.differs_from_entry else None,
        f"{verb} by itself" if result.self_judged else None,
        "plain template" if result.plain_template else None,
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
    return [
        "-".join(map(str, ranks)) or "-",
        str(standing.tier or "-"),
        f"{standing.model}: {excerpt(title, _LONGEST_TITLE)}" if title else standing.model,
        number(standing.score, decimals),
        " to ".join(ends),
    ]
