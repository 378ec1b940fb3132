"""Selects the questions that a benchmark's entry asks for, with its exclusions and corrections."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from evalsite.benchmarks.base import Benchmark
from evalsite.config.schema import BenchmarkEntry
from evalsite.core.bilingual import bilingual
from evalsite.core.description import Amendment
from evalsite.core.question import Question
from evalsite.datasets.cells import text_of
from evalsite.datasets.numbering import Numbering
from evalsite.datasets.sampling import draw_sample
from evalsite.errors import EvalsiteError, suggest
from evalsite.evaluate.id_tracking.amendments import IdList, IdTracker
from evalsite.store.releases import pins
from evalsite.store.releases.pins import Pins
from evalsite.tabular import read_table


@dataclass
class _LoadedQuestions:
    """A benchmark's questions as last read, and what the ids in its entry referred to."""

    written: BenchmarkEntry
    database: Path | None = None
    questions: Sequence[Question] = ()
    edition: list[str] | None = None
    pins: dict[str, Pins] = field(default_factory=dict)  # by subject


# Not an attribute of the benchmark, where it could clash with a plugin's own.
_loaded: WeakKeyDictionary[Benchmark[Any], _LoadedQuestions] = WeakKeyDictionary()


def pin_ids_in(database: Path, benchmark: Benchmark[Any]) -> None:
    """Set the database that tracks which questions the ids in a benchmark's entry mean."""
    _loaded[benchmark] = _LoadedQuestions(benchmark.entry, database)


def read_questions(benchmark: Benchmark[Any]) -> list[Question]:
    """Read all of a benchmark's questions, and update its entry's moved ids, in memory only."""
    reading = _loaded.setdefault(benchmark, _LoadedQuestions(benchmark.entry))
    entry = reading.written
    reading.questions = questions = benchmark.questions()
    reading.edition = _edition(benchmark, {question.id for question in questions})
    lists = [
        IdList("exclude", entry.exclude),
        IdList("corrections", {id: fix.model_dump() for id, fix in entry.corrections.items()}),
        IdList("edition", dict.fromkeys(reading.edition or ()), entry.edition),
    ]
    if reading.database and reading.database.exists() and any(each.notes for each in lists):
        with pins.open_unchanged(reading.database) as database:
            amended = IdTracker(database, benchmark, numbering_of(benchmark))
            excluded, corrected, listed = (
                amended.follow(ids) if ids.notes else {} for ids in lists
            )
        reading.pins = amended.pins
        update = {
            "exclude": {excluded.get(id, id): why for id, why in entry.exclude.items()},
            "corrections": {corrected.get(id, id): fix for id, fix in entry.corrections.items()},
        }
        benchmark.entry = entry.model_copy(update=update)
        reading.edition = reading.edition and [listed.get(id, id) for id in reading.edition]
    return questions


def store_pins(benchmark: Benchmark[Any]) -> None:
    """Store which questions the ids in the benchmark's entry meant when it was last read."""
    reading = _loaded[benchmark]
    if reading.database:
        pins.store(reading.database, benchmark.name, reading.pins)


def numbering_of(benchmark: Benchmark[Any]) -> Numbering:
    """The ids and wordings of a benchmark's questions. Call `read_questions` first."""
    return Numbering.of(_loaded[benchmark].questions)


def select(
    benchmark: Benchmark[Any], limit: int | None
) -> tuple[list[Question], list[str], int | None]:
    """The questions to ask, labels that describe the selection, and `limit` if it applied."""
    entry: BenchmarkEntry = benchmark.entry
    questions = _corrected(benchmark, read_questions(benchmark))
    questions, labels = narrowed(benchmark, questions)
    if limit is None or limit >= len(questions):
        return questions, labels, None
    if limit == 1:
        labels.append(
            bilingual("a trial run of 1 question (--limit)", "试运行，仅 1 道题目（--limit）")
        )
    else:
        labels.append(
            bilingual(
                "a trial run of {limit:,} questions (--limit)",
                "试运行，仅 {limit} 道题目（--limit）",
                limit=limit,
            )
        )
    return draw_sample(questions, limit, entry.seed), labels, limit


def narrowed(
    benchmark: Benchmark[Any], questions: list[Question]
) -> tuple[list[Question], list[str]]:
    """Filter questions by `categories`, `edition` and `sample`, with a label for each filter."""
    entry: BenchmarkEntry = benchmark.entry
    labels = []
    every_id, reading = {question.id for question in questions}, _loaded.get(benchmark)
    edition = (reading and reading.edition) or _edition(benchmark, every_id)
    _check_ids(benchmark, str(entry.edition), edition or (), every_id)
    if entry.categories:
        known = {question.category for question in questions}
        for category in entry.categories:
            if category not in known:
                raise EvalsiteError(
                    f"{benchmark.name} has no category {category!r}. {suggest(category, known)}"
                )
        questions = [question for question in questions if question.category in entry.categories]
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
                f"{entry.edition} lists no question that {benchmark.name} could ask. "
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


def amendments(entry: BenchmarkEntry, questions: Sequence[Question]) -> list[Amendment]:
    """The exclusions and corrections that apply to these questions, as they are published."""
    found = []
    for question in questions:
        if reason := entry.exclude.get(question.id):
            found.append(Amendment(kind="excluded", question=question.id, reason=reason))
        elif fix := entry.corrections.get(question.id):
            found.append(Amendment(kind="corrected", question=question.id, reason=fix.reason))
    return found


def _corrected(benchmark: Benchmark[Any], questions: list[Question]) -> list[Question]:
    entry: BenchmarkEntry = benchmark.entry
    known = {question.id for question in questions}
    _check_ids(benchmark, "`exclude`", entry.exclude, known)
    _check_ids(benchmark, "`corrections`", entry.corrections, known)
    corrected = []
    for question in questions:
        try:
            fix = entry.corrections.get(question.id)
            corrected.append(benchmark.with_key(question, fix.answer) if fix else question)
        except ValueError as error:
            raise EvalsiteError(
                f"{benchmark.name}, the correction of question {question.id}: {error}"
            ) from None
    return corrected


def _edition(benchmark: Benchmark[Any], known: Collection[str]) -> list[str] | None:
    path = benchmark.entry.edition
    if path is None:
        return None
    ids = [text_of(row.cells, "id") for row in read_table(benchmark.root / path.expanduser())]
    # A spreadsheet saves 7 as 7.0.
    return [id if id in known else id.removesuffix(".0") for id in ids if id]


def _check_ids(
    benchmark: Benchmark[Any], where: str, ids: Iterable[str], known: Collection[str]
) -> None:
    for unknown in (question for question in ids if question not in known):
        raise EvalsiteError(
            f"{benchmark.name} has no question {unknown!r}, which {where} names. Correct or remove "
            f"it; `evalsite prompts -b {benchmark.name}` lists the ids."
        )
