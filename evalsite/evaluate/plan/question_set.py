"""Selects the questions that a benchmark's entry asks for, with its exclusions and corrections."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from evalsite.benchmarks.base import Benchmark
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual
from evalsite.core.question import Question
from evalsite.datasets.cells import BadRow, text_of
from evalsite.datasets.numbering import Numbering
from evalsite.datasets.sampling import draw_sample
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.id_tracking.amendments import IdList, IdTracker
from evalsite.store.releases import pins
from evalsite.tabular import read_table


class QuestionSet:
    """A benchmark's questions, as its entry selects and corrects them.

    With a `database`, the ids in the entry follow their questions when the dataset's rows move.
    """

    def __init__(self, benchmark: Benchmark[Any], database: Path | None = None) -> None:
        self.benchmark = benchmark
        self._database = database
        self._entry: BenchmarkEntry = benchmark.entry  # as written, whatever ids have moved
        # As last read: all questions, the edition's ids, and what the entry's ids meant.
        self._questions: list[Question] = []
        self._edition: list[str] | None = None
        self._pins: pins.BySubject = {}

    def read(self) -> list[Question]:
        """Read all questions, and update the moved ids in the benchmark's entry, in memory only."""
        entry, self._questions = self._entry, self.benchmark.questions()
        self._edition = self._read_edition({question.id for question in self._questions})
        lists = [
            IdList("exclude", entry.exclude),
            IdList("corrections", {id: fix.model_dump() for id, fix in entry.corrections.items()}),
            IdList("edition", dict.fromkeys(self._edition or ()), entry.edition),
        ]
        if self._database and self._database.exists() and any(each.notes for each in lists):
            with pins.open_unchanged(self._database) as database, database.snapshot():
                tracker = IdTracker(database, self.benchmark, self.numbering(), self._pins)
                excluded, fixed, listed = (
                    tracker.follow(ids) if ids.notes else {} for ids in lists
                )
            update = {
                "exclude": {excluded.get(id, id): why for id, why in entry.exclude.items()},
                "corrections": {fixed.get(id, id): fix for id, fix in entry.corrections.items()},
            }
            self.benchmark.entry = entry.model_copy(update=update)
            self._edition = self._edition and [listed.get(id, id) for id in self._edition]
        return self._questions

    def store_pins(self) -> None:
        """Store which questions the ids in the benchmark's entry meant when it was last read."""
        if self._database:
            pins.store(self._database, self.benchmark.name, self._pins)

    def numbering(self) -> Numbering:
        """The ids and wordings of all questions, as they were last read."""
        return Numbering.of(self._questions)

    def select(self, limit: int | None) -> tuple[list[Question], list[str], int | None]:
        """The questions to ask, labels that describe the selection, and `limit` if it applied."""
        questions, labels = self.narrowed(self._corrected(self.read()))
        if limit is None or limit >= len(questions):
            return questions, labels, None
        if limit == 1:
            label = bilingual(
                "a trial run of 1 question (--limit)", "试运行，仅 1 道题目（--limit）"
            )
        else:
            label = bilingual(
                "a trial run of {limit:,} questions (--limit)",
                "试运行，仅 {limit} 道题目（--limit）",
                limit=limit,
            )
        return draw_sample(questions, limit, self._entry.seed), [*labels, label], limit

    def narrowed(self, questions: list[Question]) -> tuple[list[Question], list[str]]:
        """Filter questions by `categories`, `edition` and `sample`, with a label for each."""
        entry, name, labels = self.benchmark.entry, self.benchmark.name, []
        every_id = {question.id for question in questions}
        edition = self._edition or self._read_edition(every_id)
        self._check_ids(str(entry.edition), edition or (), every_id)
        if entry.categories:
            known = {question.category for question in questions}
            for category in entry.categories:
                if category not in known:
                    raise EvalsiteError(
                        f"{name} has no category {category!r}. {suggest(category, known)}"
                    )
            questions = [each for each in questions if each.category in entry.categories]
            if known - set(entry.categories):
                labels.append(
                    bilingual(
                        "only {categories:text}",
                        "仅限以下类别：{categories}",
                        categories=", ".join(entry.categories),
                    )
                )
        if edition is not None:
            ids = set(edition)
            listed = [question for question in questions if question.id in ids]
            if not listed:
                raise EvalsiteError(
                    f"{entry.edition} lists no question that {name} could ask. "
                    "Give it a column `id`, or remove `edition` or `categories` from the entry."
                )
            if len(listed) < len(questions):
                labels.append(
                    bilingual(
                        "an edition of {count:,} of {total:,} questions",
                        "本期选用 {total} 道题目中的 {count} 道",
                        count=len(listed),
                        total=len(questions),
                    )
                )
            questions = listed
        if entry.sample and entry.sample < len(questions):
            labels.append(
                bilingual(
                    "a sample of {count:,} of {total:,} questions",
                    "从 {total} 道题目中抽取 {count} 道",
                    count=entry.sample,
                    total=len(questions),
                )
            )
            questions = draw_sample(questions, entry.sample, entry.seed)
        return questions, labels

    def _corrected(self, questions: list[Question]) -> list[Question]:
        benchmark, known = self.benchmark, {question.id for question in questions}
        self._check_ids("`exclude`", benchmark.entry.exclude, known)
        self._check_ids("`corrections`", fixes := benchmark.entry.corrections, known)
        corrected = []
        for question in questions:
            try:
                fix = fixes.get(question.id)
                corrected.append(benchmark.with_key(question, fix.answer) if fix else question)
            except (ValueError, BadRow) as error:
                raise EvalsiteError(
                    f"{benchmark.name}, the correction of question {question.id}: {error}"
                ) from None
        return corrected

    def _read_edition(self, known: Collection[str]) -> list[str] | None:
        if (path := self.benchmark.entry.edition) is None:
            return None
        rows = read_table(self.benchmark.root / path.expanduser())
        ids = [text_of(row.cells, "id") for row in rows]
        # A spreadsheet saves 7 as 7.0.
        return [id if id in known else id.removesuffix(".0") for id in ids if id]

    def _check_ids(self, where: str, ids: Iterable[str], known: Collection[str]) -> None:
        name = self.benchmark.name
        for unknown in (id for id in ids if id not in known):
            raise EvalsiteError(
                f"{name} has no question {unknown!r}, which {where} names. Correct or remove it; "
                f"`evalsite prompts -b {name}` lists the ids."
            )
