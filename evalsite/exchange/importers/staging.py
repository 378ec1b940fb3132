"""Reading and checking every log of an import, before any is stored."""

import logging
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from evalsite.board.models.public_names import public_name
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError, suggest
from evalsite.exchange.importers.answers import Provenance, content_of
from evalsite.exchange.importers.search import Log
from evalsite.exchange.importers.validation import (
    UnfitRun,
    is_complete,
    tidied,
    unlogged,
    with_failures_shown,
)
from evalsite.exchange.logs.logged_run import LoggedRun
from evalsite.util.files import file_hash, shown_path

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """What the command line says of the logs."""

    tasks: Sequence[str] = ()
    metrics: Sequence[str] = ()
    model: str | None = None
    name: str | None = None


class SpooledRun(NamedTuple):
    outline: LoggedRun  # without its answers, which may not fit in memory beside the others'
    provenance: Provenance
    file: Path
    has_answers: bool
    is_complete: bool
    broke_off: bool
    is_named: bool  # its model's name is one that the user gave, now or in an earlier import
    own_name: str  # the log's name for its model
    position: int

    def load(self, spool: IO[bytes]) -> LoggedRun:
        spool.seek(self.position)
        return replace(self.outline, answers=pickle.load(spool))  # our own file, which has no name


def read_runs(
    logs: Sequence[Log], choices: Choices, spool: IO[bytes], problems: list[str]
) -> list[SpooledRun]:
    """The runs that can be imported. Why others cannot is added to `problems`."""
    found, models, tasks = [], set(), set()
    hash_of = cache(file_hash)
    for run, content, file in _tidy_runs(logs, choices, problems):
        models.add(run.model)
        tasks.add(run.benchmark)
        # Two models often have the same figure, so only its file tells which run it is of.
        content = content if run.answers else digest([content, hash_of(file)])
        provenance = Provenance(
            content,
            log=digest([content, run.model, run.benchmark]),
            folder=digest(run.model.rstrip("/")) if _is_known_by_folder(run, choices) else None,
        )
        run = with_failures_shown(run)
        outline = replace(
            run,
            answers=(),
            model=choices.model or public_name(run.model),
            task=(choices.name or "").removeprefix(f"{run.tool}/") or run.task,
        )
        found.append(
            SpooledRun(
                outline,
                provenance,
                file,
                has_answers=bool(run.answers),
                is_complete=is_complete(run),
                broke_off=unlogged(run) > 0,
                is_named=bool(choices.model),
                own_name=public_name(run.model),
                position=spool.tell(),
            )
        )
        pickle.dump(run.answers, spool)
    for flag, given, names in (("-m", choices.model, models), ("--name", choices.name, tasks)):
        if given and len({public_name(name) for name in names}) > 1:
            raise EvalsiteError(
                f"{flag} gives one name, but the logs are of {len(names)}: "
                f"{', '.join(sorted(map(public_name, names))[:5])}. Import them one at a time."
            )
    if not (found or problems):
        raise EvalsiteError("the logs hold no answer and no score. Run the tool again.")
    if found and choices.metrics and not any(_has_metric(each.outline, choices) for each in found):
        used = sorted({each.outline.metric for each in found})
        raise EvalsiteError(
            f"no task has the metric {choices.metrics[0]!r}. Write it as the tool does, or leave "
            f"out --metric to get {', '.join(used[:5])}."
        )
    return found


def _tidy_runs(
    logs: Sequence[Log], choices: Choices, problems: list[str]
) -> Iterator[tuple[LoggedRun, str, Path]]:
    """Each with the hash of its content, and its log's file."""
    seen: set[str] = set()
    for each in logs:
        try:
            with each.blamed():
                for run in each.runs(choices.metrics):
                    seen |= (names := {run.task, run.benchmark})
                    is_wanted = not choices.tasks or not names.isdisjoint(choices.tasks)
                    if is_wanted and (fit := _checked(run, each, problems)):
                        yield fit, content_of(fit), each.file
        except EvalsiteError as problem:
            problems += str(problem).splitlines()
    for task in sorted(set(choices.tasks) - seen):
        if not problems:
            raise EvalsiteError(f"the logs have no task {task!r}. {suggest(task, seen)}")
        problems.append(f"no log that could be read has the task {task!r}.")


def _checked(run: LoggedRun, source: Log, problems: list[str]) -> LoggedRun | None:
    try:
        run = tidied(run)
    except UnfitRun as problem:
        problems.append(f"{shown_path(source.file)}, task {run.task}: {problem}")
        return None
    if run.answers or run.printed is not None:
        return run
    log.warning(
        "Skipped %s, task %s: it holds no answer and no score, or only a figure that failures "
        "went into. Let the tool finish and score that run.",
        *(shown_path(source.file), run.task),
    )
    return None


def _is_known_by_folder(run: LoggedRun, choices: Choices) -> bool:
    return (
        not choices.model
        and "/" not in public_name(run.model)
        and public_name(run.model) != run.model
    )


def _has_metric(run: LoggedRun, choices: Choices) -> bool:
    return any(metric in run.metric for metric in choices.metrics)
