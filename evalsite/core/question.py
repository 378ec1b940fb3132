"""A benchmark's question, and the hashes that identify it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from evalsite.core.hashing import digest


@dataclass(frozen=True, slots=True)
class Question:
    """One item of a benchmark.

    Attributes:
        id: Unique within the benchmark.
        text: The question, before any prompt template is applied.
        reference: The right answer. For multiple choice, its letter.
        category: The part of the benchmark that it counts towards.
        language: A language code, such as "en" or "zh".
        options: The choices of a multiple-choice question.
        cluster: Shared by related questions, such as those on one passage. Confidence intervals
            treat a cluster as one draw.
        tags: Further ways to break scores down, such as {"answer_type": "Date"}.
        sources: URLs that support the reference.
        withheld: True if its publisher asks that it stay off the web. No page then shows it, or a
            reply to it.
        details: Whatever else the benchmark needs, as JSON.
    """

    id: str
    text: str
    reference: str
    category: str = "all"
    language: str = "en"
    options: tuple[str, ...] = ()
    cluster: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    withheld: bool = False
    details: Mapping[str, Any] = field(default_factory=dict)


_FIELDS = Question.__match_args__
_NOT_CONTEXT = {"role", "tool_call_id"}


def context_of(question: Question) -> str:
    """The system prompt, other turns and tools that a row of a user's file adds, as one text.

    It tells apart questions that end in the same words, such as "And then?".
    """
    details = question.details
    if not details:
        return ""
    parts = [details.get(key) for key in ("system", "messages", "tools")]
    return "\n".join(text for text in _texts_in(parts) if text != question.text)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key in sorted(value.keys() - _NOT_CONTEXT, key=str):
            # A parameter's name is a key, and not a value.
            yield from [str(key)] if isinstance(value[key], Mapping) else ()
            yield from _texts_in(value[key])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item)
    elif value is not None:
        yield str(value)


def content_hash(question: Question) -> str:
    """Hash of every field of a question."""
    return digest({name: value for name in _FIELDS if (value := getattr(question, name))})


def identity_hash(question: Question) -> str:
    """Hash that recognises a question even after its id or category has changed."""
    return digest([question.text, question.options, question.reference, question.details])
