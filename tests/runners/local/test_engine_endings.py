"""Each way of running out of memory shows its own line of the log, and its own remedy.

The logs are made up, around the key phrases of the errors in vLLM 0.32, 0.36 and torch.
"""

import asyncio

import pytest

from runners.local.engine.process import EngineProcess
from runners.local.engine.remedies import TRANSFORMERS_LOADING, VLLM_ANSWERING, VLLM_STARTING

NOISE = "(EngineCore pid=9) INFO 01-31 12:00:00 [loader.py:1] Loading weights"
GAVE_UP = "RuntimeError: Engine core initialization failed. See root cause above. "
GAVE_UP += "Failed core proc(s): "


def logged(text, process="EngineCore", level="ERROR"):
    return f"({process} pid=9) {level} 01-31 12:00:00 [core.py:1] {text}"


def raised(text, process="EngineCore"):
    lines = ["Traceback (most recent call last):", '  File "a.py", line 1', "    f()", text]
    return [logged(line, process) for line in lines]


def no_room(gpu=0):
    return f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU {gpu} has"


def report(tmp_path, lines, remedies, ending="exit 1"):
    async def end():
        log = tmp_path / "log"
        log.write_text("\n".join([NOISE, *lines, ""]))
        engine = await EngineProcess.start(
            "engine", ["sh", "-c", ending], log=log, folder=tmp_path, variables={}
        )
        assert await engine.ends_within(60)
        return str(engine.failure("now", "No idea.", remedies)).splitlines()

    _, *shown, remedy = asyncio.run(end())
    return [line.strip() for line in shown], remedy


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [
        (no_room(), "over more GPUs with `engine.tensor_parallel_size`"),
        (
            "ValueError: To serve at least one request with the model's max seq len (131072), "
            "(16.0 GiB KV cache is needed, which is larger than the available KV cache memory "
            "(5.2 GiB).",
            "Lower `engine.max_model_len`",
        ),
        (
            "ValueError: No available memory for the cache blocks.",
            "no memory for the KV cache. Spread the model over more GPUs",
        ),
        (
            "ValueError: Free memory on device cuda:0 (3.1/79.2 GiB) on startup is less than "
            "desired GPU memory utilization (0.9, 71.3 GiB).",
            "Other processes hold the memory",
        ),
        (
            "ValueError: World size (4) is larger than the number of available GPUs (2) in this",
            "Give it more GPUs",
        ),
        ("KeyError: 'model_type'", "No idea."),
    ],
)
def test_vllm_fails_to_start(tmp_path, cause, remedy):
    lines = [*raised(cause), *raised(GAVE_UP + "{'EngineCore': 1}", "APIServer")]
    shown, said = report(tmp_path, lines, VLLM_STARTING)
    assert shown == [cause]
    assert remedy in said


def test_memory_that_runs_out_later_is_not_blamed_on_the_weights(tmp_path):
    warming = raised("RuntimeError: CUDA out of memory occurred when warming up sampler with 256")
    assert "A full batch" in report(tmp_path, raised(no_room()) + warming, VLLM_STARTING)[1]
    lines = raised(no_room()) + raised("EngineDeadError: See stack trace (above)", "APIServer")
    shown, remedy = report(tmp_path, lines, VLLM_ANSWERING)
    assert shown == [no_room()]
    assert "`engine.gpu_memory_utilization` to 0.85" in remedy


def test_the_other_workers_complaints_do_not_hide_the_cause(tmp_path):
    lines = raised(no_room(5), "Worker_TP5")
    for rank in range(7):
        lines += raised(
            f"torch.distributed.DistBackendError: NCCL error {rank}", f"Worker_TP{rank}"
        )
    shown, remedy = report(tmp_path, lines, VLLM_ANSWERING)
    assert (shown[0], len(shown)) == (no_room(5), 6)
    assert "A batch did not fit" in remedy


@pytest.mark.parametrize(("code", "remedy"), [(-9, "main memory"), (-11, "`nvidia-smi`")])
def test_a_tensor_parallel_worker_dies(tmp_path, code, remedy):
    death = (
        f"Worker proc VllmWorker-1 died unexpectedly (exit code: {code}), shutting down executor."
    )
    lines = [logged(death), *raised("RuntimeError: cancelled")]
    shown, said = report(tmp_path, lines, VLLM_ANSWERING)
    assert shown == [death, "RuntimeError: cancelled"]
    assert remedy in said


def test_the_kernel_kills_the_engine_or_its_core(tmp_path):
    for remedies in (VLLM_STARTING, VLLM_ANSWERING, TRANSFORMERS_LOADING):
        shown, remedy = report(tmp_path, [], remedies, "kill -9 $$")
        assert (shown, "main memory" in remedy) == (["Loading weights"], True)
    killed = GAVE_UP + "{'EngineCore': -9}"
    shown, remedy = report(tmp_path, raised(killed, "APIServer"), VLLM_STARTING)
    assert (shown, "main memory" in remedy) == ([killed], True)
    gone = "[shutdown] MPClient: engine core exited unexpectedly; starting cleanup"
    shown, remedy = report(tmp_path, [logged(gone, "APIServer", "WARNING")], VLLM_ANSWERING)
    assert (shown, "main memory" in remedy) == ([gone], True)


def test_a_model_too_large_for_transformers(tmp_path):
    shown, remedy = report(tmp_path, [no_room()], TRANSFORMERS_LOADING)
    assert (shown, "does not fit on the device" in remedy) == ([no_room()], True)
