"""The script that `init --slurm` writes, on a real one-node cluster, and nodes with no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from runners.local.checkpoints.download import needed_files
from tests.support import needs
from tests.support.api import number_of, sums, two_in_three
from tests.support.cli import COMMAND, BoardFolder
from tests.support.engines.slurm_scenario import STALLS_AT

NUMBERS = {"kind": "number", "file": "sums.jsonl"}


def need_namespaces():
    command = [needs.program("unshare"), "--net", "--pid", "--fork", "--mount-proc", "true"]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs root, to make a network namespace")


@pytest.mark.slow
def test_four_shards_one_killed_and_resubmitted_give_the_scores_of_one_run(tmp_path, api):
    for name in ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip"):
        needs.program(name)
    need_namespaces()
    board, model = BoardFolder(tmp_path / "Ann's $board 100%j"), "m 'x' $(y) *"
    api.models[model] = two_in_three
    board.write_rows("sums.jsonl", sums(24))
    board.configure(models={model: api.entry(concurrency=1)}, benchmarks={"sums": NUMBERS})
    board("run", "--limit", 4)
    paid_for = set(map(number_of, api.calls))
    assert STALLS_AT not in paid_for
    board("run", "--db", "whole.db")
    expected = board.score("--db", "whole.db")
    board("init", "--slurm")
    assert "already there" in board("init", "--slurm", status=2).stderr

    done = subprocess.run(
        [
            needs.REPOSITORY / "tests/support/engines/slurm_cluster.sh",
            *(sys.executable, "-m", "tests.support.engines.slurm_scenario", model, api.url),
        ],
        cwd=board.path,
        env=board.env
        | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{board.env['PATH']}",
            "PYTHONPATH": str(needs.REPOSITORY),
        },
        capture_output=True,
        text=True,
        timeout=600,
    )
    logs = [log.read_text() for log in board.path.glob("shards/*/*.log")]
    assert done.returncode == 0, "\n".join([done.stderr, *logs])
    seen = json.loads(done.stdout)
    assert f"Incomplete: {model} on sums" in seen["first report"]
    assert "Did not finish: shards 2." in seen["first report"]
    assert "runs the shards 2." in seen["resubmitted"]
    assert "All 4 shards are merged" in seen["last report"]
    # Only the request that was in flight is sent twice.
    unpaid = {*range(24)} - paid_for
    assert sorted(seen["asked at first"] + seen["asked again"]) == sorted([*unpaid, STALLS_AT])
    merged = board.score()
    for result in (merged, expected):
        del result["usage"]["median_seconds"], result["usage"]["tokens_per_second"]
    assert (merged, round(merged["score"])) == (expected, 67)


@pytest.mark.xdist_group("engines")
@pytest.mark.slow
def test_after_prepare_a_shard_runs_hub_weights_with_no_network(board):
    pytest.importorskip("transformers")
    need_namespaces()
    needs.hub()
    board.env["HF_HUB_CACHE"] = str(board.path.parent / "hub")
    board.write_rows("sums.jsonl", sums(2))
    model = {"runner": "transformers", "model": needs.SMALL_MODEL, "sampling": {"max_tokens": 2}}
    board.configure(models={"small": model}, benchmarks={"sums": NUMBERS})

    def offline(*arguments):
        command = ["unshare", "--net", *COMMAND, *arguments]
        return subprocess.run(
            command, cwd=board.path, env=board.env, capture_output=True, text=True
        )

    assert "small" not in board("prepare", "sums").stdout
    assert "small is ready" in board("prepare").stdout
    done = offline("run", "--shard", "0/2", "--db", "0.db")
    assert (done.returncode, "1 of 1 answers graded" in done.stdout) == (0, True), done.stderr
    (weights,) = board.path.parent.glob("hub/*/snapshots/*/*.safetensors")
    weights.resolve().unlink()
    weights.unlink()
    assert "small: the cache lacks weights" in offline("prepare").stderr


def test_weights_are_fetched_in_one_format():
    others = ["config.json", "tokenizer.model", "modeling.py", "additional_chat_templates/a.jinja"]
    copies = ["original/consolidated.pth", "onnx/config.json", "q4.gguf", "pytorch_model.bin"]
    assert needed_files(["model.safetensors", *copies, *others]) == [*others, "model.safetensors"]
    assert needed_files([*copies, *others]) == [*others, "pytorch_model.bin"]
