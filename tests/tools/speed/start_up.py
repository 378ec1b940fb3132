"""The row for `evalsite --help`."""

from statistics import median

from tests.tools.speed.harnesses import EVALSITE, THIS_CHECKOUT
from tests.tools.speed.processes import Failed, bare_variables, measure
from tests.tools.speed.table import Line, verdict

MOST_SECONDS, ROUNDS = 0.15, 11


def help_row(scratch):
    variables = bare_variables(scratch) | THIS_CHECKOUT
    _warm_up, *runs = (
        measure([*EVALSITE, "--help"], scratch, variables) for _ in range(ROUNDS + 1)
    )
    if not all("Commands:" in run.output for run in runs):
        raise Failed("it listed no commands")
    wall = median(run.wall for run in runs)
    target = f"under {MOST_SECONDS} s"
    yield Line("`evalsite --help`", target, f"{wall:.3f} s", result=verdict(wall < MOST_SECONDS))
