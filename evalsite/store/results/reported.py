"""Storing and reading imported tables of scores that others have published."""

from typing import Any

from sqlalchemy import insert, literal_column, select, update
from sqlmodel import col

from evalsite.core.bilingual import bilingual
from evalsite.store.database import Database
from evalsite.store.history.voiding import KEYS
from evalsite.store.results.queries import DISCARDED
from evalsite.store.schema.tables import ReportedRow, now

Content = dict[str, Any]
# No field of a table holds its direction, so this sentence in its note does. Never reword it.
LOWER_IS_BETTER = bilingual("Lower is better.", "数值越低越好。")
DIGITS = 11  # to which a score is rounded, so that converting its scale leaves no noise


def rows(
    database: Database, name: str | None = None, *, with_undone: bool = False
) -> dict[str, ReportedRow]:
    """Every stored version of the reported tables, by row key, each table's oldest first."""
    key: Any = literal_column(KEYS["reported"])
    statement = select(ReportedRow, key.label("key"))
    statement = statement if with_undone else statement.where(key.not_in(DISCARDED))
    statement = statement.where(col(ReportedRow.name) == name) if name else statement
    in_order = statement.order_by(col(ReportedRow.name), col(ReportedRow.created_at))
    return {row["key"]: ReportedRow(**row) for row in database.execute(in_order).mappings()}


def latest(database: Database, name: str | None = None) -> dict[str, ReportedRow]:
    """The current version of each reported table, by name, ignoring undone imports."""
    found: dict[str, ReportedRow] = {}
    for row in rows(database, name).values():
        if row.changed is not None:
            earlier = found.get(row.name)
            row.content = _overlaid(earlier.content if earlier else None, row.content, row.changed)
        found[row.name] = row
    return found


def add(database: Database, name: str, content: Content) -> None:
    earlier = latest(database, name).get(name)
    changed = changed_figures(earlier.content if earlier else None, content)
    row = {"name": name, "created_at": now(), "content": content, "changed": changed}
    database.execute(insert(ReportedRow), row)


def claim_new(database: Database, command: str) -> bool:
    """Assign the reported tables that have no command yet to `command`. False if there are none."""
    statement = update(ReportedRow).where(col(ReportedRow.command).is_(None))
    return database.execute(statement.values(command=command)).rowcount > 0


def changed_figures(earlier: Content | None, content: Content) -> list[str] | None:
    """The models whose score or setup differs between two versions of a reported table.

    Returns None if any score in `content` was not imported from a harness's log.
    """
    if not all(result.get("setup") for result in content["results"]):
        return None
    before, after = (
        {r["model"]: (_value(r), r.get("setup")) for r in table["results"]} if table else {}
        for table in (earlier, content)
    )
    return sorted(model for model in {*before, *after} if before.get(model) != after.get(model))


def _overlaid(earlier: Content | None, content: Content, changed: list[str]) -> Content:
    """A table made of `content`'s scores for the `changed` models and `earlier`'s for the rest."""
    # `content` is a whole table, including scores whose import may have been undone since.
    if changed_figures(earlier, content) == changed:
        return content
    scale = content["scale"]
    figures = [result for result in content["results"] if result["model"] in changed]
    figures += [
        result | {"score": round(_value(result) * scale["factor"], DIGITS), "scale": scale}
        for result in (earlier["results"] if earlier else ())
        if result["model"] not in changed
    ]
    order = 1 if _is_lower_better(content) else -1
    return content | {"results": sorted(figures, key=lambda r: (order * _value(r), r["model"]))}


def _is_lower_better(content: Content) -> bool:
    """Whether a table's best score is its lowest. This is the only reader of `LOWER_IS_BETTER`."""
    return LOWER_IS_BETTER in (content["note"] or "")


def _value(result: Content) -> float:
    return round(float((result["score"] or 0) / result["scale"]["factor"]), DIGITS)
