"""Selecting the results and answers of an export, whatever its format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from evalsite.benchmarks.registry import expanded
from evalsite.board.compute.gradebook import QuestionList
from evalsite.board.releases.view import Transcript
from evalsite.board.results.gradebook_builder import published_order
from evalsite.board.results.stored import StoredResult
from evalsite.board.results.transcripts import TranscriptReader
from evalsite.board.selection import with_sweep_members
from evalsite.board.standings import Standings
from evalsite.board.types import BenchmarkTable, Result, SummaryStanding, SummaryTable
from evalsite.config.board import Config
from evalsite.errors import EvalsiteError, suggest
from evalsite.exchange.exporters.privacy import FLAG, Extent, PrivacyFilter
from evalsite.exchange.redaction import redacted_message
from evalsite.store.database import Database
from evalsite.store.results.queries import KEYS_PER_QUERY
from evalsite.store.results.records import Run
from evalsite.util.text import counted


@dataclass(frozen=True, slots=True)
class ExportedAnswer:
    """An answer's transcript without its withheld parts, plus its cluster, tags and timing."""

    transcript: Transcript
    cluster: str | None
    tags: dict[str, str]
    seconds: float | None
    counted_wrong: bool
    withheld: Extent | None
    is_confidential: bool  # the site hides its question, even if this export has it


@dataclass(frozen=True)
class MeasuredResult:
    """A result that has its own answers, unlike a composite or a reported figure."""

    table: BenchmarkTable
    result: Result
    stored: StoredResult
    questions: QuestionList


class ExportContents:
    """The results and answers to export. Use it within one snapshot of the database.

    Ranks are those of the whole board, even if only some models are selected.
    """

    def __init__(
        self,
        database: Database,
        config: Config,
        models: Sequence[str],
        benchmarks: Sequence[str],
        include_withheld: bool,
    ) -> None:
        self._transcripts = TranscriptReader(database)
        self._standings = standings = Standings(database, config, public=not include_withheld)
        self._computed = standings.compute_board()
        self.config = config = standings.config
        self.board = board = self._computed.board
        self.privacy = PrivacyFilter(database, config, include_withheld=include_withheld)
        self.answer_count = 0

        everything = board.results()
        known_models = {result.model for result in everything}
        known_benchmarks = {result.benchmark for result in everything}
        shows = standings.visibility.shows
        hidden = [run for run in standings.runs if not (include_withheld or shows(run))]
        self._models = set(with_sweep_members(standings, models))
        self._benchmarks = set(expanded(benchmarks, known_benchmarks, with_suites=True))
        _check_known("model", self._models, known_models, {run.model for run in hidden})
        named = known_benchmarks & self._benchmarks
        # A suite stands for those of its members that have results.
        unknown = [b for b in benchmarks if not named & {*expanded([b], named, with_suites=True)}]
        _check_known("benchmark", unknown, known_benchmarks, {run.benchmark for run in hidden})

        self.results = list(filter(self._is_picked, everything))
        self._private = {(run.model, run.benchmark) for run in hidden if self._is_picked(run)}
        if not self.results:
            remedy = f"Add {FLAG} for private ones." if self._private else ""
            raise EvalsiteError(
                f"there are no such results to export. {remedy or '`evalsite run` makes them.'}"
            )

    def summaries(self) -> Iterator[tuple[SummaryTable, SummaryStanding]]:
        """The models' dimension and overall scores. Empty if the export selects benchmarks."""
        for table in [] if self._benchmarks else [*self.board.dimensions, self.board.overall]:
            for summary in table.standings:
                if not self._models or summary.model in self._models:
                    yield table, summary

    def measured(self) -> Iterator[MeasuredResult]:
        listings = {listing.name: listing for listing in self._standings.listings}
        for table in self.board.benchmarks:
            results = {r.model: r for r in table.results if self._is_picked(r)}
            if table.is_composite or not results:
                continue
            protocols = self._computed.gradebooks[table.name].protocols
            for stored in self._standings.current_results(listings[table.name], list(results)):
                result = results[stored.run.model]
                yield MeasuredResult(table, result, stored, protocols[result.protocol])

    def composites(self) -> Iterator[tuple[BenchmarkTable, Result]]:
        """The complete results of the benchmarks that are made up of others."""
        for table in (table for table in self.board.benchmarks if table.is_composite):
            yield from ((table, r) for r in table.results if r.complete and self._is_picked(r))

    def answers(self, measured: MeasuredResult) -> Iterator[ExportedAnswer]:
        """Yield a result's answers, in the same order and with the same ids as on the site."""
        stored, listed = measured.stored, measured.questions
        self.privacy.check(f"the categories of {stored.run.benchmark}", listed.model_dump())
        order = published_order(stored.questions, listed.scoring, closed=listed.closed)
        places = {position: place for place, position in enumerate(order)}
        wanted = self.privacy.by_settings(stored.run, stored.questions)
        in_order = sorted(stored.listed_slots(), key=lambda s: (places[s.position], s.repeat))
        for start in range(0, len(in_order), KEYS_PER_QUERY):
            slots = in_order[start : start + KEYS_PER_QUERY]
            transcripts = []
            for slot, found in zip(slots, self._transcripts.of_slots(stored, slots), strict=True):
                place = places[slot.position]
                error = listed.left_out.get(place, found.error)
                update = {"id": listed.ids[place], "error": error and redacted_message(error)}
                transcripts.append(found.model_copy(update=update))
            shown = self.privacy.apply(transcripts, [wanted[slot.position] for slot in slots])
            for slot, (transcript, extent) in zip(slots, shown, strict=True):
                self.answer_count += 1
                on_site = wanted[slot.position]
                yield ExportedAnswer(
                    transcript,
                    listed.clusters[places[slot.position]],
                    stored.questions[slot.position].tags or {},
                    slot.outcome.seconds if slot.outcome else None,
                    bool(stored.counted_wrong) and slot.status == "model_error",
                    extent,
                    Extent.QUESTION in (extent, on_site and on_site.extent),
                )

    def withheld(self) -> Iterator[str]:
        """Lines that tell the user what was withheld. Call it after reading all answers."""
        yield from self.privacy.report()
        if self._private:
            yield f"Withheld {counted(len(self._private), 'result')} that the site hides."
        if self._private or self.privacy.flag_would_add:
            yield f"For an export that stays private, add {FLAG}."

    def _is_picked(self, result: Result | Run) -> bool:
        has_model = not self._models or result.model in self._models
        return has_model and (not self._benchmarks or result.benchmark in self._benchmarks)


def _check_known(noun: str, names: Iterable[str], known: set[str], private: set[str]) -> None:
    for name in sorted(set(names) - known):
        if name in private:
            raise EvalsiteError(
                f"the results of {name!r} are private or unlisted. To export them, add {FLAG}."
            )
        raise EvalsiteError(
            f"the board has no results of a {noun} {name!r}. {suggest(name, known)}"
        )
