"""Each harness asks the endpoint the questions in its folder's sums.jsonl, and gives its score.

All run with their defaults, but for the settings that make the work the same.
"""

import json
import shutil
import subprocess
import sys

import tomli_w

from tests.tools.speed.environments import Environment
from tests.tools.speed.processes import REPOSITORY, SCRIPTS, bare_variables, measure
from tests.tools.speed.sums import CONCURRENCY, MAX_TOKENS

EVALSITE = [sys.executable, "-m", "evalsite"]
THIS_CHECKOUT = {"PYTHONPATH": str(REPOSITORY)}
LM_EVAL_VERSION = "0.4.13"
ENVIRONMENTS = {
    "lm-eval": Environment("lm-eval", (f"lm-eval[api]=={LM_EVAL_VERSION}",)),
    "evalscope": Environment("evalscope", ("evalscope==1.14.1", "openai==3.76.1")),
    "inspect": Environment("inspect", ("inspect-ai==0.3.298", "openai==3.76.1")),
}


def write_board(folder, model, kind, file, max_tokens):
    sampling = {"temperature": 0, "max_tokens": max_tokens}
    questions = {"kind": kind, "file": file, "template": "{question}", "sampling": sampling}
    board = {"models": {"timed": model}, "benchmarks": {"timed": questions}}
    (folder / "evalsite.toml").write_text(tomli_w.dumps(board))


def evalsite(folder, url):
    model = {"base_url": url, "concurrency": CONCURRENCY}
    write_board(folder, model, "number", "sums.jsonl", MAX_TOKENS)
    variables = bare_variables(folder.parent) | THIS_CHECKOUT
    usage = measure([*EVALSITE, "run"], folder, variables)
    scores = [*EVALSITE, "scores", "--format", "json"]
    (result,) = json.loads(subprocess.check_output(scores, cwd=folder, env=variables))
    return usage, result["score"] / 100


def floor(folder, url):
    command = [sys.executable, SCRIPTS / "floor.py", url, CONCURRENCY, MAX_TOKENS]
    usage = measure(command, folder, bare_variables(folder.parent))
    return usage, float(usage.output)


def lm_eval(folder, url):
    model = f"model=sums,base_url={url}/chat/completions,num_concurrent={CONCURRENCY}"
    command = [
        *(ENVIRONMENTS["lm-eval"].program("lm-eval"), "run", "--model", "local-chat-completions"),
        *("--model_args", f"{model},max_gen_toks={MAX_TOKENS}", "--apply_chat_template"),
        *("--tasks", SCRIPTS / "lm_eval_task.yaml", "--output_path", "output", "--log_samples"),
    ]
    usage = measure(command, folder, bare_variables(folder.parent))
    (report,) = folder.glob("output/*/results_*.json")
    return usage, json.loads(report.read_text())["results"]["sums"]["exact_match,none"]


def evalscope(folder, url):
    python = ENVIRONMENTS["evalscope"].program("python")
    command = [python, SCRIPTS / "evalscope_run.py", url, CONCURRENCY, MAX_TOKENS]
    usage = measure(command, folder, bare_variables(folder.parent))
    return usage, float((folder / "score").read_text())


def inspect(folder, url):
    program = ENVIRONMENTS["inspect"].program("inspect")
    shutil.copy(SCRIPTS / "inspect_task.py", folder)  # Inspect takes no absolute path
    command = [
        *(program, "eval", "inspect_task.py", "-T", "file=sums.jsonl", "--display", "none"),
        *("--model", "openai-api/local/sums", "--max-connections", CONCURRENCY),
        *("--temperature", 0, "--max-tokens", MAX_TOKENS),
    ]
    variables = bare_variables(folder.parent) | {"LOCAL_BASE_URL": url, "LOCAL_API_KEY": "unused"}
    usage = measure(command, folder, variables)
    (log,) = folder.glob("logs/*.eval")
    dump = [program, "log", "dump", "--header-only", log]
    header = json.loads(subprocess.check_output(dump, env=variables))
    return usage, header["results"]["scores"][0]["metrics"]["accuracy"]["value"]


HARNESSES = {
    "evalsite": evalsite,
    "floor": floor,
    "lm-eval": lm_eval,
    "evalscope": evalscope,
    "inspect": inspect,
}
