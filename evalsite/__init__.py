"""Run a public LLM leaderboard whose numbers can be checked.

The names below are the public ones. Every submodule is private.
"""

# ruff: noqa: F403, F405
from importlib import import_module
from typing import TYPE_CHECKING

from evalsite.api import build, publish, run, scores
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
    "__version__",
    "build",
    "publish",
    "run",
    "scores",
]

_RETURNED = {"Build", "Estimate", "Publication", "Result", "RunReport", "Summary"}

if TYPE_CHECKING:
    from evalsite.api_types import *
    from evalsite.plugin_api import *
else:

    def __getattr__(name):
        # Classes are imported on first use, which keeps `evalsite --help` quick.
        if name not in __all__:
            raise AttributeError(f"module 'evalsite' has no attribute {name!r}")
        module = "api_types" if name in _RETURNED else "plugin_api"
        return getattr(import_module(f"evalsite.{module}"), name)

    def __dir__():
        return __all__
