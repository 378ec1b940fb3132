"""The results that a notice can apply to, with their questions and replies."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from evalsite.board.releases import releases
from evalsite.board.releases.releases import Release, ResultPointer
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.datasets.numbering import Numbered, Numbering
from evalsite.store.database import Database
from evalsite.store.results import queries, stored_texts
from evalsite.store.results.records import Run
from evalsite.store.results.stored_texts import ReplyText


@dataclass(frozen=True)
class AffectedResult:
    """One model's answers to one benchmark, in a release or a run, that a notice may cover."""

    model: str  # today's id
    benchmark: str
    whole: str | None  # the composite that its benchmark is a part of
    protocol: str
    run: str
    grades: tuple[str, ...] | None = None  # in a release, the blobs that list its grades
    with_replaced: bool = False  # whether a run's replaced answers are included
    release: Release | None = field(default=None, compare=False)

    def is_named_by(self, notice: Notice) -> bool:
        return is_about(notice, self.benchmark, self.whole, self.model)


def is_about(notice: Notice, benchmark: str, whole: str | None, model: str | None) -> bool:
    """Whether a notice covers `model` on `benchmark`, or on `whole`, the benchmark's composite."""
    return notice.covers(benchmark, whole) and notice.model in (None, model)


class AffectedResults:
    """Looks up the results that notices can apply to. It reads the database only on demand."""

    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self.numbering = cache(self._numbering)
        self.replies = cache(self._replies)

    @cached_property
    def runs(self) -> dict[str, Run]:
        """All runs by id, oldest first, including those that were undone."""
        return {run.row.id: run for run in queries.runs(self._database, with_undone=True)}

    @cached_property
    def frozen(self) -> dict[str, Release]:
        """The frozen releases by name, oldest first."""
        return {release.name: release for release in releases.frozen(self._database)}

    def current_id(self, model: str) -> str:
        """A model's id today, following renames in evalsite.toml and then in the releases."""
        id = self._config.current_id(model)
        # Once a renamed model's entry is deleted, only the releases record its former ids.
        for release in () if id in self._config.models else self.frozen.values():
            renamed = (each.id for each in release.board.models.values() if id in each.formerly)
            id = next(renamed, id)
        return self._config.current_id(id)

    def in_release(self, release: Release) -> list[AffectedResult]:
        wholes = {table.name: table.part_of for table in release.board.benchmarks}
        return [
            AffectedResult(
                self.current_id(each.model),
                each.benchmark,
                wholes[each.benchmark],
                each.protocol,
                each.run,
                tuple(each.grades),
                release=release,
            )
            for each in release.results
        ]

    def of_run(self, run: Run, *, with_replaced: bool = False) -> AffectedResult:
        model, row = self.current_id(run.model), run.row
        whole = (row.description["part_of"] or {}).get("name")
        return AffectedResult(
            model, run.benchmark, whole, row.protocol, row.id, with_replaced=with_replaced
        )

    def named_by(self, notice: Notice) -> list[AffectedResult]:
        """The results that a notice names, oldest first. Its `model` must be today's id."""
        release = self.frozen.get(notice.release or "")
        # Unless it names a frozen release, it covers everything that has been run.
        found = self.in_release(release) if release else self._everything
        return [each for each in found if each.is_named_by(notice)]

    @cached_property
    def _everything(self) -> list[AffectedResult]:
        runs = self.runs
        # A public database has releases without their runs.
        found = [e for r in self.frozen.values() for e in self.in_release(r) if e.run not in runs]
        last = {(run.row.model, run.row.protocol): id for id, run in runs.items()}
        kept = set(last.values())
        return found + [self.of_run(r, with_replaced=True) for id, r in runs.items() if id in kept]

    def _numbering(self, protocol: str) -> Numbering:
        stored = stored_texts.numbering(self._database, protocol)
        if stored.by_id:
            return stored
        for release in self.frozen.values():
            for result in (each for each in release.results if each.protocol == protocol):
                return Numbering(_without_texts(release, result))
        return stored

    def _replies(self, result: AffectedResult) -> dict[str, list[ReplyText]]:
        """A result's replies, by question id."""
        database, run = self._database, self.runs[result.run]
        if result.release and result.grades is not None:
            lists = result.release.read(result.grades).values()
            grades = (grade for listed in lists for grade in json.loads(listed) if grade)
            answers = stored_texts.answers_graded_by(database, grades)
        elif result.with_replaced:
            answers = stored_texts.every_answer(database, run.row.model, run.benchmark)
        else:
            outcomes = queries.outcomes(database, run.row.model, run.benchmark, run.grader)
            answers = [outcome.answer for outcome in outcomes.values()]
        return stored_texts.replies_by_id(database, result.protocol, answers)


def _without_texts(release: Release, result: ResultPointer) -> Sequence[Numbered]:
    pairs = release.question_contents(result)
    return [Numbered(id, f"{result.benchmark} {content}", "", None) for id, content in pairs]
