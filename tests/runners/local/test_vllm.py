"""The vllm runner. Two of these tests start real vLLM."""

import json
import subprocess
import sysconfig

import pytest
from pydantic import ValidationError

from runners import ModelUnusable
from runners.http.api_errors import Cause, classify
from runners.local.vllm.flags import engine_flags
from runners.local.vllm.runner import VllmSettings
from tests.support.engines.checkpoints import (
    local_runner,
    quirky_checkpoint,
    small_model_folder,
    stub_checkpoint,
)
from tests.support.engines.vllm import SMALL_ENGINE, require_vllm
from tests.support.engines.vllm_scenario import CONTEXT, QUIRKY, watch
from tests.support.engines.weather import TOOLS_TEMPLATE, check_calls, weather_benchmark
from tests.support.forking.forked import run_forked
from tests.support.needs import SMALL_MODEL, program, shared

starts_vllm = pytest.mark.xdist_group("engines")


def simpleqa_run(board, **engine):
    require_vllm()
    small_model_folder()
    board.env["EVALSITE_DATA"] = str(shared("data"))
    settings = [f"--set=engine.{k}={json.dumps(v)}" for k, v in (SMALL_ENGINE | engine).items()]
    sample = ["-b", "simpleqa", "--limit", 8, "--max-tokens", 10]
    return ["run", "-m", SMALL_MODEL, "--runner", "vllm", *sample, *settings]


@starts_vllm
@pytest.mark.slow
def test_two_engines_side_by_side_from_an_empty_folder_to_a_published_site(board, tmp_path):
    git, remote = program("git"), tmp_path / "remote.git"
    run = simpleqa_run(board, max_model_len=CONTEXT)
    run += ["-m", quirky_checkpoint(tmp_path / QUIRKY), "--gpus", "1-2"]
    (tmp_path / QUIRKY).with_suffix(".jinja").write_text(TOOLS_TEMPLATE)
    board.configure(benchmarks={"simpleqa": {}, "weather": weather_benchmark(board)})
    board.env["CUDA_VISIBLE_DEVICES"] = "4,5,6"

    def watched_run(*more):
        command = [*map(str, run), *more]
        status, stdout, stderr = run_forked(command, board.path, board.env, 600, watch)
        assert status == 0, stdout + stderr
        return stderr

    # The other model's own template ignores tools.
    stderr = watched_run("-b", "weather")
    assert "its chat template does not show it tools" in " ".join(stderr.split())
    assert "turn that on in its server" not in " ".join(stderr.split())
    assert f"Starting {SMALL_MODEL} on GPU 1" in stderr
    assert "Both engines are up, on the devices ['5', '6']." in stderr
    assert "The runner answered until its engine died." in stderr
    scores = board.scores("-b", "simpleqa")
    assert [(s["complete"], s["counts"]["graded"]) for s in scores] == [(True, 8)] * 2
    assert len({answer["reply"] for answer in board.answers()}) > 4

    assert "Starting" not in watched_run()
    assert len(list(tmp_path.glob("cache/logs/*.log"))) == 2

    subprocess.run([git, "init", "-q", "--bare", remote], check=True)
    board("build")
    check_calls(board, next(s["model"] for s in scores if QUIRKY in s["model"]))
    board("publish", "--remote", remote)
    search = [git, "-C", remote, "grep", "-l", "SmolLM2-135M", "gh-pages", "--", "*.html"]
    assert "index.html" in subprocess.check_output(search, text=True)


@starts_vllm
@pytest.mark.slow
def test_an_engine_that_cannot_start_is_reported_with_its_own_words(board):
    stderr = " ".join(board(*simpleqa_run(board, max_model_len=10**6), status=1).stderr.split())
    assert "vLLM ended with status 1 while starting" in stderr
    assert "max_model_len (1000000) is greater than" in stderr
    assert "The whole log is" in stderr


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("max_tokens must be at least 1, got 0. (parameter=max_tokens)", Cause.TOO_LONG),
        ("temperature must be in [0, 2], got 3.0.", Cause.BAD_SETTING),
    ],
)
def test_refusals_of_vllm_are_told_apart(said, cause):
    assert classify(400, json.dumps({"error": {"message": said}})).cause is cause


def test_engine_settings_become_flags():
    engine = {
        "tensor-parallel-size": 2,
        "enforce_eager": True,
        "enable_prefix_caching": False,
        "dtype": "half",
        "cudagraph_capture_sizes": [1, 8],
        "hf_overrides": {"rope_theta": 1e6},
    }
    assert engine_flags(VllmSettings(engine=engine).engine) == [
        *("--tensor-parallel-size", "2", "--enforce-eager", "--no-enable-prefix-caching"),
        *("--dtype", "half", "--cudagraph-capture-sizes", "1", "8"),
        *("--hf-overrides", '{"rope_theta": 1000000.0}'),
    ]


@pytest.mark.parametrize(
    ("key", "remedy"),
    [
        ("host", 'runner = "openai"'),
        ("hf-token", "HF_TOKEN"),
        ("revision", "the model's `revision`"),
        ("generation_config", "`sampling`"),
        ("a=b", "not the name of a flag"),
    ],
)
def test_flags_that_the_runner_owns_are_refused(key, remedy):
    with pytest.raises(ValidationError, match=remedy):
        VllmSettings(engine={key: "x"})


def test_more_requests_are_in_flight_than_the_engine_runs():
    assert VllmSettings().concurrency > 1024
    assert VllmSettings(engine={"max_num_seqs": 32, "data-parallel-size": 4}).concurrency == 160
    assert VllmSettings(concurrency=3).concurrency == 3


@pytest.fixture
def runner(tmp_path):
    stub_checkpoint(tmp_path / "model")
    return lambda **settings: local_runner("vllm", tmp_path, "model", **settings)


def test_only_settings_that_change_replies_are_in_the_identity(runner):
    serving = {"tensor_parallel_size": 8, "gpu_memory_utilization": 0.5, "enforce_eager": True}
    plain = runner().identity()
    assert plain.keys() == {"fingerprint"}
    assert runner(engine=serving, executable="/opt/vllm", concurrency=2).identity() == plain
    deciding = {"dtype": "half", "quantization": "fp8", "max_model_len": 99, "future_flag": [1]}
    assert runner(engine=serving | deciding).identity() == plain | {"engine": deciding}


def test_an_engine_takes_the_whole_gpu_unless_it_is_given_a_share(runner, monkeypatch):
    monkeypatch.delenv("VLLM_TARGET_DEVICE", raising=False)
    engines = [{}, {"gpu_memory_utilization": 0.4}, {"device-memory-utilization": 0.3}]
    assert [runner(engine=each).accelerator_share() for each in engines] == [1, 0.4, 0.3]


def test_the_identity_holds_no_path_and_nothing_holds_a_secret(runner, tmp_path):
    draft = stub_checkpoint(tmp_path / "private-draft")
    engine = {
        "tokenizer": "private-draft",
        "speculative_config": {"model": str(draft), "num_speculative_tokens": 3},
        "allowed_local_media_path": "/home/private-user/gone",
        "model_loader_extra_config": {"s3_secret_access_key": "canary", "at": "s3://u:canary@h"},
    }
    before = runner(engine=engine).identity()
    assert before["engine"]["speculative_config"]["num_speculative_tokens"] == 3
    assert "private" not in json.dumps(before)
    assert "canary" not in json.dumps([before, runner(engine=engine).recorded_settings()])
    (draft / "config.json").write_text("[]")
    assert runner(engine=engine).identity() != before


def test_a_missing_program_gives_the_remedy(runner, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    monkeypatch.setenv("EVALSITE_VLLM", "/gone/vllm")
    with pytest.raises(ModelUnusable, match="`executable` names bin/vllm, which is not a program"):
        runner(executable="bin/vllm").check_setup()
    with pytest.raises(ModelUnusable, match="EVALSITE_VLLM names /gone/vllm"):
        runner().check_setup()
    monkeypatch.delenv("EVALSITE_VLLM")
    with pytest.raises(ModelUnusable, match=r'pip install vllm.*pip install "\.\[vllm\]"'):
        runner().check_setup()
