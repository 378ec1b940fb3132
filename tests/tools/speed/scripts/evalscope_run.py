"""evalscope_run.py URL AT_ONCE MAX_TOKENS. EvalScope's own `general_qa` has no exact match."""

import sys
from pathlib import Path

from evalscope import TaskConfig, run_task
from evalscope.api.benchmark import BenchmarkMeta, DefaultDataAdapter
from evalscope.api.dataset import Sample
from evalscope.api.registry import register_benchmark

SUMS = BenchmarkMeta(
    name="sums",
    pretty_name="Sums",
    description="Short sums.",
    dataset_id=str(Path("sums.jsonl").absolute()),
    metric_list=["acc"],
    eval_split="test",
    prompt_template="{question}",
)


@register_benchmark(SUMS)
class Sums(DefaultDataAdapter):
    def load_from_disk(self):
        return super().load_from_disk(use_local_loader=True)

    def record_to_sample(self, record):
        return Sample(input=record["question"], target=record["answer"])


url, at_once, max_tokens = sys.argv[1:]
task = TaskConfig(
    model="sums",
    api_url=url,
    eval_type="openai_api",
    datasets=["sums"],
    eval_batch_size=int(at_once),
    generation_config={"temperature": 0, "max_tokens": int(max_tokens), "stream": False},
)
Path("score").write_text(str(run_task(task)["sums"].score))
