"""Keeping a merge from replacing the board's results. Conflicting rows are set aside and listed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalsite.board.results.current import stored_runs
from evalsite.board.standings import Standings
from evalsite.config.board import Config
from evalsite.exchange.merge.incoming_runs import ReplacementRules, differences
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.results import opinions, reported
from evalsite.store.results.records import Run
from evalsite.store.transfer.arrivals import Arrivals, Rival
from evalsite.util.text import counted

Pair = tuple[str, str]  # a model's id and a benchmark
MOST_IDS_NAMED = 4


class CurrentResult(NamedTuple):
    run: Run
    leading: Run  # the run that defines its table
    is_graded: bool
    is_complete: bool
    unranked_reason: str | None

    @property
    def is_ranked(self) -> bool:
        return self.is_complete and not self.unranked_reason


class ResultGuard:
    """Sets aside (does not count) merged rows that would change a result, listed in `conflicts`.

    Create it before any source is copied in, and call its public methods in the order written.
    """

    def __init__(self, database: Database, config: Config, arrivals: Arrivals) -> None:
        self._database = database
        self._config = config
        self._arrivals = arrivals
        self._runs = stored_runs(database, config)
        self._commands = command_log.commands(database)
        self._tables = reported.latest(database)
        self._held = {pair: held for pair, held in self._current().items() if held.is_graded}
        self.conflicts: list[str] = []

    def note_withdrawals(self, withdrawals: Sequence[tuple[str, str]]) -> None:
        """List as conflicts the audit grades that a source withdrew and the board still has."""
        for benchmark, name, _ in opinions.still_held(self._database, withdrawals):
            self.conflicts.append(
                f"the grades that {name!r} gave on {benchmark} were withdrawn in another database, "
                "and stay here. To withdraw them here too, use `evalsite audit forget`."
            )

    def note_undone(self, name: str, copy: Database) -> None:
        """Report commands undone in a source but not here. Call it before copying that source."""
        incoming = command_log.commands(copy)
        for id, local in self._commands.items():
            undos = incoming[id].undos if id in incoming else 0
            if undos % 2 > local.undos % 2 and undos > local.undos:
                self.conflicts.append(
                    f"the {local.kind} {id} is undone in {name}, and still counts here. To follow "
                    f"that, run `evalsite undo {id}` and merge again."
                )

    def protect(self, runs_by_source: Mapping[str, Sequence[Run]]) -> None:
        """Set aside merged rows that would change a result. Call it once all sources are in."""
        self._seeded = self._arrivals.seeded_runs()
        self._rules = ReplacementRules(self._database, self._config, self._seeded)
        discards = self._arrivals.foreign_discards()
        self._arrivals.set_aside(rival.key for rival in discards)
        self._arrivals.settle()
        new_runs = [run for run in self._new_runs() if run.row.id not in self._seeded]
        self._rules.relabel_new_runs(new_runs, self._runs)
        self._keep_answers(discards)
        self._keep_results(runs_by_source)
        self._keep_opinions()
        self._keep_reported_tables()
        self._arrivals.settle()
        while effect := next(self._side_effects(), None):
            if not self._set_cause_aside(*effect):
                break

    def _new_runs(self) -> list[Run]:
        arrived = self._arrivals.sources("run")
        return [run for run in stored_runs(self._database, self._config) if run.row.id in arrived]

    def _keep_answers(self, discards: Sequence[Rival]) -> None:
        """Set aside incoming answers and grades for questions that are already graded here."""
        answers = list(filter(self._is_against_a_score, self._arrivals.rival_answers()))
        grades = self._arrivals.rival_grades()
        self._arrivals.set_answers_aside([rival.key for rival in answers])
        self._arrivals.set_aside(rival.key for rival in grades)
        found: dict[tuple[str, Pair], Counter[str]] = defaultdict(Counter)
        for noun, rivals in (("other answer", answers), ("other grade", grades), ("", discards)):
            for rival in set(rivals):
                if rival.would_count and self._is_against_a_score(rival):
                    pair = self._config.current_id(rival.model), rival.benchmark
                    found[rival.source, pair][noun] += 1
        new_runs, arrived = self._new_runs(), self._arrivals.sources("run")
        for (source, pair), nouns in sorted(found.items()):
            amounts = [counted(count, noun) for noun, count in nouns.items() if noun]
            what = f"has {' and '.join(amounts)}" if amounts else "has discarded answers"
            self._add(pair, f"{source} {what} for questions that are graded here")
            if (held := self._held.get(pair)) and held.is_complete:
                alike = (r.row.id for r in new_runs if r.result_key == held.run.result_key)
                self._arrivals.set_aside(id for id in alike if arrived[id] == source)

    def _is_against_a_score(self, rival: Rival) -> bool:
        """Whether an incoming row competes with an answer that counts in a score here."""
        if not rival.ours_is_suspect:
            return True
        return self._config.accepts_replies(self._config.current_id(rival.model), rival.benchmark)

    def _keep_results(self, runs_by_source: Mapping[str, Sequence[Run]]) -> None:
        """Set aside a source's runs that differ from a result here and may not replace it."""
        arrived = self._arrivals.sources("run")
        for source, runs in runs_by_source.items():
            by_pair = defaultdict(list)
            for run in runs:
                held = self._held.get(pair := (run.model, run.benchmark))
                # A trial run never replaces a full result.
                if held and (run.limit is None or held.run.limit is not None):
                    by_pair[pair].append(run)
            for pair, incoming in by_pair.items():
                local, newest = self._held[pair].run, incoming[-1]
                if newest.row.id in arrived and not self._rules.may_replace(newest, local):
                    others = (r.row.id for r in incoming if r.result_key != local.result_key)
                    self._arrivals.set_aside(others)
                    unlike = differences([local, newest])
                    self._add(pair, f"{source} has another result, which differs in {unlike}")

    def _keep_opinions(self) -> None:
        """Set aside incoming audit grades that contradict the same grader's on this board."""
        arrived, local, models = self._arrivals.sources("opinion"), {}, {}
        counting = self._arrivals.opinions() if arrived else []
        for each in (each for each in counting if each.key not in arrived):
            local[each.answer, each.name] = each.verdict
            models[each.benchmark, each.name] = each.model
        rivals = [
            each
            for each in counting
            if local.get((each.answer, each.name), each.verdict) != each.verdict
            or models.get((each.benchmark, each.name), each.model) != each.model
            if each.key in arrived
        ]
        self._arrivals.set_aside(each.key for each in rivals)
        named = {(arrived[each.key], each.benchmark, each.name) for each in rivals}
        for source, benchmark, name in sorted(named):
            self.conflicts.append(
                f"{source} has other grades by {name!r} on {benchmark}. The board's are kept. To "
                "take the others, withdraw the board's with `evalsite audit forget`, and read the "
                "others' sheet with `evalsite audit read`."
            )

    def _keep_reported_tables(self) -> None:
        """Set aside incoming reported tables that would change the board's figures."""
        arrived = self._arrivals.sources("reported")
        for key, row in reported.rows(self._database).items() if arrived else ():
            if key not in arrived or not (local := self._tables.get(row.name)):
                continue
            if row.changed is None or local.changed is None:
                is_rival = row.content != local.content
            else:
                held = {result["model"] for result in local.content["results"]}
                differing = reported.changed_figures(local.content, row.content) or ()
                is_rival = bool(held.intersection(row.changed, differing))
            if is_rival:
                self._arrivals.set_aside([key])
                self.conflicts.append(
                    f"{arrived[key]} has other figures in the table {row.name!r}. The board's are "
                    "kept. To take the others, undo the board's import of it and merge again."
                )

    def _side_effects(self) -> Iterator[tuple[Pair, str]]:
        """Yield each (model, benchmark) whose result new runs change indirectly, and the effect."""
        new_runs = self._new_runs() if self._held else []
        now = self._current() if new_runs else {}
        asked = {(r.model, r.benchmark) for r in new_runs if r.row.id in self._seeded}
        for pair, then in self._held.items() if new_runs else ():
            if (held := now.get(pair)) is None:
                yield pair, "would take it off the board"
            elif _table_basis(held.leading) != _table_basis(then.leading):
                if not self._rules.may_lead(held.leading, then.leading):
                    yield pair, "would put its table under other questions, settings or weights"
            elif pair in asked:
                continue
            elif not self._rules.may_replace(held.run, then.run):
                yield pair, "would replace it"
            elif then.is_ranked and held.unranked_reason and _is_same(held, then):
                yield pair, f"would leave it unranked ({held.unranked_reason})"

    def _set_cause_aside(self, pair: Pair, effect: str) -> bool:
        """Set aside the narrowest group of new runs that ends a side effect. False if none does."""
        runs, held, (model, benchmark) = self._new_runs(), self._held[pair], pair
        of_table = [run for run in runs if run.benchmark == benchmark]
        suspects = [
            [run for run in of_table if _table_basis(run) != _table_basis(held.leading)],
            [run for run in of_table if run.model == model],
            [run for run in runs if run.model == model],
            of_table,
            runs,
        ]
        arrived = self._arrivals.sources("run")
        for group in filter(None, suspects):
            with self._database.trying() as take_back:
                self._arrivals.set_aside(run.row.id for run in group)
                self._arrivals.settle()
                if (pair, effect) in self._side_effects():
                    take_back()
                    continue
            sources = ", ".join(sorted({arrived[run.row.id] for run in group}))
            names = ", ".join(dict.fromkeys(f"{run.model} on {run.benchmark}" for run in group))
            self._add(pair, f"what {sources} has of {names} {effect}")
            return True
        return False

    def _current(self) -> dict[Pair, CurrentResult]:
        standings = Standings(self._database, self._config)
        return {
            (stored.run.model, listing.name): CurrentResult(
                stored.run,
                listing.leading,
                bool(stored.grades.graded),
                stored.complete,
                listing.unranked_reason(stored.run) or standings.checks.unranked_reason(stored),
            )
            for listing in standings.listings
            for stored in standings.current_results(listing)
        }

    def _add(self, pair: Pair, what: str) -> None:
        """List a conflict about one model and benchmark, with the remedies."""
        local = (run.row.command for run in self._runs if (run.model, run.benchmark) == pair)
        ids = list(dict.fromkeys(filter(None, local)))
        named = ", ".join(ids[-MOST_IDS_NAMED:]) + (" and others" * (len(ids) > MOST_IDS_NAMED))
        self.conflicts.append(
            f"{pair[0]} on {pair[1]}: {what}. The board's result is kept. If the other ran "
            "under newer settings or questions, copy those here and merge again. Otherwise "
            f"`evalsite undo` the board's ({named}), with all else that it made, and merge again."
        )


def _is_same(a: CurrentResult, b: CurrentResult) -> bool:
    return a.run.result_key == b.run.result_key


def _table_basis(leading: Run) -> tuple[str, object]:
    """The protocol and scoring of a table's leading run. An import's guessed scoring is None."""
    return leading.row.protocol, None if leading.is_imported else leading.row.description["scoring"]
