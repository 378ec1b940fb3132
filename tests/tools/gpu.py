"""Checks the transformers runner on an NVIDIA GPU that nothing else uses, through the command line.

Run: python -m tests.tools.gpu [CHECK...]. It makes its models itself, with seeded random weights.
"""

import re
import signal
import subprocess
import sys
import time
import traceback
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

from tests.support.cli import BoardFolder
from tests.support.engines.checkpoints import random_adapter, small_model_folder
from tests.support.processes import wait_for
from tests.tools.speed.prompts import some_prompts

# Of SmolLM2's config, these make the layers of Llama 3 8B.
LARGE = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32}
LARGE |= {"num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128}
SCRATCH = TemporaryDirectory(prefix="gpu-")


def make_checkpoint(folder, **shape):
    config = transformers.AutoConfig.from_pretrained(small_model_folder(), **shape)
    torch.manual_seed(0)
    with torch.device("cuda"):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(small_model_folder()).save_pretrained(folder)
    del network
    torch.cuda.empty_cache()
    return folder


@cache
def small():
    return make_checkpoint(Path(SCRATCH.name, "small"))


@cache
def large():
    return make_checkpoint(Path(SCRATCH.name, "large"), **LARGE)


def board_of(name, prompts, sampling, **models):
    board = BoardFolder(Path(SCRATCH.name, name))
    board.write_rows("questions.jsonl", [{"question": each, "answer": "?"} for each in prompts])
    questions = {"kind": "exact", "file": "questions.jsonl", "template": "{question}"}
    entry = {"runner": "transformers", "model": small(), "accept_replies": True}
    board.configure(
        models={name: entry | keys for name, keys in models.items()},
        benchmarks={"questions": questions | {"sampling": {"temperature": 0} | sampling}},
    )
    return board


def finish(run):
    stdout, stderr = run.communicate(timeout=300)
    assert run.returncode == 0, stdout + stderr
    return stderr


def replies_of(board):
    query = "SELECT id, reply FROM answers"
    return dict(board.query(query))


def megabytes_used():
    query = ["nvidia-smi", "-i", "0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query))


def batches():
    """In float32 the batch changes no reply, greedy or seeded, with or without an adapter."""
    adapter = random_adapter(Path(SCRATCH.name, "adapter"), small(), small(), strength=0.02)
    ways = {
        "greedy": {"dtype": "float32"},
        "sampled": {"dtype": "float32", "sampling": {"temperature": 1, "top_p": 0.9, "seed": 1}},
        "adapter": {"dtype": "float32", "model": adapter},
        "bfloat16": {},
    }
    # The stop strings end the replies at different lengths, so that rows are shed.
    sampling = {"max_tokens": 24, "stop": ["x", "z"]}
    boards = {
        (way, size): board_of(f"{way}-{size}", some_prompts(48), sampling, m=keys | more)
        for way, keys in ways.items()
        for size, more in {"batched": {}, "alone": {"batch_size": 1}}.items()
    }
    for run in [board.start("run") for board in boards.values()]:
        finish(run)
    replies = {key: replies_of(board) for key, board in boards.items()}
    for way in ways:
        batched, alone = replies[way, "batched"], replies[way, "alone"]
        same = len(batched.items() & alone.items())
        ((engine,),) = boards[way, "batched"].query("SELECT engine FROM run")
        print(f"{way}: {same} of 48 equal, {len(set(alone.values()))} different texts; {engine}")
        assert "cuda" in engine
        assert same == 48 or "bfloat16" in engine
    assert replies["adapter", "alone"] != replies["greedy", "alone"]


def placement():
    """--gpus and `gpus` go by the real nvidia-smi, and an engine's end frees its memory."""
    before, count = megabytes_used(), torch.cuda.device_count()
    models = {"pinned": {"gpus": "0"}, "free": {"dtype": "float16"}}
    board = board_of("placement", some_prompts(8), {"max_tokens": 4}, **models)
    refused = board.start("run", "--gpus", f"0-{count}").communicate()[1]
    assert f"names GPU {count}, but only" in refused, refused
    print(*re.findall(r"Starting \w+ on GPU \d+", finish(board.start("run", "--gpus", "all"))))
    assert board.query("SELECT count(*) FROM reply") == [(16,)]
    assert megabytes_used() <= before


def interruption():
    """Ctrl-C and `kill -9` leave nothing on the GPU."""
    before = megabytes_used()
    for number in (signal.SIGINT, signal.SIGKILL):
        run = board_of(number.name, some_prompts(64), {"max_tokens": 4000}, m={}).start("run")
        wait_for(lambda: megabytes_used() > before + 900)
        run.send_signal(number)
        began = time.monotonic()
        run.communicate()
        wait_for(lambda: megabytes_used() <= before)
        print(f"{number.name}: free again after {time.monotonic() - began:.1f} s")


def out_of_memory():
    """With little memory left, batches are halved, and a model that is too large says so."""
    weights = sum(file.stat().st_size for file in large().glob("*.safetensors"))
    prompts = [f"{each} {'Take your time. ' * 100}" for each in some_prompts(256)]
    board = board_of("memory", prompts, {"max_tokens": 8}, m={"model": large()})
    free = torch.cuda.mem_get_info()[0]
    taken = torch.empty(free - weights - 5 * 2**30, dtype=torch.uint8, device="cuda")
    try:
        stderr = finish(board.start("run"))
        print(*re.findall(r"Out of memory with a batch of \d+", stderr), sep="\n")
        assert "halving" in stderr
        assert len(replies_of(board)) == len(prompts)
        keys = {"model": large(), "dtype": "float32"}
        stderr = (
            board_of("too-large", prompts, {"max_tokens": 8}, m=keys).start("run").communicate()[1]
        )
        assert "does not fit on the device" in " ".join(stderr.split()), stderr
    finally:
        del taken
        torch.cuda.empty_cache()


def main():
    checks = {each.__name__: each for each in (batches, placement, interruption, out_of_memory)}
    print(torch.cuda.get_device_name())
    failed = []
    for name in sys.argv[1:] or checks:
        print(f"\n{name}: {checks[name].__doc__}")
        try:
            checks[name]()
        except Exception:
            traceback.print_exc()
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
