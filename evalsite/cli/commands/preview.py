"""`preview`."""

from pathlib import Path

import click

from evalsite.cli import completion
from evalsite.errors import EvalsiteError

_FIRST_FEW = 3


@click.command()
@click.argument(
    "name",
    metavar="[BENCHMARK|FILE]",
    required=False,
    shell_complete=completion.benchmarks_or_files,
)
@click.option("--id", "ids", multiple=True, metavar="ID", help="Show this question. Repeatable.")
@click.option(
    "--kind",
    metavar="KIND",
    shell_complete=completion.kinds,
    help="The kind of a file that has no entry yet.",
)
@click.option("--encoding", metavar="NAME", help="That file's encoding, where the guess is wrong.")
@click.pass_obj
def preview(
    directory: Path, name: str | None, ids: list[str], kind: str | None, encoding: str | None
) -> None:
    """Show how questions were read, and exactly what a model will be sent.

    By default for all configured benchmarks. It needs no model. For a file with --kind, it also
    prints the entry that puts the file on the board.
    """
    from evalsite.benchmarks.registry import KINDS
    from evalsite.cli.output import previewing
    from evalsite.config.loading import load_config
    from evalsite.evaluate.plan.selection import choose_benchmarks
    from evalsite.tabular.reader import TABLE_SUFFIX
    from evalsite.util.board_files import CONFIG_NAME

    config = load_config(directory)
    is_file = name and name not in config.benchmarks and TABLE_SUFFIX.search(name)
    if name is not None and kind is not None and name not in config.benchmarks:
        previewing.print_file(Path(name), kind, encoding, config, ids or _FIRST_FEW)
    elif kind is not None:
        raise click.UsageError("--kind goes with the path of a file.")
    elif encoding is not None:
        raise click.UsageError("--encoding goes with the path of a file, and its --kind.")
    elif is_file:
        raise EvalsiteError(f"{name} is a file, so give its --kind: {', '.join(KINDS)}.")
    elif name is None and not config.benchmarks:
        raise EvalsiteError(f"{CONFIG_NAME} lists no benchmark. Name one, or a file with --kind.")
    else:
        chosen = choose_benchmarks(config, [name] if name else [])
        if ids and len(chosen) > 1:
            raise click.UsageError("--id needs one benchmark. Name it.")
        for each in chosen:
            previewing.print_benchmark(each.benchmark, ids or _FIRST_FEW)
