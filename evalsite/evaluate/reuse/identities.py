"""Finds the stored identities that are the same model: under former ids or other settings.

An identity's hash covers the id and the settings as written, and stored hashes never change. So a
model continues under a stored identity where one fits, and borrows replies from the others.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalsite.config.models import ModelConfig
from evalsite.core.hashing import digest
from evalsite.grading.judge import JUDGE_SAMPLING
from evalsite.grading.replies.thinking_budget import may_get_budget
from evalsite.store.database import Database
from evalsite.store.results import queries, replies
from evalsite.store.results.records import Run
from evalsite.store.schema.tables import ModelRow
from runners import Runner, Sampling
from runners.continuations import NO_GENERATION
from runners.secrets import without_secrets

_ANY_LIMIT = {"max_tokens": 1}


def sampling_to_request(runner: Runner[Any], asked: Sampling, own: Sampling) -> Sampling:
    """The sampling that a benchmark `asked` for, adapted by the runner, under the model's `own`."""
    return asked if asked == NO_GENERATION else runner.adapt_sampling(asked) | own


class CacheLocation(NamedTuple):
    """Where to look for replies: the parts of a cache key that depend on a model's entry."""

    model: str
    sampling: Sampling
    is_limit_chosen: bool  # the user set `max_tokens`, so there was no thinking budget


@dataclass
class RelatedIdentity:
    """A stored identity that differs from a model's only in its id and request settings."""

    row: ModelRow
    runner: Runner[Any]  # with the settings that it had
    differs_only_in_id: bool
    asks_alike: bool  # its requests are the same, apart from sampling
    runs: list[Run]  # as a candidate
    last_judged: str

    @property
    def own_sampling(self) -> Sampling:
        return dict(self.row.identity.get("sampling", {}))

    def sampling(self, benchmark_sampling: Sampling) -> Sampling:
        return sampling_to_request(self.runner, benchmark_sampling, self.own_sampling)

    def samplings(self) -> list[Sampling]:
        """All the sampling settings that this identity's requests may have used."""
        wanted = (s for run in self.runs for s in run.row.description["methodology"]["sampling"])
        distinct = {repr(each): each for each in (*wanted, JUDGE_SAMPLING)}
        return list(map(self.sampling, distinct.values()))


class IdentityHistory:
    """A configured model's stored identities, including former ids and request settings."""

    def __init__(
        self,
        database: Database,
        runs: Sequence[Run],
        config: ModelConfig,
        runner: Runner[Any],
        identity: Mapping[str, Any],
    ) -> None:
        """`identity` is the one that `config` gives, and `runs` are the stored runs."""
        self._database = database
        self._config = config
        self._identity = identity
        # A runner of its own, since the one in use changes its requests as the server objects.
        self._runner = runner.with_request_keys(identity, [runner.recorded_settings()]) or runner
        rows = queries.models_named(database, [config.id, *config.entry.formerly])
        self.related_identities = [found for row in rows if (found := self._as_related(row, runs))]
        self._locations: dict[str, list[CacheLocation]] = {}

    @property
    def hashes(self) -> list[str]:
        return [related.row.hash for related in self.related_identities]

    def as_candidate(self) -> ModelRow | None:
        """The most recently run stored identity that equals this model's, apart from its id."""
        same = [related for related in self.related_identities if related.differs_only_in_id]
        last = max(same, key=lambda r: r.runs[-1].row.started_at if r.runs else "", default=None)
        return last.row if last else None

    def as_judge(self) -> ModelRow | None:
        """The last stored identity to have judged with this model's request settings, or None.

        The judge takes that identity over, so that a renamed one changes no protocol's hash.
        """
        sampling = self._runner.adapt_sampling(JUDGE_SAMPLING) | self._identity.get("sampling", {})
        sent, gets_budget = _request(self._runner, sampling), may_get_budget(self._identity, {})
        alike = [
            related
            for related in self.related_identities
            if related.differs_only_in_id
            or (
                # A shard's database knows the board's judge, but perhaps none of its runs.
                (related.last_judged or not related.runs)
                and _request(related.runner, related.sampling(JUDGE_SAMPLING)) == sent
                and (gets_budget or not replies.has_had_budget(self._database, related.row.hash))
            )
        ]
        last = max(alike, key=lambda r: (r.last_judged, r.differs_only_in_id), default=None)
        return last.row if last else None

    def cache_locations(self, sampling: Sampling, ignored: Collection[str]) -> list[CacheLocation]:
        """Where the cache may hold replies sampled like `sampling`, at any output limit.

        `ignored` has the sampling keys that the server refuses or ignores.
        """
        if not self.related_identities:
            return []
        key = repr([sampling, sorted(ignored)])
        if key not in self._locations:
            found = {digest(each): each for each in self._find_locations(sampling, ignored)}
            self._locations[key] = list(found.values())
        return self._locations[key]

    def _find_locations(
        self, sampling: Sampling, ignored: Collection[str]
    ) -> Iterator[CacheLocation]:
        def forms(runner: Runner[Any], sampling: Sampling, own: Sampling) -> set[str]:
            # What an entry itself asks for is always sent.
            effective = {k: v for k, v in sampling.items() if k in own or k not in ignored}
            return {_request(runner, each | _ANY_LIMIT) for each in (sampling, effective)}

        if sampling == NO_GENERATION:  # of the request settings, only `body` is sent
            for related in self.related_identities:
                if digest(related.row.identity.get("body")) == digest(self._identity.get("body")):
                    yield CacheLocation(related.row.hash, sampling, is_limit_chosen=False)
            return
        wanted = forms(self._runner, sampling, self._identity.get("sampling", {}))
        for related in self.related_identities:
            for theirs in related.samplings():
                if wanted & forms(related.runner, theirs, related.own_sampling):
                    is_limit_chosen = "max_tokens" in related.own_sampling
                    yield CacheLocation(related.row.hash, theirs, is_limit_chosen)

    def _as_related(self, row: ModelRow, runs: Sequence[Run]) -> RelatedIdentity | None:
        identity = dict(row.identity)
        # Where the id is also the model's name, a rename changes both.
        if identity.get("name") == row.id and self._config.entry.model is None:
            identity["name"] = self._identity.get("name")
        free = dict.fromkeys(["sampling", *self._runner.request_keys])
        # A stored identity may hold a setting that has since been recognized as a secret.
        forms = {digest(each | free) for each in (identity, _as_hashed_today(identity))}
        if digest({**self._identity, **free}) not in forms:
            return None
        own = [run for run in runs if run.row.model == row.hash]
        judged = {
            run.row.started_at: judge["runner_settings"]
            for run in runs
            if (judge := run.row.judge) and judge["model"] == row.hash
        }
        recorded = [*(run.row.runner_settings for run in own), *judged.values()]
        runner = self._runner.with_request_keys(identity, recorded)
        if runner is None:
            return None
        differs_only_in_id = digest(identity) == digest(dict(self._identity))
        asks_alike = _request(runner, JUDGE_SAMPLING) == _request(self._runner, JUDGE_SAMPLING)
        return RelatedIdentity(
            row, runner, differs_only_in_id, asks_alike, own, max(judged, default="")
        )


def _as_hashed_today(identity: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in without_secrets(identity).items() if v != {} or v == identity[k]}


def _request(runner: Runner[Any], sampling: Sampling) -> str:
    return digest(dict(runner.request_fields(sampling)))
