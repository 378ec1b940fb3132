"""Answers work.json with vLLM's own `LLM.chat`, and writes generations.json."""

import json
import time
from pathlib import Path

from vllm import LLM, SamplingParams


def main():
    work = json.loads(Path("work.json").read_text())
    llm = LLM(work["model"], generation_config="vllm", **work["settings"]["engine"])
    conversations = [[{"role": "user", "content": prompt}] for prompt in work["prompts"]]
    sampling = SamplingParams(temperature=0, max_tokens=work["max_tokens"])
    began = time.perf_counter()
    results = llm.chat(conversations, sampling, use_tqdm=False)
    generation = {
        "seconds": time.perf_counter() - began,
        "prompt_tokens": sum(len(result.prompt_token_ids) for result in results),
        "new_tokens": sum(len(result.outputs[0].token_ids) for result in results),
        "texts": [result.outputs[0].text for result in results],
    }
    Path("generations.json").write_text(json.dumps({"`LLM.chat`": generation}))


if __name__ == "__main__":
    main()
