"""Storing the privacy settings of evalsite.toml, so that deleting an entry publishes nothing."""

from collections.abc import Collection, Iterator
from typing import Any

from evalsite.board.notices.question_ids import EVERY_BENCHMARK, SUBJECT
from evalsite.board.visibility.rules import Visibility
from evalsite.config.board import Config
from evalsite.store.database import Database
from evalsite.store.file.connections import is_read_only
from evalsite.store.releases import pins, restrictions
from evalsite.store.releases.restrictions import Kind, Restriction
from evalsite.store.transfer.public import is_public


def remember(database: Database, config: Config) -> None:
    """Store privacy settings and the questions that notices name. Call it outside a transaction."""
    if is_read_only(database.path) or is_public(database):
        return
    with database.snapshot():
        stored, visibility = restrictions.stored(database), Visibility(database, config)
        whole, meanings = visibility.config, visibility.notices.meanings()
    stated = set(_stated(whole))
    _change(database, stated - stored, {r for r in stored - stated if _is_overruled(r, whole)})
    pins.pin(database, EVERY_BENCHMARK, SUBJECT, meanings)


def remember_unlisted(
    database: Database, config: Config, models: Collection[str], benchmarks: Collection[str]
) -> None:
    """Keep these models and benchmarks out of releases if evalsite.toml lists others but not them.

    Call it outside a transaction, before their runs are stored.
    """
    added: set[Restriction] = set()
    lifted: set[Restriction] = set()
    kinds: list[tuple[Kind, Collection[str], dict[str, Any]]] = [
        ("model", [config.current_id(id) for id in models], config.models),
        ("benchmark", benchmarks, config.benchmarks),
    ]
    for kind, names, entries in kinds:
        marks = {Restriction(kind, name, "unlisted") for name in names if name not in entries}
        (added if entries else lifted).update(marks)
    stored = restrictions.stored(database)
    _change(database, added - stored, lifted & stored)


def _change(database: Database, added: set[Restriction], lifted: set[Restriction]) -> None:
    if added or lifted:
        with database.writing():
            restrictions.change(database, added, lifted)


def _stated(config: Config) -> Iterator[Restriction]:
    for id, model in config.models.items():
        if model.entry.private:
            yield Restriction("model", id, "private")
            yield from (Restriction("model", old, "private") for old in model.entry.formerly)
            if model.name != id and not (model.member or config.is_sweep(id)):
                yield Restriction("model", id, "alias", model.name)
    for name, entry in config.all_benchmarks.items():
        if entry.private:
            yield Restriction("benchmark", name, "private")
        if entry.closed:
            yield Restriction("benchmark", name, "closed")
        if entry.transcripts:
            yield Restriction("benchmark", name, "transcripts", entry.transcripts)


def _is_overruled(restriction: Restriction, config: Config) -> bool:
    """Whether a stored restriction, now missing from evalsite.toml, is lifted by an entry there."""
    kind, name, rule, _ = restriction
    if kind == "model":
        return rule == "private" and config.current_id(name) in config.models
    if name not in config.all_benchmarks or rule == "unlisted":
        return False
    return rule != "closed" or "closed" in config.all_benchmarks[name].model_fields_set
