"""The `audit` commands, which check a judge against people or another judge."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalsite.cli import completion, options
from evalsite.cli.output.terminal import command_for, print_table
from evalsite.util.text import counted

if TYPE_CHECKING:
    from evalsite.board.types import Agreement

_benchmark = options.option(
    "-b --benchmark BENCHMARK",
    "The benchmark whose judge is checked.",
    required=True,
    complete=completion.benchmarks,
)
_size = options.option(
    "--size N", "Answers to draw.", type=options.POSITIVE, default=200, show_default=True
)
_file = click.argument("file", type=options.FILE)


@click.group()
def audit() -> None:
    """Check a judge against people, or against another judge.

    The agreement is stored, and is shown beside the judged scores.
    """


@audit.command()
@_file
@_benchmark
@_size
@options.seed
@click.pass_obj
def sample(directory: Path, file: Path, benchmark: str, size: int, seed: int) -> None:
    """Write a blind sample of answers as a CSV file, for people to grade."""
    from evalsite.audit.human_grades import write_sheet
    from evalsite.audit.sample import open_audit

    with open_audit(options.load_config(directory), benchmark) as audited:
        rows = write_sheet(audited, file, size, seed)
    click.echo(f"Wrote {counted(rows, 'answer')} to {file}. Fill in its column `grade`.")
    click.echo(f"Next: {command_for(directory, 'audit read')} {shlex.quote(str(file))}")


@audit.command()
@_file
@options.option(
    "--by NAME", "Who graded, as the site should say.", "name", default="people", show_default=True
)
@click.pass_obj
def read(directory: Path, file: Path, name: str) -> None:
    """Read a graded sample back, and compare it with the judge."""
    from evalsite.audit.human_grades import read_sheet

    _show(read_sheet(options.load_config(directory), file, name))


@audit.command()
@click.argument("model", shell_complete=completion.models)
@_benchmark
@_size
@options.seed
@options.model_settings
@click.pass_obj
def judge(
    directory: Path, model: str, benchmark: str, size: int, seed: int, settings: dict[str, Any]
) -> None:
    """Have MODEL grade a sample too, and compare it with the judge.

    As for `run`, flags stand in for the model's entry, or are laid over it.
    """
    from evalsite.audit.sample import open_audit
    from evalsite.audit.second_judge import ask_second_judge

    with open_audit(options.load_config(directory), benchmark) as audited:
        found, is_whole = ask_second_judge(audited, model, settings, size, seed)
    _show(found)
    sys.exit(0 if is_whole else 1)


@audit.command()
@click.argument("name")
@_benchmark
@click.pass_obj
def forget(directory: Path, name: str, benchmark: str) -> None:
    """Withdraw the grades that NAME gave. Releases keep the figures that they have."""
    from evalsite.audit.sample import open_audit

    with open_audit(options.load_config(directory), benchmark) as audited:
        click.echo(f"Withdrew {counted(audited.forget(name), 'grade')}.")


def _show(found: "Agreement") -> None:
    from evalsite.cli.output.scores import describe_agreement

    click.echo(describe_agreement(found) + "\n")
    confusion = zip(found.verdicts, found.confusion, strict=True)
    rows = [[verdict, *map(str, counts)] for verdict, counts in confusion]
    print_table([f"Board \\ {found.name}", *found.verdicts], rows, found.verdicts)
