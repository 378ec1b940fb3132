"""Makes the logs in evalscope/ with the real tool: `python -m tests.peer_logs.make_evalscope`."""

import json
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.api import ScriptedApi, calling, completion, error, number_of, sums, tool
from tests.support.data.peer_logs import LOGS, PLANTED_FOLDER, PLANTED_KEY
from tests.tools.speed.harnesses import ENVIRONMENTS
from tests.tools.speed.processes import bare_variables

MADE = LOGS / "evalscope"

# The tool is slow to start, so one process makes every run.
DRIVER = """
import json, sys
from pathlib import Path
from evalscope import TaskConfig, run_task
from evalscope.api.benchmark import BenchmarkMeta, DefaultDataAdapter
from evalscope.api.dataset import Sample
from evalscope.api.metric import Score
from evalscope.api.metric.semantics import MetricSelector
from evalscope.api.registry import register_benchmark

class Sums(DefaultDataAdapter):
    def load_from_disk(self):
        return super().load_from_disk(use_local_loader=True)

    def record_to_sample(self, record):
        return Sample(input=record["question"], target=record["answer"])

class Scaled(Sums):
    def match_score(self, original_prediction, filtered_prediction, reference, task_state):
        value = {"wer": float(filtered_prediction != reference), "f1": len(filtered_prediction) / 8}
        return Score(value=value)

def register(name, adapter=Sums, **keys):
    keys = {"metric_list": ["acc"], "subset_list": ["short"], **keys}
    meta = BenchmarkMeta(
        name=name, pretty_name=name, description="Short sums.",
        dataset_id=str(Path("data").absolute()), eval_split="test",
        prompt_template="Work this out: {question}", **keys,
    )
    register_benchmark(meta)(type(name, (adapter,), {}))

register("sums", subset_list=["long", "short"], system_prompt="Give only the number.")
register(
    "sums_tried", aggregation="mean_and_pass_at_k",
    primary_metric=MetricSelector(name="accuracy", aggregation="pass_at_k", dimensions={"k": 1}),
)
register("sums_scaled", Scaled, metric_list=["wer", "f1"], primary_metric="f1")
for keys in json.loads(sys.argv[1]):
    try:
        run_task(TaskConfig(**keys))
    except Exception as error:
        print("This run failed:", keys["work_dir"], repr(error))
"""
asked = Counter()


def said(text, finish_reason="stop"):
    body = completion(text, finish_reason, model="served")
    body["usage"]["total_tokens"] = sum(body["usage"].values())
    return body


def adds(call):
    return said(str(number_of(call) + 1000))


def steady(call):
    return {1: said("7"), 4: said("10", "length")}.get(number_of(call)) or adds(call)


def wavering(call):
    """Gets question 4 wrong once, and question 5 twice."""
    asked[call.prompt] += 1
    return adds(call) if asked[call.prompt] > number_of(call) - 3 else said("7")


def broken(call):
    return error(500, f"Bad key {PLANTED_KEY}") if number_of(call) == 2 else adds(call)


def caller(call):
    """Adds with the tool, unless the dialogue already has its result."""
    body = said("It is 3.") if call.results else calling(("add", {"a": 4, "b": 5}))
    body["usage"]["total_tokens"] = 18
    return body


def dialogues():
    made = calling(("add", {"a": 1, "b": 2}))["choices"][0]["message"] | {"content": ""}
    result = {"role": "tool", "content": "3", "tool_call_id": "call_0"}
    asked = [{"role": "user", "content": f"Add {pair}."} for pair in ("4 and 5", "1 and 2")]
    tools = [tool("add", a="integer", b="integer")]
    return [
        {"messages": asked[:1], "tools": tools, "should_call_tool": True},
        {"messages": [asked[1], made, result], "tools": tools, "should_call_tool": False},
    ]


def judge(call):
    if "What is 5 " in call.prompt:
        return said("I cannot say.")
    return said(json.dumps({"reasoning": "I compared them.", "verdict": "A"}))


def runs(url):
    def run(folder, model, datasets, **keys):
        generation = {"temperature": 0.5, "max_tokens": 16, "retries": 1, "retry_interval": 0}
        generation["extra_headers"] = {"X-Team": PLANTED_KEY}
        return {
            "model": model,
            "datasets": datasets,
            "work_dir": f"out/{folder}",
            "api_url": url,
            "api_key": PLANTED_KEY,
            "eval_type": "openai_api",
            "eval_batch_size": 1,
            "generation_config": generation,
            "no_timestamp": True,
            "collect_perf": False,
        } | keys

    judged = {
        "strategy": "llm",
        "models": [{"model_id": "judge", "api_url": url, "api_key": PLANTED_KEY}],
        "contract": {
            "prompt_template": "Is {pred} the same as {gold}, as an answer to {question}",
            "system_prompt": "You compare numbers.",
        },
    }
    own_file = {"general_fc": {"local_path": "data", "subset_list": ["dialogues"]}}
    return [
        run("calls", "caller", ["general_fc"], dataset_args=own_file),
        run("steady", "steady", ["sums", "sums_scaled"], eval_batch_size=4, no_timestamp=False),
        run("repeats", "wavering", ["sums_tried"], repeats=3),
        run("errors", "broken", ["sums"], ignore_errors=True),
        run("died", "broken", ["sums"]),
        run("judged", "steady", ["sums_tried"], judge=judged),
        run("two-models", "steady", ["sums"], limit=2),
        run("two-models", f"{PLANTED_FOLDER}/runs/tiny", ["sums"], limit=2),
        run("killed", "doomed", ["sums_tried", "sums"]),
    ]


def main():
    api = ScriptedApi()
    api.models |= {each.__name__: each for each in (steady, wavering, broken, judge, caller)}
    api.models[f"{PLANTED_FOLDER}/runs/tiny"] = adds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "data").mkdir()
        questions = sums(6)
        subsets = {"long": questions[:4], "short": questions[4:], "dialogues": dialogues()}
        for subset, rows in subsets.items():
            lines = "".join(json.dumps(row) + "\n" for row in rows)
            (folder / "data" / f"{subset}.jsonl").write_text(lines)
        python = ENVIRONMENTS["evalscope"].program("python")
        arguments = [python, "-c", DRIVER, json.dumps(runs(api.url))]
        tool = subprocess.Popen(arguments, cwd=folder, env=bare_variables(folder))

        def doomed(call):
            if number_of(call) == 2:
                time.sleep(3)  # for the tool to write the reviews before this one
                tool.kill()
            return adds(call)

        api.models["doomed"] = doomed
        assert tool.wait() == -signal.SIGKILL
        api.close()
        shutil.rmtree(MADE, ignore_errors=True)
        for file in (folder / "out").rglob("*"):
            if re.search(r"\.(json|yaml)", file.name):
                copy = MADE / file.relative_to(folder / "out")
                copy.parent.mkdir(parents=True, exist_ok=True)
                text = file.read_text().replace(name, PLANTED_FOLDER)
                # The tool adds instructions of its own to the judge's prompt.
                copy.write_text(re.sub(r'\\n\\nReply with.*?(?=", "role")', "", text))


if __name__ == "__main__":
    main()
