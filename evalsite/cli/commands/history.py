"""The commands `history` and `undo`."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import completion, options
from evalsite.cli.output.terminal import command_for, number, print_json, print_table
from evalsite.util.text import short_list

if TYPE_CHECKING:
    from evalsite.board.score_changes import ScoreChange, ShownScore
    from evalsite.exchange.undo import HistoryEntry

_NAMES_SHOWN = 3


@click.command()
@options.database
@options.output_format("table", "json")
@click.pass_obj
def history(directory: Path, db: Path | None, output_format: str) -> None:
    """List the runs, imports and merges that changed the results, oldest first."""
    from evalsite.exchange.undo import read_history

    entries = read_history(options.load_config(directory, db))
    if output_format == "json":
        print_json(list(map(asdict, entries)), indent=2)
    elif entries:
        header = ["Id", "Kind", "Time (UTC)", "Models", "Benchmarks", "Replies", "Grades", "State"]
        print_table(header, map(_row, entries), {"Replies", "Grades"})
    else:
        click.echo("Nothing has been run, imported or merged yet.", err=True)


@click.command()
@click.argument("id", shell_complete=completion.commands)
@options.flag("--restore", "Put back what was undone.")
@options.database
@click.pass_obj
def undo(directory: Path, id: str, restore: bool, db: Path | None) -> None:
    """Take a run, import or merge out of the current results.

    `evalsite history` gives its ID. Nothing is deleted, and releases stay as they are.
    """
    from evalsite.exchange.undo import set_undone

    done = set_undone(options.load_config(directory, db), id, undone=not restore)
    if not done.has_changed:
        click.echo(f"The {done.kind} {id} is {'not' if restore else 'already'} undone.")
        return
    click.echo(f"{'Restored' if restore else 'Undid'} the {done.kind} {id}.")
    show_moves(done.moves, "No score moved.")
    if not restore:
        click.echo(f"To put it back: {undo_command(directory, db, f'--restore {id}')}")


def undo_command(directory: Path, db: Path | None, arguments: str) -> str:
    where = f" --db {shlex.quote(str(db))}" if db else ""
    return command_for(directory, f"undo {arguments}{where}")


def show_moves(moves: Sequence["ScoreChange"], if_none: str) -> None:
    if moves:
        rows = ([m.model, m.benchmark, _score(m.before), _score(m.after)] for m in moves)
        print_table(["Model", "Benchmark", "Before", "After"], rows)
    else:
        click.echo(if_none)


def _score(score: "ShownScore | None") -> str:
    if score is None:
        return "no result"
    note = " (incomplete)" if not score.is_complete else "" if score.is_ranked else " (unranked)"
    return number(score.value, score.decimals) + note


def _row(entry: "HistoryEntry") -> list[str]:
    return [
        entry.id,
        entry.kind,
        entry.time[:19].replace("T", " "),
        short_list(entry.models, _NAMES_SHOWN) or "-",
        short_list(entry.benchmarks, _NAMES_SHOWN) or "-",
        f"{entry.counts['replies']:,}",
        f"{entry.counts['grades']:,}",
        "undone" if entry.undone else "",
    ]
