"""The transformers runner, which runs a checkpoint in a worker process.

Only ending a process frees all of a GPU's memory, or interrupts a load or a long step.
"""

import asyncio
import json
import logging
import os
import re
import sys
import time
from importlib.util import find_spec
from itertools import count
from typing import Any, Literal

from pydantic import PositiveInt, field_validator, model_validator

from runners.continuations import texts_to_tokenize
from runners.conversation import Reply, Request, Sampling
from runners.errors import ModelUnusable, RequestFailed, Unsupported
from runners.local.engine.process import EngineProcess
from runners.local.engine.remedies import TRANSFORMERS_ANSWERING, TRANSFORMERS_LOADING
from runners.local.runner import LocalRunner, LocalSettings, install_hint
from runners.local.tools.template import for_template

log = logging.getLogger(__name__)

DEFAULT_BATCH_SIZE = 64
PACKAGES = ("torch", "transformers", "accelerate")
# Requests to choose from, so that a batch finds prompts of similar length.
BATCHES_WAITING = 4
EXIT_WAIT_SECONDS = 10.0


class TransformersSettings(LocalSettings):
    """The keys of a model's entry for the transformers runner."""

    device: str | None = None
    """The one device that holds the model: `cuda`, `cuda:1`, `mps` or `cpu`. Default: the first of
    CUDA, MPS and CPU that exists."""
    dtype: Literal["bfloat16", "float16", "float32"] | None = None
    """The weights' type. Default: the checkpoint's; `float32` where the device would emulate
    that."""
    batch_size: PositiveInt = DEFAULT_BATCH_SIZE
    """The most replies generated at once. Running out of memory halves the batch."""
    max_model_len: PositiveInt | None = None
    """The context window in tokens, prompt and reply together. Default: the checkpoint's."""
    trust_remote_code: bool = False
    """Run the Python code that comes with the checkpoint."""

    @field_validator("device")
    @classmethod
    def _is_device(cls, device: str | None) -> str | None:
        if device is not None and not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
            raise ValueError("must be cpu, mps, cuda, or one GPU such as cuda:1")
        return device

    @model_validator(mode="before")
    @classmethod
    def _fill_the_batches(cls, given: Any) -> Any:
        size = given.get("batch_size")
        if not isinstance(size, int) or size < 1:
            size = DEFAULT_BATCH_SIZE
        return {"concurrency": BATCHES_WAITING * size, **given}


class TransformersRunner(LocalRunner[TransformersSettings]):
    """Asks a checkpoint through the transformers library."""

    Settings = TransformersSettings
    engine_name = "transformers"
    _worker: "_Worker | None" = None

    def identity(self) -> dict[str, Any]:
        # A checkpoint's own code may compute something else than the library's.
        keys = {"dtype", "max_model_len", "trust_remote_code"}
        return super().identity() | self.settings.model_dump(include=keys, exclude_defaults=True)

    def accelerator_share(self) -> float:
        # It takes what it needs, which is unknown but more than vLLM leaves by default.
        return 0 if self.settings.device == "cpu" else 0.2

    def check_installed(self) -> None:
        super().check_installed()
        if missing := [name for name in PACKAGES if not find_spec(name)]:
            hint = install_hint("transformers", " ".join(PACKAGES))
            raise ModelUnusable(f"this runner needs {' and '.join(missing)}. {hint}")

    def check_setup(self) -> None:
        super().check_setup()
        if self.adapted and not find_spec("peft"):
            raise ModelUnusable(f"an adapter needs peft. {install_hint('transformers', 'peft')}")

    async def _chat(self, request: Request, sampling: Sampling) -> Reply:
        assert self._worker, "start comes first"
        started = time.perf_counter()
        arguments: dict[str, Any] = {"messages": request.messages, "sampling": sampling}
        if request.uses_tools:
            arguments["tools"] = for_template(request.tools)
        answer = await self._worker.call(arguments)
        latency = time.perf_counter() - started
        return Reply(**answer | {"latency": latency, "served_model": self.checkpoint.name})

    async def score_continuations(self, request: Request) -> Reply:
        assert self._worker, "start comes first"
        started = time.perf_counter()
        scored = await self._worker.call({"texts_to_score": texts_to_tokenize(request)})
        latency, name = time.perf_counter() - started, self.checkpoint.name
        return Reply("", **scored, completion_tokens=0, latency=latency, served_model=name)

    async def stop(self) -> None:
        await super().stop()
        if self._worker:
            await self._worker.listener

    async def _load(self) -> str:
        if self.gpus and (self.settings.device or "").startswith("cuda:"):
            raise ModelUnusable(
                "`device` chooses a GPU, and so does --gpus or `gpus`. Remove `device`, and pin "
                "the model with `gpus` instead."
            )
        command = [sys.executable, "-P", "-m", "runners.local.transformers.worker.main"]
        variables = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            # Threads that spin while they wait slow each other tenfold on a busy machine.
            "GOMP_SPINCOUNT": os.environ.get("GOMP_SPINCOUNT", "2000"),
        }
        self._worker = _Worker(await self._launch(command, variables, piped=True))
        source, revision = self.checkpoint.source()
        options = self.settings.model_dump(
            exclude={"concurrency", "gpus", "base_model", "base_revision"}
        )
        options |= {"source": source, "revision": revision, "chat_template": self.chat_template}
        if not self.chat_template:
            # Older models that read images keep theirs here, where no tokenizer looks.
            options["processor_template"] = await asyncio.to_thread(
                self.checkpoint.stated, "chat_template.json", "chat_template"
            )
        if adapted := self.adapted:
            options["adapter"] = str(adapted.folder)
            options["tokenizer"] = str(adapted.folder) if adapted.brings_tokenizer() else None
        return str(await self._worker.call(options))


class _Worker:
    """The connection to the worker process. `worker.main` describes the messages."""

    def __init__(self, process: EngineProcess) -> None:
        self._process = process
        self._ids = count()
        self._calls: dict[int, asyncio.Future[dict[str, Any] | None]] = {}
        self.listener = asyncio.create_task(self._listen())

    async def call(self, arguments: dict[str, Any]) -> Any:
        call_id = next(self._ids)
        response = None if self.listener.done() else await self._exchange(call_id, arguments)
        if response is None and call_id == 0:
            raise self._process.failure(
                "while loading", "Correct the model's settings or files.", TRANSFORMERS_LOADING
            )
        if response is None:
            raise self._process.failure(
                "while answering", "Run again to resume.", TRANSFORMERS_ANSWERING
            )
        if "unusable" in response:
            raise ModelUnusable(response["unusable"])
        if "unsupported" in response:
            raise Unsupported(response["unsupported"])
        if "failed" in response:
            raise RequestFailed(response["failed"])
        return response["result"]

    async def _exchange(self, call_id: int, arguments: dict[str, Any]) -> dict[str, Any] | None:
        self._calls[call_id] = asyncio.get_running_loop().create_future()
        self._send({"id": call_id, "arguments": arguments})
        try:
            return await self._calls[call_id]
        except asyncio.CancelledError:
            self._send({"id": call_id, "cancel": True})
            raise
        finally:
            del self._calls[call_id]

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    async def _listen(self) -> None:
        assert self._process.stdout
        while (line := await self._process.stdout.readline()).endswith(b"\n"):
            message = json.loads(line)
            if "warning" in message:
                log.warning("%s", message["warning"])
            elif (call := self._calls.get(message["id"])) and not call.done():
                call.set_result(message)
        await self._process.ends_within(EXIT_WAIT_SECONDS)
        for call in self._calls.values():
            if not call.done():
                call.set_result(None)
