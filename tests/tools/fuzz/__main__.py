"""Fuzz one group of the parsers that evalsite has of its own.

docs/development/fuzzing.md gives the method.

python -m tests.tools.fuzz GROUP --seconds N [--growth]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.tools.fuzz.growth import check_growth
from tests.tools.fuzz.guided import fuzz


@click.command(help=__doc__)
@click.argument("group", type=click.Choice(["extraction", "verdicts", "actions", "tables"]))
@click.option("--seconds", default=180, show_default=True, help="CPU time to spend.")
@click.option("--growth", is_flag=True, help="Look for time that grows faster than the input.")
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--corpus",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder that keeps the inputs between runs. --growth draws on it too.",
)
def main(group, seconds, growth, seed, corpus):
    with TemporaryDirectory() as scratch:
        folder = (corpus or Path(scratch)) / group
        folder.mkdir(parents=True, exist_ok=True)
        findings = (check_growth if growth else fuzz)(group, folder, seconds, seed)
    print(f"{group}: {findings} findings")
    sys.exit(bool(findings))


main()
