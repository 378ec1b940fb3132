"""The vLLM runner, which starts `vllm serve` for a checkpoint and stops it afterwards."""

import asyncio
import logging
import os
import secrets
import shutil
import socket
import sysconfig
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, JsonValue, model_validator

from runners.conversation import Reply, Request, Sampling
from runners.errors import ModelUnusable, Unsupported
from runners.local.runner import LocalRunner, LocalSettings, install_hint
from runners.local.think_tags import special_tokens
from runners.local.vllm.flags import (
    checked_engine,
    engine_flags,
    engine_identity,
    gpus_of,
    lora_settings,
    recorded_engine,
)
from runners.local.vllm.prompt_formats import (
    PromptFormat,
    gets_mistral_tokenizer,
    is_gpt_oss,
    prompt_format,
)
from runners.local.vllm.tools import VllmTools, parser_flags

if TYPE_CHECKING:
    from runners.local.vllm.client import VllmClient

log = logging.getLogger(__name__)

EXECUTABLE_VARIABLE = "EVALSITE_VLLM"
HOST = "127.0.0.1"
# The most sequences that vLLM runs at once by default, which it does on the largest GPUs.
DEFAULT_SEQUENCES = 1024
# vLLM 0.36 takes all that is free, and 0.32 nearly all.
DEFAULT_MEMORY_SHARE = 1.0
MIDDLEWARE_FOLDER = Path(__file__).with_name("inside_vllm")
# The last one is the first to see a request.
MIDDLEWARE = (
    *("--middleware", "evalsite_scoring.ScoringRoutes"),
    *("--middleware", "evalsite_key.RequireKey"),
)
SPARE_FILES = 512
# vLLM takes 4 by default, fewer than the plain template has.
MOST_STOPS = 64
# vLLM would tell gpt-oss today's date, so that one identity gave other replies each day.
PROMPT_DATE = "2025-08-05"


class VllmSettings(LocalSettings):
    """The keys of a model's entry for the vLLM runner."""

    executable: str | None = None
    """The `vllm` program. Default: `EVALSITE_VLLM`, then evalsite's environment, then `PATH`."""
    engine: Annotated[dict[str, JsonValue], AfterValidator(checked_engine)] = {}
    """[Flags of `vllm serve`](guides/local-models.md#vllm)."""

    @model_validator(mode="before")
    @classmethod
    def _fill_the_engine(cls, given: Any) -> Any:
        """Default `concurrency` to a quarter more than the engine's batch, to keep it full."""
        sequences = DEFAULT_SEQUENCES
        with suppress(ValueError, TypeError, AttributeError):  # the field's own check reports it
            engine = checked_engine(given.get("engine", {}))
            sequences = int(engine.get("max_num_seqs", sequences))
            sequences *= int(engine.get("data_parallel_size", 1))
        return {"concurrency": sequences + max(8, sequences // 4), **given}


class VllmRunner(LocalRunner[VllmSettings]):
    """Asks a checkpoint through a vLLM server of its own."""

    Settings = VllmSettings
    engine_name = "vLLM"
    _client: "VllmClient | None" = None
    _tools: VllmTools

    def identity(self) -> dict[str, Any]:
        engine = engine_identity(self.settings.engine, self.workspace)
        return super().identity() | ({"engine": engine} if engine else {})

    def recorded_settings(self) -> dict[str, Any]:
        return super().recorded_settings() | {"engine": recorded_engine(self.settings.engine)}

    def accelerator_share(self) -> float:
        if os.environ.get("VLLM_TARGET_DEVICE") == "cpu":
            return 0
        engine = self.settings.engine
        share = engine.get("gpu_memory_utilization", engine.get("device_memory_utilization"))
        return share if isinstance(share, float) else DEFAULT_MEMORY_SHARE

    def gpus_needed(self) -> int:
        return gpus_of(self.settings.engine)

    def check_installed(self) -> None:
        super().check_installed()
        self._executable()

    def check_setup(self) -> None:
        self.check_installed()
        if self.adapted:
            lora_settings(self.adapted, self.settings.engine)
        if self._format.flags or self._needs_template():
            self._require_chat_template(
                ' If vLLM knows its format, set `engine.tokenizer_mode = "auto"`.'
            )

    def _needs_template(self) -> bool:
        return not self.settings.engine.keys() & {"tokenizer", "tokenizer_mode"}

    @cached_property
    def _format(self) -> PromptFormat:
        return prompt_format(
            self.weights,
            self.settings.engine,
            bool(self.chat_template),
            self.settings.chat_template_args or {},
        )

    def _prefers_mistral_weights(self) -> bool:
        flags = self._format.flags | self.settings.engine
        return flags.get("load_format", "auto") in ("auto", "mistral")

    async def _chat(self, request: Request, sampling: Sampling) -> Reply:
        assert self._client, "start comes first"
        if request.uses_tools:
            return await self._tools.chat(request, sampling)
        return await self._client.chat(request.messages, sampling)

    async def score_continuations(self, request: Request) -> Reply:
        assert self._client, "start comes first"
        if self.settings.engine.get("logprobs_mode", "raw_logprobs") != "raw_logprobs":
            raise Unsupported("`engine.logprobs_mode` makes vLLM give other numbers. Remove it")
        return await self._client.score(request)

    async def stop(self) -> None:
        client, self._client = self._client, None
        try:
            if client:
                await client.close()
        finally:
            await super().stop()

    async def _load(self) -> str:
        from runners.local.vllm.client import VllmClient

        _allow_open_files(self.settings.concurrency + SPARE_FILES)
        executable, port = self._executable(), _free_port()
        # The key keeps other users of this machine out, and us out of another engine.
        key = secrets.token_hex(16)
        modules = filter(None, [os.environ.get("PYTHONPATH"), str(MIDDLEWARE_FOLDER)])
        variables = {
            "VLLM_API_KEY": key,
            "VLLM_SYSTEM_START_DATE": PROMPT_DATE,
            "VLLM_MAX_STOP_STRINGS": str(MOST_STOPS),
            # vLLM compiles kernels with programs of its own environment.
            "PATH": os.pathsep.join([str(executable.parent), *os.get_exec_path()]),
            "PYTHONPATH": os.pathsep.join(modules),
        }
        source, revision = self.checkpoint.source()
        # A copy, so that the engine reads the very text that is in the identity.
        with NamedTemporaryFile("w", encoding="utf-8", suffix=".jinja") as template:
            print(self.chat_template or "", end="", file=template, flush=True)
            flags = self._all_flags(revision, port, template.name)
            command = [str(executable), "serve", source, *engine_flags(flags)]
            process = await self._launch([*command, *MIDDLEWARE], variables)
            log.info("vLLM writes the log of %s to %s", self.model, process.log)
            self._client = VllmClient(
                process,
                f"http://{HOST}:{port}",
                key,
                self.checkpoint.name,
                self.settings.concurrency,
                self._format.fields,
                parses_reasoning=bool(flags.get("reasoning_parser")),
            )
            version = await self._client.wait_until_ready()
        self._client.special_tokens = await asyncio.to_thread(
            special_tokens,
            str(flags.get("tokenizer", source)),
            flags.get("tokenizer_revision", revision),
            self.workspace.root,
        )
        self._tools = VllmTools(
            self._client,
            flags,
            is_gpt_oss=is_gpt_oss(self.weights),
            has_mistral_tokenizer=gets_mistral_tokenizer(self.tokenizer_source, flags),
        )
        return f"vllm {version}"

    def _all_flags(self, revision: str | None, port: int, template_file: str) -> dict[str, Any]:
        ours: dict[str, Any] = {
            "host": HOST,
            "port": port,
            "served_model_name": self.checkpoint.name,
            "revision": revision,
            "chat_template": self.chat_template and template_file,
            # Of the checkpoint's generation_config.json, this leaves only the end tokens in force.
            "generation_config": "vllm",
            "uvicorn_log_level": "warning",
            **parser_flags(self.settings.engine, is_gpt_oss(self.weights)),
        }
        if self.has_plain_template:
            ours["tokenizer_mode"] = "hf"  # the other modes would ignore the template
        if adapted := self.adapted:
            # Requests name the adapter. Under the same name, the base could answer them.
            ours |= {"served_model_name": "base", **lora_settings(adapted, self.settings.engine)}
        flags = ours | self._format.flags | self.settings.engine
        return {key: value for key, value in flags.items() if value is not None}

    def _executable(self) -> Path:
        if named := self.settings.executable:
            origin = "`executable`"
            found = shutil.which(self.workspace.path_of(named) if "/" in named else named)
        elif named := os.environ.get(EXECUTABLE_VARIABLE):
            origin, found = EXECUTABLE_VARIABLE, shutil.which(named)
        else:
            found = shutil.which("vllm", path=sysconfig.get_path("scripts")) or shutil.which("vllm")
        if found:
            return Path(found).absolute()
        if named:
            raise ModelUnusable(
                f"{origin} names {named}, which is not a program. "
                "Give the path of `vllm` in the bin folder of its environment."
            )
        raise ModelUnusable(
            f"vLLM is not installed. {install_hint('vllm', 'vllm')} If it has an environment of "
            f"its own, give the path of its `vllm` in `executable` or {EXECUTABLE_VARIABLE}."
        )


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _allow_open_files(count: int) -> None:
    """Raise the limit on open files, usually 1,024, since each request holds a socket."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
        except (ValueError, OSError):
            raise ModelUnusable(
                f"this `concurrency` needs {count} open files, and the system allows {hard}. "
                "Lower it, or raise the limit that `ulimit -Hn` shows."
            ) from None
