"""The rows in which a real model writes: through evalsite, and without it."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from collections import Counter
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tests.support.engines.vllm import SMALL_ENGINE
from tests.support.needs import SMALL_MODEL
from tests.tools.speed.environments import Environment
from tests.tools.speed.harnesses import EVALSITE, LM_EVAL_VERSION, THIS_CHECKOUT, write_board
from tests.tools.speed.processes import SCRIPTS, Failed, engine_variables, measure
from tests.tools.speed.prompts import some_prompts
from tests.tools.speed.table import Line, verdict

# vLLM's server and its `LLM` class have different defaults, so both are given these.
ENGINES = {
    "cpu": SMALL_ENGINE | {"max_model_len": 2048},
    "cuda": {"max_num_seqs": 1024, "max_num_batched_tokens": 16384, "max_model_len": 2048},
}
# Prompts and new tokens for each, sized so that a run lasts tens of seconds.
VLLM_WORK = {"cpu": (48, 48), "cuda": (8192, 256)}
TRANSFORMERS_WORK = {"cpu": (48, 48), "cuda": (1024, 128)}
QUICK_WORK = (4, 4)
LM_EVAL_BATCH_SIZES = {"cpu": [16, 24, 48], "cuda": [64, 256, 1024]}
DTYPES = {"cpu": "float32", "cuda": "bfloat16"}
# Rounding differs with the batch, so greedy replies and their lengths differ a little.
MOST_TOKEN_DIFFERENCE = 0.1


class Generation(NamedTuple):
    seconds: float
    prompt_tokens: int
    new_tokens: int
    texts: list[str]

    @property
    def rate(self):
        return self.new_tokens / self.seconds


class EngineRows:
    header = ("Work", "Harness", "Seconds", "New tokens", "Tokens a second", "Replies as ours")

    def __init__(self, scratch, compared, quick, rounds, model=None):
        self.scratch, self.compared, self.quick = scratch, compared, quick
        self.rounds, self.model = rounds, model
        self.details, self.versions = [], []

    def vllm(self):
        program = _vllm_program()
        python = program.with_name("python")
        device = "cpu" if os.environ.get("VLLM_TARGET_DEVICE") == "cpu" else device_of(python)
        work = self._work(VLLM_WORK[device], engine=ENGINES[device])
        ours, theirs = self._in_turns(
            lambda: self._through_evalsite(work, runner="vllm", executable=str(program)),
            lambda: self._through_script(work, python, "vllm_chat.py") if self.compared else {},
        )
        yield self._line(f"vLLM on {device}", work, ours, theirs, 0.95, "`LLM.chat`")

    def transformers(self):
        device = device_of(sys.executable)
        work = self._work(TRANSFORMERS_WORK[device], device=device, dtype=DTYPES[device])
        work["batch_sizes"] = [2] if self.quick else LM_EVAL_BATCH_SIZES[device]
        python = lm_eval_python() if "lm-eval" in self.compared else None
        ours, theirs = self._in_turns(
            lambda: self._through_evalsite(work, runner="transformers"),
            lambda: self._through_script(work, python, "lm_eval_hf.py") if python else {},
        )
        yield self._line(f"transformers on {device}", work, ours, theirs, 1, "lm-eval's best")

    def _in_turns(self, ours, theirs):
        """Each side's fastest round."""
        rounds = [{"evalsite": ours(), **theirs()} for _ in range(self.rounds)]
        best = {
            name: max((each[name] for each in rounds), key=lambda generation: generation.rate)
            for name in rounds[0]
        }
        return best.pop("evalsite"), best

    def _work(self, size, **settings):
        from huggingface_hub import snapshot_download

        files = ["*.json", "*.safetensors"]
        count, max_tokens = QUICK_WORK if self.quick else size
        return {
            "model": self.model or snapshot_download(SMALL_MODEL, allow_patterns=files),
            "prompts": some_prompts(count),
            "max_tokens": max_tokens,
            "settings": settings,
        }

    def _through_evalsite(self, work, **entry):
        folder = Path(mkdtemp(prefix=f"evalsite-{entry['runner']}-", dir=self.scratch))
        rows = ({"question": prompt, "answer": "unknown"} for prompt in work["prompts"])
        (folder / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
        # Random weights are as fast as trained ones, and write noise.
        entry |= {"model": work["model"], "accept_replies": True, **work["settings"]}
        write_board(folder, entry, "exact", "questions.jsonl", work["max_tokens"])
        variables = engine_variables() | THIS_CHECKOUT | {"EVALSITE_CACHE": str(folder / "cache")}
        measure([*EVALSITE, "run"], folder, variables)
        columns = "prompt_tokens, completion_tokens, text"
        with closing(sqlite3.connect(folder / "results.db")) as database:
            replies = database.execute(f"SELECT {columns} FROM reply").fetchall()
            self.versions += database.execute("SELECT engine FROM run").fetchone()
        prompt_tokens, new_tokens, texts = zip(*replies, strict=True)
        return Generation(seconds_of_replies(folder), sum(prompt_tokens), sum(new_tokens), texts)

    def _through_script(self, work, python, script):
        folder = through_script(self.scratch, work, python, script)
        generations = json.loads((folder / "generations.json").read_text())
        return {name: Generation(**each) for name, each in generations.items()}

    def _line(self, engine, work, ours, theirs, least, rival):
        count = len(work["prompts"])
        title = f"{engine}, {count:,} prompts, up to {work['max_tokens']} new tokens"
        for name, each in {"evalsite": ours, **theirs}.items():
            check_generation(name, each, ours, count)
            same = (_stripped(each.texts) & _stripped(ours.texts)).total()
            figures = f"{each.seconds:.2f}", f"{each.new_tokens:,}", f"{each.rate:,.1f}"
            self.details.append([title, name, *figures, f"{same:,}"])
            print(*self.details[-1], sep=" | ", file=sys.stderr)
        target = f"at least {least:.0%} of the tokens a second of {rival}"
        line = Line(title, target, f"{ours.rate:,.1f}")
        if not theirs:
            return line
        best, name = max((each.rate, name) for name, each in theirs.items())
        return line._replace(
            beside=f"{name}: {best:,.1f}",
            ratio=f"{ours.rate / best:.1%}",
            result=verdict(ours.rate >= least * best),
        )


def seconds_of_replies(folder):
    """The time from a run's first request to its last reply."""
    with closing(sqlite3.connect(folder / "results.db")) as database:
        replies = database.execute("SELECT created_at, latency FROM reply").fetchall()
    arrivals = [(datetime.fromisoformat(stamp).timestamp(), latency) for stamp, latency in replies]
    return max(at for at, _ in arrivals) - min(at - latency for at, latency in arrivals)


def through_script(scratch, work, python, script):
    """Give `work` to a script in a new folder, and return that folder."""
    folder = Path(mkdtemp(prefix=f"{Path(script).stem}-", dir=scratch))
    (folder / "work.json").write_text(json.dumps(work))
    # vLLM compiles kernels with programs of its own environment.
    path = os.pathsep.join([str(python.parent), *os.get_exec_path()])
    measure([python, SCRIPTS / script], folder, engine_variables() | {"PATH": path})
    return folder


def check_generation(name, generation, ours, count):
    if len(generation.texts) != count:
        raise Failed(f"{name} gave {len(generation.texts)} replies to {count} prompts")
    if generation.prompt_tokens != ours.prompt_tokens:
        raise Failed(f"{name} read {generation.prompt_tokens} tokens, and we {ours.prompt_tokens}")
    if abs(generation.new_tokens / ours.new_tokens - 1) > MOST_TOKEN_DIFFERENCE:
        raise Failed(f"{name} wrote {generation.new_tokens} tokens, and we {ours.new_tokens}")


def _stripped(texts):
    return Counter(text.strip() for text in texts)


def _vllm_program():
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if found := shutil.which(os.environ.get("EVALSITE_VLLM") or "vllm", path=path):
        return Path(found).resolve()
    raise Failed("vLLM is not installed. Set EVALSITE_VLLM to the path of its `vllm` program.")


def device_of(python):
    asking = "import torch; print('cuda' if torch.cuda.is_available() else 'cpu')"
    return subprocess.check_output([python, "-c", asking], text=True).split()[-1]


def lm_eval_python():
    """Apart from lm-eval's other environment, where torch would only slow its start."""
    packages = f"lm-eval=={LM_EVAL_VERSION}", f"transformers=={version('transformers')}", "psutil"
    return Environment("lm-eval-hf", packages, ("accelerate==1.16.0",)).program("python")
