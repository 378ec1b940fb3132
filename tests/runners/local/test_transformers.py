"""The transformers runner with SmolLM2-135M, and the batching inside its worker."""

import asyncio
import copy
import os
import re
import shutil
import signal
import sys
import time
from dataclasses import replace
from importlib.util import find_spec
from queue import SimpleQueue
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from runners import ModelUnusable
from runners.local.runner import explicit_sampling
from runners.local.transformers.runner import TransformersSettings
from runners.local.transformers.worker.batch_planner import LENGTH_SLACK, TOKEN_BUDGET, BatchPlanner
from tests.support.engines.checkpoints import (
    BOS_ID,
    CAPITAL,
    STORY,
    TEMPLATE,
    THINKING_TEMPLATE,
    check_local_runner,
    local_runner,
    question,
    quirky_checkpoint,
    random_adapter,
    small_model_folder,
    stub_checkpoint,
    tiny_checkpoint,
)
from tests.support.engines.stand_in_vllm import stand_in_vllm
from tests.support.needs import SMALL_MODEL
from tests.support.processes import children, descendants, survivors, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("error:`past_key_values` is deprecated"),
    pytest.mark.skipif(not find_spec("transformers"), reason="needs torch and transformers"),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("transformers")
    quirky_checkpoint(root / "model")
    (root / "chat.jinja").write_text(THINKING_TEMPLATE)
    return root


@pytest.fixture(scope="module")
def tiny(root):
    """SmolLM2's architecture and tokenizer, with few and random weights."""
    return tiny_checkpoint(root / "tiny", "llama")


@pytest.fixture(scope="module")
def model(tiny):
    import torch

    from runners.local.transformers.worker.model import ChatModel

    torch.set_num_threads(1)  # other tests run beside these
    # In float32 a reply does not depend on the batch around it.
    return ChatModel(str(tiny), chat_template=TEMPLATE, dtype="float32")


class Work:
    """The worker's loop in this process. `before_step(work, rows)` runs before each step."""

    def __init__(self, model, requests, *, batch_size=8, before_step=lambda *_: None):
        from runners.local.transformers.worker.main import BatchWorker

        self.inbox, self.steps, self.sent, self.sent_at = SimpleQueue(), [], {}, {}
        for call_id, request in enumerate(requests):
            self.ask(call_id, request)

        def hook(_, __, inputs):
            self.steps.append(len(inputs["input_ids"]))
            before_step(self, self.steps[-1])

        with model.network.register_forward_pre_hook(hook, with_kwargs=True):
            BatchWorker(model, batch_size, self.inbox, self._receive).drain()

    def ask(self, call_id, request):
        arguments = {"messages": request.messages, "sampling": explicit_sampling(request)}
        self.inbox.put({"id": call_id, "arguments": arguments})

    def text(self, call_id):
        return self.sent[call_id]["result"]["text"]

    def _receive(self, message):
        self.sent[message.get("id")] = message
        self.sent_at[message.get("id")] = len(self.steps)


def test_the_runner_answers_until_its_process_dies(root):
    runner = local_runner(
        "transformers", root, "model", chat_template="chat.jinja", max_model_len=64
    )

    async def use():
        before = set(descendants(os.getpid()))
        try:
            assert (await runner.start()).startswith("transformers 5.")
            _, worker = family = [pid for pid in descendants(os.getpid()) if pid not in before]
            await check_local_runner(runner, context=64)
            in_flight = asyncio.create_task(runner.ask(question(STORY, max_tokens=40)))
            await asyncio.sleep(0)
            os.kill(worker, signal.SIGKILL)
            for call in (in_flight, runner.ask(question(STORY))):
                with pytest.raises(ModelUnusable, match=r"(?s)was killed.*lower `batch_size`"):
                    await call
        finally:
            await runner.stop()
        assert survivors(family) == []

    asyncio.run(use())


def test_a_candidate_is_unloaded_before_its_judge_loads_once(board):
    random_adapter(board.path / "adapter", SMALL_MODEL, small_model_folder(), strength=0.02)
    capitals = {"France": "Paris", "Italy": "Rome"}
    rows = [{"question": f"What is the capital of {k}?", "answer": v} for k, v in capitals.items()]
    board.write_rows("capitals.jsonl", rows)
    stub_checkpoint(board.path / "stub")
    candidate = {"runner": "transformers", "model": "adapter", "dtype": "float32"}
    candidate["sampling"] = {"max_tokens": 12, "stop": [".", ":"]}
    grader = {"runner": "vllm", "model": "stub", "executable": stand_in_vllm(board.path)}
    board.configure(
        models={"candidate": candidate, "grader": grader | {"evaluate": False}},
        judge={"model": "grader"},
        benchmarks={"capitals": {"kind": "factual", "file": "capitals.jsonl"}},
    )
    run = board.start("run")
    seen = set()
    while run.poll() is None:
        engines = set(children(run.pid))
        assert len(engines) <= 1
        seen |= engines
        time.sleep(0.05)
    _, stderr = run.communicate()
    assert re.findall(r"Starting (\w+)", stderr) == ["candidate", "grader"]
    assert len(seen) == 2
    assert not re.search(r"Traceback|\wWarning|\[transformers\]|it/s", stderr)
    # Without its adapter, the model would know these.
    assert [bool(re.search("Paris|Rome|^$", a["reply"])) for a in board.answers()] == [False] * 2


def test_ctrl_c_while_loading_leaves_nothing(board):
    model = ["-m", stub_checkpoint(board.path / "stub")]  # importing torch takes long enough
    board.write_rows("sums.jsonl", [{"question": "1 + 1?", "answer": "2"}])
    board.configure(benchmarks={"sums": {"kind": "number", "file": "sums.jsonl"}})
    run = board.start("run", "--runner", "transformers", *model)
    wait_for(lambda: len(descendants(run.pid)) >= 2 or run.poll() is not None)
    family = descendants(run.pid)
    run.send_signal(signal.SIGINT)
    _, stderr = run.communicate(timeout=60)
    assert (run.returncode, survivors(family)) == (130, []), stderr
    assert "Traceback" not in stderr


def plain_generate(model, request):
    import torch

    prompt = model.prompt(request.messages)
    tokens = model.network.generate(
        torch.tensor([prompt], device=model.network.device),
        max_new_tokens=request.sampling["max_tokens"],
    )
    return model._tokenizer.decode(tokens[0, len(prompt) :], skip_special_tokens=True)


OPENING = (
    "You are a patient teacher. Please answer the following in short, plain and simple words. "
)
UNEQUAL = [
    question(OPENING + STORY, max_tokens=8),
    question(OPENING + "Hi", max_tokens=2),
    question(OPENING + "Name a colour" + " that grass has, or leaves have," * 4, max_tokens=3),
    question(OPENING + CAPITAL, max_tokens=5),
]


def test_a_batch_gives_the_replies_of_plain_generate(model):
    work = Work(model, UNEQUAL)
    assert [work.text(n) for n in range(4)] == [plain_generate(model, each) for each in UNEQUAL]
    # The opening is read once, each reply is sent at its own end, and its row is dropped.
    assert work.steps == [1, 4, 4, 3, 2, 2, 1, 1, 1]
    assert work.sent_at == {0: 9, 1: 3, 2: 4, 3: 6}


@pytest.mark.parametrize("sampling", [{}, {"temperature": 1, "seed": 3}])
@pytest.mark.parametrize("edits_cache", [True, False])
def test_a_stop_that_is_noticed_a_step_late_changes_no_reply(
    model, monkeypatch, sampling, edits_cache
):
    """As on MPS: transformers' own deferred check, with a stand-in for the device's events."""
    import torch
    from transformers.generation.utils import DeferredStopCheck

    def texts():
        def arrive(work, _):
            if len(work.steps) == 2:
                work.ask(4, question(CAPITAL, max_tokens=2))

        requests = [replace(each, sampling=each.sampling | sampling) for each in UNEQUAL]
        longer = replace(requests[2], sampling=requests[2].sampling | {"max_tokens": 14})
        work = Work(model, [*requests[:2], longer, requests[3]], before_step=arrive)
        return [work.text(n) for n in range(5)], len(work.steps)

    monkeypatch.setattr(model.generation, "edits_cache", edits_cache)
    expected, steps = texts()
    monkeypatch.setattr(DeferredStopCheck, "is_supported", staticmethod(lambda *_, **__: True))
    if model.is_on_cpu:
        monkeypatch.setattr(torch, "Event", lambda **_: Mock())
    deferred, more_steps = texts()
    assert deferred == expected
    assert more_steps > steps


PIXTRAL = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
PIXTRAL |= {"num_attention_heads": 1}
VISION = {"hidden_size": 8, "intermediate_size": 8, "depth": 1, "num_heads": 1}
VISION |= {"out_hidden_size": 16}
THREE_AXES = {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}}


@pytest.mark.parametrize(
    ("kind", "shape", "edits_cache"),
    [
        ("gpt2", {"n_positions": 67}, True),  # just enough for the longest row
        ("qwen3", {"head_dim": 8}, True),
        ("mistral", {"sliding_window": 8}, False),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
        ("mistral3", {"vision": PIXTRAL, "head_dim": 8}, False),
        ("qwen3_vl", {"vision": VISION, "head_dim": 8, **THREE_AXES}, False),
        ("glm4v", {"vision": VISION, **THREE_AXES}, False),
    ],
)
def test_other_architectures_give_the_replies_of_plain_generate(tmp_path, kind, shape, edits_cache):
    from runners.local.transformers.worker.model import ChatModel

    folder = tiny_checkpoint(tmp_path / "model", kind, **shape)
    model = ChatModel(str(folder), chat_template=TEMPLATE)
    work = Work(model, UNEQUAL)
    assert [work.text(n) for n in range(4)] == [plain_generate(model, each) for each in UNEQUAL]
    assert work.steps[:4] == ([1, 4, 4, 3] if edits_cache else [4, 4, 4, 4])


def test_a_later_turn_joins_the_running_batch(model):
    def arrive(work, _):
        if len(work.steps) == 2:
            work.ask("later", question(CAPITAL, max_tokens=2))

    work = Work(model, [question(STORY, max_tokens=14)], before_step=arrive)
    assert work.sent_at["later"] < work.sent_at[0] == 14


def test_a_cancelled_request_costs_no_further_step(model):
    def cancel(work, _):
        work.inbox.put({"id": 0, "cancel": True})

    work = Work(model, [question(STORY)], before_step=cancel)
    assert (work.steps, work.sent) == ([1], {})


def test_running_out_of_memory_halves_the_batch_and_fails_only_what_never_fits(model):
    import torch

    def allocate(work, rows):
        if rows > 2 or len(work.sent) == 5:
            torch.empty(2**60, dtype=torch.uint8, device=model.network.device)

    requests = [question(CAPITAL, max_tokens=1)] * 4 + [question("a " * 300)]
    work = Work(model, requests, before_step=allocate)
    assert work.steps == [4, 2, 2, 1]
    assert [work.text(call_id) for call_id in range(4)] == [plain_generate(model, requests[0])] * 4
    assert "halving" in work.sent[None]["warning"]
    assert "out of memory" in work.sent[4]["failed"]


@pytest.mark.parametrize(
    ("sampling", "possible"),
    [
        ({}, {0}),
        ({"presence_penalty": 1.5}, {1}),
        ({"presence_penalty": 0.6}, {0}),
        ({"frequency_penalty": 0.6}, {1}),
        ({"repetition_penalty": 4.0}, {2}),
        ({"temperature": 2}, {0, 1, 2, 3}),
        ({"temperature": 0.05}, {0}),
        ({"temperature": 1, "top_k": 3}, {0, 1, 2}),
        ({"temperature": 1, "top_p": 0.8}, {0, 1}),
        ({"temperature": 1, "min_p": 0.1}, {0, 1, 2}),
    ],
)
def test_each_sampling_setting_is_honoured(sampling, possible):
    import torch

    from runners.local.transformers.worker.reply import GrowingReply

    def next_token(seed):
        settings = explicit_sampling(question("?", seed=seed, **sampling))
        reply = GrowingReply(0, [1], settings, context=99, end_tokens=set(), decode=str)
        reply.append(0)
        reply.append(0)
        scores = torch.tensor([3.0, 2.0, 1.0, 0.0])
        reply.steer(scores)
        return int(scores.argmax())

    assert set(map(next_token, range(100))) == possible


@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
def test_a_prompt_has_exactly_one_bos(model, monkeypatch, start):
    monkeypatch.setattr(model, "_template", start + TEMPLATE)
    tokens = model.prompt(question(CAPITAL).messages)
    assert (tokens[0], tokens.count(BOS_ID)) == (BOS_ID, 1)


def test_a_conversation_that_the_template_rejects_fails_alone(model, monkeypatch):
    picky = "{{ raise_exception('no stories') if 'story' in messages[0].content else '' }}"
    monkeypatch.setattr(model, "_template", picky + TEMPLATE)
    work = Work(model, [question(STORY), question(CAPITAL + "\ud800", max_tokens=1)])
    assert "no stories" in work.sent[0]["failed"]
    assert work.sent[1]["result"]["completion_tokens"] == 1


def test_template_arguments_reach_the_template(model, tiny):
    from runners.local.transformers.worker.model import ChatModel

    template = TEMPLATE + "{{ '' if enable_thinking is not false else 'Briefly:' }}"
    arguments = {"enable_thinking": False}
    brief = ChatModel(str(tiny), chat_template=template, chat_template_args=arguments)
    usual, tokens = (each.prompt(question(CAPITAL).messages) for each in (model, brief))
    assert brief._tokenizer.decode(tokens[len(usual) :]) == "Briefly:"


def test_the_template_of_a_processor_is_used_if_the_tokenizer_has_none(tiny):
    from runners.local.transformers.worker.model import ChatModel

    model = ChatModel(str(tiny), processor_template="Q: {{ messages[0].content }}")
    assert model._decode(model.prompt(question(CAPITAL).messages)) == f"Q: {CAPITAL}"


def test_an_adapter_gives_the_replies_of_its_merged_weights(model, tiny, tmp_path):
    import torch
    from safetensors.torch import load_file, save_file

    from runners.local.transformers.worker.model import ChatModel

    adapter = random_adapter(tmp_path / "adapter", tiny, tiny)
    lora = load_file(adapter / "adapter_model.safetensors", str(model.network.device))
    merged = copy.copy(model)
    merged.network = copy.deepcopy(model.network)
    for number, layer in enumerate(merged.network.model.layers):
        name = f"base_model.model.model.layers.{number}.self_attn.v_proj.lora_%s.weight"
        with torch.no_grad():
            layer.self_attn.v_proj.weight += lora[name % "B"] @ lora[name % "A"]
    work = Work(ChatModel(str(tiny), adapter=str(adapter), chat_template=TEMPLATE), UNEQUAL)
    assert [work.text(n) for n in range(4)] == [plain_generate(merged, each) for each in UNEQUAL]
    assert work.text(0) != plain_generate(model, UNEQUAL[0])

    save_file({f"other.{k}": v for k, v in lora.items()}, adapter / "other.safetensors")
    (adapter / "other.safetensors").replace(adapter / "adapter_model.safetensors")
    with pytest.raises(ModelUnusable, match="does not fit its base"):
        ChatModel(str(tiny), adapter=str(adapter), chat_template=TEMPLATE)


def test_what_cannot_be_loaded_is_refused(root, tiny, tmp_path):
    from runners.local.transformers.worker.model import ChatModel

    with pytest.raises(ModelUnusable, match=r"no device cuda:99\. Set `device` to one of"):
        ChatModel(str(root / "model"), device="cuda:99")
    with pytest.raises(ModelUnusable, match="the chat template failed"):
        ChatModel(str(root / "model"), chat_template="{% for %}")
    config = shutil.copytree(tiny, tmp_path / "model") / "config.json"
    config.write_text(config.read_text().replace('hidden_layers": 2', 'hidden_layers": 3'))
    with pytest.raises(ModelUnusable, match="lacks 9 of the model's weights"):
        ChatModel(str(config.parent), chat_template=TEMPLATE)


@pytest.mark.parametrize(
    ("is_native", "stored", "chosen"),
    [(True, "bfloat16", "bfloat16"), (False, "bfloat16", "float32"), (True, "float16", "float32")],
)
def test_a_cpu_never_emulates_the_default_dtype(monkeypatch, is_native, stored, chosen):
    import torch

    from runners.local.transformers.worker.model import _fast_dtype

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_native)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    assert _fast_dtype(torch.device("cpu"), getattr(torch, stored)) == getattr(torch, chosen)


@given(st.lists(st.integers(1, 100_000) | st.integers(1, 200), min_size=1), st.integers(1, 8))
def test_a_batch_holds_the_oldest_row_and_others_of_similar_length(lengths, batch_size):
    planner = BatchPlanner(batch_size, on_cpu=True)
    batch = [len(row) for row in planner.begin([range(length) for length in lengths])]
    assert batch[0] == lengths[0]
    assert len(batch) <= batch_size
    assert max(batch) <= 2 * min(batch) + LENGTH_SLACK
    assert len(batch) == 1 or len(batch) * max(batch) <= TOKEN_BUDGET


def test_long_replies_that_run_out_of_memory_do_not_shrink_later_batches():
    planner = BatchPlanner(64, on_cpu=False)
    for _ in range(5):
        planner.halve([range(8000)] * 32)
    assert len(planner.begin([range(1000)] * 99)) == 64


def test_only_settings_that_change_replies_are_in_the_identity(tmp_path):
    stub_checkpoint(tmp_path / "model")

    def identity(**settings):
        return local_runner("transformers", tmp_path, "model", **settings).identity()

    assert identity(device="cpu", batch_size=2, concurrency=3) == identity()
    deciding = {"dtype": "float16", "max_model_len": 99, "trust_remote_code": True}
    assert identity(**deciding) == identity() | deciding
    with pytest.raises(ValidationError, match="must be cpu, mps, cuda"):
        TransformersSettings(device="gpu")


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModelUnusable, match=r"needs torch\. Run `pip install torch transformers a"):
        local_runner("transformers", tmp_path, "model").check_setup()
