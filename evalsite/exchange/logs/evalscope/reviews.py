"""Turning EvalScope's reviews and predictions into questions, transcripts and grades."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from evalsite.core.grade import Failure, Grade
from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.exchange.logs import fields
from evalsite.exchange.logs.fields import Json, as_number, as_text, content_text, read_message
from evalsite.exchange.logs.files import json_lines
from evalsite.exchange.logs.logged_run import Conversation, LoggedAnswer
from evalsite.util.files import shown_path
from runners import Message, Reply, Tool, ToolCall
from runners.conversation import Turn, user_message
from runners.openai_form import tool_calls_in

_ALIASES = {"acc": "accuracy", "f1_score": "f1", "em": "exact_match", "bertscore": "bert_score"}
_NO_VERDICT = re.compile(r"LLM judge: (\[ERROR\]|\s*\Z|None\Z)")
_STATISTICS = {"R": "recall", "P": "precision", "F": "f1"}
_SAME_AS_INPUT = "*Same as Input*"


@dataclass(frozen=True)
class Review:
    """EvalScope's record of one graded answer: the question, conversation and metric values."""

    subset: str
    number: int  # of the question within its subset
    repeat: int
    question: Question
    prompt: Sequence[Message]
    turns: Sequence[Turn] = ()
    values: Mapping[str, float] = field(default_factory=dict)  # by `metric_key`
    extracted: str | None = None
    reasons: str | None = None
    judges: Sequence[str] = ()
    failure: tuple[Failure, str] | None = None
    tools: Sequence[Tool] = ()
    flattened: Conversation | None = None  # as in `LoggedAnswer`

    @property
    def scored_failure(self) -> tuple[Failure, str] | None:
        """A judge error that older EvalScope versions scored as if it were a verdict, or None."""
        if _NO_VERDICT.match(self.reasons or ""):
            return "judge_error", "the judge gave no verdict, and EvalScope scored that"
        return None


def without_mean(name: str) -> str:
    """A metric's name without the prefix by which earlier versions mark a mean."""
    return re.sub(r"^(mean_|Average)", "", name)


def metric_key(name: str) -> str:
    """Convert a metric's name in a review to its name in a report: `acc` to `accuracy`."""
    if bleu := re.fullmatch(r"[Bb]leu[-_](\d+)", name):
        return f"bleu[ngram={bleu[1]}]"
    if rouge := re.fullmatch(r"Rouge-([12L])-([RPF])", name):
        statistic = f'statistic="{_STATISTICS[rouge[2]]}"'
        if rouge[1] == "L":
            return f'rouge[{statistic},variant="l"]'
        return f"rouge[ngram={rouge[1]},{statistic}]"
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())
    return _ALIASES.get("_".join(words), "_".join(words))


def read_reviews(subset: str, reviews: Path, predictions: Path | None) -> list[Review]:
    """Read one subset's reviews file, in the format of any version of EvalScope."""
    rest = json_lines(reviews)
    if (first := next(rest, None)) is None:
        return []
    lines = chain([first], rest)
    if "raw_input" in first and "sample_score" not in first:
        return list(_version_0_reviews(subset, lines))
    if not {"index", "sample_score"} <= first.keys():
        raise EvalsiteError(
            f"{shown_path(reviews)} is in a form of EvalScope's reviews that evalsite cannot read: "
            "its rows lack `index` or `sample_score`. For the figure alone, import a copy of the "
            "report from outside the run's folder."
        )
    outputs = {
        line["index"]: line.get("model_output") or {}
        for line in (json_lines(predictions) if predictions else ())
    }
    # Of two lines for one sample, the later counts.
    found = {line["index"]: _review(subset, line, outputs.get(line["index"], {})) for line in lines}
    numbered: dict[int, list[Review]] = {}
    for _, review in sorted(found.items()):
        earlier = numbered.setdefault(review.number, [])
        # Earlier versions do not number the repeats.
        earlier.append(review if review.repeat >= 0 else replace(review, repeat=len(earlier)))
    return [review for repeats in numbered.values() for review in repeats]


def logged_answers(
    reviews: Sequence[Review],
    key: str,
    measures: Sequence[str],
    repeats: int,
    errored_subsets: Collection[str],
) -> Iterator[LoggedAnswer]:
    """Reviews as answers, scored by the metric `key`. Repeats lost to errors become failures."""
    questions: dict[str, Question] = {}
    for review in reviews:
        # Options may be shuffled anew for each repeat. The first stands for the question.
        question = questions.setdefault(review.question.id, review.question)
        said = question, review.repeat, review.prompt, review.turns
        answer = LoggedAnswer(*said, tools=review.tools, flattened=review.flattened)
        if review.failure:
            yield replace(answer, failure=review.failure)
        elif key in review.values:
            measured = fields.given(review.values, measures)
            score, extracted = review.values[key], review.extracted
            grade = Grade(score, extracted=extracted, reasons=review.reasons, measures=measured)
            yield replace(answer, grade=grade, scored_failure=review.scored_failure)
        else:
            yield replace(answer, not_evaluable=f"EvalScope does not score it for {key}.")
    logged = {(review.question.id, review.repeat) for review in reviews}
    skipped: tuple[Failure, str] = "model_error", "EvalScope met an error here, and went on."
    for question in questions.values():
        if question.category in errored_subsets:
            lacking = (repeat for repeat in range(repeats) if (question.id, repeat) not in logged)
            yield from (LoggedAnswer(question, repeat, failure=skipped) for repeat in lacking)


def _review(subset: str, line: Json, output: Json) -> Review:
    sample = line["sample_score"]
    score, group = sample["score"], sample.get("group_id")
    number = int(line["index"] if group is None else group)
    messages, flattened = _messages(line, output), None
    prompt, turns = _conversation(messages, output, keeps_calls=False)
    asked = next((m["content"] for m in reversed(prompt) if m["role"] == "user"), "")
    if fields.has_calls(messages):
        flattened = prompt, turns
        prompt, turns = _conversation(messages, output, keeps_calls=True)
    target = line.get("target") or []
    question = Question(
        id=f"{subset}/{number}",
        text=asked,
        reference=target if isinstance(target, str) else "\n".join(target),
        category=subset,
        withheld=fields.has_canary(sample.get("sample_metadata")),
    )
    attempts = (score.get("metadata") or {}).get("judge_attempts") or ()
    verdicts = "\n\n".join(filter(None, (attempt.get("raw_response") for attempt in attempts)))
    repeat = sample.get("generation_index")
    return Review(
        subset=subset,
        number=number,
        repeat=-1 if repeat is None else int(repeat),
        question=question,
        prompt=prompt,
        turns=turns,
        values=fields.numbers_in({metric_key(name): each for name, each in score["value"].items()}),
        extracted=score.get("extracted_prediction"),
        reasons=verdicts or score.get("explanation"),
        judges=(score.get("judge_summary") or {}).get("judge_models", ()),
        failure=_failure(score, output),
        tools=fields.logged_tools((sample.get("sample_metadata") or {}).get("tools")),
        flattened=flattened,
    )


def _failure(score: Json, output: Json) -> tuple[Failure, str] | None:
    if error := output.get("error"):
        return "model_error", str(error).strip().rpartition("\n")[2]
    status = score.get("status", "success")
    if status == "success":
        return None
    judging = score.get("judge_summary") or {}
    if judging or "judge_unavailable" in (score.get("metadata") or {}):
        cause = judging.get("error") or "the judge gave no full verdict"
        return "judge_error", f"{status}: {cause}"
    return "harness_error", f"EvalScope marked its score as {status}."


def _messages(line: Json, output: Json) -> list[Json]:
    """A review's messages, with the reply added if only the prediction has it."""
    messages: list[Json] = line.get("messages") or [{"role": "user", "content": line.get("input")}]
    if messages[-1]["role"] != "assistant" and not any(map(_is_generated, messages)):
        said = [choice["message"] for choice in output.get("choices", ())[:1]]
        prediction = {"content": line["sample_score"]["score"].get("prediction")}
        messages = [*messages, {"role": "assistant", **(said[0] if said else prediction)}]
    return messages


def _conversation(messages: Sequence[Json], output: Json, *, keeps_calls: bool) -> Conversation:
    """The prompt and the turns after it. Without `keeps_calls`, a reply's calls become text."""

    def given(message: Json) -> Message:
        calls, result_of = _calls(message), fields.answered_call(message)
        role, content = message["role"], message.get("content")
        return read_message(role, content, *((calls, result_of) if keeps_calls else ()))

    def later(message: Json) -> Turn:
        if message["role"] == "assistant":
            return _reply(message, keeps_calls=keeps_calls)
        return given(message) if keeps_calls else user_message(content_text(message["content"]))

    # Replies before the first that was generated are the prompt's examples.
    start = next((n for n, m in enumerate(messages) if _is_generated(m)), len(messages) - 1)
    turns = list(map(later, messages[start:]))
    if isinstance(turns[-1], Reply) and output.get("choices"):
        turns[-1] = _finished(turns[-1], output)
    return list(map(given, messages[:start])), () if output.get("error") else turns


def _calls(message: Json) -> list[ToolCall]:
    return [
        fields.read_call(call.get("id"), f["name"], f.get("arguments"), call.get("parse_error"))
        for call in message.get("tool_calls") or ()
        for f in [call["function"]]
    ]


def _is_generated(message: Json) -> bool:
    return bool(message["role"] == "assistant" and message.get("source") == "generate")


def _reply(message: Json, *, keeps_calls: bool) -> Reply:
    content, perf = message.get("content"), message.get("perf_metrics") or {}
    parts = content if isinstance(content, list) else ()
    thoughts = [part["reasoning"] for part in parts if part.get("type") == "reasoning"]
    calls = [
        f"{call['function']['name']}({call['function'].get('arguments')})"
        for call in message.get("tool_calls") or ()
        if not keeps_calls
    ]
    return Reply(
        text="\n".join(filter(None, [content_text(content), *calls])),
        reasoning="\n".join(thoughts) or None,
        prompt_tokens=perf.get("input_tokens"),
        completion_tokens=perf.get("output_tokens"),
        latency=as_number(perf.get("latency")),
        served_model=message.get("model"),
        tool_calls=(keeps_calls and _calls(message)) or None,
    )


def _finished(reply: Reply, output: Json) -> Reply:
    reason = fields.finish_reason(output["choices"][0].get("stop_reason"))
    usage = output.get("usage") or {}
    if reason in ("too_long", "refused") and not usage:
        # The server turned the request down, and the tool took its message for the reply.
        return Reply("", reason)
    return replace(
        reply,
        finish_reason="length" if reason == "too_long" else reason,
        prompt_tokens=usage.get("input_tokens", reply.prompt_tokens),
        completion_tokens=usage.get("output_tokens", reply.completion_tokens),
    )


def _version_0_reviews(subset: str, lines: Iterable[Json]) -> Iterator[Review]:
    """The reviews of EvalScope before 1.0: a server response, with a verdict on each choice."""
    numbered = {int(line.get("index", position)): line for position, line in enumerate(lines)}
    copies: Counter[str] = Counter()
    for number, line in sorted(numbered.items()):
        row, choices = line["raw_input"], line.get("choices") or []
        gold = choices[0]["review"].get("gold") if choices else ""
        question = Question(
            # A hash, since lines are in no fixed order and may have no index.
            id=fields.unique_id(f"{subset}/{fields.short_hash(row)}", copies),
            text="\n".join(f"{key}: {as_text(row[key])}" for key in sorted(row)),
            reference="" if gold in (row, _SAME_AS_INPUT) else as_text(gold),
            category=subset,
            withheld=fields.has_canary(row),
        )
        review = Review(subset, number, 0, question, _version_0_prompt(line, question))
        if not choices:
            yield replace(review, failure=("model_error", "The response had no reply."))
        for repeat, choice in enumerate(choices):
            yield replace(
                review,
                repeat=repeat,
                turns=[_version_0_reply(line, choice)],
                values=_version_0_values(line, choice["review"]["result"]),
                extracted=as_text(choice["review"].get("pred")),
            )


def _version_0_prompt(line: Json, question: Question) -> list[Message]:
    sent = line.get("origin_prompt") or {}
    said = {"system": sent.get("system_prompt"), "user": (sent.get("data") or [question.text])[0]}
    return [read_message(role, as_text(text)) for role, text in said.items() if text]


def _version_0_reply(line: Json, choice: Json) -> Reply:
    message = choice["message"]
    usage = (len(line["choices"]) == 1 and line.get("usage")) or {}
    return Reply(
        text=content_text(message.get("content")),
        finish_reason=fields.finish_reason(choice.get("finish_reason")),
        reasoning=message.get("reasoning_content"),
        prompt_tokens=usage.get("prompt_tokens"),
        completion_tokens=usage.get("completion_tokens"),
        served_model=line.get("model"),
        tool_calls=tool_calls_in(message) or None,
    )


def _version_0_values(line: Json, result: Any) -> dict[str, float]:
    """The metric values of a review from before 1.0. A lone number applies to every metric."""
    if not isinstance(result, dict):
        names = (line.get("reviewer_spec") or {}).get("metric") or ["AverageAccuracy"]
        result = dict.fromkeys(names, result)
    return fields.numbers_in({metric_key(without_mean(name)): v for name, v in result.items()})
