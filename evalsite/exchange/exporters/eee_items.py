"""An answer as an item of Every Eval Ever."""

from typing import Any

from evalsite.board.releases.view import Transcript
from evalsite.core.description import Scale
from evalsite.exchange.exporters.contents import ExportedAnswer
from evalsite.exchange.logs.every_eval_ever.conventions import SCORE
from evalsite.tabular.writer import json_text

Json = dict[str, Any]


def item_of(answer: ExportedAnswer, scale: Scale, forfeit_label: str | None) -> Json:
    """All but the keys that a record's items share."""
    said = answer.transcript
    score, label = (scale.low, forfeit_label) if answer.counted_wrong else (said.score, said.label)
    conversation, more = _conversation(said)
    return {
        # The schema wants a number even of an ungraded answer, which therefore joins no result.
        **({} if score is None else {"evaluation_result_id": SCORE}),
        "sample_id": said.id,
        **conversation,
        "evaluation": {"score": score or 0, "is_correct": score == scale.high},
        **without_none(
            token_usage=_usage(said),
            performance=None if answer.seconds is None else {"latency_ms": 1000 * answer.seconds},
            error=said.error or said.status if said.score is None else None,
        ),
        "metadata": as_strings(
            status=said.status,
            repeat=said.repeat,
            category=said.category,
            cluster=answer.cluster,
            tags=answer.tags or None,
            sources=said.sources or None,
            label=label,
            measures=said.measures or None,
            reasons=said.reasons,
            stop_reason=said.finish_reason,
            withheld=answer.withheld.name.lower() if answer.withheld else None,
            confidential=answer.is_confidential or None,
            **more,
        ),
    }


def without_none(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def as_strings(**values: Any) -> dict[str, str]:
    """The schema's additional details take nothing else."""
    return {
        key: value if isinstance(value, str) else json_text(value)
        for key, value in without_none(**values).items()
    }


def _conversation(said: Transcript) -> tuple[Json, Json]:
    """The item's keys, and what its metadata must add to give the transcript back."""
    prompt, following = said.transcript[: said.given_turns], said.transcript[said.given_turns :]
    given = without_none(
        raw=said.question,
        reference=[said.reference] if said.reference else [],
        choices=said.options or None,
    )
    if [turn.role for turn in following] not in ([], ["assistant"]):
        messages = [
            without_none(turn_idx=at, role=t.role, content=t.content, reasoning_trace=t.reasoning)
            for at, t in enumerate(said.transcript)
        ]
        last = max((m["turn_idx"] for m in messages if m["role"] == "assistant"), default=0)
        return {
            "interaction_type": "multi_turn",
            "input": given,
            "messages": messages,
            "answer_attribution": _attribution(said, last, f"messages[{last}].content"),
        }, {"given_turns": said.given_turns}
    item = {
        "interaction_type": "single_turn",
        "input": given | without_none(formatted="\n\n".join(t.content for t in prompt) or None),
        "output": without_none(
            raw=[turn.content for turn in following],
            reasoning_trace=[said.reasoning] if said.reasoning else None,
        ),
        "answer_attribution": _attribution(said, 0, "output.raw"),
    }
    if [turn.role for turn in prompt] == ["user"]:
        return item, {}
    return item, {"prompt": [{"role": turn.role, "content": turn.content} for turn in prompt]}


def _attribution(said: Transcript, turn: int, source: str) -> list[Json]:
    found = {
        "turn_idx": turn,
        "source": source,
        "extracted_value": said.extracted or "",
        "extraction_method": said.rule or "none",
        "is_terminal": True,
    }
    return [found] if said.extracted or said.rule else []


def _usage(said: Transcript) -> Json | None:
    read, written = said.prompt_tokens, said.completion_tokens
    if read is None or written is None:
        return None
    return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
