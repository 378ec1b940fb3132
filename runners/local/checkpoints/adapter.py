"""A LoRA adapter in PEFT's format, on top of its base model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runners.base import Workspace
from runners.errors import ModelUnusable
from runners.local.checkpoints.checkpoint import Checkpoint, find_checkpoint
from runners.local.checkpoints.files import ADAPTER_CONFIG, ADAPTER_WEIGHTS, VOCABULARIES

_WITH_A_VOCABULARY = ("merges.txt", "added_tokens.json", "special_tokens_map.json")


@dataclass(frozen=True)
class AdapterCheckpoint(Checkpoint):
    """A LoRA adapter with its base model. `name` and `folder` are the adapter's."""

    adapter: Checkpoint
    base: Checkpoint
    rank: int  # the highest of any layer

    def identity(self) -> dict[str, Any]:
        return self.adapter.identity() | {"base": self.base.identity()}

    def source(self) -> tuple[str, str | None]:
        return self.base.source()

    def has_chat_template(self) -> bool:
        return (self.adapter if self.brings_tokenizer() else self.base).has_chat_template()

    def brings_tokenizer(self) -> bool:
        """Whether to use the adapter's tokenizer, which may have the only chat template."""
        return (
            bool(self.adapter.file("tokenizer_config.json"))
            and any(map(self.adapter.file, VOCABULARIES))
            and (self.adapter.has_chat_template() or not self.base.has_chat_template())
        )

    def fetch_adapter(self) -> None:
        """Download the adapter's files. Engines get a folder, as vLLM cannot pin its commit."""
        if not any(map(self.adapter.file, ADAPTER_WEIGHTS)):
            raise ModelUnusable(
                f"{self.folder} has no {ADAPTER_WEIGHTS[0]}. Save or download the adapter again."
            )
        for name in _WITH_A_VOCABULARY if self.brings_tokenizer() else ():
            self.adapter.file(name)

    def check_unchanged(self, cache: Path) -> None:
        self.adapter.check_unchanged(cache)
        self.base.check_unchanged(cache)

    async def report_download(self) -> None:
        await self.base.report_download()


def with_its_base(
    found: Checkpoint, base_model: str | None, base_revision: str | None, workspace: Workspace
) -> Checkpoint:
    """Pair an adapter with its base model. A full checkpoint is returned as it is."""
    if not found.is_adapter() and not (base_model and found.file(ADAPTER_CONFIG)):
        if base_model or base_revision:
            raise ModelUnusable(
                f"`base_model` and `base_revision` are for adapters, and this model has no "
                f"{ADAPTER_CONFIG}. Remove them."
            )
        return found
    config, rank = _read_config(found.folder / ADAPTER_CONFIG)
    if base_model is None:
        base_model = str(config.get("base_model_name_or_path") or "")
        base_revision = base_revision or config.get("revision")
    remedy = "Set `base_model` to the folder or Hub name of the model that it was trained on."
    if not base_model:
        raise ModelUnusable(f"the adapter names no base model. {remedy}")
    try:
        base = find_checkpoint(base_model, base_revision, workspace)
    except ModelUnusable as error:
        raise ModelUnusable(f"the adapter's base {base_model}: {error} {remedy}") from None
    if base.is_adapter():
        raise ModelUnusable(f"the adapter's base {base_model} is an adapter too. {remedy}")
    return AdapterCheckpoint(found.name, found.folder, found, base, rank)


def _read_config(file: Path) -> tuple[dict[str, Any], int]:
    try:
        config = json.loads(file.read_bytes())
        # Other kinds of adapter change the prompt, which neither engine would do for them.
        if config.get("peft_type", "LORA") != "LORA" or config.get("alora_invocation_tokens"):
            raise ModelUnusable(
                f"{file.parent} is no plain LoRA adapter. Merge it into its base model, and name "
                "the merged folder."
            )
        return config, max(map(int, [config["r"], *(config.get("rank_pattern") or {}).values()]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise ModelUnusable(f"{file} is damaged. Copy or download it again.") from None
