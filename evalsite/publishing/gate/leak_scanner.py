"""Scanning a file for secrets that must not be published."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from evalsite.board.releases import releases
from evalsite.board.types import Board
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.publishing.gate.api_keys import key_shapes
from evalsite.publishing.gate.closed_questions import (
    ClosedQuestion,
    identity,
    json_texts,
    sort_questions,
)
from evalsite.publishing.gate.faults import Fault, GateProblem
from evalsite.publishing.gate.quotations import Quotations
from evalsite.publishing.gate.reading import strings, unescaped, unpacked, without_tags
from evalsite.publishing.gate.secrets import Secret, private_leak, secrets_of
from evalsite.store.database import Database
from evalsite.util.text import slug

_TRANSCRIPT_NAMES = ("benchmark", "model", "id")
_TRANSCRIPT_TEXTS = (*_TRANSCRIPT_NAMES, "question")

_Record = dict[str, Any]


class LeakScanner:
    """Scans files for a board's API keys, local paths, private models and closed questions."""

    def __init__(self, config: Config, database: Database, draft: Board | None = None) -> None:
        self.visibility = visibility = Visibility(database, config)
        self._config, self._private = visibility.config, visibility.private_models
        self._questions = sort_questions(visibility, database)
        self._secrets = secrets_of(visibility)
        self._frozen = [release.board for release in releases.frozen(database)]
        self._public_names = _public_names(visibility, self._frozen, draft)
        self._unseen_models = self._private - self._public_names
        self._is_excused = cache(self._excuses)
        self._passed: set[str] = set()  # public questions, which every model's transcripts repeat

    @property
    def fingerprint(self) -> str:
        """Hash of the secrets searched for, used as the cache key of a file's clean scan."""
        secrets = sorted(secret.text for secret in self._secrets)
        closed = self._questions.closed
        further = {text for question in closed.values() for text in question.further_texts}
        return digest([secrets, sorted(self._private), sorted(closed), sorted(further)])

    def faults(self, place: str, content: bytes) -> list[Fault]:
        found = [(leak, "") for leak in self._leaks(place)]
        found += [
            (private_leak(self._config, model), "")
            for model in self._unseen_models
            if f"/models/{slug(model)}/" in place or f"/comparisons/{slug(model)}." in place
        ]
        for text in unpacked(content):
            records, transcripts, rest = _taken_apart(place, text)
            found += self._in_transcripts(transcripts)
            forms = [rest, without_tags(rest)] if "</" in rest else [rest]
            found += [(leak, "") for form in forms for leak in self._leaks(form)]
            named = {record["model"] for record in records} & self._unseen_models
            found += [(private_leak(self._config, model), "") for model in sorted(named)]
        return [Fault(leak, self.redacted(place) + inside, bool(inside)) for leak, inside in found]

    def faults_in(self, files: Iterable[tuple[str, bytes]]) -> list[Fault]:
        return [fault for place, content in files for fault in self.faults(place, content)]

    def redacted(self, name: str) -> str:
        """A path or link, cut off before the first segment that would reveal a secret."""
        if not self._leaks(name):
            return name
        parts = name.split("/")
        end = next(at for at in range(len(parts) + 1) if self._leaks("/".join(parts[:at])))
        start = max(at for at in range(end) if self._leaks("/".join(parts[at:end])))
        return "/".join([*parts[:start], "(a name that holds a secret)"])

    def _in_transcripts(self, transcripts: Sequence[_Record]) -> Iterator[tuple[GateProblem, str]]:
        texts = [text for text in dict.fromkeys(strings(transcripts)) if text not in self._passed]
        # One search for the whole file, and one for each transcript only if that finds something.
        is_clean = not self._leaks("\n".join(texts))
        if is_clean:
            self._passed |= self._questions.public_texts.intersection(texts)
        for each in transcripts:
            leaks = [] if is_clean else self._leaks("\n".join(dict.fromkeys(strings(each))))
            options = list(strings(each.get("options")))
            key = identity(each["question"], options, str(each.get("reference")), _dialogue(each))
            if question := self._questions.closed.get(key):
                leaks.append(_closed_leak(question))
            if is_private := each["model"] in self._private:
                leaks.append(private_leak(self._config, each["model"]))
            if leaks:
                benchmark, model, id = (self.redacted(each[key]) for key in _TRANSCRIPT_NAMES)
                model = "(private)" if is_private else model
                inside = f": benchmark {benchmark}, model {model}, question {id}"
                yield from ((leak, inside) for leak in leaks)

    def _leaks(self, text: str) -> list[GateProblem]:
        text = unescaped(text)
        found = [s.leak for s in self._secrets if s.is_in(text) and not self._is_excused(s)]
        if not any(leak.kind == "key" for leak in found) and any(
            key not in self._public_text for key in key_shapes(text)
        ):
            found.append(GateProblem("key", "text in the shape of a key"))
        if self._questions.closed:
            found += map(_closed_leak, self._quotations.quoted_in(text))
        return list(dict.fromkeys(found))

    def _excuses(self, secret: Secret) -> bool:
        """Whether a secret is public already, and so no leak. Always false for an API key."""
        if secret.leak.kind == "key":
            return False
        if secret.leak.kind == "model" and any(map(secret.is_in, self._public_names)):
            return True
        # A question may well speak of /home/ada, but not by chance of a folder further down.
        is_deep = secret.text.startswith("/") and secret.text.count("/") > 2
        return secret.is_in(self._frozen_text if is_deep else self._public_text)

    @cached_property
    def _frozen_text(self) -> str:
        """All text in the frozen releases' boards. It cannot be changed, so it is not a leak."""
        texts = strings([board.model_dump(mode="json") for board in self._frozen])
        return unescaped("\n".join(dict.fromkeys(texts)))

    @cached_property
    def _public_text(self) -> str:
        return unescaped("\n".join(self._questions.public_texts)) + "\n" + self._frozen_text

    @cached_property
    def _quotations(self) -> Quotations:
        public = [*self._questions.public_texts, self._frozen_text]
        return Quotations(self._questions.closed.values(), public)


def _dialogue(transcript: _Record) -> list[_Record]:
    """`Transcript.dialogue` of a record from any file, which may be malformed."""
    with suppress(KeyError, TypeError, ValueError):
        given, count = transcript.get("given_turns", 1), transcript["dialogue_turns"]
        return list(map(dict, transcript["transcript"][given - count : given]))
    return []


def _closed_leak(question: ClosedQuestion) -> GateProblem:
    return GateProblem("closed", f"text of the closed benchmark {question.benchmark}")


def _public_names(visibility: Visibility, frozen: Sequence[Board], draft: Board | None) -> set[str]:
    """Public models', judges' and benchmarks' names. A private model may share one."""
    config = visibility.config
    public = [model for id, model in config.models.items() if id not in visibility.private_models]
    names = {*config.benchmarks, *(name for model in public for name in (model.id, model.name))}
    for board in frozen:
        names.update(board.models, (table.judge for table in board.benchmarks if table.judge))
    for board in [*frozen, draft] if draft else frozen:
        names.update(result.model for table in board.reported for result in table.results)
    return names


def _taken_apart(place: str, text: str) -> tuple[list[_Record], list[_Record], str]:
    """Split a file into its records that name a model, its transcripts, and all its other text."""
    records: list[_Record] = []
    transcripts: list[_Record] = []

    def take(record: _Record) -> _Record | None:
        if all(isinstance(record.get(key), str) for key in _TRANSCRIPT_TEXTS):
            # Markup can join what the raw text has apart, and its tags are nobody's words.
            if "html" in record:
                record["html"] = list(map(without_tags, strings(record["html"])))
            if isinstance(record.get("tools"), list):
                record["tools"] = json_texts(record["tools"])
            transcripts.append(record)
            return None
        if isinstance(record.get("model"), str):
            records.append(record)
        return record

    with suppress(ValueError, RecursionError, csv.Error):
        if place.endswith(".csv"):
            rows = csv.DictReader(io.StringIO(text, newline=""))
            records += [row for row in rows if row.get("model")]
        elif text.lstrip().startswith(("[", "{")) and '"model"' in text:
            parts: Iterable[str] = text.split("\n") if place.endswith(".jsonl") else [text]
            rest = [json.loads(part, object_hook=take) for part in parts if part.strip()]
            if transcripts:
                text = json.dumps(rest, ensure_ascii=False)
    return records, transcripts, text
