"""Reviews of EvalScope before 1.0: the server's response, with a verdict on each of its choices."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from evalsite.core.question import Question
from evalsite.exchange.logs.evalscope.reviews import Review, metric_key, without_mean
from evalsite.exchange.logs.fields import (
    Json,
    as_number,
    content_text,
    finish_reason,
    has_canary,
    read_message,
    short_hash,
)
from runners import Message, Reply

_SAME_AS_INPUT = "*Same as Input*"


def is_version_0(line: Json) -> bool:
    return "raw_input" in line and "sample_score" not in line


def version_0_reviews(subset: str, lines: Iterable[Json]) -> Iterator[Review]:
    """Lines come as they were finished and may have no index, so a question's id is its hash."""
    numbered = {int(line.get("index", position)): line for position, line in enumerate(lines)}
    copies: Counter[str] = Counter()
    for number, line in sorted(numbered.items()):
        row, choices = line["raw_input"], line.get("choices") or []
        name = short_hash(row)
        copies[name] += 1
        gold = choices[0]["review"].get("gold") if choices else ""
        question = Question(
            id=f"{subset}/{name}" + (f"-{copies[name]}" if copies[name] > 1 else ""),
            text="\n".join(f"{field}: {_as_text(row[field])}" for field in sorted(row)),
            reference="" if gold in (row, _SAME_AS_INPUT) else _as_text(gold),
            category=subset,
            withheld=has_canary(row),
        )
        review = Review(subset, number, 0, question, _prompt(line, question))
        if not choices:
            yield replace(review, failure=("model_error", "The response had no reply."))
        for repeat, choice in enumerate(choices):
            yield replace(
                review,
                repeat=repeat,
                turns=[_reply(line, choice)],
                values=_values(line, choice["review"]["result"]),
                extracted=_as_text(choice["review"].get("pred")),
            )


def _prompt(line: Json, question: Question) -> list[Message]:
    """Later versions log only the data set's row."""
    sent = line.get("origin_prompt") or {}
    said = {"system": sent.get("system_prompt"), "user": (sent.get("data") or [question.text])[0]}
    return [read_message(role, _as_text(text)) for role, text in said.items() if text]


def _reply(line: Json, choice: Json) -> Reply:
    message = choice["message"]
    usage = (len(line["choices"]) == 1 and line.get("usage")) or {}
    return Reply(
        text=content_text(message.get("content")),
        finish_reason=finish_reason(choice.get("finish_reason")),
        reasoning=message.get("reasoning_content"),
        prompt_tokens=usage.get("prompt_tokens"),
        completion_tokens=usage.get("completion_tokens"),
        served_model=line.get("model"),
    )


def _values(line: Json, result: Any) -> dict[str, float]:
    """A lone number is the value for each of the benchmark's metrics."""
    if not isinstance(result, dict):
        names = (line.get("reviewer_spec") or {}).get("metric") or ["AverageAccuracy"]
        result = dict.fromkeys(names, result)
    numbers = {metric_key(without_mean(name)): as_number(value) for name, value in result.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
