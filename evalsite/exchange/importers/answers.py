"""Storing a run's answers as an ordinary result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from evalsite.board.results.imported import grading_text
from evalsite.config.board import Config
from evalsite.core.description import Description, Imported, Mean, Methodology, Scoring, Source
from evalsite.core.hashing import digest
from evalsite.core.question import Question, content_hash, identity_hash
from evalsite.exchange.importers.validation import is_complete, questions_of, unlogged
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.imports import ImportedAnswer, insert_run
from evalsite.store.results.protocols import insert_protocol
from evalsite.store.results.records import PreparedQuestion, Protocol, Run
from evalsite.store.schema.tables import RunRow
from evalsite.version import __version__
from runners import Reply


class Provenance(NamedTuple):
    """Hashes that tell where a run came from, whatever it is called on the board."""

    content: str
    log: str  # of the content, with the log's own names for its model and task
    folder: str | None  # of a local model's path, if the model is called after it


def content_of(logged: LoggedRun) -> str:
    """Not of its names, nor of the date, which a log that has none takes from its file."""
    answers = sorted(digest(_content(answer)) for answer in logged.answers)
    return digest([_digests(logged), logged.sampling, logged.repeats, logged.planned, answers])


def store_result(
    database: Database,
    config: Config,
    logged: LoggedRun,
    provenance: Provenance,
    runs: Sequence[Run],
    command: str,
    *,
    is_again: bool,
) -> Run:
    """Call it within a transaction.

    `runs` are those that count, and `is_again` says that this result has been stored before.
    """
    name, posed = logged.benchmark, _posed(logged)
    identity, key = _identity(logged, provenance), run_id(logged, provenance)
    protocol, description = _store_protocol(database, config, logged, posed, runs)
    row = RunRow(
        id=digest([key, command]) if is_again else key,
        model=digest(identity),
        protocol=protocol.hash,
        repeats=logged.repeats,
        origin="imported",
        access=logged.access,
        started_at=(started_at := _free_time(logged, runs)),
        finished_at=started_at,
        evalsite_version=__version__,
        runner=logged.tool,
        engine=f"{logged.tool} {logged.tool_version}" if logged.tool_version else None,
        runner_settings={"log": provenance.log, "folder": provenance.folder},
        sampling=[logged.sampling],
        judge=None,
        settings_digests=_digests(logged),
        model_digest="",
        model_configured=logged.model in config.models,
        benchmark_configured=name in config.imported,
        sweep=None,
        description=description.model_dump(mode="json"),
        command=command,
    )
    run = Run(row, logged.model, identity, name, protocol.grader, None)
    insert_run(database, run, _answers(logged, posed), is_again=is_again)
    return run


def is_misread(stored: Run, outline: LoggedRun, *, complete: bool) -> bool:
    """Whether a stored run hides failures that its log shows, or has a metric on another scale."""
    description = Description.model_validate(stored.row.description)
    before, now = (
        {metric.name: metric.factor for metric in scoring.metrics if isinstance(metric, Mean)}
        for scoring in (description.scoring, outline.scoring or Scoring())
    )
    was_complete = bool(description.imported and description.imported.complete)
    return was_complete > complete or any(before.get(name, f) != f for name, f in now.items())


def _answers(logged: LoggedRun, posed: Mapping[str, PreparedQuestion]) -> list[ImportedAnswer]:
    return [
        ImportedAnswer((posed[a.question.id].hash, a.repeat), a.prompt, a.turns, a.grade, a.failure)
        for a in sorted(logged.answers, key=lambda answer: (answer.question.id, answer.repeat))
        if not posed[a.question.id].not_evaluable
    ]


def _store_protocol(
    database: Database,
    config: Config,
    logged: LoggedRun,
    posed: Mapping[str, PreparedQuestion],
    runs: Sequence[Run],
) -> tuple[Protocol, Description]:
    protocol, description = _protocol(logged, list(posed.values())), _description(logged)
    if fuller := _fuller_run(database, logged, protocol, runs):
        protocol = replace(protocol, hash=fuller.row.protocol)
        imported = fuller.row.description["imported"] | {"complete": False}
        description = Description.model_validate(fuller.row.description | {"imported": imported})
    insert_protocol(database, protocol, config.benchmark_entry(logged.benchmark).closed)
    return protocol, description


def run_id(logged: LoggedRun, provenance: Provenance) -> str:
    return digest([_identity(logged, provenance), logged.benchmark])


def first_id(run: Run) -> str:
    """The id that a stored run's log got when it was first imported under these names."""
    return digest([run.identity, run.benchmark])


def _identity(logged: LoggedRun, provenance: Provenance) -> dict[str, str]:
    return {"name": logged.model, "log": provenance.content}


def _posed(logged: LoggedRun) -> dict[str, PreparedQuestion]:
    first = questions_of(logged)
    in_order = sorted(first, key=lambda id: (len(id), id))
    return {id: _pose(logged, first[id].question, first[id].not_evaluable) for id in in_order}


def _pose(logged: LoggedRun, question: Question, not_evaluable: str | None) -> PreparedQuestion:
    # The prompt is left to each answer: it holds the model's own chat template.
    key = digest({"benchmark": logged.benchmark, "content": content_hash(question)})
    return PreparedQuestion(key, identity_hash(question), question, [], {}, not_evaluable)


def _content(answer: LoggedAnswer) -> list[Any]:
    turns = [
        [t.text, t.reasoning, t.latency] if isinstance(t, Reply) else t["content"]
        for t in answer.turns
    ]
    grade = answer.grade and [answer.grade.score, dict(answer.grade.measures)]
    return [
        content_hash(answer.question),
        answer.repeat,
        answer.prompt,
        turns,
        grade,
        answer.failure,
    ]


def _digests(logged: LoggedRun) -> dict[str, str]:
    scoring = logged.scoring or Scoring()
    return {
        "version": digest(logged.task_version),
        "grader": digest([logged.tool, logged.metric, scoring.scale.model_dump()]),
        "setup": digest(dict(logged.setup)),
    }


def _protocol(logged: LoggedRun, posed: list[PreparedQuestion]) -> Protocol:
    digests, category = _digests(logged), posed[0].question.category
    stand_ins = [
        _pose(logged, Question(f"unlogged-{n}", "", "", category, withheld=True), None)
        for n in range(1, unlogged(logged) + 1)
    ]
    questions = posed + stand_ins
    parts = {
        "questions": digest(sorted(question.hash for question in questions)),
        "left_out": digest(sorted(q.hash for q in questions if q.not_evaluable)),
        "prompt": None,
        "sampling": digests["setup"],
        "grader": digest([digests["grader"], digests["version"]]),
        "judge": None,
    }
    return Protocol(digest(parts), logged.benchmark, parts, digests["grader"], None, questions)


def _fuller_run(
    database: Database, logged: LoggedRun, protocol: Protocol, runs: Sequence[Run]
) -> Run | None:
    """For a run that broke off: one that shows which questions it would have gone on to."""
    if not (missing := unlogged(logged)):
        return None
    logged_questions = {question.hash for question in protocol.questions[:-missing]}
    alike = {
        run.row.protocol: run
        for run in runs
        if (run.benchmark, run.row.settings_digests) == (logged.benchmark, _digests(logged))
        and run.row.description["imported"]["coverage"] != "unknown"
    }
    for key, run in alike.items():
        listed = {question.hash for question in queries.protocol_questions(database, key)}
        if len(listed) == len(protocol.questions) and logged_questions <= listed:
            return run
    return None


def _free_time(logged: LoggedRun, runs: Sequence[Run]) -> str:
    """A log that was scored again keeps its date, and must count as the newer one."""
    pair = logged.model, logged.benchmark
    taken = {run.row.started_at for run in runs if (run.model, run.benchmark) == pair}
    time = datetime.fromisoformat(logged.started_at)
    while (text := time.isoformat(timespec="microseconds")) in taken:
        time += timedelta(microseconds=1)
    return text


def _description(logged: LoggedRun) -> Description:
    count = len(questions_of(logged)) + unlogged(logged)
    selection = "a part of the task" if logged.is_limited else None
    if logged.task_size is not None and count < logged.task_size:
        selection = f"{count:,} of the task's {logged.task_size:,} questions"
    coverage: Literal["part", "whole"] = "part" if selection else "whole"
    scoring = logged.scoring or Scoring()
    return Description(
        title=logged.benchmark,
        dimension=None,
        transcripts="all",
        labels=[selection] if selection else [],
        scoring=scoring,
        methodology=Methodology(
            measures=f"The task {logged.task}, as run with {logged.tool}.",
            sources=[Source(title=logged.task, credit=logged.source, licence="not stated")]
            if logged.source
            else [],
            grading=grading_text(logged.tool, logged.metric),
            formula="The score is a weighted mean of the categories."
            if scoring.tree
            else "The score is the mean of all questions.",
            environment=({"task_version": logged.task_version} if logged.task_version else {})
            | ({"settings": dict(logged.setup)} if logged.setup else {}),
            selection=selection,
        ),
        imported=Imported(
            tool=logged.tool,
            coverage="unknown" if unlogged(logged) else coverage,
            complete=is_complete(logged),
        ),
    )
