"""Exporting results as Every Eval Ever records (scores) and items (answers), in its layout."""

import logging
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from evalsite.board.releases.view import ShownMessage, Transcript
from evalsite.board.types import BenchmarkTable, Result
from evalsite.core.description import Mean, MeasureRatio, Scale, Scoring
from evalsite.core.hashing import digest
from evalsite.exchange.exporters.contents import ExportContents, ExportedAnswer, MeasuredResult
from evalsite.exchange.exporters.tables import breakdowns
from evalsite.exchange.logs.every_eval_ever import conventions
from evalsite.exchange.logs.every_eval_ever.conventions import (
    SCORE,
    WRITTEN_ARGUMENTS,
    ExportDetails,
)
from evalsite.exchange.logs.fields import without_none
from evalsite.grading.structured.values import shallow_arguments, written
from evalsite.tabular.writer import json_text
from evalsite.util.files import file_hash
from evalsite.util.text import counted, encodable, slug
from evalsite.version import __version__
from runners.conversation import ToolCall
from runners.facts import facts_in

_HUB_NAME = re.compile(r"[\w.-]+/[\w.:-]+")
# Folder names that the data store or some file system refuses.
_RESERVED_FOLDER = re.compile(
    r'^(data$|(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$)|\.|$)|[<>"\\|?*\x00-\x1f]|[. ]$'
)
_LONGEST_FOLDER = 200  # in bytes

Json = dict[str, Any]

log = logging.getLogger(__name__)


def write_records(contents: ExportContents, folder: Path) -> int:
    """Write a record for each result, with a file of its answers. Returns the number of records."""
    measured = ((each.table, each.result, each) for each in contents.measured())
    composites = ((table, result, None) for table, result in contents.composites())
    count = 0
    for table, result, answered in chain(measured, composites):
        record = _record(contents, table, result, answered)
        path = _path(record, result)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if answered:
            record["detailed_evaluation_results"] = _write_items(contents, answered, record, folder)
        contents.privacy.check(str(path), record)
        (folder / path).write_bytes(f"{json_text(record, indent=2)}\n".encode())
        count += 1
    if reported := sum(result.origin == "reported" for result in contents.results):
        log.info("Left out %s, which others measured.", counted(reported, "reported figure"))
    return count


def _write_items(
    contents: ExportContents, measured: MeasuredResult, record: Json, folder: Path
) -> Json:
    """Write a result's answers beside its record. Returns the record's pointer to that file."""
    path = _path(record, measured.result)
    path, rows = path.with_name(f"{path.stem}_samples.jsonl"), 0
    shared = {
        "schema_version": conventions.SCHEMA_VERSION,
        "evaluation_id": record["evaluation_id"],
        "model_id": record["model_info"]["id"],
        "evaluation_name": _task(measured.table),
    }
    forfeit_label = measured.stored.run.row.description.get("forfeit_label")
    with (folder / path).open("w", encoding="utf-8", newline="") as stream:
        for answer in contents.answers(measured):
            item = _item(answer, measured.result.scale, forfeit_label)
            stream.write(json_text(shared | item) + "\n")
            rows += 1
    return {
        "format": "jsonl",
        "file_path": str(path),
        "hash_algorithm": "sha256",
        "checksum": file_hash(folder / path),
        "total_rows": rows,
    }


def _path(record: Json, result: Result) -> PurePosixPath:
    model = record["model_info"]
    developer, _, name = model["id"].partition("/")
    if not name:
        developer, name = model.get("developer", "unknown"), developer
    names = (re.sub("[/:]", "_", part) for part in (result.benchmark, developer, name))
    # The schema wants a version 4 UUID. Deriving it from a hash gives equal results equal files.
    uuid = UUID(digest([record["evaluation_id"], result.protocol])[:32], version=4)
    return PurePosixPath("data", *map(_folder, names), f"{uuid}.json")


def _folder(name: str) -> str:
    is_usable = not _RESERVED_FOLDER.search(name) and len(name.encode()) <= _LONGEST_FOLDER
    return name if is_usable else slug(f"{name}.")  # with the dot, not even `data` stays as it is


def _record(
    contents: ExportContents, table: BenchmarkTable, result: Result, measured: MeasuredResult | None
) -> Json:
    site, run = contents.config.site, measured.stored.run.row if measured else None
    started = run.started_at if run else f"{contents.board.date}T00:00:00+00:00"
    last_grade = measured.stored.grades.last_grade if measured else None
    as_shown = Scale(high=result.scale.points, factor=1)  # a composite has no answers' scale
    is_leading = result.protocol == table.protocol
    details = ExportDetails(
        model=result.model,
        task=_task(table),
        protocol=result.protocol,
        complete=result.complete,
        repeats=result.repeats,
        access=contents.board.models[result.model].access or "api",
        scoring=measured.questions.scoring if measured else Scoring(scale=as_shown),
        setup=without_none(
            judge=table.judge if is_leading else None,
            limit=result.limit,
            notes=result.labels or None,
        ),
        sampling=run.sampling[0] if run and len(run.sampling) == 1 else {},
    )
    version = run.evalsite_version if run else __version__
    if table.tool and run:
        version = (run.engine or "").removeprefix(table.tool).strip() or "unknown"
    return {
        "schema_version": conventions.SCHEMA_VERSION,
        "evaluation_id": f"{table.name}/{result.model}/{_unix(started)}",
        "evaluation_timestamp": _unix(started),
        "retrieved_timestamp": _unix(max(started, last_grade or "")),
        "source_metadata": without_none(
            source_name=site.title,
            source_type="evaluation_run" if measured else "documentation",
            source_organization_name=site.title,
            source_organization_url=site.url,
            evaluator_relationship="other",
            additional_details={conventions.DETAILS: details.model_dump_json()},
        ),
        "eval_library": {
            "name": conventions.LIBRARIES.get(table.tool or "", table.tool) or "evalsite",
            "version": version,
        },
        "model_info": _model(contents, result, is_local=bool(run and run.access == "weights")),
        "evaluation_results": list(_results(table, result, details)),
    }


def _model(contents: ExportContents, result: Result, *, is_local: bool) -> Json:
    name = result.setup.identity.get("name", "") if result.setup else ""
    details = contents.board.models[result.model]
    return without_none(
        name=result.model,
        id=name if _HUB_NAME.fullmatch(name) else result.model,
        developer=details.organization,
        additional_details={
            "deployment_type": "self_deployed" if is_local else "unknown",
            "model_availability": "unknown",
            **_as_strings(**facts_in(details)),
        },
    )


def _results(table: BenchmarkTable, result: Result, details: ExportDetails) -> Iterator[Json]:
    """A record's evaluation results: the main score, then each breakdown and secondary metric."""
    if result.score is None:
        return
    task, scale = details.task, details.scoring.scale
    arguments = {
        key: value
        for key in conventions.SAMPLING_KEYS
        if isinstance(value := details.sampling.get(key), int | float)
        and (key != "max_tokens" or (isinstance(value, int) and value > 0))
    }
    shared: Json = {"generation_config": {"generation_args": arguments}} if arguments else {}
    main = _result(result, task, SCORE, task, "score", scale) | shared
    if result.protocol == table.protocol:
        main["metric_config"]["evaluation_description"] = table.methodology.formula
    main["score_details"] = _score(result.model_dump(), scale.factor) | {
        "details": _as_strings(
            complete=result.complete,
            unranked_reason=result.unranked_reason,
            worst_possible=_unscaled(result.worst_possible, scale.factor),
            best_possible=_unscaled(result.best_possible, scale.factor),
            counted_wrong=result.counted_wrong or None,
            **{name: count for name, count in result.counts if count},
        )
    }
    if result.complete:
        asked = result.counts.questions - result.counts.not_evaluable
        main["score_details"].setdefault("uncertainty", {})["num_samples"] = asked
    yield main
    metrics = details.scoring.metrics
    factors = {m.name: m.factor for m in metrics if isinstance(m, Mean | MeasureRatio)}
    for row in breakdowns(result):
        if row["score"] is None or (row["kind"] == "category" and len(result.categories) == 1):
            continue
        part = "/".join(filter(None, [row["name"], row["value"]]))
        id = f"{row['kind']}:{part}"
        if row["kind"] == "metric":
            factor = factors.get(part, 100)
            found = _result(result, task, id, task, part, None)
        elif not table.is_composite:  # whose parts have records of their own
            factor = scale.factor
            found = _result(result, task, id, f"{task}/{part}", "score", scale)
        else:
            continue
        yield found | shared | {"score_details": _score(row, factor)}


def _result(
    result: Result, task: str, id: str, name: str, metric: str, scale: Scale | None
) -> Json:
    # Under another name, so that no query joins it with complete results.
    partial = "" if result.complete else "partial_"
    config: Json = {
        "metric_id": f"evalsite.{partial}{metric}",
        "metric_name": f"{partial}{metric}",
        "lower_is_better": metric == "calibration_error",
    }
    if scale:
        config |= {
            "metric_unit": "proportion" if scale.is_percent else "points",
            "score_type": "continuous",
            "min_score": scale.low,
            "max_score": scale.high,
        }
    return {
        "evaluation_result_id": id,
        "evaluation_name": name,
        "source_data": {"dataset_name": task, "source_type": "other"},
        "metric_config": config,
    }


def _score(estimate: dict[str, Any], factor: float) -> Json:
    score, low, high = (_unscaled(estimate[key], factor) for key in ("score", "low", "high"))
    if low is None or high is None:
        return {"score": score}
    interval = {"lower": low, "upper": high, "confidence_level": 0.95}
    return {"score": score, "uncertainty": {"confidence_interval": interval}}


def _unscaled(value: float | None, factor: float) -> float | None:
    """Convert a displayed score (such as 87.5) back to the scale of single answers (0.875)."""
    return None if value is None else round(value / factor, 13)


def _task(table: BenchmarkTable) -> str:
    return table.name.removeprefix(f"{table.tool}/") if table.tool else table.name


def _unix(time: str) -> str:
    return f"{datetime.fromisoformat(time).timestamp():.6f}"


def _item(answer: ExportedAnswer, scale: Scale, forfeit_label: str | None) -> Json:
    """An answer as an Every Eval Ever item, without the keys that all of a record's items share."""
    transcript = answer.transcript
    score, label = transcript.score, transcript.label
    if answer.counted_wrong:
        score, label = scale.low, forfeit_label
    conversation, more = _conversation(transcript)
    calls = sum(len(turn.tool_calls) for turn in transcript.transcript)
    return {
        # The schema wants a number even of an ungraded answer, which therefore joins no result.
        **({} if score is None else {"evaluation_result_id": SCORE}),
        "sample_id": transcript.id,
        **conversation,
        "evaluation": {"score": score or 0, "is_correct": score == scale.high}
        | ({"tool_calls_count": calls} if calls else {}),
        **without_none(
            token_usage=_usage(transcript),
            performance=None if answer.seconds is None else {"latency_ms": 1000 * answer.seconds},
            error=transcript.error or transcript.status if transcript.score is None else None,
        ),
        "metadata": _as_strings(
            status=transcript.status,
            repeat=transcript.repeat,
            category=transcript.category,
            cluster=answer.cluster,
            tags=answer.tags or None,
            sources=transcript.sources or None,
            label=label,
            measures=transcript.measures or None,
            logprobs=transcript.logprobs or None,
            reasons=transcript.reasons,
            baseline_reply=transcript.baseline_reply,
            tools=transcript.tools or None,
            stop_reason=transcript.finish_reason,
            withheld=answer.withheld.name.lower() if answer.withheld else None,
            confidential=answer.is_confidential or None,
            **more,
        ),
    }


def _as_strings(**values: Any) -> dict[str, str]:
    """The values that are not None, as strings: the schema's details allow no other type."""
    given = without_none(**values)
    return {key: each if isinstance(each, str) else json_text(each) for key, each in given.items()}


def _conversation(transcript: Transcript) -> tuple[Json, Json]:
    """A transcript as an item's fields, and the metadata that an import needs to restore it."""
    prompt = transcript.transcript[: transcript.given_turns]
    following = transcript.transcript[transcript.given_turns :]
    given = without_none(
        raw=transcript.question,
        reference=[transcript.reference] if transcript.reference else [],
        choices=transcript.options or None,
    )
    arguments = [call["arguments"] for turn in transcript.transcript for call in turn.tool_calls]
    uses_tools = arguments or any(turn.role == "tool" for turn in transcript.transcript)
    if uses_tools or [turn.role for turn in following] not in ([], ["assistant"]):
        messages = [_message(at, turn) for at, turn in enumerate(transcript.transcript)]
        last = max((m["turn_idx"] for m in messages if m["role"] == "assistant"), default=0)
        return {
            "interaction_type": "agentic" if uses_tools else "multi_turn",
            "input": given,
            "messages": messages,
            "answer_attribution": _attribution(transcript, last, f"messages[{last}].content"),
        }, {"given_turns": transcript.given_turns, WRITTEN_ARGUMENTS: arguments or None}
    item = {
        "interaction_type": "single_turn",
        "input": given | without_none(formatted="\n\n".join(t.content for t in prompt) or None),
        "output": without_none(
            raw=[turn.content for turn in following],
            reasoning_trace=[transcript.reasoning] if transcript.reasoning else None,
        ),
        "answer_attribution": _attribution(transcript, 0, "output.raw"),
    }
    if [turn.role for turn in prompt] == ["user"]:
        return item, {}
    return item, {"prompt": [{"role": turn.role, "content": turn.content} for turn in prompt]}


def _message(position: int, turn: ShownMessage) -> Json:
    return without_none(
        turn_idx=position,
        role=turn.role,
        content=turn.content,
        reasoning_trace=turn.reasoning,
        tool_calls=list(map(_call, turn.tool_calls)) or None,
        tool_call_id=[turn.tool_call_id] if turn.tool_call_id else None,
    )


def _call(call: ToolCall) -> Json:
    """A call with each argument as JSON text. Arguments that are no JSON object become null."""
    given = shallow_arguments(call)
    arguments = given and {encodable(name): written(value) for name, value in given.items()}
    return {"id": call["id"], "name": call["name"], "arguments": arguments}


def _attribution(transcript: Transcript, turn: int, source: str) -> list[Json]:
    found = {
        "turn_idx": turn,
        "source": source,
        "extracted_value": transcript.extracted or "",
        "extraction_method": transcript.rule or "none",
        "is_terminal": True,
    }
    return [found] if transcript.extracted or transcript.rule else []


def _usage(transcript: Transcript) -> Json | None:
    read, written = transcript.prompt_tokens, transcript.completion_tokens
    if read is None or written is None:
        return None
    return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
