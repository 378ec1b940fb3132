"""The commands that show results: `scores`, `answers` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.cli.output.messages import NO_RESULTS
from evalsite.core.grade import STATUSES
from evalsite.util.text import excerpt, printable

if TYPE_CHECKING:
    from evalsite.board.releases.view import Transcript
    from evalsite.board.types import Board
    from evalsite.config.board import Config

_FIRST_FIELDS = ("model", "benchmark", "dimension", "origin", "protocol")
_OF_THE_TABLE = {"detectable_gap", "separating_gap"}


@click.command()
@options.models
@options.benchmarks
@options.level
@options.release
@click.option("--all", "outdated", is_flag=True, help="Add the outdated results.")
@options.database
@options.output_format("table", "json", "csv")
@click.pass_obj
def scores(
    directory: Path,
    models: list[str],
    benchmarks: list[str],
    level: str,
    release: str | None,
    outdated: bool,
    db: Path | None,
    output_format: str,
) -> None:
    """Show the standings."""
    from evalsite.board.models.names import titles
    from evalsite.board.selection import read_board
    from evalsite.cli.output import terminal
    from evalsite.config.loading import load_config

    config = load_config(directory, db)
    board = read_board(config, models, benchmarks, release=release, outdated=outdated)
    summaries = board.dimensions if level == "dimension" else [board.overall]
    if level == "benchmark":
        metrics = _imported_metrics(config, board)
        facts = {table.name: table.model_dump(include=_OF_THE_TABLE) for table in board.benchmarks}
        rows = [
            dict.fromkeys(_FIRST_FIELDS)
            | result.model_dump()
            | (dict.fromkeys(sorted(_OF_THE_TABLE)) if result.source else facts[result.benchmark])
            | {"metric": metric}
            for result, metric in zip(
                board.results(), _metrics_of_results(board, metrics), strict=True
            )
        ]
    else:
        rows = [
            {"model": standing.model, "dimension": table.name, "labels": table.labels}
            | table.model_dump(include=_OF_THE_TABLE)
            | standing.model_dump()
            for table in summaries
            for standing in table.standings
        ]
    if output_format == "json":
        terminal.print_json(rows, indent=2)
    elif output_format == "csv":
        terminal.print_csv(rows)
    elif level == "benchmark":
        terminal.print_benchmarks(
            _with_metrics_named(board, metrics), reported_in_full=bool(models or benchmarks)
        )
    else:
        for table in summaries:
            terminal.print_summary(table, titles(board))
    if not rows:
        click.echo(NO_RESULTS, err=True)


def _imported_metrics(config: "Config", board: "Board") -> dict[tuple[str, str], str]:
    """The metric's name in the tool that made each imported result, by benchmark and protocol."""
    from evalsite.board.results.imports import metric_of
    from evalsite.board.types import PROTOCOL_DIGITS
    from evalsite.store.database import open_results
    from evalsite.store.results import queries

    if not any(table.tool for table in board.benchmarks):
        return {}
    with open_results(config.database) as database:
        runs = [run for run in queries.runs(database) if run.row.origin == "imported"]
    return {(run.benchmark, run.row.protocol[:PROTOCOL_DIGITS]): metric_of(run) for run in runs}


def _metrics_of_results(board: "Board", imported: dict[tuple[str, str], str]) -> list[str | None]:
    """The imported metric's name, or None, for each of `board.results()`.

    A table of figures from logs has its metric in its title.
    """
    measured = [imported.get((t.name, r.protocol)) for t in board.benchmarks for r in t.results]
    return measured + [
        table.title.removeprefix(f"{table.benchmark}: ") if result.setup else None
        for table in board.reported
        for result in table.results
    ]


def _with_metrics_named(board: "Board", imported: dict[tuple[str, str], str]) -> "Board":
    tables = [
        table.model_copy(update={"labels": [f"metric {metric}", *table.labels]})
        if (metric := imported.get((table.name, table.protocol)))
        else table
        for table in board.benchmarks
    ]
    return board.model_copy(update={"benchmarks": tables})


@click.command()
@options.models
@options.benchmarks
@options.statuses(f"Only answers that ended so: {', '.join(STATUSES)}. Repeatable.")
@click.option(
    "--id", "ids", multiple=True, metavar="ID", help="This question, in full. Repeatable."
)
@options.database
@options.output_format("table", "jsonl")
@click.pass_obj
def answers(
    directory: Path,
    models: list[str],
    benchmarks: list[str],
    statuses: list[str],
    ids: list[str],
    db: Path | None,
    output_format: str,
) -> None:
    """Show single answers and their transcripts."""
    from evalsite.board.selection import read_answers
    from evalsite.cli.output import terminal
    from evalsite.config.loading import load_config

    found, rows = 0, []
    for answer in read_answers(
        load_config(directory, db), models, benchmarks, statuses=statuses, ids=ids
    ):
        found += 1
        if output_format == "jsonl":
            terminal.print_json(answer.model_dump())
        elif ids:
            click.echo(printable(_in_full(answer)))
        else:
            rows.append(_in_brief(answer))
    if rows:
        header = ["Model", "Benchmark", "Id", "Status", "Score", "Reference", "Read as", "Reply"]
        terminal.print_table(header, rows, {"Score"})
    if not found:
        click.echo("No answers match.", err=True)


def _in_brief(answer: "Transcript") -> list[str]:
    return [
        answer.model,
        answer.benchmark,
        answer.id + (f" #{answer.repeat}" if answer.repeat else ""),
        answer.status,
        "-" if answer.score is None else f"{answer.score:g}",
        excerpt(answer.reference, 20),
        excerpt(_read_as(answer), 20),
        excerpt(answer.error or answer.reply or "", 60),
    ]


def _read_as(answer: "Transcript") -> str:
    is_brief = answer.extracted and "\n" not in answer.extracted.strip()
    return (answer.extracted if is_brief else answer.label or answer.extracted) or ""


def _in_full(answer: "Transcript") -> str:
    lines = [f"=== {answer.model} on {answer.benchmark}, question {answer.id} ({answer.category})"]
    for turn in answer.transcript:
        if turn.reasoning:
            lines += [f"--- {turn.role}, reasoning", turn.reasoning]
        lines += [f"--- {turn.role}", turn.content]
    lines.append("---")
    for field in ("reference", "status", "score", "label", "extracted", "rule", "reasons", "error"):
        if (value := getattr(answer, field)) is not None:
            lines.append(f"{field.capitalize()}: {format(value, 'g' if field == 'score' else '')}")
    return "\n".join(lines) + "\n"
