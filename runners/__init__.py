"""Runners get replies from models: behind an API, from local weights, or from a file."""

from pkgutil import resolve_name
from typing import Any

from runners.base import Access, Runner, RunnerSettings, Workspace
from runners.conversation import FinishReason, Message, Reply, Request, Sampling, Tool, ToolCall
from runners.errors import ModelUnusable, NotSent, ReplyMissing, RequestFailed, Unsupported

__all__ = [
    "RUNNERS",
    "Access",
    "FinishReason",
    "Message",
    "ModelUnusable",
    "NotSent",
    "Reply",
    "ReplyMissing",
    "Request",
    "RequestFailed",
    "Runner",
    "RunnerSettings",
    "Sampling",
    "Tool",
    "ToolCall",
    "Unsupported",
    "Workspace",
    "is_local",
    "runner_class",
]

# Each runner's class, which is imported on first use.
RUNNERS = {
    "openai": "runners.api.openai:OpenAIRunner",
    "anthropic": "runners.api.anthropic:AnthropicRunner",
    "replay": "runners.replay:ReplayRunner",
    "transformers": "runners.local.transformers.runner:TransformersRunner",
    "vllm": "runners.local.vllm.runner:VllmRunner",
}


def runner_class(name: str) -> type[Runner[Any]]:
    """The class of the built-in runner with this name."""
    found: type[Runner[Any]] = resolve_name(RUNNERS[name])
    return found


def is_local(name: str) -> bool:
    """Whether this is the name of a built-in runner that loads weights on this machine."""
    return name in RUNNERS and runner_class(name).local
