"""A model's release date, size and other facts, from evalsite.toml or else from its runs."""

from collections.abc import Collection, Sequence
from typing import Any

from evalsite.config.models import ModelConfig
from evalsite.store.results.records import Run
from runners.facts import FACT_KEYS, facts_in


def model_facts(
    listed: ModelConfig | None, runs: Sequence[Run], identities: Collection[str]
) -> dict[str, Any]:
    """A model's size, release date and the like, from evalsite.toml or else from its runs.

    `identities` are the hashes of the model identities behind its results. A stored value on which
    they disagree is left out.
    """
    by_identity: dict[str, dict[str, Any]] = {}
    for run in runs:
        # A later run may know less, as when the Hub cannot be reached.
        if run.row.model in identities:
            by_identity.setdefault(run.row.model, {}).update(run.facts)
    values = {key: {each.get(key) for each in by_identity.values()} - {None} for key in FACT_KEYS}
    stored = {key: found.pop() for key, found in values.items() if len(found) == 1}
    if listed and listed.has_plugin:  # its runs took them from the entry, which may have lost some
        stored = {key: value for key, value in stored.items() if key in listed.keys}
    return stored | (facts_in(listed.entry) if listed else {})
