"""Deciding which of another database's releases and notice pins a merge takes."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from operator import or_
from typing import NamedTuple

from evalsite.board.releases import releases
from evalsite.board.releases.releases import Release
from evalsite.board.results.current import on_board
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.exchange.merge.restrictions import KnownNames, Name, has_entry
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.releases import pins
from evalsite.store.releases.releases import releases as stored_releases
from evalsite.store.results import reported
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import ReportedRow
from evalsite.store.transfer.merge import check_releases, drop_releases, merge_releases
from evalsite.store.transfer.public import is_public


class ReleasedNames(NamedTuple):
    """The models, benchmarks, judges and open question sets that a release makes public."""

    imported: set[Name]  # these need no entry
    run: set[Name]
    judges: set[str]
    open_sets: set[tuple[str, str]]  # benchmarks whose questions have ids, each with a protocol


def is_empty(database: Database) -> bool:
    """Whether a database has no history and no releases, as when a backup is merged into it."""
    return not (command_log.commands(database) or stored_releases(database))


class ReleaseFilter:
    """Merges a source's releases, except another board's and those that reveal private names.

    Create it before any source is copied in, and call `take` for each once the results are settled.
    """

    def __init__(self, database: Database, config: Config, known: KnownNames) -> None:
        self._database = database
        self._config = config
        self._known = known
        self._is_restoring = is_empty(database)
        self._board_mark = command_log.mark(database)
        self._commands = command_log.commands(database).keys()
        self._releases = {release.name: release for release in releases.frozen(database)}
        self._pinned = pins.subjects(database).keys()
        self.conflicts: list[str] = []

    def take(self, name: str, copy: Database) -> int:
        """Merge the acceptable releases of one source. Returns how many were new."""
        check_releases(self._database, copy)
        incoming, is_exported = releases.frozen(copy), is_public(copy)
        new = [release for release in incoming if release.name not in self._releases]
        is_own = (
            self._is_restoring
            or len(new) < len(incoming)
            or command_log.seeded_by(copy) == self._board_mark
            or self._commands & command_log.commands(copy).keys()
        )
        if new and not (is_own or is_exported):
            drop_releases(copy)
            self.conflicts.append(
                f"{name} shares no history with this board, so its releases "
                f"({', '.join(release.name for release in new)}) are left out. If they are this "
                "board's, merge the file that `evalsite export --public` makes of them; otherwise "
                "give --no-releases."
            )
        elif not self._is_restoring:
            self._drop_revealing_releases(name, copy, new)
        added = merge_releases(self._database, copy)
        if is_exported and added:
            pins.take_exported(self._database, copy)
        elif is_own and not is_exported:  # a stranger's ids mean nothing for the board's notices
            pins.take(self._database, copy, but=self._pinned)
        return added

    def _drop_revealing_releases(self, source: str, copy: Database, new: list[Release]) -> None:
        """Drop the first new release that would publish something hidden, and all after it."""
        for at, release in enumerate(new):
            is_published = release.name not in self._visibility.retracted
            if is_published and (found := dict(self._hidden_names(self._shown_by(release)))):
                # A release's frozen list of changes names what the one before it held.
                names = [each.name for each in new[at:]]
                drop_releases(copy, names)
                later = f", with those after it ({', '.join(names[1:])})" if names[1:] else ""
                self.conflicts.append(
                    f"the release {release.name} of {source} is left out{later}, since it would "
                    f"publish {', '.join(found)}. To take it, {', '.join(found.values())}, and "
                    "merge again; otherwise give --no-releases."
                )
                return

    def _hidden_names(self, incoming: ReleasedNames) -> Iterator[tuple[str, str]]:
        """Yield (description, remedy) for each hidden name that a release would newly reveal."""
        visibility, local = self._visibility, self._released
        judges = incoming.judges & visibility.private_models
        hidden = {name for name in incoming.run if self._hides(name, is_import=False)}
        hidden |= {name for name in incoming.imported if self._hides(name, is_import=True)}
        held = local.run | local.imported
        for kind, name in sorted(hidden | {("model", id) for id in judges}):
            if (kind, name) not in held and not (name in judges and name in local.judges):
                yield f"the {kind} {name}", f"give {name} an entry that is not private"
        for name, protocol in sorted(incoming.open_sets):
            if visibility.is_closed(name, protocol) and name not in dict(local.open_sets):
                yield f"the ids of the closed set {name}", f"give {name} `closed = false`"

    def _hides(self, name: Name, *, is_import: bool) -> bool:
        """Whether the board keeps a model or benchmark off its site."""
        visibility, (kind, id) = self._visibility, name
        is_model = kind == "model"
        if id in visibility.private_models if is_model else visibility.is_private_benchmark(id):
            return True
        if has_entry(visibility.config, kind, id):
            return False
        # A dry run has marked nothing as unlisted, and a public database brings no run.
        entries = self._config.models if is_model else self._config.benchmarks
        if entries and not (is_import or self._known.has(*name)):
            return True
        return not self._is_on_site.get((name, is_import), True)

    def _shown_by(self, release: Release) -> ReleasedNames:
        board, today = release.board, self._config.current_id
        imported: set[Name] = {("benchmark", table.benchmark) for table in board.reported}
        run: set[Name] = set()
        # Skip figures from papers, which name no model here, and composites, which repeat parts.
        for each in (each for each in board.results() if each.setup):
            names = imported if each.origin in ("imported", "reported") else run
            names.update([("model", today(each.model)), ("benchmark", each.benchmark)])
        judges = {today(table.judge) for table in board.benchmarks if table.judge}
        closed = {table.name for table in board.benchmarks if table.closed}
        opened = (result for result in release.results if result.benchmark not in closed)
        open_sets = {(r.benchmark, r.protocol) for r in opened}
        return ReleasedNames(imported, run, judges, open_sets)

    @cached_property
    def _visibility(self) -> Visibility:
        return Visibility(self._database, self._config)

    @cached_property
    def _released(self) -> ReleasedNames:
        """The models, benchmarks and judges in the board's own releases, unless retracted."""
        found = ReleasedNames(set(), set(), set(), set())
        for release in self._releases.values():
            if release.name not in self._visibility.retracted:
                found = ReleasedNames._make(map(or_, found, self._shown_by(release)))
        return found

    @cached_property
    def _is_on_site(self) -> dict[tuple[Name, bool], bool]:
        """Whether a new release would show each model and benchmark, by (name, is_import)."""
        visibility, database = self._visibility, self._database
        shown = filter(visibility.shows, on_board(visibility.runs, visibility.config))
        stored = self._names(visibility.all_runs, reported.rows(database, with_undone=True))
        on_site = self._names(shown, reported.latest(database))
        return dict.fromkeys(stored, False) | dict.fromkeys(on_site, True)

    def _names(
        self, runs: Iterable[Run], tables: Mapping[str, ReportedRow]
    ) -> Iterator[tuple[Name, bool]]:
        for run in runs:
            yield ("model", run.model), run.is_imported
            yield ("benchmark", run.benchmark), run.is_imported
        for table in (row.content for row in tables.values()):
            yield ("benchmark", table["benchmark"]), True
            for each in (each for each in table["results"] if each.get("setup")):
                yield ("model", self._config.current_id(each["model"])), True
