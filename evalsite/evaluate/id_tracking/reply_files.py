"""Matches a replay file's rows that have no `prompt` to their questions after ids have moved."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import cast

from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.datasets.numbering import Numbered, Numbering
from evalsite.errors import EvalsiteError
from evalsite.evaluate.id_tracking.moves import IdHistory, Moves, Pinned, edits, moves, saved_at
from evalsite.evaluate.jobs.job import Job
from evalsite.evaluate.plan.question_set import QuestionSet
from evalsite.grading.conversation import reply_text
from evalsite.store.database import Database, open_or_empty
from evalsite.store.releases import pins
from evalsite.store.results import stored_texts
from runners import ModelUnusable
from runners.replay import ReplayRunner, RowName

_PRINTED, _REPLIES = "prompts", "replies in "
_AGAIN = " (again)"
_CLOCK_TICK = 0.015  # seconds by which a file's modification time may lag

log = logging.getLogger(__name__)


def record_printed_ids(config: Config, questions: QuestionSet) -> None:
    """Store the question ids that `evalsite prompts` prints, which later replay files use."""
    pins.store(config.database, questions.benchmark.name, {_PRINTED: questions.numbering().by_id})


def follow_reply_files(config: Config, jobs: Sequence[Job], *, dry_run: bool) -> None:
    """Tell each replay runner which of its rows answers which of the current questions."""
    for job in jobs:
        runner = job.model.runner
        if isinstance(runner, ReplayRunner) and runner.replies_by_id(job.benchmark.name):
            found: pins.BySubject = {}  # stored even if `follow` raises
            try:
                with open_or_empty(config.database) as database, database.snapshot():
                    _ReplyFile(database, config, job, found).follow()
            except ModelUnusable as error:
                raise EvalsiteError(f"{job.model.id}: {error}") from None
            finally:
                if not dry_run:
                    pins.store(config.database, job.benchmark.name, found)


class _ReplyFile(IdHistory):
    """Tracks which of a benchmark's questions each row of one replay file answers.

    A row's name is its question id. Each further row with that id gets one more `_AGAIN` suffix.
    """

    def __init__(self, database: Database, config: Config, job: Job, found: pins.BySubject) -> None:
        super().__init__(database, job.benchmark, job.questions.numbering(), found)
        self._job = job
        self._runner = cast(ReplayRunner, job.model.runner)
        self._subject = _REPLIES + self._runner.settings.file.as_posix()
        self._name_rows({})
        self._own_runs = [r for r in self._runs if config.current_id(r.model) == job.model.id]

    def follow(self) -> None:
        """Renumber the runner's rows to the current ids, or raise if their meaning is in doubt."""
        pinned = self._last_pinned()
        before = pinned or self._as_run()
        if before:
            self._name_rows(before)
        further = [name for name in self._labels if name not in before and name != _id(name)]
        labels = {name: label for name, label in self._labels.items() if name not in further}
        source = Numbering(each.question for each in before.values())
        moved = {n: to for n, to in moves(before, source, self._today).items() if to != _id(n)}
        kept = sum(labels.get(id) == before[id].label for id in moved)
        carried = sum(labels.get(to) == before[id].label for id, to in moved.items() if to)
        is_unchanged = labels == {id: each.label for id, each in before.items()}
        has_moved = any(moved.values())
        todays: list[str] = []
        enough = max(kept, sum(map(bool, moved.values())) / 2)
        if has_moved and not is_unchanged and carried >= enough:
            self._found[_PRINTED] = self._today.by_id
            moved = {}  # the file has been renumbered
        elif has_moved and 2 * kept <= len(moved):
            # the file was replaced by a new collection
            before, moved = self._as_collected(list(labels))
        else:
            # A changed reply under the id of a deleted question is for the one that took it.
            moved = {
                id: to
                for id, to in moved.items()
                if id in labels and (has_moved or labels[id] == before[id].label)
            }
            lacking = self._today.by_id.keys() - {
                moved.get(name, _id(name)) for name in labels if name in before
            }
            todays = [
                name
                for name in further
                if _id(name) in lacking and self._is_new(name, before, is_pinned=bool(pinned))
            ]
            new = [id for id in labels if id not in before]
            # New rows have current ids if one added row surely has, and they fill every gap.
            if todays and lacking == {*new, *map(_id, todays)}:
                new = []
            if has_moved and self._today.by_id.keys() & new:
                raise EvalsiteError(
                    f"{self._cause}, and it has new rows, which may have the old ids or the new. "
                    f"In its earlier rows, {edits(moved, before)}. Give the new rows the ids that "
                    f"`evalsite prompts -b {self._name}` prints today."
                )
            added, also_moved = self._as_collected(new)
            before, moved = before | added, moved | also_moved
        for name in further:
            if name not in todays and _id(name) in moved:
                before[name], moved[name] = before[_id(name)], moved[_id(name)]
        self._apply(before, moved)

    def _name_rows(self, before: Mapping[str, Pinned]) -> None:
        """Give each row a unique name. A reply that is in `before` keeps its name there."""
        known = defaultdict(list)
        for name in sorted(before):
            known[_id(name), before[name].label].append(name)
        self._rows: dict[str, RowName] = {}
        self._labels: dict[str, str] = {}
        for id, replies in self._runner.replies_by_id(self._name).items():
            labels = [digest(reply_text(each.text, each.tool_calls or ())) for each in replies]
            names = [known[id, each].pop(0) if known[id, each] else None for each in labels]
            free = (name for n in count() if (name := id + _AGAIN * n) not in names)
            for n, label in enumerate(labels):
                name = names[n] or next(free)
                self._rows[name], self._labels[name] = (id, n), label

    def _is_new(self, name: str, before: Mapping[str, Pinned], *, is_pinned: bool) -> bool:
        """Whether row `name` was added: all other rows with its id are as they are in `before`."""
        others = [each for each in self._rows if each != name and _id(each) == _id(name)]
        known = [before[each].label if each in before else None for each in others]
        # Runs do not tell whether the file has always had this row twice.
        is_copy = not is_pinned and self._labels[name] in known
        return known == [self._labels[each] for each in others] and not is_copy

    def _apply(self, before: Mapping[str, Pinned], moved: Moves) -> None:
        self._runner.renumber(self._name, {self._rows[name]: to for name, to in moved.items()})
        if any(moved.values()):
            log.info("%s. Each reply stays with its question.", self._cause)
        meant = {}
        for name, label in self._labels.items():
            to = moved.get(name, _id(name))
            if question := self._today.by_id.get(to) if to else before[name].question:
                meant[name] = Pinned(label, question)
        self._found[self._subject] = meant

    @property
    def _cause(self) -> str:
        file = self._runner.settings.file
        return f"{self._job.model.id}: the rows of {self._name} have moved since {file} was begun"

    def _last_pinned(self) -> dict[str, Pinned]:
        versions = {each.subject: each for each in self._versions()}
        if self._subject in versions:
            return self._pinned(versions[self._subject])
        for version in (each for name, each in versions.items() if name.startswith(_REPLIES)):
            found = self._pinned(version)
            if {id: each.label for id, each in found.items()} == self._labels:
                return found  # the file has been renamed
        return {}

    def _as_run(self) -> dict[str, Pinned]:
        """The replies that the model's last run read, each with the question it first answered."""
        found: dict[str, Pinned] = {}
        runs = [run for run in self._own_runs if "replies" in run.identity]
        same = [run for run in runs if run.row.model == runs[-1].row.model]
        replies_hash = self._job.model.identity.get("replies")
        is_this_file = bool(same) and same[0].identity["replies"] == replies_hash
        for model, protocol in dict.fromkeys((run.row.model, run.row.protocol) for run in same):
            numbering = self._numbering(protocol)
            if is_this_file:
                labels = {id: label for id, label in self._labels.items() if id in numbering.by_id}
                self._refuse_if_misgraded(found, numbering)
            else:
                answers = stored_texts.every_answer(self._database, model, self._name)
                replies = stored_texts.replies_by_id(self._database, protocol, answers)
                labels = {id: digest(said[0].text) for id, said in replies.items()}
            for id, label in labels.items():
                # The run may have had a corrected key.
                found.setdefault(id, Pinned(label, numbering.by_id[id]._replace(reference=None)))
        return found

    def _refuse_if_misgraded(self, before: Mapping[str, Pinned], later: Numbering) -> None:
        """Raise if this file's replies were graded against the wrong questions after a move."""
        # Those grades would otherwise count until the file changes.
        if any(moves(before, Numbering(), later).values()) and (
            moved := moves(before, Numbering(), self._today)
        ):
            raise EvalsiteError(
                f"{self._cause}, and its replies have been graded against other questions. In "
                f"it, {edits(moved, before)}."
            )

    def _as_collected(self, ids: Sequence[str]) -> tuple[dict[str, Pinned], Moves]:
        """Each id's question when the file was saved, and which have moved. Raises if unsure."""
        source, is_sure = self._numbering_when_saved() if ids else (Numbering(), False)
        meant = {id: Pinned(self._labels[id], source.by_id[id]) for id in ids if id in source.by_id}
        moved = moves(meant, source, self._today)
        # The old ids are certain only if the file has exactly the questions of that time.
        if moved and not (is_sure and set(ids) == source.by_id.keys() != self._today.by_id.keys()):
            self._found[_PRINTED] = self._today.by_id
            raise EvalsiteError(
                f"{self._cause}, and it has no column `prompt` to tell which question a reply is "
                f"to. If its ids are today's, save it again. If they are from before, "
                f"{edits(moved, ids)}; or put the questions back, and run it once before you move "
                "them. Keep the column `prompt` of `evalsite prompts`, and replies follow by it."
            )
        return meant, moved

    def _numbering_when_saved(self) -> tuple[Numbering, bool]:
        """The question ids in force when the file was saved, and whether that is certain."""
        saved = saved_at(self._runner.path, later_by=_CLOCK_TICK)
        for version in [each for each in self._versions(_PRINTED) if each.created_at <= saved][-1:]:
            questions = pins.read(self._database, self._name, version).values()
            return Numbering(Numbered(*question) for question in questions), True
        # The last run before the file was saved, and all from then until the questions changed.
        earlier = [run for run in self._runs if run.row.started_at <= saved]
        changed = self._questions_saved_at()
        later = [run for run in self._runs if saved < run.row.started_at < changed]
        protocols = dict.fromkeys(run.row.protocol for run in earlier[-1:] + later)
        seen = [self._numbering(protocol) for protocol in protocols]
        # If one had other ids than now, the file may use those. A trial run has only some.
        source = max(seen, key=lambda each: (self._has_moved(each), len(each.by_id)), default=None)
        source = source or Numbering()
        if not self._predates_questions(self._runner.path):
            return source if self._has_moved(source) else Numbering(), False
        is_one = all(
            source.by_id.get(id, question).wording == question.wording
            for each in seen
            for id, question in each.by_id.items()
        )
        return source, is_one

    def _has_moved(self, source: Numbering) -> bool:
        found = ((id, self._today.id_of(each, source)) for id, each in source.by_id.items())
        return any(to not in (id, None) for id, to in found)


def _id(name: str) -> str:
    return name.partition(_AGAIN)[0]
