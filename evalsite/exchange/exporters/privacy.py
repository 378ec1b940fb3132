"""Deciding which texts an export must withhold, and removing them from its answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from evalsite.board.releases.view import Transcript
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.publishing.gate.faults import Fault, refuse
from evalsite.publishing.gate.leak_scanner import LeakScanner
from evalsite.store.database import Database
from evalsite.store.results.records import ListedQuestion, Run
from evalsite.util.text import as_json, counted

FLAG = "--include-withheld"

_NEVER_EXPORTED = ("key", "path", "address")


class Extent(IntEnum):
    """How much of an answer is withheld. Each level includes the levels before it."""

    ERROR = 1
    JUDGE = 2
    REPLY = 3
    QUESTION = 4


_BLANKS: dict[Extent, dict[str, Any]] = {
    Extent.ERROR: {"error": None},
    Extent.JUDGE: {"reasons": None, "baseline_reply": None},
    Extent.REPLY: dict.fromkeys(("reply", "reasoning", "extracted", "rule"))
    | {"tool_calls": [], "logprobs": [], "transcript": [], "given_turns": 0, "dialogue_turns": 0},
    Extent.QUESTION: {"question": "", "options": [], "reference": "", "sources": [], "tools": []}
    | {"criteria": [], "json_schema": None},
}
_NOUNS = {
    Extent.ERROR: "error message",
    Extent.JUDGE: "judge's words",
    Extent.REPLY: "reply",
    Extent.QUESTION: "texts",
}


@dataclass(frozen=True)
class Withheld:
    extent: Extent
    reason: str
    is_secret: bool = False  # then no flag brings it back


class PrivacyFilter:
    """Removes secrets and unpublished texts from exported answers, and counts the removals."""

    def __init__(self, database: Database, config: Config, *, include_withheld: bool) -> None:
        self._visibility = Visibility(database, config)
        self._scanner = LeakScanner(config, database)
        self._includes_withheld = include_withheld
        self._counts: Counter[tuple[str, Withheld]] = Counter()

    def by_settings(self, run: Run, questions: Sequence[ListedQuestion]) -> list[Withheld | None]:
        """For each question, what the settings and removal notices withhold. None if nothing."""
        if self._visibility.is_closed(run.benchmark, run.row.protocol):
            reason = "it is a closed set, so its ids became numbers too"
            return [Withheld(Extent.QUESTION, reason)] * len(questions)
        if (policy := self._visibility.policy_of(run)) != "all":
            return [Withheld(Extent.QUESTION, f'it has transcripts = "{policy}"')] * len(questions)
        is_judged_privately = self._visibility.has_private_judge(run)
        if is_judged_privately and run.row.description["judge_is_host"]:
            return [Withheld(Extent.QUESTION, "its host is private")] * len(questions)
        otherwise = Withheld(Extent.JUDGE, "its judge is private") if is_judged_privately else None
        if self._visibility.withholds_baseline(run):
            otherwise = Withheld(Extent.JUDGE, "its baseline's replies are not public")
        notices = self._visibility.notices.removals_today(run)
        removals = [(notice, set(notice.questions)) for notice in notices]

        def of(question: ListedQuestion) -> Withheld | None:
            if question.withheld:
                return Withheld(Extent.QUESTION, "their publisher keeps them off the web")
            extents = [
                Extent.REPLY if notice.model else Extent.QUESTION
                for notice, ids in removals
                if not ids or question.id in ids
            ]
            return Withheld(max(extents), "a notice removes them") if extents else otherwise

        return list(map(of, questions))

    def apply(
        self, transcripts: Sequence[Transcript], wanted: Sequence[Withheld | None]
    ) -> Iterator[tuple[Transcript, Extent | None]]:
        """Yield each transcript without secrets or what `wanted` withholds, and how much went."""
        wanted = [None] * len(wanted) if self._includes_withheld else wanted
        shown = [_without(*pair) for pair in zip(transcripts, wanted, strict=True)]
        # One search for all, and one for each only if that finds something.
        is_clean = not self._faults("answers", [each.model_dump() for each in shown])
        for whole, transcript, withheld in zip(transcripts, shown, wanted, strict=True):
            if not is_clean:
                transcript, withheld = self._without_secrets(transcript, withheld)
            if withheld and (whole.question or whole.transcript):
                self._counts[transcript.benchmark, withheld] += 1
            yield transcript, withheld.extent if withheld else None

    def check(self, place: str, value: object) -> None:
        """Stop the export if a value that cannot be withheld, such as a name, holds a secret."""
        refuse(self._faults(place, value), "nothing was exported")

    def report(self) -> Iterator[str]:
        """A line for each benchmark and reason, saying how many answers had parts withheld."""
        for (benchmark, withheld), count in self._counts.items():
            what = f"the {_NOUNS[withheld.extent]} of {counted(count, 'answer')}"
            yield f"Withheld {what} to {benchmark}: {withheld.reason}."

    @property
    def flag_would_add(self) -> bool:
        """Whether --include-withheld would bring back anything that was withheld."""
        return any(not withheld.is_secret for _, withheld in self._counts)

    def _without_secrets(
        self, transcript: Transcript, withheld: Withheld | None
    ) -> tuple[Transcript, Withheld | None]:
        """Withhold more and more of a transcript, until no secret is found in it."""
        for extent in (each for each in Extent if not withheld or each > withheld.extent):
            if not (faults := self._faults("answers", transcript.model_dump())):
                return transcript, withheld
            leak = faults[0].problem
            withheld = Withheld(extent, f"found {leak.what}", leak.kind in _NEVER_EXPORTED)
            transcript = _without(transcript, withheld)
        self.check("answers", transcript.model_dump())
        return transcript, withheld

    def _faults(self, place: str, value: object) -> list[Fault]:
        faults = self._scanner.faults(place, as_json(value))
        return [
            f for f in faults if f.problem.kind in _NEVER_EXPORTED or not self._includes_withheld
        ]


def _without(transcript: Transcript, withheld: Withheld | None) -> Transcript:
    if withheld is None:
        return transcript
    taken = [blanks for extent, blanks in _BLANKS.items() if extent <= withheld.extent]
    return transcript.model_copy(update={k: v for blanks in taken for k, v in blanks.items()})
