"""Checking and cleaning a run from a log, so that it is safe to store and publish."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from statistics import fmean

from evalsite.board.compute.category_tree import add_up
from evalsite.core.answer import Answer
from evalsite.core.description import Scale
from evalsite.core.grade import Grade
from evalsite.core.question import Question
from evalsite.exchange.logs.logged_run import Conversation, LoggedAnswer, LoggedRun
from evalsite.exchange.redaction import (
    redacted_json,
    redacted_message,
    redacted_settings,
    redacted_text,
)
from evalsite.util.text import encodable, without_folders
from runners import Message, Reply, ToolCall
from runners.conversation import Turn

MAX_NAME_LENGTH = 200
MAX_ANSWERS = 5_000_000
_HUB_CACHE = re.compile(r"[/\\]models--([^/\\]+?)--([^/\\]+)[/\\]snapshots[/\\]")


class InvalidRun(Exception):
    """A run cannot be imported. The message gives the cause and remedy, but not the file."""


def model_id(logged: str) -> str:
    """A model's name without local folders. A path in the Hugging Face cache gives `org/name`."""
    cached = _HUB_CACHE.search(logged)
    if cached:
        return f"{cached[1]}/{cached[2]}"
    # A URL, such as a bucket's, is also cut down to its last name.
    return without_folders(re.sub(r"(?s)^\w+://([^?]*).*", r"/\1", logged))


def validated_run(run: LoggedRun) -> LoggedRun:
    """The run with secrets and paths removed, and with a scale that fits its scores.

    Raises `InvalidRun` if a name, date or repeat is malformed, or the answers do not give the
    tool's own score.
    """
    answers = list(map(_with_usable_grade, run.answers))
    scores = [answer.grade.score for answer in answers if answer.grade]
    scoring = run.scoring.model_copy(update={"scale": scale_for(scores, run.scoring.scale)})
    run = replace(
        run,
        task=_name(without_folders(run.task), "task"),
        tool=_name(run.tool, "tool"),
        metric=_name(run.metric, "metric"),
        tool_version=_label(run.tool_version),
        task_version=_label(run.task_version),
        source=_label(run.source),
        started_at=_in_utc(run.started_at),
        tool_score=run.tool_score if math.isfinite(run.tool_score or 0) else None,
        answers=[_redacted(answer, scoring.scale) for answer in answers],
        setup=redacted_settings(run.setup),
        sampling=redacted_settings(run.sampling),
        scoring=scoring,
    )
    if run.model:
        _name(model_id(run.model), "model")
    _check_slots(run)
    _check_score(run)
    return run


def with_failures_restored(run: LoggedRun) -> LoggedRun:
    """Turn errors that the tool scored into failures, and count dropped questions as planned."""
    answers = [
        replace(each, grade=None, failure=each.scored_failure) if each.scored_failure else each
        for each in run.answers
    ]
    planned = (run.planned or 0) + run.dropped if run.dropped else run.planned
    return replace(run, answers=answers, planned=planned)


def scale_for(scores: list[float], declared: Scale) -> Scale:
    """The `declared` scale if all scores fit it, or else a scale that ends at a power of ten."""
    if all(declared.low <= score <= declared.high for score in scores):
        return declared
    # Rounding up makes it rare for two models to get different scales.
    bound = 10 ** max(0, math.ceil(math.log10(max(1, *map(abs, scores)))))
    return Scale(low=-bound if min(scores) < 0 else 0, high=bound, factor=1)


def _name(name: str, noun: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise InvalidRun(f"its {noun} has no usable name. Leave it out, or correct the log.")
    return name.strip()


def _label(text: object) -> str | None:
    return None if text is None else redacted_text(str(text))


def _in_utc(time: str) -> str:
    try:
        parsed = datetime.fromisoformat(time)
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidRun("its date is malformed. Correct it, or leave it out.") from None
    return parsed.isoformat(timespec="microseconds")


def _with_usable_grade(answer: LoggedAnswer) -> LoggedAnswer:
    if answer.grade and (answer.failure or not math.isfinite(answer.grade.score)):
        return replace(answer, grade=None)
    return answer


def _redacted(answer: LoggedAnswer, scale: Scale) -> LoggedAnswer:
    failure, (prompt, turns) = answer.failure, _conversation(answer.prompt, answer.turns)
    tools = answer.tools and redacted_json(json.dumps(answer.tools, ensure_ascii=False))
    return replace(
        answer,
        question=_question(answer.question),
        prompt=prompt,
        turns=turns,
        tools=json.loads(tools, parse_constant=str) if tools else (),
        flattened=answer.flattened and _conversation(*answer.flattened),
        grade=answer.grade and _grade(answer.grade, answer, scale),
        failure=failure and (failure[0], redacted_message(failure[1])),
        not_evaluable=answer.not_evaluable and redacted_message(answer.not_evaluable),
    )


def _conversation(prompt: Sequence[Message], turns: Sequence[Turn]) -> Conversation:
    later = [_reply(turn) if isinstance(turn, Reply) else _message(turn) for turn in turns]
    return list(map(_message, prompt)), later


def _message(message: Message) -> Message:
    message = message | {"content": redacted_text(message["content"])}
    if "tool_calls" in message:
        message["tool_calls"] = list(map(_call, message["tool_calls"]))
    if "tool_call_id" in message:
        message["tool_call_id"] = redacted_text(message["tool_call_id"])
    return message


def _call(call: ToolCall) -> ToolCall:
    id, name = redacted_text(call["id"]), redacted_text(call["name"])
    return {"id": id, "name": name, "arguments": redacted_json(call["arguments"])}


def _question(question: Question) -> Question:
    return replace(
        question,
        id=encodable(question.id),
        text=redacted_text(question.text),
        reference=redacted_text(question.reference),
        options=tuple(map(redacted_text, question.options)),
        tags={encodable(tag): encodable(value) for tag, value in question.tags.items()},
        sources=tuple(map(redacted_text, question.sources)),
        category=encodable(question.category),
        cluster=question.cluster and encodable(question.cluster),
    )


def _reply(reply: Reply) -> Reply:
    return replace(
        reply,
        text=redacted_text(reply.text),
        reasoning=reply.reasoning and redacted_text(reply.reasoning),
        served_model=reply.served_model and encodable(model_id(reply.served_model)),
        tool_calls=reply.tool_calls and list(map(_call, reply.tool_calls)),
    )


def _grade(grade: Grade, answer: LoggedAnswer, scale: Scale) -> Grade:
    status, last = grade.status, answer.turns[-1] if answer.turns else None
    # The tool's score stands. Only a lowest score is marked as truncated, empty or refused.
    if status == "ok" and grade.score == scale.low and isinstance(last, Reply):
        status = Answer.ending_in(last).fault or "ok"
    return replace(
        grade,
        status=status,
        label=grade.label and encodable(grade.label),
        rule=grade.rule and encodable(grade.rule),
        extracted=grade.extracted and redacted_text(grade.extracted),
        reasons=grade.reasons and redacted_text(grade.reasons),
        measures={name: value for name, value in grade.measures.items() if math.isfinite(value)},
    )


def _check_slots(run: LoggedRun) -> None:
    """Refuse a run that is too large, or has two answers for one question and repeat."""
    if run.answers and max(run.planned or 0, len(run.first_answers)) * run.repeats > MAX_ANSWERS:
        raise InvalidRun(f"it has more than {MAX_ANSWERS:,} answers. Split the task.")
    seen = set()
    for answer in run.answers:
        slot = answer.question.id, answer.repeat
        if slot in seen or not 0 <= answer.repeat < run.repeats:
            raise InvalidRun(
                f"it has more answers to question {slot[0]!r} than the run had repeats. "
                "Import the log as its tool wrote it, or leave it out."
            )
        seen.add(slot)


def _check_score(run: LoggedRun) -> None:
    """Refuse a complete run whose answers do not add up to the score that its tool wrote."""
    # Tools differ in how they count failures, so an incomplete run cannot be checked.
    if run.tool_score is None or not run.is_complete:
        return
    scoring, by_category = run.scoring, defaultdict(list)
    for answer in run.answers:
        if answer.grade and not answer.not_evaluable:
            by_category[answer.question.category].append(answer.grade.score)
    means = {category: fmean(scores) for category, scores in by_category.items()}
    computed = add_up(scoring.tree, means) if scoring.tree else fmean(chain(*by_category.values()))
    # Tools round each category's score before they add them up, or add in single precision.
    tolerance = max(1.01 * 10**-run.tool_score_decimals, 1e-6 * scoring.scale.high)
    if abs(computed - run.tool_score) > tolerance:
        raise InvalidRun(
            f"its answers give {computed:.6g} for {run.metric}, but {run.tool} wrote "
            f"{run.tool_score:.6g}. The log was changed, or the metric is not a mean over "
            "questions. Choose another with --metric, or other tasks with -b."
        )
