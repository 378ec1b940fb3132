"""Makes the logs in lm-eval/ with the real tool: `python -m tests.peer_logs.make_lm_eval`."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml
from huggingface_hub.constants import HF_HUB_CACHE

from tests.support.api import ScriptedApi, error, sums
from tests.support.data.peer_logs import LOGS, PLANTED_FOLDER, PLANTED_KEY
from tests.support.needs import SMALL_MODEL
from tests.tools.speed.engine_rows import lm_eval_python
from tests.tools.speed.harnesses import ENVIRONMENTS
from tests.tools.speed.processes import bare_variables

MADE = LOGS / "lm-eval"

# The tool is slow to start, so one process runs several of its command lines.
DRIVER = """
import json, sys
from functools import partial, partialmethod
import lm_eval
from lm_eval.__main__ import cli_evaluate
from lm_eval.tasks import TaskManager

# Listing the tool's own tasks, and its long bootstrap, would take most of each run's time.
TaskManager.__init__ = partialmethod(TaskManager.__init__, include_defaults=False)
lm_eval.simple_evaluate = partial(lm_eval.simple_evaluate, bootstrap_iters=20)
for arguments in json.loads(sys.argv[1]):
    sys.argv = ["lm-eval", "run", *arguments]
    try:
        cli_evaluate()
    except Exception as error:
        print("This run failed:", arguments, repr(error))
"""
FUNCTIONS = """
def unchanged(docs):
    return docs

def ask(doc):
    return doc["question"] + " Explain."

def check(doc, results):
    parts = [doc["answer"] in results[0]] + [True] * (int(doc["answer"]) % 3)
    return {"parts": parts, "whole": all(parts), "length": len(results[0])}

def share(lists):
    return sum(map(sum, lists)) / sum(map(len, lists))
"""
COLOURS = [
    {"thing": thing, "colours": colours, "right": right, "name": colours[right]}
    for thing, colours, right in [
        ("grass", ["green", "ultramarine", "red"], 0),
        ("snow", ["aquamarine", "white", "tan"], 1),
        ("coal", ["pink", "lavender", "black"], 2),
        ("a lemon", ["yellow", "blue", "vermilion"], 0),
        ("the sky", ["red", "blue", "chartreuse"], 1),
    ]
]
DATA = {
    "sums": sums(6),
    "many_sums": sums(2000),
    "colours": COLOURS,
    "legs": [
        {"animal": "hen", "counts": ["1", "2", "4"], "legs": "2"},
        {"animal": "cat", "counts": ["4", "0", "2"], "legs": "4"},
    ],
    "pairs": [
        {"starts": ["We know that ice is", "We know that fire is"], "end": "cold.", "right": 0},
        {"starts": ["They say a rock can", "They say a bird can"], "end": "fly.", "right": 1},
    ],
    **{
        f"part{size}": [{**row, "canary": "keep off the web"} for row in COLOURS[:size]]
        for size in (2, 3, 4)
    },
}


class Function(str):
    pass


yaml.add_representer(Function, lambda dumper, name: dumper.represent_scalar("!function", name))


def metric(name, aggregation="mean", higher_is_better=True):
    return {"metric": name, "aggregation": aggregation, "higher_is_better": higher_is_better}


def pipeline(name, pattern, *then):
    steps = [{"function": "regex", "regex_pattern": pattern}]
    return {"name": name, "filter": steps + [{"function": f} for f in (*then, "take_first")]}


def group(name, members, by_size):
    aggregates = [{"metric": "acc", "aggregation": "mean", "weight_by_size": by_size}]
    return {"group": name, "task": members, "aggregate_metric_list": aggregates}


SUMS = {
    "data": "sums",
    "output_type": "generate_until",
    "doc_to_text": "Work this out: {{question}}",
    "doc_to_target": "answer",
    "generation_kwargs": {"until": ["\n"], "max_gen_toks": 8, "do_sample": False},
    "metric_list": [metric("exact_match")],
}
CHOICE = {
    "data": "colours",
    "output_type": "multiple_choice",
    "doc_to_text": "The colour of {{thing}} is",
    "doc_to_choice": "colours",
    "doc_to_target": "right",
    "metric_list": [metric("acc")],
}
TASKS = {
    "sums": SUMS
    | {
        "num_fewshot": 1,
        "fewshot_config": {
            "sampler": "first_n",
            "samples": [{"question": "1 + 1?", "answer": "2"}],
        },
        "process_docs": Function("ours.unchanged"),
        "filter_list": [pipeline("strict", r"Answer: (\d+)"), pipeline("loose", r"(\d+)")],
    },
    "arith": SUMS | {"data": "many_sums"},
    "voted": SUMS | {"repeats": 3, "filter_list": [pipeline("vote", r"(\d+)", "majority_vote")]},
    "worded": SUMS | {"metric_list": [metric("bleu", "bleu"), metric("chrf", "chrf")]},
    "checked": SUMS
    | {
        "doc_to_text": Function("ours.ask"),
        "process_results": Function("ours.check"),
        "metric_list": [
            metric("parts", Function("ours.share")),
            metric("whole"),
            metric("length", higher_is_better=False),
        ],
    },
    "colours": CHOICE
    | {"metric_list": [{"metric": m} for m in ("acc", "acc_norm", "acc_mutual_info", "mcc")]},
    "legs": CHOICE
    | {
        "data": "legs",
        "doc_to_text": "Legs of a {{animal}}:",
        "doc_to_choice": "counts",
        "doc_to_target": "legs",
    },
    "pairs": CHOICE
    | {"data": "pairs", "doc_to_text": "right", "doc_to_choice": "starts", "doc_to_target": "end"},
    "last_word": {
        "data": "colours",
        "output_type": "loglikelihood",
        "doc_to_text": "The colour of {{thing}} is",
        "doc_to_target": " {{name}}",
        "metric_list": [metric("perplexity", "perplexity", False), metric("acc")],
    },
    "prose": {
        "data": "sums",
        "output_type": "loglikelihood_rolling",
        "doc_to_text": "",
        "doc_to_target": "question",
        "metric_list": [{"metric": "word_perplexity"}, {"metric": "bits_per_byte"}],
    },
    **{
        f"{prefix}{size}": CHOICE | {"data": f"part{size}"}
        for prefix in ("sized", "even")
        for size in (2, 3, 4)
    },
}
GROUPS = [
    group("sized_inner", ["sized2", "sized3"], by_size=True),
    group("sized", ["sized_inner", "sized4"], by_size=True),
    group("even_inner", ["even2", "even4"], by_size=False),
    group("even", ["even_inner", "even3"], by_size=False),
    {"group": "bundle", "task": ["legs", "pairs"]},
]


def write_tasks(folder):
    folder.mkdir()
    (folder / "ours.py").write_text(FUNCTIONS)
    for name, rows in DATA.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for name, task in TASKS.items():
        files = {"data_files": {"test": str(folder / f"{task['data']}.jsonl")}}
        config = {"task": name, "dataset_path": "json", "dataset_kwargs": files}
        config |= {key: value for key, value in task.items() if key != "data"}
        config |= {"test_split": "test", "metadata": {"version": 2.0}}
        (folder / f"{name}.yaml").write_text(yaml.dump(config))
    for config in GROUPS:
        (folder / f"{config['group']}.yaml").write_text(yaml.dump(config))


def number(call):
    return int(re.search(r"What is (\d+)", call.prompt)[1])


def said(content):
    return {"choices": [{"index": 0, "message": {"content": content}}]}


def steady(call):
    n = number(call)
    return said({1: "It is 1001", 4: "Answer: 7"}.get(n, f"Answer: {n + 1000}"))


def shaky(call):
    n = number(call)
    return {0: said(None), 1: {"error": "overloaded"}}.get(n, said(f"Answer: {n + 1000}"))


def four_in_five(call):
    n = number(call)
    return said(str(n + 1000 + (n % 5 == 4)))


def command(output, model, model_args, tasks, *more):
    return [
        *("--model", model, "--model_args", model_args, "--tasks", tasks, *more),
        *("--include_path", "tasks", "--output_path", f"out/{output}/results.json"),
    ]


def run(python, commands, folder):
    variables = bare_variables(folder) | {"HF_HUB_CACHE": HF_HUB_CACHE}
    arguments = [python, "-c", DRIVER, json.dumps(commands)]
    subprocess.run(arguments, cwd=folder, env=variables, check=True)


def main():
    api = ScriptedApi()
    api.models |= {"steady": steady, "shaky": shaky, "four-in-five": four_in_five}
    api.models |= {"mute": lambda _: {"error": "no quota"}, "down": lambda _: error(500)}

    def chat(model, tasks, *more, output=None):
        keys = f"model={model},base_url={api.url}/chat/completions,api_key={PLANTED_KEY}"
        more = ("--apply_chat_template", *more)
        return command(
            output or model, "local-chat-completions", f"{keys},max_retries=1", tasks, *more
        )

    checkpoint = f"pretrained={PLANTED_FOLDER}/runs/tiny,revision=step-100,token={PLANTED_KEY}"
    logged = "--log_samples"
    light = [
        chat("steady", "sums,voted,worded,checked", logged),
        chat("steady", "sums", output="no-samples"),
        chat("four-in-five", "arith", logged, "--limit", "20"),
        chat("shaky", "sums", logged),
        chat("mute", "sums", logged, "--limit", "2"),
        chat("down", "sums", logged),  # the tool writes nothing for this one
        command("checkpoint", "dummy", checkpoint, "colours,bundle,prose,sized,even", logged),
        command("predicted", "dummy", checkpoint, "voted", "--predict_only", "--limit", "1"),
    ]
    weights = f"pretrained={SMALL_MODEL},dtype=float32"
    on_cpu = (logged, "--device", "cpu")
    heavy = [
        command("small", "hf", weights, "colours,last_word", *on_cpu),
        command("small-chat", "hf", weights, "colours,bundle", *on_cpu, "--apply_chat_template"),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tasks(folder / "tasks")
        run(ENVIRONMENTS["lm-eval"].program("python"), light, folder)
        api.close()
        run(lm_eval_python(), heavy, folder)
        for file in folder.glob("out/*/results_*.json"):
            results = json.loads(file.read_text().replace(name, PLANTED_FOLDER))
            results["pretty_env_info"] = ""
            if results["chat_template"]:
                results["chat_template"] = "(left out)"
            file.write_text(json.dumps(results, indent=2) + "\n")
        for file in folder.glob("out/small-chat/samples_*"):
            # The model's template brings a system message of its own.
            text = re.sub(r"(?<=system\\n).*?(?=<\|im_end)", "(left out)", file.read_text())
            file.write_text(text)
        shutil.rmtree(MADE, ignore_errors=True)
        shutil.copytree(folder / "out", MADE)


if __name__ == "__main__":
    main()
