"""A short hash for each thing that can move a score, so that two releases can be told apart."""

from collections.abc import Mapping
from typing import Any

from evalsite.board.types import PROTOCOL_DIGITS
from evalsite.core.description import Scoring
from evalsite.core.hashing import digest
from evalsite.store.results.records import Run

# The keys of an identity that say which replies were taken, and not how they were asked for.
_OF_THE_REPLIES = ("take", "replies", "log")


def fingerprints(run: Run, protocol: Mapping[str, Any], scoring: Scoring) -> dict[str, str]:
    """By cause. `protocol` holds the parts that were hashed."""
    settings = {key: value for key, value in run.identity.items() if key not in _OF_THE_REPLIES}
    if run.row.origin != "imported":
        # A key that only repeats what the benchmark asks for changes no request.
        own, asked = settings.get("sampling", {}), protocol["sampling"]
        departures = {k: v for k, v in own.items() if any(each.get(k) != v for each in asked)}
        settings["sampling"] = departures or None
    by_cause = {
        "questions": [protocol["questions"], protocol.get("left_out")],
        "prompt": protocol["prompt"],
        "grader": [protocol["grader"], run.row.description["methodology"]["environment"]],
        "judge": protocol["judge"],
        "settings": [protocol["sampling"], settings, run.row.repeats],
        "rerun": [run.identity.get(key) for key in _OF_THE_REPLIES],
        "weights": scoring.tree and scoring.tree.model_dump(),
    }
    return {cause: digest(parts)[:PROTOCOL_DIGITS] for cause, parts in by_cause.items()}
