"""Warns of a renamed model whose replies would be paid for again, or requested under a new name."""

import logging
from collections.abc import Sequence

from evalsite.config.board import Config
from evalsite.core.hashing import digest
from evalsite.evaluate.jobs.job import Job, models_of
from evalsite.evaluate.jobs.model import Model
from evalsite.store.database import Database
from evalsite.store.results import queries
from evalsite.store.results.records import Run
from evalsite.util.board_files import CONFIG_NAME

log = logging.getLogger(__name__)


def warn_of_renames(
    database: Database, config: Config, runs: Sequence[Run], jobs: Sequence[Job]
) -> None:
    """Warn if a model looks like a renamed one, whose replies would be paid for again.

    The old id must have lost its entry. `config` includes the sweeps' members.
    """
    known = {id for id, model in config.models.items() if not model.is_stand_in}
    known |= {model.id for model in models_of(jobs)}
    stored = queries.models_with_replies(database)
    left = [row for row in stored if config.current_id(row.id) not in known]
    if not left:
        return
    identities = {row.hash: digest(row.identity) for row in left}
    ids = {row.hash: row.id for row in left}
    former = {
        (identities[model], run.benchmark): ids[model]
        for run in runs
        for model in (run.row.model, (run.row.judge or {}).get("model"))
        if model in ids
    }
    for job in jobs:
        for model in filter(None, (job.model, job.judge)):
            old = former.get((digest(model.identity), job.benchmark.name))
            if old and not (model.retired or model.runner.submitted or model.renamed_from):
                model.renamed_from = old if _will_be_asked(model, job) else None
    for new, old in dict.fromkeys(_entries(m) for m in models_of(jobs) if m.renamed_from):
        log.warning(
            "%s is about to be asked for what %s, which has no entry, has answered with the same "
            'settings. If they are one model, stop, and add `formerly = ["%s"]` to [models.%s] in '
            "%s: that asks for nothing again.",
            *(new, old, old, new, CONFIG_NAME),
        )


def warn_of_new_names(jobs: Sequence[Job]) -> None:
    """Warn of each renamed entry that lacks `model`, since its server now gets the new name."""
    asked = (
        model
        for job in jobs
        for model in (job.model, job.judge)
        if model and _has_new_name(model) and _will_be_asked(model, job)
    )
    for model in dict.fromkeys(asked):
        old = model.identity["name"]
        log.warning(
            "%s: new requests name it %s, and count with the stored ones, which named %s. If its "
            'server knows it as before, add `model = "%s"`. If it is another model, raise `take`.',
            *(model.id, model.id, old, old),
        )


def _has_new_name(model: Model) -> bool:
    is_former = model.identity.get("name") in model.config.entry.formerly
    return is_former and model.is_paid and model.config.entry.model is None


def _will_be_asked(model: Model, job: Job) -> bool:
    return job.lacks_replies() if model is job.model else job.has_grading_to_do


def _entries(model: Model) -> tuple[str, str]:
    """The new and old id of a renamed model, or of its sweep."""
    old, member = model.renamed_from or "", model.config.member
    if member and old.endswith(f"/{member.label}"):
        return member.sweep, old.removesuffix(f"/{member.label}")
    return model.id, old
