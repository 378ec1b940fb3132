"""The grade of an answer, and the statuses that an answer can have."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, get_args

from evalsite.errors import EvalsiteError

# What the model did wrong. It is graded, and counts against the model.
Fault = Literal["truncated", "empty", "unparsed", "refused", "too_long"]
# What broke around the model, or a kind of request that it does not take, such as one with tools.
# It is never a score, and the next run tries again.
Failure = Literal["model_error", "judge_error", "harness_error", "unsupported"]

FAULTS: tuple[Fault, ...] = get_args(Fault)
UNGRADED = (*get_args(Failure), "pending")
STATUSES = ("ok", *FAULTS, *UNGRADED, "not_evaluable")


@dataclass(frozen=True, slots=True)
class Grade:
    """The grade of one answer.

    Attributes:
        score: From 0 to 1, or a rating on the benchmark's scale.
        status: "ok", or what the model did wrong, such as "truncated" or "unparsed".
        label: The benchmark's own word for the outcome, such as "not_attempted". Metrics count
            labels.
        extracted: The answer as it was read from the reply.
        rule: The name of the rule that found `extracted` or the label.
        reasons: The judge's explanation, or the tests' output.
        measures: Further numbers by name, which metrics can average.
    """

    score: float
    status: Literal["ok"] | Fault = "ok"
    label: str | None = None
    extracted: str | None = None
    rule: str | None = None
    reasons: str | None = None
    measures: Mapping[str, float] = field(default_factory=dict)


class JudgeError(Exception):
    """The judge gave no usable verdict."""


class HarnessError(Exception):
    """The harness, not the model, failed on one question. It gets no score, and is retried."""


@contextmanager
def as_harness_error() -> Iterator[None]:
    """Turn an `EvalsiteError` into a `HarnessError`, which fails one answer and not the run."""
    try:
        yield
    except EvalsiteError as error:
        raise HarnessError(str(error)) from error
