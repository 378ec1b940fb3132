"""Turns a model's `engine` table into flags of `vllm serve`, and into part of its identity."""

import json
import math
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from runners.base import Workspace
from runners.errors import ModelUnusable
from runners.local.checkpoints.adapter import AdapterCheckpoint
from runners.local.checkpoints.fingerprint import fingerprint, text_hash
from runners.secrets import without_secrets

_RESERVED = {
    r"model|model_tag|served_model_name": "name the checkpoint in the model's `model`",
    r"revision": "set the model's `revision`",
    r"chat_template": "set the model's `chat_template`",
    r"(override_)?generation_config": "set the model's `sampling`",
    r"hf_token": "set the variable HF_TOKEN",
    r"config": "write the file's keys into `engine`",
    r"lora_modules|enable_lora": "name the adapter in the model's `model`",
    r"default_chat_template_kwargs": "set the model's `chat_template_args`",
    r"host|port|uds|api_key|root_path|headless|ssl_\w+": (
        'start such a server yourself, and reach it with runner = "openai"'
    ),
}
# How the model is served. Any other key may change replies, so it is part of the identity.
_SERVING = re.compile(
    r"\w+_parallel_size|data_parallel_\w+|enable_expert_parallel|api_server_count"
    r"|distributed_executor_backend|nnodes|node_rank|master_(addr|port)|disable_custom_all_reduce"
    r"|gpu_memory_utilization|kv_cache_memory_bytes|swap_space|cpu_offload_gb|block_size"
    r"|max_num_(seqs|batched_tokens)|enable_(prefix_caching|chunked_prefill)|async_scheduling"
    r"|enforce_eager|compilation_config|optimization_level|\w*cudagraph_\w+|device|device_ids"
    r"|download_dir|max_parallel_loading_workers|safetensors_load_strategy|use_tqdm_on_load"
    r"|(disable|enable)_log_\w+|\w*uvicorn_\w+|otlp_traces_endpoint"
    r"|max_(cpu_)?loras|max_lora_rank|fully_sharded_loras|aggregate_engine_logging"
)
# These switches are off unless given, and have no opposite.
_WITHOUT_OPPOSITE = {
    "disable_log_stats",
    "aggregate_engine_logging",
    "data_parallel_multi_port_external_lb",
    "grpc",
}
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # those that --max-lora-rank takes
_PATH_KEY = re.compile(r"tokenizer|model|\w*(path|file|dir|plugin)")
_WORD_OR_HUB_NAME = re.compile(r"[^/]*|\w[\w.-]*/[\w.-]+")
_ADDRESS = re.compile(r"\w+://")


def checked_engine(engine: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the `engine` table, and spell each key with underscores."""
    checked = {key.lstrip("-").replace("-", "_"): value for key, value in engine.items()}
    for key in checked:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", key):
            raise ValueError(f"{key!r} is not the name of a flag of `vllm serve`")
        for pattern, remedy in _RESERVED.items():
            if re.fullmatch(pattern, key):
                raise ValueError(f"cannot hold `{key}`. Instead, {remedy}")
    return checked


def engine_flags(engine: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, value in engine.items():
        name = key.replace("_", "-")
        if value is True:
            flags.append(f"--{name}")
        elif value is False:
            flags += [] if key in _WITHOUT_OPPOSITE else [f"--no-{name}"]
        elif isinstance(value, list):
            flags += [f"--{name}", *map(_argument, value)]
        else:
            flags += [f"--{name}", _argument(value)]
    return flags


def lora_settings(adapted: AdapterCheckpoint, engine: Mapping[str, Any]) -> dict[str, Any]:
    """The engine settings that load an adapter."""
    rank = next((rank for rank in _LORA_RANKS if rank >= adapted.rank), None)
    if rank is None and "max_lora_rank" not in engine:
        raise ModelUnusable(
            f"the adapter's rank is {adapted.rank}, and vLLM's highest {_LORA_RANKS[-1]}. "
            "Merge it into its base model, or use the runner transformers."
        )
    return {
        "enable_lora": True,
        "max_lora_rank": rank,
        # As JSON, since NAME=PATH cannot hold a comma.
        "lora_modules": [{"name": adapted.name, "path": str(adapted.folder)}],
        "tokenizer": str(adapted.folder) if adapted.brings_tokenizer() else None,
    }


def engine_identity(engine: Mapping[str, Any], workspace: Workspace) -> dict[str, Any]:
    """The `engine` settings that can change replies, with each file replaced by its hash."""
    kept = {k: v for k, v in recorded_engine(engine).items() if not _SERVING.fullmatch(k)}
    return dict(_map_texts(kept, lambda key, text: _publishable(key, text, workspace)))


def gpus_of(engine: Mapping[str, Any]) -> int:
    """How many GPUs an engine with these settings uses on this machine."""

    def size(key: str) -> int:
        value = str(engine.get(key, ""))
        return int(value) if value.isdecimal() else 0

    ways = ("tensor", "pipeline", "prefill_context")
    each_copy = math.prod(size(f"{way}_parallel_size") or 1 for way in ways)
    if copies_here := size("data_parallel_size_local"):
        return each_copy * copies_here
    return max(1, each_copy * (size("data_parallel_size") or 1) // (size("nnodes") or 1))


def recorded_engine(engine: Mapping[str, Any]) -> Any:
    """The `engine` table as it is stored with a run: no secrets, and a hash for each address."""
    return _map_texts(
        without_secrets(engine),
        lambda _, text: {"hash": text_hash(text)} if _ADDRESS.match(text) else text,
    )


def _map_texts(value: Any, change: Callable[[str, str], Any], key: str = "") -> Any:
    """A copy of JSON data in which each non-empty text is replaced by `change(its key, text)`."""
    if isinstance(value, Mapping):
        return {name: _map_texts(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change, key) for item in value]
    return change(key, value) if isinstance(value, str) and value else value


def _argument(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _publishable(key: str, value: str, workspace: Workspace) -> Any:
    # A bare word such as "qwen3" is a name, even if the board has a folder of that name.
    may_be_path = "/" in value or "." in value or _PATH_KEY.fullmatch(key)
    path = workspace.path_of(value)
    if may_be_path and os.access(path, os.F_OK):
        return {"fingerprint": fingerprint(path, workspace.cache)}
    return value if _WORD_OR_HUB_NAME.fullmatch(value) else {"hash": text_hash(value)}
