"""Reading Every Eval Ever: a JSON record of a model's results, and perhaps a file of its items."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast, get_args

from pydantic import TypeAdapter

from evalsite.core.grade import FAULTS, Failure, Grade
from evalsite.exchange.logs.every_eval_ever import record as eee
from evalsite.exchange.logs.every_eval_ever import third_party
from evalsite.exchange.logs.every_eval_ever.conventions import DETAILS, SCORE, ExportDetails
from evalsite.exchange.logs.fields import Json, is_json_object, logged_tools, read_message
from evalsite.exchange.logs.files import read_json
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun

# Keys that identify a record. An item has the first too, but not the second.
_KEYS = [
    re.compile(rb'"evaluation_id"\s*:\s*[^\s{]'),
    re.compile(rb'"(evaluation_results|retrieved_timestamp)"\s*:'),
]
_TAGS = TypeAdapter(dict[str, str])
_MEASURES = TypeAdapter(dict[str, float])
_SOURCES = TypeAdapter(tuple[str, ...])


def recognises(file: Path, head: bytes) -> bool:
    return is_json_object(head) and all(key.search(head) for key in _KEYS)


def owns(file: Path, other: Path) -> bool:
    return file.parent == other.parent


def read(file: Path, wanted: Sequence[str]) -> Iterator[LoggedRun]:
    record = read_json(file)
    items = eee.ItemFile(file, record)
    details = eee.source_of(record).get("additional_details") or {}
    if DETAILS in details:
        yield _read_exported(record, details[DETAILS], items)
    else:
        yield from third_party.read_runs(record, items, wanted)


def _read_exported(record: Json, details_text: str, items: eee.ItemFile) -> LoggedRun:
    """The run in a record that `evalsite export` wrote, which has our extra details."""
    details = ExportDetails.model_validate_json(details_text)
    if details.scoring.scale.low >= details.scoring.scale.high:
        raise ValueError("the scale is empty")
    tool, version = eee.tool_of(record)
    scores = {
        result["evaluation_result_id"]: float(result["score_details"]["score"])
        for result in record["evaluation_results"]
    }
    return LoggedRun(
        tool=tool,
        tool_version=version,
        task=details.task,
        task_version=details.protocol,
        model=details.model,
        started_at=eee.time_of(record),
        metric=SCORE,
        # Without its items, an incomplete result's score would look like a complete one's.
        tool_score=scores[SCORE] if details.complete else None,
        answers=[_exported_answer(item) for item in items],
        repeats=details.repeats,
        setup=details.setup,
        sampling=details.sampling,
        access=details.access,
        scoring=details.scoring,
        source=eee.publisher_of(record),
    )


def _exported_answer(item: Json) -> LoggedAnswer:
    metadata = eee.metadata_of(item)
    status = metadata["status"]
    error = str(item.get("error") or status)
    given = metadata.get("given_turns")
    said = eee.conversation_of(item, None if given is None else int(given))
    if "prompt" in metadata:
        prompt = json.loads(metadata["prompt"])
        said["prompt"] = [read_message(each["role"], each["content"]) for each in prompt]
    grade = None
    if item.get("evaluation_result_id") == SCORE:
        grade = Grade(
            float(item["evaluation"]["score"]),
            # A failed request has a grade only where its board counted it as a wrong answer.
            next((fault for fault in FAULTS if fault == status), "ok"),
            label=metadata.get("label"),
            reasons=metadata.get("reasons"),
            measures=_MEASURES.validate_json(metadata.get("measures", "{}")),
            **eee.extraction_of(item),
        )
    has_failed = not grade and status in get_args(Failure)
    return LoggedAnswer(
        eee.question_of(
            item,
            category=metadata["category"],
            cluster=metadata.get("cluster"),
            tags=_TAGS.validate_json(metadata.get("tags", "{}")),
            sources=_SOURCES.validate_json(metadata.get("sources", "[]")),
            withheld="confidential" in metadata,
        ),
        repeat=int(metadata["repeat"]),
        **said,
        tools=logged_tools(json.loads(metadata.get("tools", "[]"))),
        grade=grade,
        failure=(cast(Failure, status), error) if has_failed else None,
        not_evaluable=error if status == "not_evaluable" else None,
    )
