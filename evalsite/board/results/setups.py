"""How a result was produced: its publishable settings, and hashes that explain a changed score."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalsite.board.models.public_names import public_name
from evalsite.board.results.stored import StoredResult
from evalsite.board.types import PROTOCOL_DIGITS, Setup
from evalsite.core.description import Scoring
from evalsite.core.hashing import digest
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import ModelRow
from runners.continuations import NO_GENERATION

LEFT_TO_THE_MODEL = "default"
_ALSO_SENT = ("reasoning", "body")


def setup_of(database: Database, stored: StoredResult, runs: Sequence[Run]) -> Setup:
    run, grades, budget = stored.run, stored.grades, stored.grades.health.thinking_budget
    own = (r for r in runs if (r.row.model, r.benchmark) == (run.row.model, run.benchmark))
    engines = {other.row.engine for other in own}
    served = queries.served_names(database, run.row.model)
    return Setup(
        runner=run.row.runner,
        identity=_public(run.identity),
        engine=", ".join(sorted(filter(None, engines))) or None,
        served_as=list(dict.fromkeys(map(public_name, served))),
        departures=_departures(run, runs) | ({"room_for_thinking": budget} if budget else {}),
        first_reply=grades.first_reply and grades.first_reply[:10],
        last_reply=grades.last_reply and grades.last_reply[:10],
    )


def judge_setup(database: Database, judge: Mapping[str, Any]) -> Setup:
    (model,) = queries.by_key(database, ModelRow, [judge["model"]]).values()
    return Setup(runner=judge["runner"], identity=_public(model.identity))


def _departures(run: Run, runs: Sequence[Run]) -> dict[str, Any]:
    """The request settings, such as temperature, that differ from what the benchmark asks for."""
    asked, sent = run.row.description["methodology"]["sampling"], run.row.sampling
    # A run that only reused replies has not learnt which keys the server refuses.
    for other in runs:
        if (other.row.model, other.row.protocol) == (run.row.model, run.row.protocol):
            heeded = {key for sampling in other.row.sampling for key in sampling}
            sent = [{key: each[key] for key in each.keys() & heeded} for each in sent]
    departures = {}
    for key in sorted({key for sampling in (*asked, *sent) for key in sampling}):
        values = _values(sent, key)
        if values != _values(asked, key):
            departures[key] = values if len(values) > 1 else values[0]
    also_sent = ("body",) if asked == [NO_GENERATION] else _ALSO_SENT
    return departures | {key: run.identity[key] for key in also_sent if key in run.identity}


def _values(samplings: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    values: list[Any] = []
    for value in (sampling.get(key, LEFT_TO_THE_MODEL) for sampling in samplings):
        values += [] if value in values else [value]
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _public(identity: Mapping[str, Any]) -> dict[str, Any]:
    # Each log is an identity of its own, which would split a model's page into as many setups.
    shown = {key: value for key, value in identity.items() if key != "log"}
    # A name that has a commit is a repository on the Hub, however it reads.
    if "name" in shown and "commit" not in shown:
        shown["name"] = public_name(shown["name"])
    return shown


# The keys of an identity that say which replies were used, not how they were requested.
_OF_THE_REPLIES = ("take", "replies", "log")


def fingerprints(run: Run, protocol: Mapping[str, Any], scoring: Scoring) -> dict[str, str]:
    """Short hashes of a run's questions, prompt, judge and so on, to explain a changed score.

    `protocol` holds the parts that the protocol's hash covers.
    """
    settings = {key: value for key, value in run.identity.items() if key not in _OF_THE_REPLIES}
    if not run.is_imported:
        # A setting that repeats what the benchmark asks for changes no request.
        own, asked = settings.get("sampling", {}), protocol["sampling"]
        departures = {k: v for k, v in own.items() if any(each.get(k) != v for each in asked)}
        settings["sampling"] = departures or None
    judge, baseline = protocol["judge"], protocol.get("baseline")
    by_cause = {
        "questions": [protocol["questions"], protocol.get("left_out")],
        "prompt": protocol["prompt"],
        "grader": [protocol["grader"], run.row.description["methodology"]["environment"]],
        "judge": [judge, baseline] if baseline else judge,
        "settings": [protocol["sampling"], settings, run.row.repeats],
        "rerun": [run.identity.get(key) for key in _OF_THE_REPLIES],
        "weights": scoring.tree and scoring.tree.model_dump(),
    }
    return {cause: digest(parts)[:PROTOCOL_DIGITS] for cause, parts in by_cause.items()}
