"""Run a public LLM leaderboard whose numbers can be checked.

The names below are the public ones. Every submodule is private.
"""

# ruff: noqa: F403, F405
from importlib import import_module
from typing import TYPE_CHECKING

from evalsite.api.functions import build, publish, run, scores
from evalsite.errors import EvalsiteError
from evalsite.version import __version__

__all__ = [
    "Answer",
    "Benchmark",
    "BenchmarkEntry",
    "Build",
    "Chat",
    "Estimate",
    "EvalsiteError",
    "Grade",
    "HarnessError",
    "Judge",
    "Mean",
    "MeasureRatio",
    "Message",
    "Methodology",
    "ModelUnusable",
    "Publication",
    "Question",
    "Reply",
    "Request",
    "RequestFailed",
    "Result",
    "RunReport",
    "Runner",
    "RunnerSettings",
    "Scale",
    "Scoring",
    "Source",
    "Summary",
    "Tool",
    "ToolCall",
    "Unsupported",
    "__version__",
    "arguments_of",
    "build",
    "publish",
    "run",
    "scores",
]

_RETURNED = {"Build", "Estimate", "Publication", "Result", "RunReport", "Summary"}

if TYPE_CHECKING:
    from evalsite.api.plugin_types import *
    from evalsite.api.result_types import *
else:

    def __getattr__(name):
        # Classes are imported on first use, which keeps `evalsite --help` quick.
        if name not in __all__:
            raise AttributeError(f"module 'evalsite' has no attribute {name!r}")
        module = "result_types" if name in _RETURNED else "plugin_types"
        return getattr(import_module(f"evalsite.api.{module}"), name)

    def __dir__():
        return __all__
