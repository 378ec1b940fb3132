"""`history` and `undo`: listing the commands that changed the results, and undoing one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from evalsite.board.results.stored import cache_grades
from evalsite.board.score_changes import ScoreChange, moved, scores_now
from evalsite.config.board import Config
from evalsite.errors import EvalsiteError, suggest
from evalsite.store.database import Database, open_results
from evalsite.store.history import command_log
from evalsite.store.results import queries, reported
from evalsite.store.schema.tables import CommandRow

_COUNTED = {
    "reply": "replies",
    "answer": "answers",
    "grade": "grades",
    "failure": "failures",
    "opinion": "opinions",
}


@dataclass(frozen=True)
class HistoryEntry:
    """A run, import or merge in the history, with counts of what it stored."""

    id: str
    kind: str
    time: str
    models: list[str]
    benchmarks: list[str]
    counts: dict[str, int]
    undone: bool
    merged: "list[HistoryEntry]"  # for a merge: the runs and imports that it brought


class UndoResult(NamedTuple):
    kind: str
    has_changed: bool
    moves: list[ScoreChange]


def set_undone(config: Config, id: str, *, undone: bool) -> UndoResult:
    """Undo the command with this id, or restore it if `undone` is false. Nothing is deleted."""
    with open_results(config.database) as database:
        with database.writing():
            command = _command(database, id)
            merges = command_log.brought(database).get(id)
            if merges and command_log.undone(database).issuperset(merges):
                raise EvalsiteError(
                    f"{id} came with the merge {merges[0]}, which is undone. Restore that first."
                )
            if bool(command.undos % 2) == undone:
                return UndoResult(command.kind, False, [])
            before = scores_now(database, config)
            command_log.toggle(database, id)
            moves = moved(before, scores_now(database, config))
        cache_grades(database)
    return UndoResult(command.kind, True, moves)


def _command(database: Database, id: str) -> CommandRow:
    """The command with this id. Raises an error if the history has none that can be undone."""
    brought = command_log.brought(database)
    known = {
        each.id: each
        for each in command_log.commands(database).values()
        if each.id not in brought or (brought[each.id] and each.kind != "merge")
    }
    if id not in known:
        near = suggest(id, known)
        hint = near if near.endswith("?") else "`evalsite history` lists the ids."
        raise EvalsiteError(f"the history has no entry {id!r}. {hint}")
    return known[id]


def read_history(config: Config) -> list[HistoryEntry]:
    """The commands that changed the results, oldest first."""
    with open_results(config.database) as database, database.snapshot():
        commands, contents = command_log.commands(database), command_log.contents(database)
        brought, undone = command_log.brought(database), command_log.undone(database)
        runs = {run.row.id: run for run in queries.runs(database, with_undone=True)}
        tables = reported.rows(database, with_undone=True)

    def entry(command: CommandRow) -> HistoryEntry:
        held = contents[command.id]
        own = [runs[id] for id in held.runs if id in runs]
        own.sort(key=lambda run: run.row.started_at)
        # A later run that only repeated a result counts under the result's first command.
        results = dict.fromkeys((config.current_id(run.model), run.benchmark) for run in own)
        figures = [tables[key] for key in held.reported]
        models = [model for model, _ in results]
        models += [config.current_id(id) for row in figures for id in row.changed or ()]
        benchmarks = [name for _, name in results] + [row.content["benchmark"] for row in figures]
        counts = {"results": len(results)} | {noun: held.counts[t] for t, noun in _COUNTED.items()}
        return HistoryEntry(
            id=command.id,
            kind=command.kind,
            time=command.created_at,
            models=list(dict.fromkeys(models)),
            benchmarks=list(dict.fromkeys(benchmarks)),
            counts=counts | {"reported_tables": len(figures)},
            undone=command.id in undone,
            merged=listed({id: each for id, each in commands.items() if id in held.commands}),
        )

    def listed(chosen: Mapping[str, CommandRow]) -> list[HistoryEntry]:
        return [each for each in map(entry, chosen.values()) if any(each.counts.values())]

    return listed({id: each for id, each in commands.items() if id not in brought})
