"""Defines a run's protocol: the questions with their prompts, the grader, and the hash of both."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.benchmarks.registry import TAKEN_NAMES
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.description import ADDRESS_KEYS, Amendment, Description, Lengths
from evalsite.core.hashing import digest, verbatim
from evalsite.core.question import Question, content_hash
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.grading.judge import JUDGE_SAMPLING
from evalsite.grading.replies.reasoning import SPLIT_VERSION
from evalsite.plugins.settings import published_settings
from evalsite.store.results.records import PreparedQuestion, Protocol
from evalsite.util.text import last_name
from runners import Sampling
from runners.continuations import NO_GENERATION
from runners.replay import as_one_prompt

# The kinds whose keys are shown as they are written, and never typeset.
_LITERAL_KINDS = ("contains", "regex", "json", "tools")


def define_protocol(
    question_set: QuestionSet, limit: int | None, judge: str | None, baseline: str | None = None
) -> tuple[Protocol, Description]:
    """Build a benchmark's protocol and its published description.

    `limit` caps the number of questions, and `judge` and `baseline` are those models' hashes.
    """
    benchmark = question_set.benchmark
    questions, labels, limit = question_set.select(limit)
    contents = [content_hash(question) for question in questions]
    declared = benchmark.environment()
    host = judge if benchmark.judge_is_host else None
    environment = digest([declared, host]) if declared else None
    shared = {"benchmark": benchmark.name, "environment": environment}
    own_sampling, prepared = benchmark.entry.sampling.given(), []
    own = benchmark.entry if isinstance(benchmark.entry, OwnEntry) else None
    for question, content in zip(questions, contents, strict=True):
        prompt, sampling = benchmark.prompt(question), benchmark.sampling(question) | own_sampling
        if to_score := benchmark.continuations_to_score(question) or ():
            sampling = NO_GENERATION
        posed = shared | {"content": content, "prompt": prompt, "sampling": sampling}
        tools = benchmark.tool_definitions(question) or ()
        if tools or to_score:
            posed |= {"tools": verbatim(tools), "continuations": to_score or None}
        shown = _shown_details(question, own.kind_of(question)) if own else None
        further: dict[str, Any] = {"tools": tools, "continuations": to_score, "shown": shown}
        prepared.append(PreparedQuestion(digest(posed), question, prompt, sampling, **further))
    description = _describe(benchmark, prepared, labels)
    grading = {
        "grader": digest([benchmark.grader(), SPLIT_VERSION]),
        "judge": judge and [judge, JUDGE_SAMPLING],
        **({"baseline": baseline} if baseline else {}),
    }
    parts = {
        "questions": digest(sorted(contents)),
        "prompt": digest(description.methodology.prompt_templates),
        "sampling": description.methodology.sampling,
        "environment": environment,
        **grading,
        # Catches a prompt that changed without its template saying so.
        "posed": digest(sorted(question.hash for question in prepared)),
    }
    hash = digest([parts, limit])
    return Protocol(hash, benchmark.name, parts, digest(grading), limit, prepared), description


def leaving_out(protocol: Protocol, reasons: Mapping[str, str]) -> Protocol:
    """A copy of the protocol with some questions marked not evaluable. `reasons` is by id."""
    if not reasons:
        return protocol
    parts = protocol.parts | {"left_out": digest(sorted(reasons))}
    questions = [replace(q, not_evaluable=reasons.get(q.question.id)) for q in protocol.questions]
    return replace(protocol, hash=digest([parts, protocol.limit]), parts=parts, questions=questions)


def distinct(samplings: Iterable[Sampling]) -> list[Sampling]:
    """The sampling settings without duplicates, in a fixed order."""
    by_text = {repr(sampling): sampling for sampling in samplings}
    return sorted(by_text.values(), key=digest)


def _shown_details(question: Question, kind: str) -> dict[str, Any] | None:
    """The details of a question file's row that its transcripts show, by `Transcript`'s names."""
    details = question.details
    if not details and kind not in _LITERAL_KINDS:
        return None
    shown = {
        "is_literal": kind in _LITERAL_KINDS,
        "dialogue_turns": len(details.get("messages", ())),
        "criteria": details.get("criteria"),
        "json_schema": details.get("schema"),
    }
    return {name: value for name, value in shown.items() if value} or None


def _describe(
    benchmark: Benchmark[Any], prepared: Sequence[PreparedQuestion], selection: list[str]
) -> Description:
    lengths = [len(as_one_prompt(question.prompt)) for question in prepared]
    methodology = benchmark.methodology().model_copy(
        update={
            "sampling": distinct(question.sampling for question in prepared),
            "prompt_lengths": Lengths(
                shortest=min(lengths), longest=max(lengths), mean=fmean(lengths)
            ),
            "selection": "; ".join(selection) or None,
            "amendments": list(_amendments(benchmark.entry, prepared)),
        }
    )
    return Description(
        title=benchmark.title or benchmark.name,
        dimension=benchmark.dimension,
        transcripts=benchmark.transcripts,
        content_note=benchmark.content_note,
        labels=selection + benchmark.labels(),
        scoring=benchmark.scoring(),
        methodology=methodology,
        part_of=benchmark.part_of(),
        judge_is_host=benchmark.judge_is_host,
        settings=_settings_to_show(benchmark),
        forfeit_label=benchmark.forfeit("empty").label,
    )


def _amendments(entry: BenchmarkEntry, prepared: Sequence[PreparedQuestion]) -> Iterator[Amendment]:
    """The exclusions and corrections that apply to these questions, as they are published."""
    for id in (each.question.id for each in prepared):
        if reason := entry.exclude.get(id):
            yield Amendment(kind="excluded", question=id, reason=reason)
        elif fix := entry.corrections.get(id):
            yield Amendment(kind="corrected", question=id, reason=fix.reason)


def _settings_to_show(benchmark: Benchmark[Any]) -> dict[str, Any]:
    entry: BenchmarkEntry = benchmark.entry
    if isinstance(entry, OwnEntry):
        return public_settings(entry) | entry.where_to_get(benchmark.root)
    if entry.kind is None or entry.kind in TAKEN_NAMES:
        return public_settings(entry)
    common = BenchmarkEntry.model_validate(
        {k: getattr(entry, k) for k in BenchmarkEntry.model_fields}
    )
    own = {"kind": last_name(entry.kind), "plugin": published_settings(entry, benchmark.root)}
    return public_settings(common) | own


def public_settings(entry: BenchmarkEntry) -> dict[str, Any]:
    """An entry's settings that decide its protocol, without local paths and addresses."""
    settings = entry.protocol_settings()
    for key in settings:
        if isinstance(path := getattr(entry, key), Path):
            settings[key] = path.name or "."
        elif key in ADDRESS_KEYS:
            settings[key] = ADDRESS_KEYS[key]
    return settings
