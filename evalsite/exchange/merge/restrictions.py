"""Merging another database's privacy restrictions, without hiding what the board already has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from evalsite.board.releases import releases
from evalsite.board.results.current import stored_runs
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.store.database import Database
from evalsite.store.history import command_log
from evalsite.store.releases import restrictions
from evalsite.store.releases.restrictions import Kind, Restriction
from evalsite.store.results import reported
from evalsite.store.transfer.arrivals import Arrivals

Name = tuple[Kind, str]


class KnownNames(NamedTuple):
    """The models (by current id), benchmarks and protocols that a board configures or stores."""

    models: set[str]
    benchmarks: set[str]
    protocols: set[tuple[str, str]]  # pairs of benchmark and protocol

    @classmethod
    def on(cls, database: Database, config: Config) -> Self:
        visibility = Visibility(database, config)
        runs, config = visibility.all_runs, visibility.config
        held = {(run.model, run.benchmark, run.row.protocol) for run in runs}
        for release in releases.frozen(database):
            held |= {(each.model, each.benchmark, each.protocol) for each in release.results}
        models = {*config.models, *(model for model, _, _ in held)}
        models |= {run.row.judge["id"] for run in runs if run.row.judge}
        benchmarks = {*config.all_benchmarks, *(benchmark for _, benchmark, _ in held)}
        for table in reported.latest(database).values():
            models |= {each["model"] for each in table.content["results"] if each.get("setup")}
            benchmarks.add(table.content["benchmark"])
        return cls(set(map(config.current_id, models)), benchmarks, {each[1:] for each in held})

    def has(self, kind: Kind, name: str) -> bool:
        return name in (self.models if kind == "model" else self.benchmarks)


def has_entry(config: Config, kind: Kind, name: str) -> bool:
    return name in (config.models if kind == "model" else config.all_benchmarks)


class RestrictionFilter:
    """Merges the sources' privacy restrictions, and lists those that it refuses as `conflicts`.

    Create it before any source is copied in, `note` each source, and then call `take`.
    """

    def __init__(self, database: Database, config: Config, known: KnownNames) -> None:
        self._database = database
        self._config = config
        self._known = known
        self._board_mark = command_log.mark(database)
        self._stored = restrictions.stored(database)
        self._private, self._closed = self._private_now(), self._closed_now()
        self._of_shards: set[Restriction] = set()
        self._offered: dict[Restriction, list[str]] = {}  # with the sources that have each
        self.conflicts: list[str] = []

    def note(self, name: str, copy: Database) -> None:
        """Collect the restrictions of one source that the board does not have yet."""
        new = restrictions.stored(copy) - self._stored
        if command_log.seeded_by(copy) == self._board_mark:
            self._of_shards |= new
            return
        for each in new:
            self._offered.setdefault(each, []).append(name)

    def take(self, arrivals: Arrivals) -> None:
        """Store the acceptable restrictions. Call it after the runs, which can reveal aliases."""
        closed = self._closed_now()
        self.conflicts += self._conflicts_from_rows(closed - self._closed)
        restrictions.change(self._database, self._of_shards)
        offered = sorted(self._offered.keys() - self._of_shards, key=_aliases_last)
        new = [each for each in offered if each.rule == "alias" or not self._is_known(each)]
        namesakes = {each: self._try([each]) for each in new} if self._try(new) else {}
        visibility = Visibility(self._database, self._config)
        for each in offered:
            if each in new:
                if local := sorted(namesakes.get(each, set()) - self._private):
                    self._refuse(each, local, arrivals, visibility.config)
            elif _is_stricter(each, visibility, closed):
                self._refuse(each, [], arrivals, visibility.config)

    def _is_known(self, restriction: Restriction) -> bool:
        return self._known.has(*_name(restriction, self._config))

    def _try(self, new: Sequence[Restriction]) -> set[str]:
        """Return the known models that `new` would hide or reveal. Store `new` if there is none."""
        if not new:
            return set()
        before = self._private_now()
        with self._database.trying() as take_back:
            restrictions.change(self._database, new)
            if changed := before ^ self._private_now():
                take_back()
        return changed

    def _private_now(self) -> set[str]:
        return Visibility(self._database, self._config).private_models & self._known.models

    def _closed_now(self) -> set[str]:
        visibility = Visibility(self._database, self._config)
        return {name for name, each in self._known.protocols if visibility.is_closed(name, each)}

    def _conflicts_from_rows(self, closed: set[str]) -> Iterator[str]:
        """Conflicts about benchmarks and models that merged rows made closed or private."""
        for name in sorted(closed):
            yield (
                f"questions of {name} are closed in a merged database, so {name} is now closed "
                "here too, and no undo opens it. If they are no secret, give it `closed = false`."
            )
        for id in sorted(self._private_now() - self._private):
            yield (
                f"a merged run shows that {id} is a private model or judge under another name, so "
                "it is now private here. If it is not, give it an entry."
            )

    def _refuse(
        self, restriction: Restriction, namesakes: Sequence[str], arrivals: Arrivals, config: Config
    ) -> None:
        """List a refused restriction as a conflict, and set aside new results that it covered.

        `namesakes` are the board's models that it would hide, as they share a name with its model.
        """
        kind, name = _name(restriction, config)
        rule, value = restriction[2:]
        setting = f'transcripts = "{value}"' if rule == "transcripts" else f"{rule} = true"
        if namesakes:
            setting = "private = true"
            what = f"a private model {name} that shares a name with {', '.join(namesakes)}"
        else:
            what = f"`{setting}` for the {kind} {name}"
        local = ", ".join(namesakes) or name
        said = (
            f"{', '.join(self._offered[restriction])} has {what}. Here {local} stays as public as "
            f"it was. To hide it here too, give it `{setting}`."
        )
        # Without an entry, nothing here permits showing what the source hid.
        is_unsaid = rule != "alias" and not has_entry(config, kind, name)
        if is_unsaid and self._set_results_aside((kind, name), arrivals):
            said += f" The new results of {name} are set aside: give it an entry, and merge again."
        self.conflicts.append(said)

    def _set_results_aside(self, name: Name, arrivals: Arrivals) -> bool:
        """Set aside the merged results of a model or benchmark. Returns whether there were any."""
        keys = {
            run.row.id
            for run in stored_runs(self._database, self._config, with_undone=True)
            if name in (("model", run.model), ("benchmark", run.benchmark))
        }
        for key, row in reported.rows(self._database, with_undone=True).items():
            models = (("model", self._config.current_id(id)) for id in row.changed or ())
            if name in (*models, ("benchmark", row.content["benchmark"])):
                keys.add(key)
        keys &= {*arrivals.sources("run"), *arrivals.sources("reported")}
        arrivals.set_aside(keys)
        return bool(keys)


def _name(restriction: Restriction, config: Config) -> Name:
    kind, name, _, _ = restriction
    return kind, config.current_id(name) if kind == "model" else name


def _aliases_last(restriction: Restriction) -> tuple[bool, Restriction]:
    """Sort key that puts aliases last, so a model can stay private if only its alias is refused."""
    return restriction.rule == "alias", restriction


def _is_stricter(restriction: Restriction, visibility: Visibility, closed: set[str]) -> bool:
    """Whether a restriction hides more than the board does. An `unlisted` rule never does."""
    kind, name = _name(restriction, visibility.config)
    if restriction.rule == "unlisted":
        return False
    if kind == "model":
        return name not in visibility.private_models
    if visibility.is_private_benchmark(name):
        return False
    if restriction.rule == "private":
        return True
    if name in closed or visibility.stated_closed(name):
        return False
    if restriction.rule == "closed":
        return True
    local = {visibility.policy_of(run) for run in visibility.runs if run.benchmark == name}
    local = local or {visibility.config.benchmark_entry(name).transcripts or "all"}
    return restriction.value != "all" and not local <= {"none", restriction.value}
