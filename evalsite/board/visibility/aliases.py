"""All that a model goes by, so that a private one is known under another id."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from evalsite.board.types import ReportedTable
from evalsite.config.board import Config
from evalsite.store.database import Database
from evalsite.store.releases.restrictions import Restriction
from evalsite.store.results import queries, reported
from evalsite.store.results.records import Run
from evalsite.util.text import last_name


def same_as_private(
    database: Database,
    config: Config,
    runs: Sequence[Run],
    stored: Iterable[Restriction],
    private: Collection[str],
) -> set[str]:
    """The ids without an entry that share a name, a log or weights with one of `private`."""
    names: dict[str, set[str | None]] = defaultdict(set, {id: set() for id in private})
    for id, model in config.models.items():
        names[id] |= {model.name, *model.entry.formerly}
    for each in stored:
        if each.rule == "alias":
            names[config.current_id(each.name)].add(each.value)
    for run in runs:
        names[run.model] |= {run.identity.get("name"), run.identity.get("fingerprint")}
        if run.row.origin == "imported":
            names[run.model].add(run.row.runner_settings["log"])
        if judge := run.row.judge:
            names[judge["id"]].add(judge["weights"])
    for id, model_hash in {(run.model, run.row.model) for run in runs if run.model in private}:
        names[id].update(queries.served_names(database, model_hash))
    for row in reported.latest(database).values():
        for figure in ReportedTable.model_validate(row.content).results:
            if figure.setup:  # it is from a log, and not from a paper
                names[config.current_id(figure.model)].add(figure.setup.identity.get("log"))

    def compared(id: str, name: str) -> str:
        # Tools put a provider or a folder before a name. A checkpoint's `step-100` says too little.
        is_member = id in config.models and config.models[id].member
        return (name if is_member else last_name(name)).casefold()

    known = {id: {compared(id, n) for n in (id, *found) if n} for id, found in names.items()}
    # Only an entry makes a name public: a log may have been imported under the wrong model.
    public = {
        compared(id, name)
        for id, model in config.models.items()
        if id not in private
        for name in (id, model.name, *model.entry.formerly)
    }
    secret = set().union(*(known[id] for id in private)) - public
    return {id for id in known if id not in config.models and known[id] & secret}
