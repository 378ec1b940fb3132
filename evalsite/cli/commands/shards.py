"""The commands `split` and `merge`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.cli.commands.history import show_moves, undo_command
from evalsite.cli.commands.run import run
from evalsite.cli.output.terminal import say
from evalsite.core.grade import UNGRADED
from evalsite.util.text import counted

if TYPE_CHECKING:
    from evalsite.board.results.stored import StoredResult

MOST_SHARDS = 10_000

# What a merge counts, by table.
_NOUNS = {name: name for name in ("run", "reply", "answer", "grade", "failure", "opinion")}
_NOUNS |= {"reported": "reported table", "release": "release"}

log = logging.getLogger(__name__)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("count", metavar="N", type=click.IntRange(1, MOST_SHARDS))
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
        show_moves(merged.moves, "No score would move.")
        click.echo("This was a dry run: nothing was merged.")
    elif merged.id:
        click.echo(f"To take it back: {undo_command(directory, db, merged.id)}")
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
