"""Storing a log's run, with its questions, answers and grades, as a result that can be ranked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from evalsite.board.results.imported import grading_text, metric_of
from evalsite.board.standings import Standings
from evalsite.board.types import SUPERSEDED
from evalsite.config.board import Config
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Description, Imported, Mean, Methodology, Source
from evalsite.core.hashing import digest
from evalsite.core.question import Question, content_hash
from evalsite.exchange.import_types import ImportedResult, ImportStatus
from evalsite.exchange.importers.staging import StagedRun, settings_digests
from evalsite.exchange.logs.logged_run import LoggedRun
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.history.voiding import settle
from evalsite.store.results import queries
from evalsite.store.results.imports import ImportedAnswer, insert_run, replace_run
from evalsite.store.results.protocols import insert_protocol
from evalsite.store.results.records import PreparedQuestion, Protocol, Run
from evalsite.store.schema.tables import CommandRow, RunRow
from evalsite.util.board_files import CONFIG_NAME
from evalsite.version import __version__


class StoredRun(NamedTuple):
    """An imported run as it is in the database, and what the import did with it."""

    run: Run
    status: ImportStatus
    tool_score: float | None


def store_runs(
    database: Database, config: Config, staged: Sequence[StagedRun], command: CommandRow
) -> Iterator[StoredRun]:
    """Store the new runs that have answers. A transaction each lets other writers in between."""
    runs = {_first_id(run): run for run in queries.runs(database)}
    ever_stored = set(map(_first_id, queries.runs(database, with_undone=True)))
    # An interrupted run comes last, so that it can take its list of questions from the others.
    for each in sorted(staged, key=lambda each: (each.was_interrupted, each.outline.started_at)):
        if not each.has_answers:
            continue
        key = _first_id(each)
        before, others = runs.get(key), [run for id, run in runs.items() if id != key]
        status: ImportStatus = "unchanged"
        if not before or _is_misread(before, each):
            status, is_again = "replacing" if before else "new", key in ever_stored
            with database.writing():
                command_log.add(database, command)
                id = digest([key, command.id]) if is_again else key
                runs[key], answers = _new_run(database, config, each, others, id, command.id)
                insert_run(database, runs[key], answers, is_again=is_again)
                if before:
                    replace_run(database, before, runs[key])
                if is_again:
                    settle(database)
            ever_stored.add(key)
        yield StoredRun(runs[key], status, each.outline.tool_score)


def describe_runs(standings: Standings, stored: Sequence[StoredRun]) -> Iterator[ImportedResult]:
    """Score each stored run, and find out whether the board ranks it."""
    listings = {listing.name: listing for listing in standings.listings}
    for run, status, tool_score in sorted(stored, key=lambda s: (s.run.benchmark, s.run.model)):
        reason: str | None = f"not on the board until {CONFIG_NAME} has its entry again"
        has_other_protocol = is_superseded = False
        if (listing := listings.get(run.benchmark)) and run in listing.runs:
            (current,) = standings.current_results(listing, [run.model])
            has_other_protocol = bool(reason := listing.unranked_reason(run))
            if is_superseded := not reason and current.run.row.id != run.row.id:
                reason = SUPERSEDED
        result = standings.result_of(run, reason)
        if not (result.complete or reason):
            reason = standings.checks.unranked_reason(standings.reader.read(run))
        yield ImportedResult(
            result,
            metric_of(run),
            status,
            None if tool_score is None or result.complete else tool_score * result.scale.factor,
            has_other_protocol,
            is_superseded,
            is_set_aside=bool(reason) and not result.complete,
        )


def _first_id(run: Run | StagedRun) -> str:
    """The run id that an imported run gets the first time, from its log, model and benchmark."""
    return digest([run.identity, (run.outline if isinstance(run, StagedRun) else run).benchmark])


def _new_run(
    database: Database, config: Config, staged: StagedRun, runs: list[Run], id: str, command: str
) -> tuple[Run, list[ImportedAnswer]]:
    """Store a staged run's protocol, and return the run and its answers, ready to insert."""
    logged, identity = staged.load(), staged.identity
    name, first = logged.benchmark, logged.first_answers
    in_order = sorted(first, key=lambda id: (len(id), id))  # so that numbers sort as numbers
    posed = {id: _pose(logged, first[id].question, first[id].not_evaluable) for id in in_order}
    protocol, description = _protocol(logged, list(posed.values())), _description(logged)
    if fuller := _fuller_run(database, logged, protocol, runs):
        protocol = replace(protocol, hash=fuller.row.protocol)
        imported = fuller.row.description["imported"] | {"complete": False}
        description = Description.model_validate(fuller.row.description | {"imported": imported})
    insert_protocol(database, protocol, config.benchmark_entry(name).closed)
    row = RunRow(
        id=id,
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
        runner_settings={"log": staged.log_hash, "folder": staged.folder_hash}
        | ({"tools": True} if staged.has_tools else {}),
        sampling=[logged.sampling],
        judge=None,
        settings_digests=settings_digests(logged),
        model_digest="",
        model_configured=logged.model in config.models,
        benchmark_configured=name in config.imported,
        sweep=None,
        description=description.model_dump(mode="json"),
        command=command,
    )
    return Run(row, logged.model, identity, name, protocol.grader, None, protocol.parts), [
        ImportedAnswer(
            (posed[a.question.id].hash, a.repeat), a.prompt, a.turns, a.grade, a.failure, a.tools
        )
        for a in sorted(logged.answers, key=lambda answer: (answer.question.id, answer.repeat))
        if not posed[a.question.id].not_evaluable
    ]


def _is_misread(stored: Run, staged: StagedRun) -> bool:
    """Whether a stored run needs replacing: it hides failures or tools, or misscales a metric."""
    if staged.has_tools and not stored.row.runner_settings.get("tools"):
        return True
    description = stored.description()
    before, now = (
        {metric.name: metric.factor for metric in scoring.metrics if isinstance(metric, Mean)}
        for scoring in (description.scoring, staged.outline.scoring)
    )
    was_complete = bool(description.imported and description.imported.complete)
    return was_complete > staged.is_complete or any(before.get(m, f) != f for m, f in now.items())


def _pose(logged: LoggedRun, question: Question, not_evaluable: str | None) -> PreparedQuestion:
    # The prompt is left to each answer: it holds the model's own chat template.
    key = digest({"benchmark": logged.benchmark, "content": content_hash(question)})
    return PreparedQuestion(key, question, [], {}, not_evaluable)


def _protocol(logged: LoggedRun, posed: list[PreparedQuestion]) -> Protocol:
    """A run's protocol, with a placeholder for each planned question that its log lacks."""
    digests, category = settings_digests(logged), posed[0].question.category
    stand_ins = [
        _pose(logged, Question(f"unlogged-{n}", "", "", category, withheld=True), None)
        for n in range(1, logged.unlogged + 1)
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
    """A stored run with an interrupted run's settings and all its planned questions, or None."""
    if not (missing := logged.unlogged):
        return None
    logged_questions = {question.hash for question in protocol.questions[:-missing]}
    alike = {
        run.row.protocol: run
        for run in runs
        if (run.benchmark, run.row.settings_digests) == (logged.benchmark, settings_digests(logged))
        and run.row.description["imported"]["coverage"] != "unknown"
    }
    for key, run in alike.items():
        listed = {question.hash for question in queries.protocol_questions(database, key)}
        if len(listed) == len(protocol.questions) and logged_questions <= listed:
            return run
    return None


def _free_time(logged: LoggedRun, runs: Sequence[Run]) -> str:
    """The run's start time, made unique among its model's runs so a rescored log sorts last."""
    pair = logged.model, logged.benchmark
    taken = {run.row.started_at for run in runs if (run.model, run.benchmark) == pair}
    time = datetime.fromisoformat(logged.started_at)
    while (text := time.isoformat(timespec="microseconds")) in taken:
        time += timedelta(microseconds=1)
    return text


def _description(logged: LoggedRun) -> Description:
    count = len(logged.first_answers) + logged.unlogged
    selection = bilingual("a part of the task", "该任务的部分题目") if logged.is_limited else None
    if logged.task_size is not None and count < logged.task_size:
        selection = bilingual(
            "{count:,} of the task's {total:,} questions",
            "该任务 {total} 道题目中的 {count} 道",
            count=count,
            total=logged.task_size,
        )
    coverage: Literal["part", "whole"] = "part" if selection else "whole"
    licence = bilingual("not stated", "未注明")
    source = logged.source and Source(title=logged.task, credit=logged.source, licence=licence)
    return Description(
        title=logged.benchmark,
        dimension=None,
        transcripts="all",
        labels=[selection] if selection else [],
        scoring=logged.scoring,
        methodology=Methodology(
            measures=bilingual(
                "The task {task}, as run with {tool}.",
                "用 {tool} 运行的任务 {task}。",
                task=logged.task,
                tool=logged.tool,
            ),
            sources=[source] if source else [],
            grading=grading_text(logged.tool, logged.metric),
            formula=bilingual(
                "The score is a weighted mean of the categories.", "得分为各类别的加权平均值。"
            )
            if logged.scoring.tree
            else bilingual("The score is the mean of all questions.", "得分为全部题目的平均值。"),
            environment=({"task_version": logged.task_version} if logged.task_version else {})
            | ({"settings": dict(logged.setup)} if logged.setup else {}),
            selection=selection,
        ),
        imported=Imported(
            tool=logged.tool,
            coverage="unknown" if logged.unlogged else coverage,
            complete=logged.is_complete,
        ),
    )
