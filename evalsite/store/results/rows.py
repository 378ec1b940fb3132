"""Building the rows of replies, answers, grades and failures, with the hashes that key them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evalsite.core.grade import Failure, Grade
from evalsite.core.hashing import digest
from evalsite.store.results.records import Slot, StoredReply, known_total
from evalsite.store.results.turns import StoredTurn, encode_turns
from evalsite.store.schema.tables import now
from evalsite.util.text import encodable
from runners import Reply, Tool

Values = dict[str, Any]


def stored_reply(
    request: str, reply: Reply, created_at: str, budget: int | None = None, code: str | None = None
) -> StoredReply:
    """A reply with its hash, its thinking budget and the hash of a plugin runner's `code`."""
    content: list[object] = [request, reply.text, reply.reasoning, reply.finish_reason]
    content += [reply.tool_calls] if reply.tool_calls else []
    content += [reply.logprobs] if reply.logprobs else []
    return StoredReply(digest(content), reply, created_at, budget, code)


def reply_row(stored: StoredReply, request: str, model: str, run: str | None) -> Values:
    return {
        "hash": stored.hash,
        "request": request,
        "model": model,
        "run": run,
        "created_at": stored.created_at,
        "room": stored.thinking_budget,
        "runner_code": stored.runner_code,
        **{field: getattr(stored.reply, field) for field in Reply.__match_args__},
    }


def answer_row(
    model: str,
    benchmark: str,
    slot: Slot,
    turns: Sequence[StoredTurn],
    run: str,
    outcome: Mapping[str, Any] | None = None,
    hosted_by: str | None = None,
    host_replies: Collection[str] = (),
    imported_tools: Sequence[Tool] = (),
) -> Values:
    """The row of an answer. `turns` are the replies and messages after the question's prompt."""
    replies = [turn for turn in turns if isinstance(turn, StoredReply)]
    listed = encode_turns(turns, imported_tools)
    return {
        "hash": digest([model, slot, listed, outcome]),
        "model": model,
        "benchmark": benchmark,
        "question": slot[0],
        "repeat": slot[1],
        "replied_at": replies[-1].created_at if replies else now(),
        "prompt_tokens": known_total(stored.reply.prompt_tokens for stored in replies),
        "completion_tokens": known_total(stored.reply.completion_tokens for stored in replies),
        "seconds": known_total(stored.reply.latency for stored in replies),
        "reply": replies[-1].hash if replies else None,
        "outcome": outcome,
        "turns": None if len(listed) == len(replies) == 1 else listed,
        "hosted_by": hosted_by,
        "run": run,
        "host_replies": sorted(set(host_replies) - {stored.hash for stored in replies}) or None,
    }


def grade_row(
    answer: str,
    grader: str,
    grade: Grade,
    run: str,
    judged_by: str | None = None,
    judge_replies: Collection[str] = (),
    baseline_answer: str | None = None,
) -> Values:
    created_at = now()
    return {
        "hash": digest([answer, grader, created_at]),
        "answer": answer,
        "grader": grader,
        "created_at": created_at,
        "status": grade.status,
        "score": grade.score,
        "label": grade.label,
        "measures": dict(grade.measures) or None,
        "extracted": grade.extracted and encodable(grade.extracted),
        "rule": grade.rule,
        "reasons": grade.reasons and encodable(grade.reasons),
        "judged_by": judged_by,
        "run": run,
        "judge_replies": sorted(judge_replies) or None,
        "baseline_answer": baseline_answer,
    }


def failure_row(run: str, slot: Slot, status: Failure, message: str) -> Values:
    return {
        "run": run,
        "question": slot[0],
        "repeat": slot[1],
        "created_at": now(),
        "status": status,
        "message": encodable(message),
    }
