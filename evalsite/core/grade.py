"""Grades, and the ways in which an answer can end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

# What the model did wrong. It is graded, and counts against the model.
Fault = Literal["truncated", "empty", "unparsed", "refused", "too_long"]
# What broke around the model. It is never a score, and the next run tries again.
Failure = Literal["model_error", "judge_error", "harness_error"]

FAULTS: tuple[Fault, ...] = get_args(Fault)
UNGRADED = (*get_args(Failure), "pending")
STATUSES = ("ok", *FAULTS, *UNGRADED, "not_evaluable")


@dataclass(frozen=True, slots=True)
class Grade:
    score: float  # 0 to 1, or a rating on the benchmark's scale
    status: Literal["ok"] | Fault = "ok"
    label: str | None = None  # the benchmark's own word for the outcome; metrics count these
    extracted: str | None = None
    rule: str | None = None  # how `extracted` or the label was found
    reasons: str | None = None  # a judge's words, or a test's output
    measures: Mapping[str, float] = field(default_factory=dict)


class JudgeError(Exception):
    """The judge gave no usable verdict."""


class HarnessError(Exception):
    """Something of ours broke while attempting or grading one question."""
