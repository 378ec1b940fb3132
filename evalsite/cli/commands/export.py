"""The `export` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.cli.output.terminal import say
from evalsite.util.text import counted

if TYPE_CHECKING:
    from evalsite.config.board import Config


@click.command()
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "jsonl", "parquet", "eee"]),
    help="Today's scores and answers: as tables, or as Every Eval Ever records.",
)
@options.models
@options.benchmarks
@options.flag(
    "--include-withheld",
    "Add private models, closed sets and every other text that the site does not show.",
)
@options.flag("--public", "A small database of the frozen releases, fit to be committed.")
@options.flag("--submission", "One model's replies, for a pull request to another board.")
@options.output(
    "PATH",
    "Where to write.  [default: exports/FORMAT, public.db or submissions/MODEL.jsonl, in the "
    "board's folder]",
)
@options.database
@click.pass_obj
def export(
    directory: Path,
    file_format: str | None,
    models: list[str],
    benchmarks: list[str],
    include_withheld: bool,
    public: bool,
    submission: bool,
    output: Path | None,
    db: Path | None,
) -> None:
    """Write results for use elsewhere."""
    from evalsite.exchange.exporters.exporting import export_results

    if public and (file_format or submission or models or benchmarks or include_withheld or db):
        raise click.UsageError("--public writes whole releases. Give it no option but -o.")
    if submission and (file_format or len(models) != 1):
        raise click.UsageError("--submission needs one model, with -m, and has no --format.")
    if not (public or submission or file_format):
        raise click.UsageError("Say what to export: --format, --public or --submission.")
    config = options.load_config(directory, db)
    if file_format:
        folder, done = export_results(
            config, file_format, output, models, benchmarks, include_withheld=include_withheld
        )
        held = f"{counted(done.results, 'result')} and {counted(done.answers, 'answer')}"
        say(f"Wrote {folder} with {held}.")
    elif submission:
        _export_submission(config, models[0], benchmarks, output, include_withheld)
    else:
        _export_public(config, output)


def _export_submission(
    config: "Config", model: str, benchmarks: list[str], output: Path | None, withheld: bool
) -> None:
    from evalsite.exchange.submissions.exporting import export_submission
    from evalsite.util.files import shown_path

    file, header = export_submission(config, model, benchmarks, output, include_withheld=withheld)
    answers = counted(sum(each.answers for each in header.benchmarks.values()), "answer")
    held = f"{answers} of {header.model.id} to {', '.join(header.benchmarks)}"
    say(f"Wrote {shown_path(file)} ({file.stat().st_size / 1e6:.1f} MB) with {held}.")
    if withheld:
        click.echo("Next: send it to the board's maintainers in private, and do not commit it.")
    else:
        click.echo("Next: add it to the board's folder submissions/, in a pull request.")


def _export_public(config: "Config", output: Path | None) -> None:
    from evalsite.exchange.exporters.public_database import export_public

    done = export_public(config, output)
    held = f"{counted(len(done.releases), 'release')}, up to {done.releases[-1]}"
    if done.changed:
        say(f"Wrote {done.path} ({done.size / 1e6:.1f} MB) with {held}.")
    else:
        say(f"Nothing to do: {done.path} already holds {held}.")
