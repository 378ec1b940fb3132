"""`compare`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalsite.cli import completion, options
from evalsite.cli.output.messages import NO_RESULTS
from evalsite.util.text import printable, rounded

if TYPE_CHECKING:
    from evalsite.board.compute.comparison import Difference


@click.command()
@click.argument("a", shell_complete=completion.models)
@click.argument("b", shell_complete=completion.models)
@options.benchmarks
@options.release
@options.database
@options.output_format("table", "json", "csv")
@click.pass_obj
def compare(
    directory: Path,
    a: str,
    b: str,
    benchmarks: list[str],
    release: str | None,
    db: Path | None,
    output_format: str,
) -> None:
    """Show the paired difference of two models: A less B.

    JSON also lists the questions on which each did better. A sweep's name stands for each of its
    checkpoints.
    """
    from evalsite.board.selection import read_differences
    from evalsite.cli.output import terminal
    from evalsite.config.loading import load_config

    found = read_differences(load_config(directory, db), a, b, benchmarks, release=release)
    if output_format == "json":
        terminal.print_json([each.model_dump() for each in found], indent=2)
    elif output_format == "csv":
        terminal.print_csv([each.model_dump(exclude={"scale"}) | _parting(each) for each in found])
    else:
        numbers = ["A", "B", "A - B", "p", "A better", "B better"]
        header = ["Table", *numbers[:3], "95% interval", *numbers[3:], "Verdict"]
        for (first, second), of_pair in groupby(found, key=lambda each: (each.a, each.b)):
            click.echo(printable(f"A is {first}, and B is {second}."))
            terminal.print_table(header, map(_cells, of_pair), numbers)
    if not found:
        click.echo(NO_RESULTS, err=True)


def _parting(found: "Difference") -> dict[str, int | None]:
    sides = {"a_better": found.a_better, "b_better": found.b_better}
    return {name: None if ids is None else len(ids) for name, ids in sides.items()}


def _cells(found: "Difference") -> list[str]:
    from evalsite.cli.output.terminal import number, signed

    decimals, p_value = found.scale.decimals, found.p_value
    ends = [signed(end, decimals) for end in (found.low, found.high) if end is not None]
    return [
        f"{found.name} (dimension)" if found.level == "dimension" else found.name,
        number(found.score_a, decimals),
        number(found.score_b, decimals),
        signed(found.difference, decimals),
        " to ".join(ends),
        "-" if p_value is None else "<0.001" if p_value < 0.001 else rounded(p_value, 3),
        *("" if count is None else f"{count:,}" for count in _parting(found).values()),
        _verdict(found),
    ]


def _verdict(found: "Difference") -> str:
    from evalsite.stats.ranks import SIGNIFICANCE

    if found.difference is None or found.p_value is None:
        return f"not comparable ({found.incomparable_reason})"
    ahead = f"{found.a if found.difference > 0 else found.b} is ahead"
    if found.differs:
        return ahead
    if found.p_value <= SIGNIFICANCE:
        return f"{ahead} as a pair, but not under the table's correction for all pairs"
    return "cannot be told apart"
