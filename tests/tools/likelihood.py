"""Scores all of ARC-Challenge with Pythia-160M in float32: on both local runners, and with lm-eval.

It fails unless each runner gives the known scores, and makes lm-eval's choices.

Run: python -m tests.tools.likelihood [RUNNER...]
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.support.engines.arc import (
    LEAST_AGREEMENT,
    agreement,
    arc_rows,
    base_model_folder,
    choices,
)
from tests.support.engines.vllm import SMALL_ENGINE
from tests.tools.speed.engine_rows import device_of
from tests.tools.speed.harnesses import EVALSITE, THIS_CHECKOUT
from tests.tools.speed.likelihood_rows import scored_by_evalsite, scored_by_lm_eval
from tests.tools.speed.processes import engine_variables
from tests.tools.speed.table import markdown, verdict

KNOWN_SCORES, TOLERANCE = (19.6, 23.8), 0.4
RUNNERS = {"transformers": {"dtype": "float32"}, "vllm": {"engine": SMALL_ENGINE}}
HEADER = [
    "Harness",
    "Score",
    "Per character",
    "Choices as lm-eval's",
    "Largest difference",
    "Result",
]


@click.command(help=__doc__)
@click.argument("runners", nargs=-1, type=click.Choice(list(RUNNERS)))
@click.option(
    "--reference",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that keeps lm-eval's numbers, which take longest, for the next time.",
)
def main(runners, reference):
    rows = arc_rows()
    settings = {"device": device_of(sys.executable), "dtype": "float32"}
    work = {"model": base_model_folder(), "rows": rows, "examples": [], "settings": settings}
    with TemporaryDirectory(prefix="likelihood-") as scratch:
        reference = reference or Path(scratch, "reference.json")
        if not reference.exists():
            scorings = scored_by_lm_eval(scratch, work | {"batch_sizes": [16]})
            reference.write_text(json.dumps(scorings))
        (theirs,) = (each["logprobs"] for each in json.loads(reference.read_text()).values())
        lines = [["lm-eval", *(f"{score:.2f}" for score in _accuracies(rows, theirs)), "", "", ""]]
        for runner in runners or RUNNERS:
            ours = scored_by_evalsite(scratch, work, runner=runner, **RUNNERS[runner])
            scores = _reported_scores(ours["folder"])
            alike, difference = agreement(rows, ours["logprobs"], theirs)
            are_known = all(
                abs(a - b) <= TOLERANCE for a, b in zip(scores, KNOWN_SCORES, strict=True)
            )
            figures = *(f"{score:.2f}" for score in scores), f"{alike:.2%}", f"{difference:.4f}"
            lines.append([runner, *figures, verdict(are_known and alike >= LEAST_AGREEMENT)])
    print(markdown(HEADER, lines))
    sys.exit(any(line[-1] == verdict(False) for line in lines))


def _accuracies(rows, logprobs):
    made = [(row["gold"], choices(row, each)) for row, each in zip(rows, logprobs, strict=True)]
    return [100 * sum(key == chosen[n] for key, chosen in made) / len(rows) for n in range(2)]


def _reported_scores(folder):
    command, variables = (
        [*EVALSITE, "scores", "--format", "json"],
        engine_variables() | THIS_CHECKOUT,
    )
    (result,) = json.loads(subprocess.check_output(command, cwd=folder, env=variables))
    return result["score"], result["metrics"]["per_character"]


if __name__ == "__main__":
    main()
