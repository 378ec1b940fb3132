"""Tracks the ids in a benchmark's `exclude`, `corrections` and `edition` when rows move."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalsite.core.hashing import digest
from evalsite.datasets.cells import quoted
from evalsite.datasets.numbering import Numbering
from evalsite.errors import EvalsiteError
from evalsite.evaluate.id_tracking.moves import IdHistory, Moves, Pinned, edits, moves
from evalsite.store.history import command_log
from evalsite.store.releases import pins
from evalsite.store.results.records import Run
from evalsite.util.board_files import CONFIG_NAME

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class IdList:
    """The question ids in one key of a benchmark's entry, such as `exclude`."""

    key: str  # in the benchmark's entry
    notes: Mapping[str, Any]  # by id: the reason for excluding it, or its correction
    edition: Path | None = None

    @property
    def subject(self) -> str:
        """The database key of this list's pins (the questions that its ids meant)."""
        return f"edition {self.edition.name}" if self.edition else self.key

    @property
    def labels(self) -> dict[str, str]:
        """By id, a hash of its reason or correction, to detect that the user edited it."""
        return {id: digest(notes) for id, notes in self.notes.items()}

    def __str__(self) -> str:
        return str(self.edition) if self.edition else f"`{self.key}` in {CONFIG_NAME}"


class IdTracker(IdHistory):
    """Follows the question ids in a benchmark's entry to their new rows in the dataset."""

    def follow(self, ids: IdList) -> dict[str, str]:
        """Map each listed id whose question has moved to its current id. Raises if in doubt."""
        labels, before = ids.labels, self._last_seen(ids)
        moved = moves(before, self._among(before), self._today)
        is_unchanged = labels == {id: each.label for id, each in before.items()}
        stale = moved if is_unchanged else _stale(before, moved, labels)
        # An id that no question has is refused like any other that is mistyped.
        stale = {id: to for id, to in stale.items() if to or id in self._today.by_id}
        if stale and not (is_unchanged and all(stale.values())):
            raise self._stop(ids, stale, before)
        if not moved:
            self._check_new(ids, [id for id in labels if id not in before])
        followed = {id: to for id, to in stale.items() if to}
        if followed:
            log.warning(
                "the rows of %s have moved, and %s follows its questions. To bring it up to date, "
                "%s.",
                *(self._name, ids, edits(stale, labels)),
            )
        self._found |= current_pins(ids, self._today, followed)
        return followed

    def _last_seen(self, ids: IdList) -> dict[str, Pinned]:
        """The question that each listed id last meant, from stored pins or else from runs."""
        for version in self._versions(ids.subject)[-1:]:
            merged = command_log.brought(self._database)  # those ran under another evalsite.toml
            own = (run for run in self._runs if run.row.command not in merged)
            since = (run for run in own if run.row.started_at > version.created_at)
            # A list that was empty meanwhile starts afresh.
            if ids.edition or all(ids.key in _settings(run) for run in since):
                return self._pinned(version)
        return self._as_run(ids) if self._runs else {}

    def _as_run(self, ids: IdList) -> dict[str, Pinned]:
        """The ids that the last run listed, each with the question it meant when first run."""
        notes = _settings(self._runs[-1]).get(ids.key) or {}
        if ids.edition:
            listed = self._last_numbering().by_id if notes == ids.edition.name else {}
            return {id: Pinned(digest(None), question) for id, question in listed.items()}
        found = {}
        for id in notes:
            for run in reversed(self._runs):
                if _settings(run).get(ids.key, {}).get(id) != notes[id]:
                    break
                if question := self._numbering(run.row.protocol).by_id.get(id):
                    # A run stores the corrected answer key, while the dataset has the original.
                    is_corrected = id in _settings(run).get("corrections", ())
                    key = None if is_corrected else question.reference
                    found[id] = Pinned(digest(notes[id]), question._replace(reference=key))
        return found

    def _among(self, before: Mapping[str, Pinned]) -> Numbering:
        """The questions of the latest run whose ids agree with `before`. Empty if none does."""
        wordings = {each.question.id: each.question.wording for each in before.values()}
        for run in reversed(self._runs if before else []):
            numbering = self._numbering(run.row.protocol)
            shared = wordings.keys() & numbering.by_id.keys()
            if shared and all(numbering.by_id[id].wording == wordings[id] for id in shared):
                return numbering
        return Numbering()

    def _last_numbering(self) -> Numbering:
        return self._numbering(self._runs[-1].row.protocol) if self._runs else Numbering()

    def _check_new(self, ids: IdList, new: list[str]) -> None:
        """Raise if newly listed ids may have been written before the rows moved."""
        file = self._benchmark.root / (ids.edition or Path(CONFIG_NAME)).expanduser()
        source = self._last_numbering()
        as_run = {id: Pinned("", source.by_id[id]) for id in new if id in source.by_id}
        moved: Moves = {id: to for id, to in moves(as_run, source, self._today).items() if to}
        if moved and self._predates_questions(file):
            raise EvalsiteError(
                f"the rows of {self._name} have moved since its last run, and {ids} was "
                f"saved before they did. If its new ids are those of that run, "
                f"{edits(moved, ids.notes)}. If they are today's, save {file.name} again."
            )

    def _stop(self, ids: IdList, stale: Moves, before: Mapping[str, Pinned]) -> EvalsiteError:
        id, to = min(stale.items(), key=lambda move: move[1] is not None)
        fate = f"is now question {to}" if to else "has gone, or has another text"
        anew = "save the file under a new name" if ids.edition else "reword its reason"
        otherwise = "" if to else f" To mean the question that has the id {id} today, {anew}."
        return EvalsiteError(
            f"the rows of {self._name} have changed: question {id}, "
            f"{quoted(before[id].question.wording)}, {fate}. In {ids}, "
            f"{edits(stale, ids.notes)}.{otherwise}"
        )


def current_pins(ids: IdList, today: Numbering, moved: Mapping[str, str] = {}) -> pins.BySubject:
    """Pins to store: the question that each listed id means now. Empty if any id is unknown."""
    found = {id: today.by_id.get(moved.get(id, id)) for id in ids.notes}
    if not all(found.values()):
        return {}
    return {ids.subject: {id: [label, found[id]] for id, label in ids.labels.items()}}


def _settings(run: Run) -> dict[str, Any]:
    return dict(run.row.description.get("settings", {}))


def _stale(before: Mapping[str, Pinned], moved: Moves, labels: Mapping[str, str]) -> Moves:
    """The listed ids that moved, with their new ids. Empty if the user has updated them all."""
    arrived = {(to, before[id].label) for id, to in moved.items() if to}
    done = {
        id
        for id, to in moved.items()
        if to and to in labels and (labels[to] == before[id].label or to not in before)
    }
    is_up_to_date = done == {id for id, to in moved.items() if to}

    def is_stale(id: str) -> bool:
        if id not in labels or (id, labels[id]) in arrived:
            return False
        is_as_before = labels[id] == before[id].label
        if moved[id] is None:
            return is_as_before
        return id not in done or (is_as_before and not is_up_to_date)

    if not any(map(is_stale, moved)):
        return {}
    return {id: to for id, to in moved.items() if id in labels}
