"""Answers work.json with lm-eval's `hf` back end at each batch size; writes generations.json."""

import json
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM


class KeepingTokens(HFLM):
    def _model_generate(self, context, **options):
        tokens = super()._model_generate(context, **options)
        self.batches.append((options["attention_mask"], tokens[:, context.shape[1] :]))
        return tokens


def generate(model, work):
    model.batches = []
    options = {"until": [], "do_sample": False, "max_gen_toks": work["max_tokens"]}
    began = time.perf_counter()
    prompts = (model.apply_chat_template([{"role": "user", "content": p}]) for p in work["prompts"])
    requests = [Instance("generate_until", {}, (p, options), i) for i, p in enumerate(prompts)]
    texts = model.generate_until(requests, disable_tqdm=True)
    seconds = time.perf_counter() - began
    rows, end = [row for _, new in model.batches for row in new.tolist()], model.eot_token_id
    return {
        "seconds": seconds,
        "prompt_tokens": sum(int(mask.sum()) for mask, _ in model.batches),
        # What follows the end token is padding.
        "new_tokens": sum(row.index(end) + 1 if end in row else len(row) for row in rows),
        "texts": texts,
    }


def main():
    work, generations = json.loads(Path("work.json").read_text()), {}
    model = KeepingTokens(work["model"], **work["settings"])
    for size in work["batch_sizes"]:
        model.batch_size_per_gpu = size
        generations[f"lm-eval, batches of {size}"] = generate(model, work)
    Path("generations.json").write_text(json.dumps(generations))


if __name__ == "__main__":
    main()
