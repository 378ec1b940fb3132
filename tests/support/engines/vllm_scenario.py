"""Checks from inside a run of two real vLLM engines, which take too long to start once more."""

import asyncio
import os
import re
import signal
import sys
from pathlib import Path

import aiohttp
import pytest

from runners import ModelUnusable
from runners.local.vllm.runner import VllmRunner
from tests.support.engines.checkpoints import (
    STORY,
    check_local_runner,
    local_runner,
    question,
    to_score,
)
from tests.support.processes import children, descendants, survivors

CONTEXT = 160
QUIRKY = "quirky"


def watch():
    """The engines wait for each other, and the quirky checkpoint's is examined before it stops."""
    make, start, stop = VllmRunner.__init__, VllmRunner.start, VllmRunner.stop
    both_up, unexamined = asyncio.Barrier(2), []

    def made(runner, model, settings, workspace):
        # --set would give the template to both, and the other must use its own.
        if model.endswith(QUIRKY):
            settings = settings.model_copy(update={"chat_template": f"{model}.jinja"})
        make(runner, model, settings, workspace)

    async def started(runner):
        try:
            version = await start(runner)
        except ModelUnusable:
            await both_up.abort()
            raise
        assert version.startswith("vllm 0.")
        if runner.model.endswith(QUIRKY):
            unexamined.append(runner)
        if await both_up.wait() == 0:
            devices = sorted(_devices(guard) for guard in children(os.getpid()) if _core_of(guard))
            print(f"Both engines are up, on the devices {devices}.", file=sys.stderr)
        return version

    async def stopped(runner):
        if runner not in unexamined:
            await stop(runner)
            return
        unexamined.clear()
        guard = runner._process._guard.pid
        family = {guard, *descendants(guard)}
        try:
            await _examine(runner, _core_of(guard))
        finally:
            await stop(runner)
        assert survivors(family) == []
        print("The runner answered until its engine died.", file=sys.stderr)

    VllmRunner.__init__, VllmRunner.start, VllmRunner.stop = made, started, stopped


async def _examine(runner, core):
    await check_local_runner(runner, CONTEXT)
    await _check_echo(runner)
    await _check_key(runner._client._control._base_url)
    with pytest.raises(ModelUnusable, match=r"presence_penalty.*`sampling`"):
        await runner.ask(question(STORY, presence_penalty=3))
    in_flight = asyncio.create_task(runner.ask(question(STORY, max_tokens=40)))
    await asyncio.sleep(0.1)
    os.kill(core, signal.SIGKILL)
    with pytest.raises(ModelUnusable, match=r"(?s)while answering.*The whole log is"):
        await in_flight


async def _check_echo(runner):
    """The runner for APIs gets the same log-probabilities from vLLM's own route."""
    session, request = runner._client._control, to_score("答案：", " 巴黎", " the capital, Paris")
    os.environ["ENGINE_KEY"] = session.headers["Authorization"].removeprefix("Bearer ")
    address = f"{session._base_url}".rstrip("/") + "/v1"
    remote = local_runner(
        "openai", Path(), runner.checkpoint.name, base_url=address, api_key_env="ENGINE_KEY"
    )
    try:
        echoed = await remote.score_continuations(request)
    finally:
        await remote.stop()
    own = await runner.score_continuations(request)
    assert echoed.logprobs == pytest.approx(own.logprobs, abs=1e-3)


async def _check_key(address):
    body = {"prompt": "Hello", "max_tokens": 1}
    async with aiohttp.ClientSession(address) as without_key:
        for route in ("/v1/completions", "/invocations", "/tokenize", "/evalsite/score"):
            async with without_key.post(route, json=body) as response:
                assert response.status == 401, route


def _core_of(guard):
    (core,) = (p for p in descendants(guard) if b"EngineCor" in _about(p, "cmdline"))
    return core


def _devices(guard):
    variables = _about(guard, "environ").decode()
    return re.search(r"(?:^|\0)CUDA_VISIBLE_DEVICES=([^\0]*)", variables)[1]


def _about(pid, what):
    return Path(f"/proc/{pid}/{what}").read_bytes()
