"""Runners: a conversation in, a reply out."""

from pkgutil import resolve_name
from typing import Any

from runners.base import Access, Runner, RunnerSettings, Workspace
from runners.conversation import FinishReason, Message, Reply, Request, Sampling, ToolCall
from runners.errors import ModelUnusable, NotSent, ReplyMissing, RequestFailed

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
    "ToolCall",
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
    found: type[Runner[Any]] = resolve_name(RUNNERS[name])
    return found


def is_local(name: str) -> bool:
    """Whether it is a built-in that loads weights."""
    return name in RUNNERS and runner_class(name).local
