"""Sorting a board's questions into closed ones, which must not leak, and public texts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.board.releases import releases
from evalsite.board.releases.view import Transcript
from evalsite.board.visibility.rules import Visibility
from evalsite.errors import EvalsiteError
from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database
from evalsite.store.schema.tables import QuestionRow
from evalsite.store.transfer.public import is_public

Identity = tuple[str, ...]


class ClosedQuestion(NamedTuple):
    benchmark: str
    id: str
    text: str
    options: Sequence[str]
    reference: str


@dataclass(frozen=True)
class Questions:
    closed: dict[Identity, ClosedQuestion]
    public_texts: set[str]
    stored_closed: set[str]  # the benchmarks whose closed questions are in the database


def identity(text: str, options: Sequence[str] | None, reference: str) -> Identity:
    """A key for a question that ignores its benchmark, id, prompt and the order of its options."""
    return " ".join(text.split()), *(sorted(options) if options else [reference])


def sort_questions(visibility: Visibility, database: Database) -> Questions:
    closed: dict[Identity, ClosedQuestion] = {}
    public: dict[Identity, list[str]] = defaultdict(list)
    opened = set()
    stated_closed = cache(visibility.stated_closed)
    for row in plain_rows(database, QuestionRow).values():
        key, options = identity(row.text, row.options, row.reference), row.options or []
        stated = stated_closed(row.benchmark)
        if row.closed if stated is None else stated:
            closed[key] = ClosedQuestion(row.benchmark, row.id, row.text, options, row.reference)
            continue
        prompt = (message["content"] for message in row.prompt)
        public[key] += [row.text, *options, row.reference, *prompt]
        if stated is not None:
            opened.add(key)
    for example in _exported_examples(database) if is_public(database) else ():
        key = identity(example.question, example.options, example.reference)
        prompt = (turn.content for turn in example.transcript[: example.given_turns])
        public[key] += [example.question, *example.options, example.reference, *prompt]
    stored = {question.benchmark for key, question in closed.items() if key not in opened}
    for question, is_asked in _in_closed_files(visibility):
        key = identity(question.text, question.options, question.reference)
        # One file may be split between a closed benchmark and a public one.
        if is_asked or key not in public:
            closed.setdefault(key, question)
    closed = {key: question for key, question in closed.items() if key not in opened}
    texts = {text for key, found in public.items() if key not in closed for text in found}
    return Questions(closed, texts, stored)


def _exported_examples(database: Database) -> Iterator[Transcript]:
    """The releases' example transcripts, the only questions that a public database has."""
    for release in releases.frozen(database):
        for blob in release.read(release.excerpts.values()).values():
            yield from releases.Excerpts.model_validate_json(blob).examples


def _in_closed_files(visibility: Visibility) -> Iterator[tuple[ClosedQuestion, bool]]:
    """Yield each question in closed benchmarks' files, with False if it may never be asked."""
    config = visibility.config
    for name, entry in config.benchmarks.items():
        if visibility.stated_closed(name) and isinstance(entry, OwnEntry):
            asks_all = not (entry.categories or entry.sample or entry.edition or entry.exclude)
            found = []
            with suppress(EvalsiteError):  # a board that publishes from CI does not have it
                found += [(q, asks_all) for q in entry.read_questions(config.root, download=False)]
            with suppress(EvalsiteError):
                found += [(each.question, False) for each in entry.read_examples(config.root)]
            for q, is_asked in found:
                yield ClosedQuestion(name, q.id, q.text, q.options, q.reference), is_asked
