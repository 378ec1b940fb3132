"""The base class and settings of the runners that load weights on this machine."""

import asyncio
import os
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, JsonValue, field_validator

from runners.base import PLAIN_TEMPLATE, Runner, RunnerSettings
from runners.conversation import Reply, Request, Sampling
from runners.errors import ModelUnusable
from runners.local import plain_template
from runners.local.checkpoints.adapter import AdapterCheckpoint, with_its_base
from runners.local.checkpoints.checkpoint import Checkpoint, find_checkpoint
from runners.local.checkpoints.download import download
from runners.local.checkpoints.facts import facts_of
from runners.local.checkpoints.fingerprint import text_hash
from runners.local.devices import read_gpus, variables_for
from runners.local.engine.log import new_log
from runners.local.engine.process import EngineProcess
from runners.local.tools.template import REASONING

# The values at which each setting does nothing.
NEUTRAL_SAMPLING: Sampling = {
    "top_p": 1.0,
    "top_k": 0,
    "min_p": 0.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
    "repetition_penalty": 1.0,
    "seed": None,
    "stop": [],
}
# A conversation that any working chat template can render.
GREETING = [{"role": "user", "content": "Hello"}]
# `apply_chat_template` takes these for itself, and they are ours to set.
_NO_TEMPLATE_ARGUMENT = re.compile(
    r"conversation|messages|chat_template|add_generation_prompt|continue_final_message|tokenize"
    r"|tokenizer_kwargs|padding|truncation|max_length|return_(tensors|dict|assistant_tokens_mask)"
)


class LocalSettings(RunnerSettings):
    """The keys of a model's entry that both local runners read."""

    revision: str | None = None
    """The model's branch, tag or commit on the Hub. Default: `"main"`."""
    base_model: str | None = None
    """The base model of a [LoRA adapter](guides/local-models.md#lora-adapters). Default: the one
    that the adapter names."""
    base_revision: str | None = None
    """The base model's branch, tag or commit."""
    chat_template: str | None = None
    """A Jinja file that replaces the checkpoint's
    [template](guides/local-models.md#prompts-and-sampling), or `"plain"`. Default: the
    checkpoint's; plain for a [base model](guides/local-models.md#base-models)."""
    chat_template_args: dict[str, JsonValue] | None = None
    """Variables for the chat template, such as `{ enable_thinking = false }`."""
    gpus: Annotated[tuple[int, ...], BeforeValidator(read_gpus)] | None = None
    """The [GPUs](guides/local-models.md#multiple-gpus) that the model is pinned to, such as
    `"0-3"`."""

    @field_validator("chat_template_args")
    @classmethod
    def _reaches_the_template(cls, arguments: dict[str, Any] | None) -> dict[str, Any] | None:
        for key in filter(_NO_TEMPLATE_ARGUMENT.fullmatch, arguments or ()):
            raise ValueError(f"cannot hold `{key}`, which evalsite decides. Remove it")
        return arguments

    def identity_fields(self) -> dict[str, Any]:
        return {"chat_template_args": self.chat_template_args} if self.chat_template_args else {}


LocalSettingsT = TypeVar("LocalSettingsT", bound=LocalSettings)


class LocalRunner(Runner[LocalSettingsT]):
    """A runner that loads a checkpoint into an engine process on this machine."""

    access = "weights"
    local = True
    takes_tools = True
    engine_name: ClassVar[str]
    _process: EngineProcess | None = None

    @cached_property
    def checkpoint(self) -> Checkpoint:
        settings = self.settings
        found = find_checkpoint(self.model, settings.revision, self.workspace)
        return with_its_base(found, settings.base_model, settings.base_revision, self.workspace)

    @property
    def adapted(self) -> AdapterCheckpoint | None:
        return self.checkpoint if isinstance(self.checkpoint, AdapterCheckpoint) else None

    @property
    def weights(self) -> Checkpoint:
        """The checkpoint, or an adapter's base."""
        return self.adapted.base if self.adapted else self.checkpoint

    @property
    def tokenizer_source(self) -> Checkpoint:
        """The checkpoint whose tokenizer and chat template are used."""
        adapted = self.adapted
        return adapted.adapter if adapted and adapted.brings_tokenizer() else self.weights

    @cached_property
    def has_plain_template(self) -> bool:
        """Whether prompts are written with the plain template for base models."""
        if named := self.settings.chat_template:
            return named == PLAIN_TEMPLATE and not self.workspace.path_of(named).is_file()
        # Without the tokenizer's files, as in a partly cached model, there is no telling.
        return (
            self._needs_template()
            and not self.checkpoint.has_chat_template()
            and self.tokenizer_source.has_tokenizer()
        )

    @cached_property
    def chat_template(self) -> str | None:
        """The text of the template that replaces the checkpoint's own."""
        if self.has_plain_template:
            return plain_template.TEMPLATE
        if self.settings.chat_template is None:
            return None
        file = self.workspace.path_of(self.settings.chat_template)
        try:
            template = file.read_text(encoding="utf-8-sig")
        except OSError as error:
            problem = error.strerror
        except ValueError:
            problem = "it is not UTF-8"
        else:
            if "{" in template:
                return template
            problem = "it holds no Jinja"
        raise ModelUnusable(
            f"cannot use the chat template {file} ({problem}). "
            "Set `chat_template` to the path of a Jinja file."
        )

    def identity(self) -> dict[str, Any]:
        text = self.chat_template
        name = PLAIN_TEMPLATE if self.has_plain_template else text and text_hash(text)
        template = {"chat_template": name} if name else {}
        return self.checkpoint.identity() | template | self.settings.identity_fields()

    def recorded_facts(self) -> dict[str, Any]:
        return facts_of(self.checkpoint)

    def request_fields(self, sampling: Sampling) -> Sampling:
        return NEUTRAL_SAMPLING | sampling

    def gpus_needed(self) -> int:
        return 1

    def pinned_gpus(self) -> tuple[int, ...]:
        return self.settings.gpus or ()

    def prepare(self) -> None:
        adapted = self.adapted
        for part in (adapted.adapter, adapted.base) if adapted else (self.checkpoint,):
            download(part, self._prefers_mistral_weights())
        self.identity()  # reads a folder's weights once, instead of once in every shard

    def check_setup(self) -> None:
        self.check_installed()
        self._require_chat_template()

    def check_installed(self) -> None:
        """Check that the engine is installed, whatever the model."""
        if os.name != "posix":
            raise ModelUnusable("local models need Linux or macOS. On Windows, use WSL.")

    async def start(self) -> str:
        # A trainer may have deleted the checkpoint meanwhile, which engines report obscurely.
        await asyncio.to_thread(self.checkpoint.check_unchanged, self.workspace.cache)
        progress = asyncio.create_task(self.checkpoint.report_download())
        try:
            if self.adapted:
                await asyncio.to_thread(self.adapted.fetch_adapter)
            version = await self._load()
        finally:
            progress.cancel()
        await asyncio.to_thread(self.checkpoint.check_unchanged, self.workspace.cache)
        return version

    async def ask(self, request: Request) -> Reply:
        sampling = explicit_sampling(request)
        if self.has_plain_template:
            sampling["stop"] = [*sampling["stop"], *plain_template.STOPS]
            return plain_template.trimmed(await self._chat(request, sampling))
        reply = await self._chat(request, sampling)
        if reply.tool_calls and reply.reasoning:
            return replace(reply, provider_data={REASONING: reply.reasoning})
        return reply

    async def stop(self) -> None:
        if self._process:
            await self._process.stop()

    def _prefers_mistral_weights(self) -> bool:
        """Whether the engine loads Mistral's weight files if a repository has both formats."""
        return False

    @abstractmethod
    async def _load(self) -> str:
        """Start the engine, wait until it can answer, and return its name and version."""

    @abstractmethod
    async def _chat(self, request: Request, sampling: Sampling) -> Reply:
        """Get the engine's reply to a request, with `sampling` in place of the request's own."""

    def _needs_template(self) -> bool:
        """Whether the engine can only get a prompt format from `tokenizer_source` or from us."""
        return True

    def _require_chat_template(self, other_remedy: str = "") -> None:
        """Refuse a chat model that lacks its template, as a plain one would lower its score."""
        if not (self.chat_template or self.checkpoint.has_chat_template()):
            raise ModelUnusable(
                f"{self.model} has no chat template and no tokenizer. Save or download the "
                f"tokenizer with it, or set `chat_template` to a Jinja file.{other_remedy}"
            )
        if self.settings.chat_template or not self.has_plain_template:
            return
        if sign := plain_template.sign_of_chat_model(self.weights, self.tokenizer_source):
            raise ModelUnusable(
                f"{self.model} has no chat template, but seems to be trained for chat: {sign}. "
                f"Restore its chat_template.jinja, or set `chat_template` to a Jinja file."
                f'{other_remedy} If it is a base model, set `chat_template = "{PLAIN_TEMPLATE}"`.'
            )

    async def _launch(
        self, command: Sequence[str], variables: Mapping[str, str], *, piped: bool = False
    ) -> EngineProcess:
        try:
            self._process = await EngineProcess.start(
                self.engine_name,
                command,
                log=new_log(self.workspace.cache, f"{self.engine_name}-{self.checkpoint.name}"),
                folder=self.workspace.root,
                variables={**variables, **(variables_for(self.gpus) if self.gpus else {})},
                piped=piped,
            )
        except OSError as error:
            raise ModelUnusable(
                f"cannot start {self.engine_name} ({error}). "
                f"Check that {self.workspace.cache} can be written to."
            ) from None
        return self._process


def explicit_sampling(request: Request) -> Sampling:
    """The request's sampling with every setting filled in, so no checkpoint default applies."""
    if unknown := request.sampling.keys() - {"temperature", "max_tokens", *NEUTRAL_SAMPLING}:
        raise ModelUnusable(
            f"local models cannot honour {', '.join(sorted(unknown))}. Remove it from `sampling`."
        )
    sampling = NEUTRAL_SAMPLING | request.sampling
    if sampling["seed"] is not None:
        sampling["seed"] %= 2**63  # the engines take 64 bits, and vLLM reads -1 as no seed
    return sampling


def install_hint(extra: str, packages: str) -> str:
    return f'Run `pip install {packages}`, or `pip install ".[{extra}]"` in a clone of evalsite.'
