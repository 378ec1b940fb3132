"""Scores work.json with lm-eval's `hf` back end at each batch size; writes scorings.json."""

import json
import time
from contextlib import suppress
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from torch import OutOfMemoryError


def score(model, rows, examples):
    """The requests are those of lm-eval's task arc_challenge."""
    shown = "".join(f"{x['query']}\nAnswer: {x['choices'][x['gold']]}\n\n" for x in examples)
    pairs = [(f"{shown}{row['query']}\nAnswer:", f" {c}") for row in rows for c in row["choices"]]
    requests = [Instance("loglikelihood", {}, pair, i) for i, pair in enumerate(pairs)]
    began = time.perf_counter()
    scored = iter(model.loglikelihood(requests, disable_tqdm=True))
    seconds = time.perf_counter() - began
    logprobs = [[next(scored)[0] for _ in row["choices"]] for row in rows]
    return {"seconds": seconds, "logprobs": logprobs}


def main():
    work, scorings = json.loads(Path("work.json").read_text()), {}
    model = HFLM(work["model"], **work["settings"])
    score(model, work["rows"][:1], [])  # so that no batch size pays for the device's start
    for size in work["batch_sizes"]:
        model.batch_size_per_gpu = size
        with suppress(OutOfMemoryError):  # a size that does not fit is not its best
            scorings[f"lm-eval, batches of {size}"] = score(model, work["rows"], work["examples"])
    Path("scorings.json").write_text(json.dumps(scorings))


if __name__ == "__main__":
    main()
