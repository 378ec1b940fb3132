"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from evalsite.cli import completion
from evalsite.core.grade import STATUSES

models = click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    shell_complete=completion.models,
    help="Only this model. Repeatable.",
)
benchmarks = click.option(
    "-b",
    "--benchmark",
    "benchmarks",
    multiple=True,
    metavar="BENCHMARK",
    shell_complete=completion.benchmarks,
    help="Only this benchmark. Repeatable.",
)
level = click.option(
    "--level",
    type=click.Choice(["benchmark", "dimension", "overall"]),
    default="benchmark",
    show_default=True,
)
release = click.option(
    "--release",
    metavar="NAME",
    shell_complete=completion.releases,
    help="As frozen in this release.",
)
database = click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Use this database instead of the board's results.db.",
)
limit = click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help="A trial run on a seeded sample of N questions from each benchmark.",
)
seed = click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="Of the draw."
)


def output_format(*formats: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
    )


def statuses(help: str) -> Callable[[Any], Any]:
    choice = click.Choice(STATUSES)
    return click.option(
        "--status", "statuses", multiple=True, type=choice, metavar="STATUS", help=help
    )
