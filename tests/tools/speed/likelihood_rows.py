"""The rows in which a base model scores ARC-Challenge's options: through evalsite and lm-eval."""

import json
import sys
from pathlib import Path
from tempfile import mkdtemp

from tests.support.engines.arc import (
    LEAST_AGREEMENT,
    agreement,
    arc_rows,
    base_model_folder,
    stored_logprobs,
    write_arc_board,
)
from tests.tools.speed.engine_rows import (
    device_of,
    lm_eval_python,
    seconds_of_replies,
    through_script,
)
from tests.tools.speed.harnesses import EVALSITE, THIS_CHECKOUT
from tests.tools.speed.processes import Failed, engine_variables, measure
from tests.tools.speed.table import Line, verdict

# By the number of examples: how many times as fast as lm-eval evalsite must be.
TARGETS = {0: 2, 5: 5}
# Every so-manyth question is asked, since on a CPU lm-eval needs an hour for all with examples.
STEPS = {"cpu": {0: 12, 5: 48}, "cuda": {0: 1, 5: 1}}
QUICK_STEP = 600
BATCH_SIZES = {"cpu": {0: [4, 16, 64], 5: [1, 8]}, "cuda": {0: [32, 128, 256], 5: [16, 64]}}


class LikelihoodRows:
    header = ("Work", "Harness", "Seconds", "Choices as ours", "Largest difference")

    def __init__(self, scratch, compared, quick, rounds, model=None):
        self.scratch, self.quick, self.rounds, self.model = scratch, quick, rounds, model
        self.is_compared = "lm-eval" in compared
        self.details = []

    def likelihood(self):
        device = device_of(sys.executable)
        for shots in TARGETS:
            rows = arc_rows()
            examples = [rows.pop() for _ in range(shots)]
            work = {
                "model": self.model or base_model_folder(),
                "rows": rows[:: QUICK_STEP if self.quick else STEPS[device][shots]],
                "examples": examples,
                "settings": {"device": device, "dtype": "float32"},
                "batch_sizes": [2] if self.quick else BATCH_SIZES[device][shots],
            }
            rounds = [self._round(work) for _ in range(self.rounds)]
            best = {
                name: min((each[name] for each in rounds), key=lambda each: each["seconds"])
                for name in rounds[0]
            }
            title = f"likelihood on {device}, {len(work['rows']):,} questions, {shots} examples"
            yield self._line(title, work, best, TARGETS[shots])

    def _round(self, work):
        ours = scored_by_evalsite(self.scratch, work, runner="transformers", **work["settings"])
        theirs = scored_by_lm_eval(self.scratch, work) if self.is_compared else {}
        return {"evalsite": ours, **theirs}

    def _line(self, title, work, scorings, least):
        ours = scorings["evalsite"]
        for name, each in scorings.items():
            alike, difference = agreement(work["rows"], ours["logprobs"], each["logprobs"])
            if alike < LEAST_AGREEMENT:
                raise Failed(f"{name} chose as we did on only {alike:.1%} of the questions")
            figures = f"{each['seconds']:.2f}", f"{alike:.1%}", f"{difference:.4f}"
            self.details.append([title, name, *figures])
            print(*self.details[-1], sep=" | ", file=sys.stderr)
        target = f"at least {least} times as fast as lm-eval's best"
        line = Line(title, target, f"{ours['seconds']:.2f} s")
        theirs = [(each["seconds"], name) for name, each in scorings.items() if each is not ours]
        if not theirs:
            return line
        best, name = min(theirs)
        return line._replace(
            beside=f"{name}: {best:.2f} s",
            ratio=f"{best / ours['seconds']:.1f} times",
            result=verdict(best >= least * ours["seconds"]),
        )


def scored_by_evalsite(scratch, work, **entry):
    """The seconds and log-probabilities of a run, and its board's folder."""
    folder = Path(mkdtemp(prefix=f"evalsite-{entry['runner']}-", dir=scratch))
    write_arc_board(
        folder, {"timed": {"model": work["model"], **entry}}, work["rows"], work["examples"]
    )
    variables = engine_variables() | THIS_CHECKOUT | {"EVALSITE_CACHE": str(folder / "cache")}
    measure([*EVALSITE, "run"], folder, variables)
    logprobs = stored_logprobs(folder, "timed")
    return {"seconds": seconds_of_replies(folder), "logprobs": logprobs, "folder": folder}


def scored_by_lm_eval(scratch, work):
    """The seconds and log-probabilities at each batch size."""
    folder = through_script(scratch, work, lm_eval_python(), "lm_eval_likelihood.py")
    return json.loads((folder / "scorings.json").read_text())
