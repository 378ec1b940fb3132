"""Reading the parts of an Every Eval Ever record and its items that all writers share."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evalsite.core.question import Question
from evalsite.errors import EvalsiteError
from evalsite.exchange.logs.every_eval_ever.conventions import LIBRARIES, WRITTEN_ARGUMENTS
from evalsite.exchange.logs.fields import Json, as_text, finish_reason, has_calls, read_message
from evalsite.exchange.logs.files import json_lines, opened, plain_or_gzipped, read_json
from evalsite.exchange.logs.logged_run import Conversation
from evalsite.util.files import shown_path
from runners import Reply, ToolCall
from runners.conversation import Turn, user_message
from runners.openai_form import tool_call

_TOOLS = {library.replace("_", "-"): tool for tool, library in LIBRARIES.items()} | {
    "lm-evaluation-harness": "lm-eval",
    "lm-eval-harness": "lm-eval",
}
_LATEST_TIME = 1e11  # in seconds; a larger stamp counts milliseconds

log = logging.getLogger(__name__)


class ItemFile:
    """The checksum-verified file of a record's items (answers). Empty if the file is missing."""

    def __init__(self, file: Path, record: Json) -> None:
        self.record_name = shown_path(file)
        self._pointer: Json = record.get("detailed_evaluation_results") or {}
        self._file = self._find(file) if "file_path" in self._pointer else None

    def __iter__(self) -> Iterator[Json]:
        if self._file is None:
            return
        count = 0
        is_list = self._pointer.get("format") == "json"
        for item in read_json(self._file) if is_list else json_lines(self._file):
            count += 1
            yield item
        if (promised := self._pointer.get("total_rows")) is not None and int(promised) != count:
            raise EvalsiteError(
                f"{shown_path(self._file)} has {count:,} items, and its record says {promised}. "
                "Copy both again, or leave them out."
            )

    def _find(self, record: Path) -> Path | None:
        # The schema keeps the two side by side, so the folders in the path say nothing.
        name = re.split(r"[/\\:]", self._pointer["file_path"])[-1]
        if not (file := plain_or_gzipped(record.parent / name)):
            log.warning(
                "%s names a file of items that is not beside it, so only its figures are read.",
                self.record_name,
            )
            return None
        # In the Hub's cache both are links into one other folder.
        if file.resolve().parent not in (record.parent.resolve(), record.resolve().parent):
            raise EvalsiteError(
                f"{shown_path(file)} is a link that leads out of its record's folder. Put the "
                "file itself there."
            )
        if checksum := self._pointer.get("checksum"):
            algorithm = "md5" if self._pointer.get("hash_algorithm") == "md5" else "sha256"
            with opened(file) as unpacked, file.open("rb") as stored:
                # The checksum is of the file that the record names.
                stream = stored if file.name == name else unpacked
                found = hashlib.file_digest(stream, algorithm).hexdigest()
            if found != checksum.lower():
                raise EvalsiteError(
                    f"{shown_path(file)} does not have the checksum that its record gives. Copy "
                    "both again, or leave them out."
                )
        return file


def tool_of(record: Json) -> tuple[str, str | None]:
    """The name and version of the tool that made a record. The name defaults to `source_name`."""
    library = record.get("eval_library") or {}
    name = _known(library.get("name")) or _known(source_of(record).get("source_name")) or "eee"
    plain = "-".join(re.findall(r"[^\W_]+", name.lower())) or "eee"
    version = _known(library.get("version"))
    # Of Inspect, the converter lists each package with its version.
    listed = version and re.search(r"(?:^|,)inspect_ai:([^,]+)", version)
    return _TOOLS.get(plain, plain), listed[1] if listed else version


def source_of(record: Json) -> Json:
    return record.get("source_metadata") or {}


def publisher_of(record: Json) -> str | None:
    """Who published a record, or None if it does not say."""
    source = source_of(record)
    names = [source.get("source_organization_name")]
    if source.get("source_type") == "documentation":  # otherwise its name is only the tool's
        names.insert(0, source.get("source_name"))
    return ", ".join(dict.fromkeys(filter(None, map(_known, names)))) or None


def time_of(record: Json, result: Json | None = None) -> str:
    """When a record or one of its results was evaluated. Unix time is converted to ISO."""
    stamps = (each.get("evaluation_timestamp") for each in (result or {}, record))
    stamp = str(next(filter(None, stamps), None) or record["retrieved_timestamp"])
    if not re.fullmatch(r"\d{5,14}(\.\d*)?", stamp):
        return stamp
    seconds = float(stamp) / (1000 if float(stamp) > _LATEST_TIME else 1)
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _known(text: str | None) -> str | None:
    return None if text is None or text.strip().lower() in ("", "unknown") else text.strip()


def metadata_of(item: Json) -> dict[str, str]:
    """An item's metadata as strings, without the empty values."""
    return {key: str(value) for key, value in (item.get("metadata") or {}).items() if value != ""}


def question_of(item: Json, **fields: Any) -> Question:
    given = item["input"]
    return Question(
        id=str(item["sample_id"]),
        text=_text(given["raw"]),
        reference="; ".join(_texts(given.get("reference"))),
        options=tuple(_texts(given.get("choices"))),
        **fields,
    )


def extraction_of(item: Json) -> Json:
    """The `extracted` and `rule` fields of a grade, from an item's answer attribution."""
    found = [each for each in item.get("answer_attribution") or () if each.get("is_terminal")]
    if not found:
        return {}
    rule = _text(found[-1].get("extraction_method"))
    return {
        "extracted": _text(found[-1].get("extracted_value")) or None,
        "rule": None if rule in ("", "none") else rule,
    }


def conversation_of(item: Json, given: int | None = None) -> dict[str, Any]:
    """An item's `prompt`, `turns` and `flattened` form, as the fields of a `LoggedAnswer`.

    `given` is the number of prompt messages.
    """
    logged = item.get("messages") or item.get("interactions")  # its name before 0.2.1
    messages = [each | {"role": each["role"].lower()} for each in logged or ()]
    flattened = None
    prompt, turns = _conversation(item, messages, given, keeps_calls=False)
    if has_calls(messages):
        flattened = prompt, turns
        prompt, turns = _conversation(item, messages, given, keeps_calls=True)
    return {"prompt": prompt, "turns": turns, "flattened": flattened}


def _conversation(
    item: Json, messages: list[Json], given: int | None, *, keeps_calls: bool
) -> Conversation:
    if not messages:
        prompt = _text(item["input"].get("formatted") or item["input"]["raw"])
        output = item.get("output") or {}
        reasoning = "\n\n".join(_texts(output.get("reasoning_trace"))) or None
        texts = _texts(output.get("raw"))
        turns: list[Turn] = [Reply(text, reasoning=reasoning) for text in texts[:1]]
        return [user_message(prompt)] if prompt else [], _with_usage(item, turns)
    roles = [message["role"] for message in messages]
    if given is None:
        given = roles.index("assistant") if "assistant" in roles else len(roles)
    written = iter(json.loads(metadata_of(item).get(WRITTEN_ARGUMENTS, "[]")))
    opening, turns = [], []
    for at, (role, message) in enumerate(zip(roles, messages, strict=True)):
        if keeps_calls:
            calls = [_call(each, next(written, None)) for each in message.get("tool_calls") or ()]
            result_of = ", ".join(_texts(message.get("tool_call_id"))) if role == "tool" else None
            read = read_message(role, _text(message.get("content")), calls, result_of)
        else:
            read = read_message(role, _flattened(message))
        if at < given:
            opening.append(read)
        elif role == "assistant":
            reasoning = _text(message.get("reasoning_trace")) or None
            made = read.get("tool_calls")
            turns.append(Reply(read["content"], reasoning=reasoning, tool_calls=made))
        else:
            turns.append(read if keeps_calls else user_message(read["content"]))
    return opening, _with_usage(item, turns)


def _call(call: Json, written: str | None) -> ToolCall:
    """A logged call, with its arguments as they were `written` if our export has kept that."""
    arguments = call.get("arguments") or {}
    # The schema allows only strings as values, so its converters write each value as JSON.
    with suppress(ValueError, TypeError, AttributeError):
        arguments = {name: json.loads(value) for name, value in arguments.items()}
    return tool_call(call.get("id"), call["name"], arguments if written is None else written)


def _with_usage(item: Json, turns: list[Turn]) -> list[Turn]:
    """The turns, with the item's token counts, latency and finish reason on the last reply."""
    replies = [(at, turn) for at, turn in enumerate(turns) if isinstance(turn, Reply)]
    if not replies:
        return turns
    at, last = replies[-1]
    usage, timing = item.get("token_usage") or {}, item.get("performance") or {}
    # The converter of Inspect's logs gives the time spent waiting as the latency.
    milliseconds = timing.get("generation_time_ms") or timing.get("latency_ms")
    turns[at] = replace(
        last,
        finish_reason=finish_reason(metadata_of(item).get("stop_reason")),
        prompt_tokens=_count(usage.get("input_tokens")),
        completion_tokens=_count(usage.get("output_tokens")),
        latency=milliseconds / 1000 if milliseconds and 0 < milliseconds < _LATEST_TIME else None,
    )
    return turns


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**40 else None


def _flattened(message: Json) -> str:
    calls = (
        f"{call['name']}({json.dumps(call.get('arguments') or {}, ensure_ascii=False)})"
        for call in message.get("tool_calls") or ()
    )
    return "\n".join(filter(None, [_text(message.get("content")), *calls]))


def _texts(value: object) -> list[str]:
    """A field as a list of strings. Before schema 0.2.1 such fields were single strings."""
    return [] if value is None else list(map(_text, value if isinstance(value, list) else [value]))


def _text(value: object) -> str:
    return "" if value is None else as_text(value)
