"""The bubblewrap sandbox, which is the only place where model-written code runs."""

from evalsite.sandbox.entry import check_sandbox, run, start
from evalsite.sandbox.running import Running
from evalsite.sandbox.types import Finished, Limits, SandboxError

__all__ = ["Finished", "Limits", "Running", "SandboxError", "check_sandbox", "run", "start"]
