"""Drawing a sample of a benchmark's judged answers for an audit."""

from collections.abc import Iterator
from contextlib import contextmanager

from evalsite.benchmarks.registry import canonical_name
from evalsite.board.results.agreement import AgreementCounter, verdicts_of
from evalsite.board.standings import Standings
from evalsite.board.types import Agreement
from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import Database, open_results
from evalsite.store.results import opinions
from evalsite.store.results.records import Outcome


class AuditedBenchmark:
    """A benchmark whose judge is being audited, with its current results."""

    def __init__(self, database: Database, config: Config, benchmark: str) -> None:
        self.database = database
        self.config = config
        self._standings = Standings(database, config)
        listings = {listing.name: listing for listing in self._standings.listings}
        if benchmark not in listings:
            raise EvalsiteError(
                f"the board has no results for {benchmark!r}. Run it first. "
                f"{suggest(benchmark, listings)}".strip()
            )
        self._listing = listings[benchmark]
        self.run = self._listing.leading
        description = self.run.description()
        self.scoring = description.scoring
        if description.judge_is_host or not (self.run.row.judge or self.scoring.verdicts):
            raise EvalsiteError(f"{benchmark} has no judge to check. Name a benchmark that has.")
        self.is_closed = self._standings.is_closed(self.run)
        self.verdicts = verdicts_of(self.scoring)

    def draw(self, size: int, seed: int) -> list[Outcome]:
        """A seeded sample of all models' judged answers. A larger sample extends a smaller."""
        with self.database.snapshot():
            # A reply that was cut off, empty or the same as its baseline's never reached the judge.
            judged = [
                outcome
                for stored in self._standings.current_results(self._listing)
                if stored.run.row.protocol == self.run.row.protocol
                for _, outcome in stored.graded()
                if outcome.status == "ok" and (outcome.measures or "baseline" not in self.run.parts)
            ]
        if self.scoring.is_mixed:  # rules graded the others
            judged = [outcome for outcome in judged if outcome.judged_by]
        if not judged:
            raise EvalsiteError(f"no answer to {self.run.benchmark} is graded yet. Run it again.")
        return sorted(judged, key=lambda drawn: digest([seed, drawn.answer]))[:size]

    def forget(self, name: str) -> int:
        if count := opinions.forget(self.database, self.run.benchmark, name):
            return count
        raise EvalsiteError(f"{name!r} has given no grades here. `evalsite scores` shows who has.")

    def agreement_with(self, name: str) -> Agreement | None:
        on_board = AgreementCounter(self.database, self.config, self.run)
        for stored in self._standings.current_results(self._listing):
            on_board.consider(stored)
        return next((found for found in on_board.agreements() if found.name == name), None)


@contextmanager
def open_audit(config: Config, benchmark: str) -> Iterator[AuditedBenchmark]:
    with open_results(config.database) as database:
        yield AuditedBenchmark(database, config, canonical_name(benchmark))
