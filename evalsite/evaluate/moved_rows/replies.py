"""The ids in a file of replies, where its rows do not have their prompts."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.config import Config
from evalsite.errors import EvalsiteError
from evalsite.evaluate.job import Job
from evalsite.evaluate.moved_rows import access
from evalsite.evaluate.moved_rows.pinned import (
    Moves,
    Pinned,
    as_pinned,
    edits,
    moves,
    predates_questions,
    runs_of,
    saved_at,
)
from evalsite.evaluate.question_set import numbering_of
from evalsite.hashing import digest
from evalsite.questions.numbering import Numbered, Numbering
from evalsite.store import pins, trails
from evalsite.store.database import Database, open_database
from runners.replay import ReplayRunner

_PRINTED, _REPLIES = "prompts", "replies in "
_CLOCK_TICK = 0.015  # by which a file's time may lag

log = logging.getLogger(__name__)


def note_printed_ids(config: Config, benchmark: Benchmark[Any]) -> None:
    """A file of replies that is saved from now on is taken to have today's ids."""
    access.store(config.database, benchmark.name, {_PRINTED: numbering_of(benchmark).by_id})


def follow_reply_files(config: Config, jobs: Sequence[Job], *, dry_run: bool) -> None:
    """Tell each replay runner which row answers which of today's questions."""
    for job in jobs if config.database.exists() else ():
        runner = job.model.runner
        if isinstance(runner, ReplayRunner) and runner.replies_by_id(job.benchmark.name):
            with open_database(config.database) as database:
                file = _ReplyFile(database, config, job, runner)
                try:
                    file.follow()
                finally:
                    for subject, pinned in () if dry_run else file.pins.items():
                        pins.pin(database, job.benchmark.name, subject, pinned)


class _ReplyFile:
    def __init__(self, database: Database, config: Config, job: Job, runner: ReplayRunner) -> None:
        self._database = database
        self._job = job
        self.pins: dict[str, pins.Pins] = {}  # to store, by subject, also if it stops
        self._runner = runner
        self._name = job.benchmark.name
        self._subject = _REPLIES + runner.settings.file.as_posix()
        self._today = numbering_of(job.benchmark)
        self._labels = {id: digest(text) for id, text in runner.replies_by_id(self._name).items()}
        with database.snapshot():
            self._runs = runs_of(database, self._name)
        self._own_runs = [r for r in self._runs if config.current_id(r.model) == job.model.id]

    def follow(self) -> None:
        labels = self._labels
        with self._database.snapshot():
            before = self._last_seen()
        source = Numbering(each.question for each in before.values())
        moved = moves(before, source, self._today)
        kept = sum(labels.get(id) == before[id].label for id in moved)
        carried = sum(labels.get(to) == before[id].label for id, to in moved.items() if to)
        is_unchanged = labels == {id: each.label for id, each in before.items()}
        has_moved = any(moved.values())
        if (
            not is_unchanged
            and has_moved
            and carried >= max(kept, sum(map(bool, moved.values())) / 2)
        ):
            self.pins[_PRINTED] = self._today.by_id
            moved = {}  # the file has been renumbered
        elif has_moved and 2 * kept <= len(moved):
            before, moved = self._as_collected(list(labels))  # these are other replies
        elif has_moved and (labels.keys() - before.keys()) & self._today.by_id.keys():
            raise EvalsiteError(
                f"{self._cause}, and it has new rows, which may have the old ids or the new. In "
                f"its earlier rows, {edits(moved)}. Give the new rows the ids that `evalsite "
                f"prompts -b {self._name}` prints today."
            )
        else:
            # Another reply under the id of a question that has gone is for the one in its place.
            moved = {
                id: to
                for id, to in moved.items()
                if id in labels and (has_moved or labels[id] == before[id].label)
            }
            added, also_moved = self._as_collected([id for id in labels if id not in before])
            before, moved = before | added, moved | also_moved
        self._apply(before, moved)

    def _apply(self, before: Mapping[str, Pinned], moved: Moves) -> None:
        self._runner.renumber(self._name, moved)
        if any(moved.values()):
            log.info("%s. Each reply stays with its question.", self._cause)
        meant = {}
        for id, label in self._labels.items():
            to = moved.get(id, id)
            if question := self._today.by_id.get(to) if to else before[id].question:
                meant[id] = Pinned(label, question)
        self.pins[self._subject] = meant

    @property
    def _cause(self) -> str:
        file = self._runner.settings.file
        return f"{self._job.model.id}: the rows of {self._name} have moved since {file} was begun"

    def _last_seen(self) -> dict[str, Pinned]:
        versions = {each.subject: each for each in pins.versions(self._database, self._name)}
        if self._subject in versions:
            return as_pinned(pins.read(self._database, self._name, versions[self._subject]))
        for version in (each for name, each in versions.items() if name.startswith(_REPLIES)):
            found = as_pinned(pins.read(self._database, self._name, version))
            if {id: each.label for id, each in found.items()} == self._labels:
                return found  # the file has been renamed
        return self._as_run()

    def _as_run(self) -> dict[str, Pinned]:
        """The replies of the model's last file, each with the question that it first served."""
        found: dict[str, Pinned] = {}
        runs = [run for run in self._own_runs if "replies" in run.identity]
        same = [run for run in runs if run.row.model == runs[-1].row.model]
        is_this_file = (
            bool(same) and same[0].identity["replies"] == self._job.model.identity["replies"]
        )
        for model, protocol in dict.fromkeys((run.row.model, run.row.protocol) for run in same):
            numbering = trails.numbering(self._database, protocol)
            if is_this_file:
                labels = {id: label for id, label in self._labels.items() if id in numbering.by_id}
                self._refuse_if_misgraded(found, numbering)
            else:
                answers = trails.every_answer(self._database, model, self._name)
                replies = trails.replies_by_id(self._database, protocol, answers)
                labels = {id: digest(said[0].text) for id, said in replies.items()}
            for id, label in labels.items():
                # The run may have had a corrected key.
                found.setdefault(id, Pinned(label, numbering.by_id[id]._replace(reference=None)))
        return found

    def _refuse_if_misgraded(self, before: Mapping[str, Pinned], later: Numbering) -> None:
        """Answers that were stored across a move would count until the file changes."""
        if any(moves(before, Numbering(), later).values()) and (
            moved := moves(before, Numbering(), self._today)
        ):
            raise EvalsiteError(
                f"{self._cause}, and its replies have been graded against other questions. In "
                f"it, {edits(moved)}."
            )

    def _as_collected(self, ids: Sequence[str]) -> tuple[dict[str, Pinned], Moves]:
        """For rows that have never been run: what their ids meant when the file was saved."""
        with self._database.snapshot():
            source, is_printed = self._numbering_when_saved() if ids else (Numbering(), False)
        meant = {id: Pinned(self._labels[id], source.by_id[id]) for id in ids if id in source.by_id}
        moved = moves(meant, source, self._today)
        # It has a row for each question that was printed, and not for each of today's.
        if moved and not (
            is_printed and set(ids) == source.by_id.keys() != self._today.by_id.keys()
        ):
            self.pins[_PRINTED] = self._today.by_id
            raise EvalsiteError(
                f"{self._cause}, and it has no column `prompt` to tell which question a reply is "
                f"to. If its ids are from before, {edits(moved)}. If they are today's, save it "
                "again. Keep the column `prompt` of `evalsite prompts`, and replies follow by it."
            )
        return meant, moved

    def _numbering_when_saved(self) -> tuple[Numbering, bool]:
        """And whether `evalsite prompts` printed it."""
        path = self._runner.path
        saved = saved_at(path, later_by=_CLOCK_TICK)
        printed = pins.versions(self._database, self._name, _PRINTED)
        for version in [each for each in printed if each.created_at <= saved][-1:]:
            questions = pins.read(self._database, self._name, version).values()
            return Numbering(Numbered(*question) for question in questions), True
        if predates_questions(path, self._job.benchmark):
            for run in [each for each in self._runs if each.row.started_at <= saved][-1:]:
                return trails.numbering(self._database, run.row.protocol), False
        return Numbering(), False
