"""Which engine gets which GPUs, and when. test_vllm.py runs two real engines side by side."""

import asyncio
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalsite
from evalsite.evaluate import loop
from evalsite.evaluate.plan import planning
from evalsite.evaluate.run.schedule import run_jobs
from runners import Reply, Runner
from runners.local.devices import variables_for
from tests.support.api import sums
from tests.support.cli import BoardFolder
from tests.support.engines.checkpoints import stub_checkpoint
from tests.support.needs import shared

FACTS = {"kind": "factual", "file": "facts.jsonl"}


@pytest.fixture
def dry_run(board):
    board.write_rows("facts.jsonl", sums(4))
    board.env["CUDA_VISIBLE_DEVICES"] = "0,1,2,3,4,5,6,7"
    stub_checkpoint(board.path / "weights")

    def run(*flags, status=0, **models):
        board.configure(
            models={id: {"runner": "vllm", "model": "weights"} | k for id, k in models.items()},
            benchmarks={"facts": FACTS | ({"judge": "grader"} if "grader" in models else {})},
        )
        done = board("run", "--dry-run", *flags, status=status)
        if status:
            return done.stderr
        return [re.split(r"\s{2,}", x) for x in done.stdout.split("Starts\n")[1].splitlines()]

    return run


def parallel(**sizes):
    return {"engine": {f"{way}_parallel_size": size for way, size in sizes.items()}}


def test_as_many_engines_start_as_fit_beside_a_pinned_judge(dry_run):
    assert dry_run(
        *("--gpus", "0-7"),
        small={},
        large=parallel(tensor=2, pipeline=2),
        twins=parallel(data=2),
        other={"runner": "transformers"},
        grader={"evaluate": False, "gpus": "7"},
    ) == [
        ["large", "0,1,2,3", "at once"],
        ["twins", "4,5", "at once"],
        ["small", "6", "at once"],
        ["grader", "7", "with the first answer"],
        ["other", "any 1", "in its turn"],
    ]


def test_without_a_pool_unpinned_engines_take_turns(dry_run):
    assert dry_run(a={}, b={}, grader={"evaluate": False}) == [
        ["a", "any 1", "at once"],
        ["b", "any 1", "in its turn"],
        ["grader", "any 1", "after the candidates"],
    ]
    assert dry_run(a={}, b={}, grader={"evaluate": False, "gpus": [0]})[:2] == [
        ["a", "1", "at once"],
        ["grader", "0", "with the first answer"],
    ]


@pytest.mark.parametrize(
    ("gpus", "keys", "said"),
    [
        ("0-8", {}, "names GPU 8, but only 8 GPUs can be used here"),
        ("3-1", {}, 'such as "0-7" or "0,2"'),
        ("0-3,2", {}, "each GPU once"),
        ("0,1", parallel(tensor=4), "a needs 4 GPUs, and --gpus names 2"),
        ("all", {"gpus": "0-1"}, "`gpus` names 2 GPUs, but its engine uses 1"),
        ("all", {"gpus": "cuda:0"}, "must name GPUs by number"),
        ("all", {"gpus": 9}, "a: `gpus` names GPU 9"),
    ],
)
def test_what_cannot_be_placed_is_refused_with_the_remedy(dry_run, gpus, keys, said):
    assert said in dry_run("--gpus", gpus, status=2, a=keys)


def test_a_player_and_its_host_get_gpus_of_their_own_if_there_are_enough(dry_run, board):
    board.env |= {"EVALSITE_DATA": str(shared("data")), "VLLM_TARGET_DEVICE": ""}
    models = {"a": {}, "b": {}, "c": {}, "grader": {"evaluate": False}}
    puzzles = ["-b", "agentbench-puzzles", "--judge", "grader"]
    assert dry_run(*puzzles, "--gpus", "0-2", **models) == [
        ["a", "0", "at once"],
        ["grader", "1", "at once"],
        ["b", "2", "at once"],
        ["c", "any 1", "in its turn"],
    ]
    assert "would not fit" in dry_run(*puzzles, "--gpus", "0", status=2, **models)


def test_numbers_count_within_the_gpus_that_a_scheduler_gave(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-a1, 5,6")
    assert variables_for([0, 2]) == {"CUDA_VISIBLE_DEVICES": "GPU-a1,6"}
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert variables_for([0, 2])["CUDA_VISIBLE_DEVICES"] == "0,2"


class Machine:
    """Watches engines that only take up room."""

    def __init__(self):
        self.loaded, self.starts, self.faults = {}, Counter(), []

    def runner(self, model, _config):
        machine, keys = self, model.keys

        class Engine(Runner):
            local = True

            def gpus_needed(self):
                return keys["engine"]["tensor_parallel_size"]

            def pinned_gpus(self):
                return tuple(keys.get("gpus", ()))

            async def start(self):
                gpus = set(range(4) if self.gpus is None else self.gpus)
                machine.faults += [
                    (model.id, id) for id, its in machine.loaded.items() if its & gpus
                ]
                if len(gpus) < self.gpus_needed() or not gpus >= set(self.pinned_gpus()):
                    machine.faults.append((model.id, gpus))
                machine.loaded[model.id] = gpus
                machine.starts[model.id] += 1

            async def ask(self, request):
                for _ in range(keys["take"] ** 3):
                    await asyncio.sleep(0)
                return Reply("CORRECT" if len(request.messages[0]["content"]) > 500 else model.id)

            async def stop(self):
                await asyncio.sleep(0)
                machine.loaded.pop(model.id, None)

        return Engine(model.name, model.runner_settings, None)


@st.composite
def entries(draw):
    size = draw(st.sampled_from([1, 1, 2, 3, 4]))
    keys = {"runner": "vllm", "take": draw(st.integers(1, 5)), **parallel(tensor=size)}
    if draw(st.integers(0, 3)) == 0:
        keys["gpus"] = draw(st.permutations(range(4)))[:size]
    return keys | {"evaluate": draw(st.integers(0, 3)) > 0}


@settings(max_examples=20)
@given(
    st.lists(entries(), min_size=2, max_size=5),
    st.sampled_from([None, "0-3", [3, 2, 1, 0]]),
    st.data(),
)
@pytest.mark.slow
def test_no_gpu_is_used_twice_and_every_run_ends(keys, pool, data):
    models = {f"m{n}": entry for n, entry in enumerate(keys)}
    models["m0"]["evaluate"] = True
    judges = data.draw(st.lists(st.sampled_from(sorted(models)), min_size=2, max_size=2))
    machine = Machine()
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "make_runner", machine.runner)
        patch.setattr(loop, "run_jobs", lambda *given: asyncio.wait_for(run_jobs(*given), 60))
        patch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
        board = BoardFolder(Path(folder, "board"))
        board.write_rows("facts.jsonl", sums(2))
        benchmarks = {f"facts{n}": FACTS | {"judge": judge} for n, judge in enumerate(judges)}
        board.configure(models=models, benchmarks=benchmarks)
        assert evalsite.run(gpus=pool, directory=board.path).complete
    assert (machine.faults, machine.loaded) == ([], {})
    for id, starts in machine.starts.items():
        assert starts <= models[id]["evaluate"] + (id in judges)
