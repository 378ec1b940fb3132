"""Resolving the question ids in notices, which can shift when a dataset's rows move.

An id keeps referring to the question that had it when the notice was first seen. That question is
pinned: stored in the database beside the id.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from evalsite.benchmarks.kinds.own_settings import OwnEntry
from evalsite.board.notices.affected import AffectedResults
from evalsite.config.board import Config
from evalsite.config.schema import Notice
from evalsite.core.hashing import digest
from evalsite.datasets.file_patterns import matching
from evalsite.datasets.numbering import Numbered, Numbering, is_typo
from evalsite.errors import EvalsiteError
from evalsite.store.database import Database
from evalsite.store.releases import pins
from evalsite.util.board_files import CONFIG_NAME
from evalsite.util.grouping import grouped

# The notices of all benchmarks are pinned together, so that a board without any has a version too.
EVERY_BENCHMARK, SUBJECT = "", "notices"


class MeantQuestion(NamedTuple):
    """A question that an id in a notice refers to."""

    question: Numbered
    protocol: str | None  # where it had that id; None for the question file


class IdMention(NamedTuple):
    """One question id in one notice, as a key that is stable until the notice is edited."""

    benchmark: str
    label: str  # a hash of the rest of the notice
    id: str
    occurrence: int  # its number among identical notices


class QuestionIds:
    """Finds the questions that the notices' ids refer to. Notices must use today's model ids."""

    def __init__(
        self, database: Database, config: Config, notices: list[Notice], results: AffectedResults
    ) -> None:
        self._database = database
        self._config = config
        self._notices = notices
        self._results = results
        self._in_file = cache(self._read_file)
        seen = Counter[tuple[str, str, str]]()
        self._mentions: list[list[IdMention]] = []
        for notice in notices:
            label = digest([notice.text, notice.release, notice.model, notice.remove_transcripts])
            keys = [(str(notice.benchmark), label, id) for id in dict.fromkeys(notice.questions)]
            self._mentions.append([IdMention(*key, seen[key]) for key in keys])
            seen.update(keys)

    def of(self, position: int) -> dict[str, list[MeantQuestion]]:
        """The questions for each id in notice `position`. A takedown gets every candidate."""
        return {mention.id: self._resolved[mention] for mention in self._mentions[position]}

    def ids_in(self, position: int, numbering: Numbering) -> list[str]:
        found = (id for each in self.of(position).values() for id in self._ids(each, numbering))
        return list(dict.fromkeys(found))

    def newly_ambiguous(self, position: int) -> list[str]:
        fresh = (each for each in self._mentions[position] if each not in (self._before or {}))
        return [each.id for each in fresh if len(distinct(self._resolved[each])) > 1]

    def as_pins(self) -> pins.Pins:
        pinned: dict[str, list[Any]] = {}
        for mention, meanings in self._resolved.items():
            if meanings:
                key = f"{mention.benchmark} {mention.id}"
                pinned.setdefault(key, []).append([mention, meanings])
        return pinned

    @cached_property
    def _before(self) -> dict[IdMention, list[MeantQuestion]] | None:
        """The questions last stored for each id in a notice. None if none were ever stored."""
        pinned = pins.newest(self._database, EVERY_BENCHMARK, SUBJECT)
        return None if pinned is None else _from_pins(pinned)

    @cached_property
    def _ever(self) -> dict[IdMention, list[MeantQuestion]]:
        """All questions ever stored for the notices' ids, including deleted notices'."""
        versions = pins.versions(self._database, EVERY_BENCHMARK, SUBJECT)
        stored = (_from_pins(pins.read(self._database, EVERY_BENCHMARK, each)) for each in versions)
        return {mention: meanings for each in stored for mention, meanings in each.items()}

    @cached_property
    def _resolved(self) -> dict[IdMention, list[MeantQuestion]]:
        pairs = zip(self._notices, self._mentions, strict=True)
        notices = {mention: notice for notice, mentions in pairs for mention in mentions}
        groups = grouped((mention[:2], mention) for mention in notices)
        gone = {m: meanings for m, meanings in (self._before or {}).items() if m not in notices}
        resolved = {}
        for group in groups.values():
            notice = notices[group[0]]
            for mention, found in self._resolve(notice, group, gone).items():
                by_content: dict[str, MeantQuestion] = {}
                for each in found:
                    by_content.setdefault(each.question.content, self._as_run(notice, each))
                resolved[mention] = list(by_content.values())
        return resolved

    def _as_run(self, notice: Notice, meaning: MeantQuestion) -> MeantQuestion:
        """Tie a question known only from the dataset file to a run's protocol that has it."""
        # The protocol's other questions help to recognise it after it has been corrected.
        for result in () if meaning.protocol else self._results.named_by(notice):
            for id in self._ids([meaning], numbering := self._results.numbering(result.protocol)):
                return MeantQuestion(numbering.by_id[id], result.protocol)
        return meaning

    def _resolve(
        self, notice: Notice, group: list[IdMention], gone: dict[IdMention, list[MeantQuestion]]
    ) -> dict[IdMention, list[MeantQuestion]]:
        """Map the ids of like notices to questions. `gone` has stored ids now in no notice."""
        before = {m: found for m, found in (self._before or {}).items() if m[:2] == group[0][:2]}
        if before.keys() == set(group):
            return before
        ids, today = {mention.id for mention in group}, self._today(notice)
        for protocol in today if before else ():
            numbering = self._numbering(notice, protocol)
            moved = {m: self._ids(meanings, numbering) for m, meanings in before.items()}
            now = {id for each in moved.values() for id in each}
            if now <= ids and any(each and each != [m.id] for m, each in moved.items()):
                # The user updated the ids. A question that was deleted keeps its old id.
                return {
                    m: self._at(notice, m.id, [protocol])
                    + (before[m] if m in before and not moved[m] else [])
                    for m in group
                }
        resolved = {}
        dropped = [meaning for old in before.keys() & gone.keys() for meaning in before[old]]
        for mention in group:
            found = [*(before.get(mention) or self._new(notice, mention, gone))]
            # An id may have been dropped because its question now has another id.
            for protocol in today if notice.remove_transcripts and dropped else ():
                numbering = self._numbering(notice, protocol)
                found += [each for each in dropped if mention.id in self._ids([each], numbering)]
            resolved[mention] = found
        return resolved

    def _new(
        self, notice: Notice, mention: IdMention, gone: dict[IdMention, list[MeantQuestion]]
    ) -> list[MeantQuestion]:
        """The questions for an id that has none stored: its notice is new, edited or restored."""
        found = [
            meaning
            for old, meanings in gone.items()
            if (old.benchmark, old.id) == (mention.benchmark, mention.id) and not notice.release
            for meaning in meanings
        ]
        found += self._ever.get(mention, []) if notice.remove_transcripts else []
        return found + self._first_seen(notice, mention.id)

    def _first_seen(self, notice: Notice, id: str) -> list[MeantQuestion]:
        """The questions that an id in a brand-new notice may refer to, likeliest first."""
        named = self._results.named_by(notice)[::-1]
        protocols = [each.protocol for each in named]
        is_frozen = notice.release in self._results.frozen
        if self._before is not None and not is_frozen:
            # What can be seen today: each model's last run, and without `release` the releases.
            released = {r.protocol for e in self._results.frozen.values() for r in e.results}
            last = {each.model: each.protocol for each in reversed(named)}.values()
            seen = {*last, *(() if notice.release else released)}
            protocols.sort(key=lambda protocol: protocol not in seen)
            if self._at(notice, id, seen.intersection(protocols)):
                protocols = [protocol for protocol in protocols if protocol in seen]
        found = self._at(notice, id, dict.fromkeys(protocols))
        if notice.remove_transcripts:
            may_mean_file = found and not is_frozen and self._is_newer_than_file(notice)
            return found + self._at(notice, id, [None] if may_mean_file else [])
        return found if self._before is None and not notice.release else found[:1]

    def _is_newer_than_file(self, notice: Notice) -> bool:
        """Whether the notice may use the dataset file's ids, as evalsite.toml is no older."""
        root, entry = self._config.root, self._config.benchmark_entry(str(notice.benchmark))
        if self._before is None or not (isinstance(entry, OwnEntry) and entry.file):
            return False
        times = [file.stat().st_mtime for file in matching(root, entry.file) if file.is_file()]
        return bool(times) and (root / CONFIG_NAME).stat().st_mtime >= max(times)

    def _today(self, notice: Notice) -> list[str | None]:
        """The sources of current ids: the last run's protocol, and None for the dataset file."""
        if notice.release in self._results.frozen:
            return []
        return [*(each.protocol for each in self._results.named_by(notice)[-1:]), None]

    def _at(self, notice: Notice, id: str, protocols: Iterable[str | None]) -> list[MeantQuestion]:
        found = ((self._numbering(notice, each).by_id.get(id), each) for each in protocols)
        return [MeantQuestion(question, protocol) for question, protocol in found if question]

    def _ids(self, meanings: Iterable[MeantQuestion], numbering: Numbering) -> list[str]:
        ids: list[str] = []
        for question, protocol in meanings:
            if protocol:
                ids += numbering.possible_ids(question, self._results.numbering(protocol))
            else:
                ids += numbering.copies_of(question) or [
                    each.id for each in numbering.by_wording.get(question.wording, ())
                ]
        return list(dict.fromkeys(ids))

    def _numbering(self, notice: Notice, protocol: str | None) -> Numbering:
        return self._results.numbering(protocol) if protocol else self._in_file(notice.benchmark)

    def _read_file(self, benchmark: str) -> Numbering:
        entry = self._config.benchmark_entry(benchmark)
        with suppress(EvalsiteError):  # a site is also built where the questions are not at hand
            if isinstance(entry, OwnEntry) and entry.file:
                return Numbering.of(entry.read_questions(self._config.root))
        return Numbering()


def _from_pins(pinned: pins.Pins) -> dict[IdMention, list[MeantQuestion]]:
    return {
        IdMention(*mention): [MeantQuestion(Numbered(*fields), at) for fields, at in found]
        for listed in pinned.values()
        for mention, found in listed
    }


def distinct(meanings: Iterable[MeantQuestion]) -> list[MeantQuestion]:
    """The questions without duplicates, counting a corrected typo or answer key as a duplicate."""
    kept: list[MeantQuestion] = []
    for meaning in meanings:
        question = meaning.question._replace(reference=None)
        if not any(is_typo(question, each.question) for each in kept):
            kept.append(meaning)
    return kept
