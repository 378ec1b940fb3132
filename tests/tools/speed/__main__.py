"""evalsite's speed beside lm-eval, EvalScope and Inspect.

docs/explanation/performance.md gives the method.

Run on an idle machine: python -m tests.tools.speed [ROW...]
"""

import sys
import traceback
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click

from tests.tools.speed.endpoint import running_endpoint
from tests.tools.speed.endpoint_rows import EndpointRows
from tests.tools.speed.engine_rows import EngineRows
from tests.tools.speed.harnesses import ENVIRONMENTS
from tests.tools.speed.likelihood_rows import LikelihoodRows
from tests.tools.speed.machine import describe_machine
from tests.tools.speed.processes import Failed
from tests.tools.speed.start_up import help_row
from tests.tools.speed.table import HEADER, Line, markdown

ROWS = ["small", "latency", "large", "vllm", "transformers", "likelihood", "help"]


@click.command(help=__doc__)
@click.argument("rows", nargs=-1, type=click.Choice(ROWS))
@click.option(
    "--peer", "peers", multiple=True, type=click.Choice(list(ENVIRONMENTS)), help="Only this peer."
)
@click.option("--alone", is_flag=True, help="No peers: only evalsite and the floor.")
@click.option("--quick", is_flag=True, help="Check that it all works. This is no measurement.")
@click.option("--keep", is_flag=True, help="Keep each run's folder, with its logs and database.")
@click.option("--rounds", type=click.IntRange(min=1), default=3, help="Turns that each side gets.")
@click.option(
    "--model",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="A checkpoint's folder, for the rows with a real model.",
)
def main(rows, peers, alone, quick, keep, rounds, model):
    rounds = 1 if quick else rounds
    peers = [] if alone else list(dict.fromkeys(peers or ENVIRONMENTS))
    machine, lines = describe_machine(peers), []
    folder = nullcontext(mkdtemp(prefix="speed-")) if keep else TemporaryDirectory(prefix="speed-")
    with folder as name, running_endpoint() as endpoint:
        scratch = Path(name)
        asking = EndpointRows(endpoint, scratch, peers, quick, rounds)
        writing = EngineRows(scratch, peers, quick, rounds, model)
        scoring = LikelihoodRows(scratch, peers, quick, rounds, model)
        ways = {
            "small": asking.small,
            "latency": asking.latency,
            "large": asking.large,
            "vllm": writing.vllm,
            "transformers": writing.transformers,
            "likelihood": scoring.likelihood,
            "help": lambda: help_row(scratch),
        }
        for row in rows or ROWS:
            lines += lines_of(row, ways[row])
    if quick:
        print("NO MEASUREMENT: --quick only checks that the benchmark works.\n")
        lines = [x if x.result == "failed" else x._replace(result="works") for x in lines]
    details = [
        markdown(each.header, each.details) for each in (asking, writing, scoring) if each.details
    ]
    print(
        "; ".join([machine, *dict.fromkeys(writing.versions)]),
        markdown(HEADER, lines),
        *details,
        sep="\n\n",
    )
    if keep:
        print(f"The runs' folders are in {scratch}", file=sys.stderr)
    sys.exit(any(line.result in ("misses", "failed") for line in lines))


def lines_of(row, way):
    """One row's failure costs none of the others."""
    try:
        return list(way())
    except Failed as error:
        print(f"The row {row} failed. {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return [Line(row, "", result="failed")]


if __name__ == "__main__":
    main()
