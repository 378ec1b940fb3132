"""Why a result's replies cannot be ranked, though they may all have grades."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from evalsite.board.models.paths import public_name
from evalsite.board.results import served_names
from evalsite.board.results.sheet import Sheet
from evalsite.config.board import Config
from evalsite.store.database import Database
from evalsite.store.results.records import RUNNER_CODE, Run

LACKED_ROOM = "replies were cut off while thinking, at a limit that no one chose"
RUNNER_EDITED = "its runner was edited between replies"
JUDGE_CHANGED = "the judge or host changed behind its name"


class ReplyChecks:
    """`of_model` gives an id's current results, and `of_table` a benchmark's."""

    def __init__(
        self,
        database: Database,
        config: Config,
        of_model: Callable[[str], Iterable[Sheet]],
        of_table: Callable[[str], Iterable[Sheet]],
    ) -> None:
        self._config = config
        self._history = cache(lambda model: served_names.history(database, model))
        self._of_model = cache(lambda model: list(of_model(model)))
        self._of_table = cache(lambda benchmark: list(of_table(benchmark)))

    def unranked_reason(self, sheet: Sheet) -> str | None:
        run, health = sheet.run, sheet.tally.health
        if health.suspects and not sheet.complete:
            return f"incomplete: {Counter(health.suspects.values()).most_common(1)[0][0]}"
        if sheet.lacked_room:
            return LACKED_ROOM
        usual = self.usual_source(run, health.sources)
        if usual and (others := served_names.other_sources(health.sources, usual)):
            if others[0].partition(RUNNER_CODE)[2] != usual.partition(RUNNER_CODE)[2]:
                return RUNNER_EDITED
            before, after = map(public_name, (usual, others[0]))
            return f"the served name changed from '{before}' to '{after}'"
        if served_names.other_sources(health.judges, self.usual_judge(run, health.judges)):
            return JUDGE_CHANGED
        return None

    def usual_source(self, run: Run, own: Iterable[str]) -> str | None:
        """What a model's replies must have come from, on all benchmarks. None if any will do."""
        # Weights are known by their fingerprint, whatever their folder is called.
        if "fingerprint" in run.identity or self._config.accepts_replies(run.model, run.benchmark):
            return None
        if not (history := self._history(run.row.model)):
            return None
        sheets = (s for s in self._of_model(run.model) if s.run.row.model == run.row.model)
        in_use = {source for sheet in sheets for source in sheet.tally.health.sources}
        return served_names.first_in_use(history, in_use.union(own))

    def usual_judge(self, run: Run, own: Iterable[str]) -> str | None:
        """Likewise for the verdicts of all results in one table."""
        judge = run.row.judge
        if not judge or judge["runner"] in ("vllm", "transformers"):
            return None
        if any(self._config.accepts_replies(id, run.benchmark) for id in (judge["id"], run.model)):
            return None
        if not (history := self._history(judge["model"])):
            return None
        sheets = self._of_table(run.benchmark)
        alike = (s for s in sheets if (s.run.row.judge or {}).get("model") == judge["model"])
        in_use = {source for sheet in alike for source in sheet.tally.health.judges}
        return served_names.first_in_use(history, in_use.union(own))
