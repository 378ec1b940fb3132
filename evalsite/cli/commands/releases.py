"""The commands `release` and `diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsite.cli import completion, options
from evalsite.cli.output.terminal import (
    number,
    print_csv,
    print_json,
    print_table,
    say,
    say_next,
    signed,
)
from evalsite.util.text import counted

if TYPE_CHECKING:
    from evalsite.board.releases.history import Move
    from evalsite.core.description import Scale


@click.command()
@click.argument("name", required=False)
@click.pass_obj
def release(directory: Path, name: str | None) -> None:
    """Freeze today's public results as a release, without uploading.

    NAME is part of its address. By default it is the date of the newest result.
    """
    from evalsite.publishing.freeze import freeze_release

    name, is_new = freeze_release(options.load_config(directory), name)
    if is_new:
        click.echo(f"Froze the release {name}.")
        say_next(directory, "build", "publish")
    else:
        click.echo(f"Nothing to do: the release {name} already holds today's results.")


@click.command()
@click.argument("old", required=False, shell_complete=completion.releases)
@click.argument("new", required=False, shell_complete=completion.releases)
@options.level
@options.output_format("table", "json", "csv")
@click.pass_obj
def diff(directory: Path, old: str | None, new: str | None, level: str, output_format: str) -> None:
    """Say which scores moved between two releases, and why.

    By default OLD is the last release, and NEW is today's public results.
    """
    from evalsite.board.selection import read_changes

    changes, scales = read_changes(options.load_config(directory), old, new)
    moves = [move for move in changes.moves if move.level == level]
    if output_format == "json":
        print_json([_fields(move) for move in moves], indent=2)
    elif output_format == "csv":
        print_csv([_fields(move) for move in moves])
    elif changes.old == changes.new and not new:
        click.echo(f"No score moved: the release {changes.old} holds today's results.")
    else:
        click.echo(f"From {changes.old} to {changes.new}")
        for title, names in (
            ("New models", changes.models_came),
            ("Models that left", changes.models_went),
            ("Renamed", [f"{was} to {now}" for now, was in changes.models_renamed.items()]),
            ("New benchmarks", changes.benchmarks_came),
            ("Benchmarks that left", changes.benchmarks_went),
        ):
            if names:
                say(f"{title}: {', '.join(names)}")
        numbers = ["Old", "New", "Change"]
        header = ["Model", "Table", *numbers, "Causes", "On the shared questions", "Notes"]
        if moves:
            scales = scales if level == "benchmark" else {}
            rows = [_cells(move, scales.get(move.name)) for move in moves]
            print_table(header, rows, numbers)
        else:
            click.echo("No score moved.")


def _fields(move: "Move") -> dict[str, Any]:
    table = "benchmark" if move.level == "benchmark" else "dimension"
    return {"model": move.model, table: move.name} | move.model_dump(exclude={"level", "name"})


def _cells(move: "Move", scale: "Scale | None") -> list[str]:
    decimals = scale.decimals if scale else 1
    unranked = {"was unranked": move.old_unranked_reason, "unranked": move.new_unranked_reason}
    on_shared = ""
    if shared := move.shared:
        change, low, high = (signed(v, decimals) for v in (shared.change, shared.low, shared.high))
        on_shared = f"{change} ({low} to {high}) on {counted(shared.questions, 'question')}"
    return [
        move.model,
        move.name,
        number(move.old, decimals),
        number(move.new, decimals),
        signed(move.change, decimals),
        "(new)" if move.old is None else "(gone)" if move.new is None else ", ".join(move.causes),
        on_shared,
        "; ".join(f"{when}: {reason}" for when, reason in unranked.items() if reason),
    ]
