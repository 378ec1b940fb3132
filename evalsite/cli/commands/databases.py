"""Commands about databases of results: `history`, `undo`, `split` and `merge`."""

import logging
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import completion, options
from evalsite.cli.commands.run import run
from evalsite.cli.output.terminal import command_for, number, print_json, print_table, say
from evalsite.core.grade import UNGRADED
from evalsite.util.text import counted, short_list

if TYPE_CHECKING:
    from evalsite.board.results.stored import StoredResult
    from evalsite.board.score_changes import ScoreChange, ShownScore
    from evalsite.exchange.undo import HistoryEntry

_NAMES_SHOWN = 3
_MOST_SHARDS = 10_000

# What a merge counts, by table.
_NOUNS = {name: name for name in ("run", "reply", "answer", "grade", "failure", "opinion")}
_NOUNS |= {"reported": "reported table", "release": "release"}

log = logging.getLogger(__name__)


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
    _show_moves(done.moves, "No score moved.")
    if not restore:
        click.echo(f"To put it back: {_undo_command(directory, db, f'--restore {id}')}")


def _undo_command(directory: Path, db: Path | None, arguments: str) -> str:
    where = f" --db {shlex.quote(str(db))}" if db else ""
    return command_for(directory, f"undo {arguments}{where}")


def _show_moves(moves: Sequence["ScoreChange"], if_none: str) -> None:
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


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("count", metavar="N", type=click.IntRange(1, _MOST_SHARDS))
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.argument("arguments", metavar="[RUN OPTION]...", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def split(directory: Path, count: int, folder: Path, arguments: list[str]) -> None:
    """Make a database for each of N shards.

    DIR/I.db gets the stored replies that shard I of `evalsite run`, with these options, can
    reuse. results.db is not changed.
    """
    from evalsite.evaluate.plan.placement import named_gpus
    from evalsite.evaluate.plan.selection import choose_benchmarks, choose_models
    from evalsite.exchange.merge import splitting

    given = run.make_context("evalsite run", list(arguments)).params
    for flag in ("shard", "db", "dry-run"):
        if given.get(flag.replace("-", "_")):
            raise click.UsageError(f"--{flag} is not for all shards. Leave it out.")
    if given["gpus"] is not None:
        named_gpus(given["gpus"])  # only the nodes can tell whether they have them
    config = options.load_config(directory)
    # Where flags define a model or a judge, a seed holds more than it needs, and never less.
    models = None
    if not any(given[name] for name in ("provider", "api_url", "runner", "settings")):
        chosen = choose_models(config, given["models"], {})
        baselines = filter(None, map(config.baseline_of, config.benchmarks))
        chosen += [config.models[id] for id in baselines]
        models = [id for model in chosen for id in (model.id, *model.entry.formerly)]
    benchmarks = choose_benchmarks(config, given["benchmarks"])
    for path, replies in splitting.split(
        config, folder, count, models, [] if given["judge"] else benchmarks, given["limit"]
    ):
        say(f"{path}: {_amount('reply', replies)} to reuse.")


@click.command()
@click.argument("sources", metavar="DB...", nargs=-1, required=True, type=options.PATH)
@options.database
@options.flag("--no-releases", "Merge only results, not releases.")
@options.flag(
    "--check", "Exit with 1 on a conflict, an incomplete result or shards with different settings."
)
@options.flag("--dry-run", "Say which scores would move, and change nothing.")
@click.pass_obj
def merge(
    directory: Path,
    sources: list[Path],
    db: Path | None,
    no_releases: bool,
    check: bool,
    dry_run: bool,
) -> None:
    """Add other databases to results.db.

    It never replaces a result that the board has: what would is set aside, and listed as a
    conflict. They are only read, and shards may come in any order.
    """
    from evalsite.exchange.merge import merging

    config = options.load_config(directory, db)
    merged = merging.merge(config, sources, with_releases=not no_releases, dry_run=dry_run)
    for source in merged.sources:
        amounts = [_amount(name, source.added[name]) for name in _NOUNS if source.added[name]]
        say(f"{source.path}: {', '.join(amounts) or 'nothing new'}.")
    if merged.complete:
        click.echo(f"Complete: {counted(len(merged.complete), 'result')}.")
    for result in merged.incomplete:
        say(f"Incomplete: {_what_it_lacks(result)}.")
    if merged.incomplete:
        click.echo("Merge the missing shards, or run them again and then merge them.")
    for disagreement in merged.disagreements:
        log.warning("%s", disagreement)
    for conflict in merged.conflicts:
        say(f"Conflict: {conflict}")
    if dry_run:
        _show_moves(merged.moves, "No score would move.")
        click.echo("This was a dry run: nothing was merged.")
    elif merged.id:
        click.echo(f"To take it back: {_undo_command(directory, db, merged.id)}")
    if check and (merged.incomplete or merged.disagreements or merged.conflicts):
        sys.exit(1)


def _amount(table: str, count: int) -> str:
    return counted(count, _NOUNS[table], "replies" if table == "reply" else None)


def _what_it_lacks(result: "StoredResult") -> str:
    run, grades = result.run, result.grades
    statuses = sorted(grades.statuses.items())
    causes = ", ".join(f"{count:,} {status}" for status, count in statuses if status in UNGRADED)
    graded = f"{grades.graded:,} of {result.counted:,} answers graded"
    return f"{run.model} on {run.benchmark}, {graded} ({causes})"
