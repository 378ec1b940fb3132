"""The `export` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import options
from evalsite.util.text import counted, printable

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
@click.option(
    "--include-withheld",
    is_flag=True,
    help="Add private models, closed sets and every other text that the site keeps back.",
)
@click.option(
    "--public", is_flag=True, help="A small database of the frozen releases, fit to be committed."
)
@click.option(
    "--submission", is_flag=True, help="One model's replies, for a pull request to another board."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Where to write.  [default: exports/FORMAT, public.db or submissions/MODEL.jsonl, in the "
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
    from evalsite.config.loading import load_config
    from evalsite.exchange.exporters.exporting import export_results

    if public and (file_format or submission or models or benchmarks or include_withheld or db):
        raise click.UsageError("--public writes whole releases. Give it no option but -o.")
    if public:
        _export_public(directory, output)
        return
    if submission:
        if file_format or len(models) != 1:
            raise click.UsageError("--submission needs one model, with -m, and has no --format.")
        _export_submission(
            load_config(directory, db), models[0], benchmarks, output, include_withheld
        )
        return
    if not file_format:
        raise click.UsageError("Say what to export: --format, --public or --submission.")
    config = load_config(directory, db)
    folder, done = export_results(
        config, file_format, output, models, benchmarks, include_withheld=include_withheld
    )
    held = f"{counted(done.results, 'result')} and {counted(done.answers, 'answer')}"
    click.echo(printable(f"Wrote {folder} with {held}."))


def _export_submission(
    config: "Config", model: str, benchmarks: list[str], output: Path | None, include_withheld: bool
) -> None:
    from evalsite.exchange.submissions.exporting import export_submission
    from evalsite.util.files import shown_path

    file, header = export_submission(
        config, model, benchmarks, output, include_withheld=include_withheld
    )
    answers = counted(sum(each.answers for each in header.benchmarks.values()), "answer")
    held = f"{answers} of {header.model.id} to {', '.join(header.benchmarks)}"
    size = file.stat().st_size / 1e6
    click.echo(printable(f"Wrote {shown_path(file)} ({size:.1f} MB) with {held}."))
    if include_withheld:
        click.echo("Next: send it to the board's maintainers in private, and do not commit it.")
    else:
        click.echo("Next: add it to the board's folder submissions/, in a pull request.")


def _export_public(directory: Path, output: Path | None) -> None:
    from evalsite.config.loading import load_config
    from evalsite.exchange.exporters.public_database import export_public

    done = export_public(load_config(directory), output)
    held = f"{counted(len(done.releases), 'release')}, up to {done.releases[-1]}"
    if done.changed:
        click.echo(printable(f"Wrote {done.path} ({done.size / 1e6:.1f} MB) with {held}."))
    else:
        click.echo(printable(f"Nothing to do: {done.path} already holds {held}."))
