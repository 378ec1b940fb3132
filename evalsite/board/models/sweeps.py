"""The checkpoints of a sweep (one training run), as the database records them.

They are not looked up on disk, since their folders may be gone or on another machine.
"""

from dataclasses import replace

from evalsite.board.releases.view import Sweep, SweepStep
from evalsite.board.types import Board, replaced
from evalsite.config.board import Config
from evalsite.config.checkpoint_names import series_of, step_of, step_order
from evalsite.config.models import SweepMember, read_model
from evalsite.store.database import Database
from evalsite.store.results import queries


def with_members(config: Config, database: Database) -> Config:
    """The configuration, with an entry added for each sweep checkpoint that has run. Idempotent."""
    stored, models = queries.sweep_members(database), dict(config.models)
    # Only its runs can tell the folder `run[1]` from a pattern, once it is not there.
    plain = queries.model_ids(database) - {each.sweep for each in stored.values()}
    sweeps = {id for id in config.models if id not in plain and config.is_sweep(id)}
    for id in sweeps:
        if "private" not in (entry := models[id].entry).model_fields_set:
            models[id] = replace(models[id], entry=replaced(entry, private=True))
    # A checkpoint is stored as a configured model, so without an entry it would be on no board.
    for stored_id, found in stored.items():
        sweep = config.current_id(found.sweep)
        id = config.current_id(stored_id)
        id = f"{sweep}/{found.label}" if id == stored_id and sweep != found.sweep else id
        has_entry = sweep in sweeps
        if id in models:
            model = models[id]
        elif has_entry:
            keys = config.models[sweep].keys_of_member(found.label, found.folder)
            model = read_model(id, keys, f"model {id}")
        elif not found.had_entry:
            keys = {"private": True, "runner": found.runner, "model": found.folder}
            model = replace(read_model(id, keys, f"model {id}"), is_stand_in=True)
        else:
            continue  # it left the board with its sweep's entry
        member = SweepMember(sweep, found.label, has_entry, found.pattern)
        models[id] = replace(model, member=member)
    return replace(config, models=models)


def members_of(config: Config, sweep: str | None = None) -> dict[str, SweepMember]:
    """The checkpoints of one sweep, or of all sweeps, by model id and in order of training step."""
    found = [(id, model.member) for id, model in config.models.items() if model.member]
    found.sort(key=lambda each: (each[1].sweep, step_order(each[1].label)))
    return {id: member for id, member in found if sweep in (None, member.sweep)}


def sweeps_on(board: Board, config: Config) -> list[Sweep]:
    steps: dict[str, list[SweepStep]] = {}
    for id, member in members_of(config).items():
        if id in board.models:
            series = series_of(member.label)
            name = f"{member.sweep}/{series}" if series else member.sweep
            label = id.removeprefix(f"{name}/")
            step = SweepStep(model=id, label=label, step=step_of(member.label))
            steps.setdefault(name, []).append(step)
    return [Sweep(name=name, steps=found) for name, found in steps.items()]
