"""Mapping a file's column names to those that the caller wants."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from evalsite.errors import EvalsiteError
from evalsite.tabular import limits
from evalsite.tabular.row import DamagedCell, Rows, TableReading, json_in_cell
from evalsite.util.text import nfkc

_NAMES_SHOWN = 20

# The names for a table that has no header, or a function that may tell them from its first records.
AbsentHeader = Sequence[str] | Callable[[Sequence[Sequence[str]]], Sequence[str] | None]


class MissingColumn(EvalsiteError):
    """The `columns` setting names a column that the file lacks."""


def plain_name(written: str) -> str:
    """Normalise a column name: lower case, with underscores for spaces."""
    visible = nfkc(written).replace("\ufeff", "").replace("\u200b", "")
    return "_".join(visible.lower().split())


def plain_names(written: Sequence[str], place: str) -> list[str]:
    """Normalise a header's names or an object's keys, refusing duplicates and too many columns."""
    limits.check_count(len(written), limits.COLUMNS, "columns", place)
    names, seen = [plain_name(name) for name in written], set()
    for name in filter(None, names):
        if name in seen:
            raise EvalsiteError(
                f"{place}: the column `{name}` appears twice. Remove or rename one."
            )
        seen.add(name)
    return names


def listed_columns(reading: TableReading) -> str:
    written = list(dict.fromkeys(reading.columns.values()))
    return ", ".join(f"`{name[:40]}`" for name in written[:_NAMES_SHOWN])


class WantedColumns:
    """The columns that a caller looks for, each with its other usual names.

    `chosen` is the user's `columns` setting, which overrides those names. `header` supplies the
    names for a file without a header.
    """

    def __init__(
        self,
        columns: Mapping[str, Sequence[str]],
        chosen: Mapping[str, str],
        header: AbsentHeader | None = None,
    ) -> None:
        self._header = header
        self._chosen = {plain_name(wanted): source for wanted, source in chosen.items()}
        self._wanted = {*columns, *self._chosen}
        self._meaning = {
            _letters(plain_name(name)): wanted
            for wanted, others in columns.items()
            for name in (*others, wanted)
        }
        self._sources = {
            plain_name(name): wanted
            for wanted, source in self._chosen.items()
            for name in (source, source.partition(".")[0])
        }

    def count_in(self, written: Iterable[str]) -> int:
        """How many of the wanted columns these header cells name."""
        return len(set(map(self.meaning_of, written)) - {None})

    def meaning_of(self, written: str) -> str | None:
        """The name of the wanted column that a header cell may stand for, or None."""
        name = plain_name(written)
        return self._sources.get(name) or self._meaning.get(_letters(name))

    def absent_header(self, top: Sequence[Sequence[str]]) -> Sequence[str] | None:
        """The column names to use if the table has no header line, otherwise None."""
        records = [cells for cells in top if "".join(cells).strip()]
        if not records or self.count_in(records[0]) > 1:
            return None
        return self._header(records) if callable(self._header) else self._header

    def apply(self, rows: Rows) -> Rows:
        """Give the wanted columns their standard names, in place. Raises for a `DamagedCell`."""
        reading = rows.reading
        # Settled for the whole file, so that a row which lacks a column never borrows another.
        renamed = self._renamed(reading)
        picked = {wanted: _picked(rows, wanted, source) for wanted, source in self._chosen.items()}
        for number, (place, cells) in enumerate(rows):
            cells.update({new: cells.pop(old) for old, new in renamed.items() if old in cells})
            cells.update({wanted: values[number] for wanted, values in picked.items()})
            for name, cell in cells.items():
                if isinstance(cell, DamagedCell) and name in self._wanted:
                    raise EvalsiteError(f"{place}: `{name}` {cell.problem}")
        named = {renamed.get(name, name): written for name, written in reading.columns.items()}
        reading.columns = named | self._chosen
        return rows

    def _renamed(self, reading: TableReading) -> dict[str, str]:
        """Map the file's column names to the wanted ones. An exact name beats an alias."""
        taken_by: dict[str, str] = {}
        for name in reading.columns:
            wanted = self._meaning.get(_letters(name))
            is_settled = wanted in reading.columns or wanted in self._chosen
            if wanted is None or is_settled or name in self._sources:
                continue
            if taken_by.setdefault(wanted, name) != name:
                raise EvalsiteError(
                    f"{reading.name}: both `{taken_by[wanted]}` and `{name}` could be the column "
                    f"`{wanted}`. Rename the right one to `{wanted}`, or, where the file has an "
                    f'entry, choose it there: columns = {{ {wanted} = "{name}" }}.'
                )
        return {name: wanted for wanted, name in taken_by.items()}


def _picked(rows: Rows, wanted: str, source: str) -> list[Any]:
    """Each row's value in a column, or at a dotted path into one."""
    if (name := plain_name(source)) in rows.reading.columns:
        return [cells.get(name) for _, cells in rows]
    name, *path = map(plain_name, source.split("."))
    values = [_inside(cells.get(name), path) for _, cells in rows]
    if rows and all(value is None for value in values):
        raise MissingColumn(
            f"{rows.reading.name} has no `{source}`, which `columns` names for `{wanted}`. "
            f"Its columns are {listed_columns(rows.reading)}. Correct the name."
        )
    return values


def _inside(value: Any, path: Sequence[str]) -> Any:
    if not path:
        return value
    if isinstance(value, str):  # CSV and workbooks hold what is nested as JSON
        with suppress(ValueError):
            value = json_in_cell(value)
    step, rest = path[0], path[1:]
    if isinstance(value, dict):
        return _inside({plain_name(key): item for key, item in value.items()}.get(step), rest)
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return _inside(value[int(step)], rest) if int(step) < len(value) else None
    found = [_inside(item, path) for item in value if isinstance(item, dict)]
    return found if any(item is not None for item in found) else None


def _letters(name: str) -> str:
    # finish_reason, finish-reason and finishReason are one name.
    return name.replace("_", "").replace("-", "")
