"""Reading and checking every log of an import before any is stored.

The answers wait in a temporary file, the spool, since all logs together may not fit in memory.
"""

import logging
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from evalsite.board.models.public_names import public_name
from evalsite.core.hashing import digest
from evalsite.core.question import content_hash
from evalsite.errors import EvalsiteError, suggest
from evalsite.exchange.import_types import ImportOptions
from evalsite.exchange.importers.search import LogFile
from evalsite.exchange.importers.validation import InvalidRun, validated_run, with_failures_restored
from evalsite.exchange.logs.logged_run import LoggedAnswer, LoggedRun
from evalsite.util.files import file_hash, shown_path
from runners import Reply

# What a reader raises if a field does not have the type that its tool writes.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)

log = logging.getLogger(__name__)


class StagedRun(NamedTuple):
    """A checked run not yet stored. Its answers wait in the file `spool`, at `position`."""

    outline: LoggedRun  # the run without its answers
    file: Path
    # These hashes identify its log, even if its model or task is renamed on import.
    content_hash: str
    log_hash: str  # of the content together with the log's own names for its model and task
    folder_hash: str | None  # of a local model's path, if the model is named after it
    has_answers: bool
    has_tools: bool  # offered or called
    is_complete: bool
    was_interrupted: bool
    is_named: bool  # its model's name is one that the user gave, now or in an earlier import
    own_name: str  # the log's name for its model
    spool: IO[bytes]
    position: int

    @property
    def identity(self) -> dict[str, str]:
        return {"name": self.outline.model, "log": self.content_hash}

    def load(self) -> LoggedRun:
        """The whole run, with its answers read back from the spool."""
        self.spool.seek(self.position)
        return replace(self.outline, answers=pickle.load(self.spool))  # safe: only we wrote it


def stage_runs(
    logs: Sequence[LogFile], options: ImportOptions, spool: IO[bytes], problems: list[str]
) -> list[StagedRun]:
    """Check the logs' runs and write their answers to `spool`. Invalid runs go to `problems`."""
    found, models, tasks = [], set(), set()
    hash_of = cache(file_hash)
    for run, content, file in _valid_runs(logs, options, problems):
        models.add(run.model)
        tasks.add(run.benchmark)
        # Two models often have the same score, so only the file identifies a run without answers.
        content = content if run.answers else digest([content, hash_of(file)])
        run, own_name = with_failures_restored(run), public_name(run.model)
        is_named_after_folder = not options.model and "/" not in own_name and own_name != run.model
        task = (options.name or "").removeprefix(f"{run.tool}/") or run.task
        staged = StagedRun(
            outline=replace(run, answers=(), model=options.model or own_name, task=task),
            file=file,
            content_hash=content,
            log_hash=digest([content, run.model, run.benchmark]),
            folder_hash=digest(run.model.rstrip("/")) if is_named_after_folder else None,
            has_answers=bool(run.answers),
            has_tools=any(map(_has_tools, run.answers)),
            is_complete=run.is_complete,
            was_interrupted=run.unlogged > 0,
            is_named=bool(options.model),
            own_name=own_name,
            spool=spool,
            position=spool.tell(),
        )
        found.append(staged)
        pickle.dump([replace(a, flattened=None) if a.flattened else a for a in run.answers], spool)
    for flag, given, names in (("-m", options.model, models), ("--name", options.name, tasks)):
        if given and len({public_name(name) for name in names}) > 1:
            raise EvalsiteError(
                f"{flag} gives one name, but the logs have {len(names)}: "
                f"{', '.join(sorted(map(public_name, names))[:5])}. Import them one at a time."
            )
    if not (found or problems):
        raise EvalsiteError("the logs hold no answer and no score. Run the tool again.")
    used = sorted({each.outline.metric for each in found})
    if used and options.metrics and not any(m in each for m in options.metrics for each in used):
        raise EvalsiteError(
            f"no task has the metric {options.metrics[0]!r}. Write it as the tool does, or leave "
            f"out --metric to get {', '.join(used[:5])}."
        )
    return found


def _valid_runs(
    logs: Sequence[LogFile], options: ImportOptions, problems: list[str]
) -> Iterator[tuple[LoggedRun, str, Path]]:
    """The wanted runs that pass validation, each with its content hash and its log's file."""
    seen: set[str] = set()
    for file, reader in logs:
        try:
            for run in reader.read(file, options.metrics):
                seen |= (names := {run.task, run.benchmark})
                is_wanted = not options.tasks or not names.isdisjoint(options.tasks)
                if is_wanted and (valid := _checked(run, file, problems)):
                    yield valid, _content_hash(valid), file
        except EvalsiteError as problem:
            problems += str(problem).splitlines()
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field is malformed"
            problems.append(
                f"{shown_path(file)} or a file that goes with it is damaged, or of a version "
                f"that evalsite cannot read: {cause}. Import it as its tool wrote it, or put its "
                "scores in a table."
            )
    for task in sorted(set(options.tasks) - seen):
        if not problems:
            raise EvalsiteError(f"the logs have no task {task!r}. {suggest(task, seen)}")
        problems.append(f"no log that could be read has the task {task!r}.")


def _checked(run: LoggedRun, file: Path, problems: list[str]) -> LoggedRun | None:
    """The validated run, or None if it is invalid or has neither answers nor a score."""
    try:
        run = validated_run(run)
    except InvalidRun as problem:
        problems.append(f"{shown_path(file)}, task {run.task}: {problem}")
        return None
    if run.answers or run.tool_score is not None:
        return run
    log.warning(
        "Skipped %s, task %s: it holds no answer and no score, or only a score that counts "
        "failures. Let the tool finish and score that run.",
        *(shown_path(file), run.task),
    )
    return None


def _content_hash(logged: LoggedRun) -> str:
    """Hash of a run's settings and answers, but not its names or date, which may change."""
    answers = sorted(digest(_answer_content(answer)) for answer in logged.answers)
    settings = settings_digests(logged)
    return digest([settings, logged.sampling, logged.repeats, logged.planned, answers])


def _has_tools(answer: LoggedAnswer) -> bool:
    calls = (turn.tool_calls for turn in answer.turns if isinstance(turn, Reply))
    return bool(answer.tools or answer.flattened or any(calls))


def _answer_content(answer: LoggedAnswer) -> list[Any]:
    prompt, said = answer.flattened or (answer.prompt, answer.turns)
    turns = [
        [t.text, t.reasoning, t.latency] if isinstance(t, Reply) else t["content"] for t in said
    ]
    grade = answer.grade and [answer.grade.score, dict(answer.grade.measures)]
    question = content_hash(answer.question)
    return [question, answer.repeat, prompt, turns, grade, answer.failure]


def settings_digests(logged: LoggedRun) -> dict[str, str]:
    """Hashes of a run's task version, grader and setup. Runs rank together only if all match."""
    return {
        "version": digest(logged.task_version),
        "grader": digest([logged.tool, logged.metric, logged.scoring.scale.model_dump()]),
        "setup": digest(dict(logged.setup)),
    }
