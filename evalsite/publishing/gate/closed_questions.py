"""Sorting a board's questions into closed ones, which must not leak, and public texts."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.board.releases import releases
from evalsite.board.releases.view import Transcript
from evalsite.board.visibility.rules import Visibility
from evalsite.errors import EvalsiteError
from evalsite.publishing.gate.reading import strings
from evalsite.store.bulk import plain_rows
from evalsite.store.database import Database
from evalsite.store.schema.tables import QuestionRow
from evalsite.store.transfer.public import is_public

Identity = tuple[str, ...]
_Messages = Sequence[Mapping[str, Any]]


class ClosedQuestion(NamedTuple):
    benchmark: str
    id: str
    text: str
    options: Sequence[str]
    reference: str
    further_texts: frozenset[str] = frozenset()  # of its dialogue, tools, criteria and schema
    given_replies: frozenset[str] = frozenset()  # the assistant's turns in its dialogue


@dataclass(frozen=True)
class Questions:
    closed: dict[Identity, ClosedQuestion]
    public_texts: set[str]
    stored_closed: set[str]  # the benchmarks whose closed questions are in the database


def identity(
    text: str, options: Sequence[str] | None, reference: str, dialogue: _Messages = ()
) -> Identity:
    """A key for a question that ignores its benchmark, id, prompt and the order of its options.

    Many dialogues end in the same words, so their other turns are part of it.
    """
    turns = (str(turn.get("content")) for turn in _without_question(dialogue))
    return " ".join(text.split()), *(sorted(options) if options else [reference]), *turns


def json_texts(values: Sequence[Any]) -> list[str]:
    """Tools as JSON text, since their keys may hold secrets too."""
    return [json.dumps(value, ensure_ascii=False) for value in values]


def _texts_of(messages: _Messages) -> Iterator[str]:
    for message in messages:
        yield message["content"]
        for call in message.get("tool_calls", ()):
            yield from (call["name"], call["arguments"])


def _without_question(dialogue: _Messages) -> _Messages:
    """A dialogue without its last user turn, which is the question with an instruction added."""
    at = max((at for at, turn in enumerate(dialogue) if turn.get("role") == "user"), default=0)
    return [*dialogue[:at], *dialogue[at + 1 :]]


def _with_texts(question: ClosedQuestion, dialogue: _Messages, *further: Any) -> ClosedQuestion:
    """The question with the texts of its dialogue, and the strings in `further`."""
    turns = _without_question(dialogue)
    replies = frozenset(turn["content"] for turn in turns if turn["role"] == "assistant")
    return question._replace(
        further_texts=frozenset(strings([*_texts_of(turns), *further])) - replies,
        given_replies=replies,
    )


def _add(closed: dict[Identity, ClosedQuestion], key: Identity, question: ClosedQuestion) -> None:
    """Note a closed question. One with the same key may have other tools or criteria."""
    known = closed.get(key, question)
    closed[key] = known._replace(further_texts=known.further_texts | question.further_texts)


def sort_questions(visibility: Visibility, database: Database) -> Questions:
    closed: dict[Identity, ClosedQuestion] = {}
    public: dict[Identity, list[str]] = defaultdict(list)
    opened = set()
    stated_closed = cache(visibility.stated_closed)
    for row in plain_rows(database, QuestionRow).values():
        shown, options = row.shown or {}, row.options or []
        dialogue = row.prompt[len(row.prompt) - shown.get("dialogue_turns", 0) :]
        key = identity(row.text, options, row.reference, dialogue)
        stated = stated_closed(row.benchmark)
        if row.closed if stated is None else stated:
            question = ClosedQuestion(row.benchmark, row.id, row.text, options, row.reference)
            _add(closed, key, _with_texts(question, dialogue, row.tools, shown))
            continue
        public[key] += [row.text, *options, row.reference, *_texts_of(row.prompt)]
        public[key] += [*json_texts(row.tools or ()), *strings(shown)]
        if stated is not None:
            opened.add(key)
    for example in _exported_examples(database) if is_public(database) else ():
        dialogue = [turn.model_dump() for turn in example.dialogue]
        key = identity(example.question, example.options, example.reference, dialogue)
        prompt = [turn.as_message() for turn in example.transcript[: example.given_turns]]
        public[key] += [example.question, *example.options, example.reference, *_texts_of(prompt)]
        public[key] += [*json_texts(example.tools), *example.criteria, example.json_schema or ""]
    stored = {question.benchmark for key, question in closed.items() if key not in opened}
    for key, question, is_asked in _in_closed_files(visibility):
        # One file may be split between a closed benchmark and a public one.
        if is_asked or key not in public:
            _add(closed, key, question)
    closed = {key: question for key, question in closed.items() if key not in opened}
    texts = {text for key, found in public.items() if key not in closed for text in found}
    return Questions(closed, texts, stored)


def _exported_examples(database: Database) -> Iterator[Transcript]:
    """The releases' example transcripts, the only questions that a public database has."""
    for release in releases.frozen(database):
        for blob in release.read(release.excerpts.values()).values():
            yield from releases.Excerpts.model_validate_json(blob).examples


def _in_closed_files(visibility: Visibility) -> Iterator[tuple[Identity, ClosedQuestion, bool]]:
    """Yield each question in closed benchmarks' files, its key, and whether it is always asked."""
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
                dialogue = q.details.get("messages", ())
                further = map(q.details.get, ("system", "tools", "criteria", "schema"))
                question = ClosedQuestion(name, q.id, q.text, q.options, q.reference)
                key = identity(q.text, q.options, q.reference, dialogue)
                yield key, _with_texts(question, dialogue, *further), is_asked
