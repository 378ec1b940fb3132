"""Listing and storing tables of reported scores: those shipped with evalsite, and imported ones."""

import logging
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalsite.board.reported.figures import Citation, read_figures
from evalsite.board.types import ReportedTable, replaced
from evalsite.board.visibility.rules import Visibility
from evalsite.core.bilingual import in_english
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import Database
from evalsite.store.results import reported as stored
from evalsite.util.board_files import CONFIG_NAME

SHIPPED = Path(__file__).parent / "tables"

# The regions of models.
TRANSLATIONS = {"China": "中国", "international": "海外"}

log = logging.getLogger(__name__)


def reported_tables(
    database: Database, visibility: Visibility, *, public: bool
) -> tuple[list[ReportedTable], str]:
    """Others' published score tables to show, and the time of their latest import (or "")."""
    config = visibility.config
    hidden = config.reported.hide
    imported = [
        (table, row.created_at)
        for row in stored.latest(database).values()
        if (table := _as_shown(row.content, visibility, public)).results
    ]
    tables = {table.name: table for table in _shipped(config.reported.show)}
    tables |= {table.name: table for table, _ in imported}
    known = {*tables, *(table.benchmark for table in tables.values())}
    for name in set(hidden) - known:
        log.warning("[reported] hides %r, which is not there. %s", name, suggest(name, known))
    shown = [t for t in tables.values() if t.name not in hidden and t.benchmark not in hidden]
    return shown, max((time for table, time in imported if table in shown), default="")


def store_tables(
    database: Database, tables: Sequence[ReportedTable], *, is_named: bool
) -> list[tuple[ReportedTable, ReportedTable | None]]:
    """Store tables within the caller's transaction, and pair each with the one that it replaces.

    Only if the user chose the name (`is_named`) may it replace another benchmark's or source's.
    """
    if len({table.name for table in tables}) < len(tables):
        raise EvalsiteError("two of these tables have one name. Import each with its own --name.")
    earlier = {name: ReportedTable(**row.content) for name, row in stored.latest(database).items()}
    for table in tables:
        old = earlier.get(table.name)
        if old and not is_named and (old.benchmark, old.source) != (table.benchmark, table.source):
            raise EvalsiteError(
                f"{table.name!r} is already a table of {old.benchmark} from {old.source}. "
                "Give a new --name, or that one to replace it."
            )
        if old != table:
            stored.add(database, table.name, table.model_dump(mode="json"))
    return [(table, earlier.get(table.name)) for table in tables]


def _as_shown(content: dict[str, Any], visibility: Visibility, public: bool) -> ReportedTable:
    """A stored table with today's model ids and, if `public`, without anything private."""
    table = ReportedTable.model_validate(content)
    private = visibility.private_models if public else ()
    # Only a score from a tool's log has a `setup`, and is about one of the board's own models.
    results = [
        replaced(r, model=visibility.config.current_id(r.model)) if r.setup else r
        for r in table.results
        if not (r.setup and r.model in private)
    ]
    if public and visibility.is_private_benchmark(table.benchmark):
        results = []
    return replaced(table, results=results)


def _shipped(wanted: Sequence[str]) -> list[ReportedTable]:
    if not wanted:
        return []
    index = in_english(tomllib.loads((SHIPPED / "index.toml").read_text(encoding="utf-8")))
    known = {"all", *index, *(entry["benchmark"] for entry in index.values())}
    for name in wanted:
        if name not in known:
            raise EvalsiteError(
                f"{CONFIG_NAME}, [reported]: no table {name!r} comes with evalsite. "
                f"{suggest(name, known)}"
            )
    return [
        table
        for name, entry in index.items()
        if {"all", name, entry["benchmark"]} & set(wanted)
        for table in read_figures(SHIPPED / f"{name}.csv", Citation(name=name, **entry))
    ]
