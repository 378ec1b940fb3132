"""Exporting as four tables. docs/guides/exporting.md promises their columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalsite.board.types import Counts, Result
from evalsite.exchange.exporters.contents import ExportContents, ExportedAnswer
from evalsite.exchange.exporters.privacy import Extent
from evalsite.tabular.writer import Columns, save_table

Row = dict[str, Any]


def _of(kind: type, *names: str) -> dict[str, type]:
    return dict.fromkeys(names, kind)


_ESTIMATE = _of(float, "score", "low", "high")
_STANDING = {
    **_ESTIMATE,
    "complete": bool,
    **_of(int, "rank_best", "rank_worst", "tier"),
    "unranked_reason": str,
}
TABLES: dict[str, Columns] = {
    "scores": {
        **_of(str, "model", "benchmark", "dimension"),
        **_STANDING,
        **_of(float, "worst_possible", "best_possible", "scale_low", "scale_high"),
        **_of(str, "origin", "source", "protocol"),
        **_of(int, "limit", "repeats"),
        "labels": list,
        **_of(int, *Counts.model_fields, "counted_wrong", "prompt_tokens", "completion_tokens"),
        "cost": float,
    },
    "breakdowns": {
        **_of(str, "model", "benchmark", "kind", "name", "value"),
        **_ESTIMATE,
        "complete": bool,
    },
    "summaries": {**_of(str, "model", "level", "name"), **_STANDING},
    "answers": {
        **_of(str, "model", "benchmark", "protocol", "id"),
        "repeat": int,
        **_of(str, "category", "cluster"),
        "tags": dict,
        "status": str,
        "score": float,
        "counted_wrong": bool,
        "label": str,
        "measures": dict,
        "withheld": bool,
        "question": str,
        "options": list,
        "reference": str,
        "sources": list,
        **_of(str, "reply", "reasoning", "extracted", "rule", "reasons", "error", "finish_reason"),
        **_of(int, "prompt_tokens", "completion_tokens"),
        "seconds": float,
        **_of(list, "transcript", "logprobs", "tools", "tool_calls"),
        "baseline_reply": str,
    },
}


def write_tables(contents: ExportContents, folder: Path, suffix: str) -> int:
    """Write the scores, breakdowns, summaries and answers tables. Returns the number of results."""
    small = {
        "scores": [_score(result) for result in contents.results],
        "breakdowns": [row for result in contents.results for row in breakdowns(result)],
        "summaries": [
            summary.model_dump() | {"level": table.level, "name": table.name}
            for table, summary in contents.summaries()
        ],
    }
    for name, rows in small.items():
        contents.privacy.check(name, [[row.get(key) for key in TABLES[name]] for row in rows])
    answers = (
        _answer(answer) | {"protocol": measured.result.protocol}
        for measured in contents.measured()
        for answer in contents.answers(measured)
    )
    for name, table in (*small.items(), ("answers", answers)):
        save_table(folder / f"{name}.{suffix}", TABLES[name], table)
    return len(contents.results)


def breakdowns(result: Result) -> Iterator[Row]:
    """A row for each of a result's scores by category, group, metric and tag."""
    intervals = result.intervals
    for kind, tag, scores, ends in (
        ("category", None, result.categories, intervals.categories),
        ("group", None, result.groups, intervals.groups),
        ("metric", None, result.metrics, intervals.metrics),
        *(
            ("tag", tag, scores, intervals.breakdowns.get(tag, {}))
            for tag, scores in result.breakdowns.items()
        ),
    ):
        for name, score in scores.items():
            low, high = ends.get(name, (None, None))
            yield {
                "model": result.model,
                "benchmark": result.benchmark,
                "kind": kind,
                "name": name if tag is None else tag,
                "value": None if tag is None else name,
                "score": score,
                "low": low,
                "high": high,
                "complete": result.complete,
            }


def _score(result: Result) -> Row:
    row, scale = result.model_dump(), result.scale
    row |= {"scale_low": scale.worst, "scale_high": scale.best}
    if result.origin == "reported":  # of which only the figure is known
        return row | dict.fromkeys(("protocol", "repeats", "counted_wrong"))
    return row | result.counts.model_dump() | (result.usage.model_dump() if result.usage else {})


def _answer(answer: ExportedAnswer) -> Row:
    row = answer.transcript.model_dump() | {
        "cluster": answer.cluster,
        "tags": answer.tags,
        "seconds": answer.seconds,
        "counted_wrong": answer.counted_wrong,
        "withheld": answer.withheld is not None,
    }
    row["transcript"] = row["transcript"] or None
    if row.get("tools") and row["reply"] is not None:
        row.setdefault("tool_calls", [])
    if answer.withheld == Extent.QUESTION:
        row |= dict.fromkeys(("question", "options", "reference", "sources"))
    return row
