"""The `refresh` command."""

import json
import os
from pathlib import Path

import click

from evalsite.cli import completion, options
from evalsite.cli.output.terminal import command_for, say
from evalsite.util.board_files import CONFIG_NAME

_USUAL_SHARE = 0.5


@click.command()
@click.argument("benchmark", shell_complete=completion.benchmarks)
@options.option(
    "--pool FILE",
    "New questions to draw from.  [default: those of the benchmark that were never asked]",
    type=options.PATH,
)
@options.option(
    "--retire SHARE",
    f"How much of each category to replace.  [default: {_USUAL_SHARE}]",
    type=click.FloatRange(0, 1, min_open=True),
)
@options.option(
    "--hardest N",
    "Instead, keep the N questions that the stored models most often fail.",
    type=options.POSITIVE,
)
@options.seed
@options.output(
    "FILE", "The new edition.  [default: NAME-edition-N.jsonl, beside the present file]"
)
@click.pass_obj
def refresh(
    directory: Path,
    benchmark: str,
    pool: Path | None,
    retire: float | None,
    hardest: int | None,
    seed: int,
    output: Path | None,
) -> None:
    """Make the next edition of a question set.

    It writes a new file, and says which line of evalsite.toml puts that in use.
    """
    from evalsite.refresh.edition import keep_hardest, renew

    if hardest and (pool or retire):
        raise click.UsageError("--hardest draws nothing new. Leave out --pool and --retire.")
    config = options.load_config(directory)
    if hardest:
        made = keep_hardest(config, benchmark, hardest, seed, output)
    else:
        made = renew(config, benchmark, pool, retire or _USUAL_SHARE, seed, output)
    path = Path(os.path.relpath(made.path, config.root)).as_posix()
    lines = [
        f"Wrote {path}: {made.summary}.",
        f"In the entry of {made.benchmark} in {CONFIG_NAME}, set:",
        f"  {made.key} = {json.dumps(path, ensure_ascii=False)}",
        *(f"  and remove {key}" for key in made.outdated_keys),
        f"Next: {command_for(directory, 'run')}",
    ]
    say("\n".join(lines))
